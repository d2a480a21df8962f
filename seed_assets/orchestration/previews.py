"""The columns, size and first rows of a table, as the metadata that Dagster's UI shows for an asset."""

from collections.abc import Sequence
from typing import Any

import dagster as dg

from seed_assets.orchestration.workers.jobs import Rows


def of_table(columns: Sequence[dg.TableColumn], count: int, first: Rows) -> dict[str, Any]:
    metadata = {"dagster/row_count": count, "dagster/column_schema": dg.TableSchema(columns)}
    return metadata | {"preview": of_rows(first)} if first else metadata


def of_rows(rows: Rows) -> dg.MetadataValue[Any]:
    """A table and not Markdown, in which collected text could hold links and images."""
    schema = dg.TableSchema([dg.TableColumn(name) for name in (rows[0] if rows else ())])
    return dg.MetadataValue.table([dg.TableRecord(row) for row in rows], schema)
