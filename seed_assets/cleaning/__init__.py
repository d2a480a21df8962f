"""Exact text to typed rows, as polars expressions."""
