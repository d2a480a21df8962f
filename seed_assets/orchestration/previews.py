"""The columns, size and first rows of a table, as the metadata that Dagster's UI shows for an asset."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import dagster as dg
import polars as pl

from seed_assets.config.secrets import redact

_ROWS, _COLUMNS, _CHARACTERS = 5, 40, 120


def of_table(path: Path, columns: Sequence[dg.TableColumn], rows: int) -> dict[str, Any]:
    metadata = {"dagster/row_count": rows, "dagster/column_schema": dg.TableSchema(columns)}
    if not (columns and path.exists()):
        return metadata
    table = pl.scan_parquet(path, glob=False, hive_partitioning=False).head(20 * _ROWS)
    stored = table.collect_schema()
    if "_duplicate" in stored:
        table = table.filter(~pl.col("_duplicate"))
    first = table.head(_ROWS).collect()
    names = [column.name for column in columns[:_COLUMNS] if column.name in stored]
    return metadata | {"preview": of_rows([{name: row[name] for name in names} for row in first.to_dicts()])}


def of_rows(rows: Sequence[Mapping[str, object]]) -> dg.MetadataValue[Any]:
    """A table and not Markdown, in which collected text could hold links and images."""
    records = [dg.TableRecord({name: _shown(value) for name, value in row.items()}) for row in rows]
    return dg.MetadataValue.table(records, dg.TableSchema([dg.TableColumn(name) for name in (rows[0] if rows else ())]))


def _shown(value: object) -> str:
    text = "" if value is None else redact(str(value))
    return text if len(text) <= _CHARACTERS else text[:_CHARACTERS] + "…"
