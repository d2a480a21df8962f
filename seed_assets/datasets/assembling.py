"""A dataset's table, from its inputs to one sorted Parquet file."""

import re
from dataclasses import dataclass, replace
from pathlib import Path

from seed_assets.config.dataset import Dataset
from seed_assets.datasets.imputing import impute
from seed_assets.datasets.inputs import Inputs
from seed_assets.datasets.joining import FindUnmatched, Unmatched, join
from seed_assets.datasets.judging import judge
from seed_assets.datasets.querying import query
from seed_assets.datasets.stacking import stack
from seed_assets.datasets.tables import Table, listed
from seed_assets.datasets.workspace import Workspace, explaining
from seed_assets.storage import views
from seed_assets.storage.row_groups import row_group_size

_PARQUET = "FORMAT parquet, PARQUET_VERSION v2, WRITE_BLOOM_FILTER false"
_REPEATS = 16  # that the values of a row group need, on average, for a dictionary to repay its making


@dataclass(frozen=True)
class Assembly:
    table: Table  # over `file`
    file: Path
    rows: int
    key: list[str]
    groups: list[str]
    time: str | None
    holes: str | None
    unmatched: list[Unmatched]


def assemble(work: Workspace, dataset: Dataset, inputs: Inputs) -> Assembly:
    table, unmatched = combine(work, dataset, inputs)
    holes = None
    key, groups = table.find(dataset.key, "key"), table.find(dataset.group_by, "group_by")
    time = table.find([dataset.time], "time")[0] if dataset.time else None

    # The checks are worked out only as the rows are read, so that is where one of them can still fail.
    with explaining(f"checking the rows ({'; '.join(dataset.checks)})" if dataset.checks else "storing the rows"):
        table = judge(work, dataset, table)
        if dataset.impute:
            table, holes = impute(work, dataset, dataset.impute, table)
        columns = listed([*table.shown, "_suspect", "_issues", "_findings", "_repeated", *table.links])
        size = row_group_size(len(table.shown))
        options = f"{_PARQUET}, ROW_GROUP_SIZE {size}, DICTIONARY_SIZE_LIMIT {size // _REPEATS}"
        rows = f"SELECT {columns} FROM {table.relation} {_order(work, dataset, table, key)}"
        file = work.write(rows, "rows.parquet", options)
    stored = views.scan(file)
    (count,) = work.row(f"SELECT count(*) FROM {stored}")
    return Assembly(replace(table, relation=stored), file, count, key, groups, time, holes, unmatched(stored))


def combine(work: Workspace, dataset: Dataset, inputs: Inputs) -> tuple[Table, FindUnmatched]:
    if dataset.sql:
        return query(work, dataset, dataset.sql, inputs), lambda _: []
    tables = [(inputs.sources if n in dataset.source_inputs else inputs.datasets)[n].table for n in dataset.inputs]
    return join(work, dataset, dataset.join, tables) if dataset.join else (stack(work, dataset, tables), lambda _: [])


def _order(work: Workspace, dataset: Dataset, table: Table, key: list[str]) -> str:
    """By key. Without one, rows keep the order in which they were collected, or that their query asks for."""
    columns = key or table.links or list(table.fields) or ["_suspect"]
    if table.steady and _ascends(work, table, columns):
        return ""
    if key:
        # Only suspect rows can share a key.
        return f"ORDER BY {listed(key)}, CASE WHEN _suspect THEN hash({listed(table.fields)}) END"
    if re.search(r"\border\s+by\b", dataset.sql or "", re.IGNORECASE):
        return ""
    return f"ORDER BY {listed(columns)}"


def _ascends(work: Workspace, table: Table, columns: list[str]) -> bool:
    """Finding out reads these columns as far as the first row out of order, where a sort copies all of them twice."""
    places = f"SELECT row({listed(columns)}) AS _place, lag(_place) OVER () AS _before FROM {table.relation}"
    return not work.rows(f"FROM ({places}) WHERE _before >= _place LIMIT 1")
