"""How many rows of a table go into one row group of its Parquet file."""

_CELLS = 1_250_000
_VECTOR = 2048  # rows, to a multiple of which DuckDB rounds up


def row_group_size(columns: int) -> int:
    """Each thread holds a whole group at a time, so a wide table has short ones."""
    return _VECTOR * max(1, min(32, _CELLS // (columns + 1) // _VECTOR))
