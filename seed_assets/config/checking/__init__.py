"""Finding the mistakes in config files, and saying them in plain words."""
