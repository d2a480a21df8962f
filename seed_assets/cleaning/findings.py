"""The `_findings` column: what is wrong with each row, and the text that it was wrong about."""

import polars as pl

PARTS = ("field", "rule", "value", "message")
FINDINGS = pl.List(pl.Struct(dict.fromkeys(PARTS, pl.String)))


def add_findings(rows: pl.DataFrame, found: pl.DataFrame) -> pl.DataFrame:
    """`found` has `_row`, an index into `rows`, and the parts of a finding. A row with none keeps null."""
    if "_findings" not in rows.columns:
        rows = rows.with_columns(pl.repeat(None, pl.len(), dtype=FINDINGS).alias("_findings"))
    if found.is_empty():
        return rows
    row = pl.col("_row").cast(pl.UInt32)
    earlier = rows.select("_findings").with_row_index("_row").drop_nulls().explode("_findings").drop_nulls()
    later = found.select(row, _findings=pl.struct(pl.col(*PARTS).cast(pl.String)))
    grouped = pl.concat([earlier.with_columns(row), later]).group_by("_row").agg("_findings")
    places = pl.repeat(None, rows.height, dtype=pl.UInt32, eager=True)
    places.scatter(grouped["_row"], pl.int_range(grouped.height, dtype=pl.UInt32, eager=True))
    return rows.with_columns(grouped["_findings"].gather(places))
