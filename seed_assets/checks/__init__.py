"""Rules that rows and walks must pass, and the quality score."""
