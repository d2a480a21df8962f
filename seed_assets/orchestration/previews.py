"""The columns, size and first rows of a table, as the metadata that Dagster's UI shows for an asset."""

from collections.abc import Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import Any

import dagster as dg

from seed_assets.config.secrets import redact
from seed_assets.storage import sql, views
from seed_assets.wording import shortened

_ROWS, _COLUMNS, _CHARACTERS = 5, 40, 120
_database = cache(sql.connect)  # Starting one takes longer than all else that a small source needs of it.


def of_table(path: Path, columns: Sequence[dg.TableColumn], rows: int, timezone: str) -> dict[str, Any]:
    metadata = {"dagster/row_count": rows, "dagster/column_schema": dg.TableSchema(columns)}
    if not (columns and path.exists()):
        return metadata
    with _database(timezone).cursor() as db:
        table = db.sql(f"FROM {views.scan(path)} LIMIT {20 * _ROWS}")
        names = [column.name for column in columns[:_COLUMNS] if column.name in table.columns]
        shown = table.filter("NOT _duplicate") if "_duplicate" in table.columns else table
        texts = ", ".join(f"{sql.name(name)}::VARCHAR" for name in names)
        first = shown.limit(_ROWS).project(texts).fetchall() if names else []
    return metadata | {"preview": of_rows([dict(zip(names, row, strict=True)) for row in first])}


def of_rows(rows: Sequence[Mapping[str, object]]) -> dg.MetadataValue[Any]:
    """A table and not Markdown, in which collected text could hold links and images."""
    records = [dg.TableRecord({name: _shown(value) for name, value in row.items()}) for row in rows]
    return dg.MetadataValue.table(records, dg.TableSchema([dg.TableColumn(name) for name in (rows[0] if rows else ())]))


def _shown(value: object) -> str:
    return "" if value is None else shortened(redact(str(value)), _CHARACTERS)
