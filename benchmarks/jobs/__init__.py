"""One job to a file: its input, the project that does it, and the peers that do the same."""
