"""Paths, the raw archive, clean tables and state."""
