"""The API and the catalogue."""
