"""A source's stored table: its rows, columns, duplicates and figures."""
