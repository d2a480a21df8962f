"""The routes that people browse."""
