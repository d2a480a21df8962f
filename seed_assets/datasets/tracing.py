"""Follows the rows that match a condition back through joins and stacks to the records that they were made from."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import duckdb

from seed_assets.config.dataset import Dataset
from seed_assets.config.mistakes import suggestion
from seed_assets.config.project import Project
from seed_assets.config.secrets import redact
from seed_assets.datasets.building import build_dataset
from seed_assets.datasets.results import DatasetResult, read_result
from seed_assets.datasets.staleness import is_stale
from seed_assets.datasets.tables import flag, is_number
from seed_assets.errors import ConfigError, SeedError
from seed_assets.sources.tracing import RowTrace, trace_rows
from seed_assets.storage import paths, sql, views
from seed_assets.storage.warehouse import columns_of, dataset_table, fields_in

Row = dict[str, Any]

_MOST_ALIKE = 3


@dataclass(frozen=True)
class CellTrace:
    field: str
    value: Any
    origins: list[str]  # as `input.field`
    imputed: str | None  # how


@dataclass(frozen=True)
class DatasetTrace:
    dataset: str
    suspect: bool
    cells: list[CellTrace]
    issues: list[str]
    parts: "list[RowTrace | DatasetTrace]"
    remarks: list[str]
    sql: str | None


def trace(
    project: Project, name: str, conditions: Mapping[str, str], most: int
) -> tuple[int, Sequence[RowTrace | DatasetTrace]]:
    """The number of rows that match, and the traces of the first of them. A name that both have is the dataset."""
    id = name.removeprefix("sources.")
    dataset, source = project.datasets.get(name), project.sources.get(id)
    if not (dataset or source):
        known = [*project.datasets, *project.sources]
        raise ConfigError(f'no source or dataset is named "{name}"{suggestion(id, known, "names")}')
    if not (rows := _stored(project, id, not dataset)):
        raise SeedError(f"{name} has no rows yet; `seed run {id}` collects it")
    if dataset:
        _relink(project, dataset)
    with sql.connect((dataset or project.sources[id]).timezone) as db:
        condition, values = _condition(name, fields_in(columns_of(db, rows)), conditions)
        count, found = _matching(db, f"FROM {rows} WHERE {condition}", values, most)
        return count, _traces(db, project, id, not dataset, found)


def _relink(project: Project, dataset: Dataset) -> None:
    """Inputs that were collected again, with no change, have new rows for the dataset to point to."""
    for name in dataset.dataset_inputs:
        _relink(project, project.datasets[name])
    if not dataset.sql and not is_stale(project, dataset):
        build_dataset(project, dataset, relink=True)


def _condition(name: str, types: Mapping[str, str], conditions: Mapping[str, str]) -> tuple[str, list[str]]:
    spellings = {field.lower(): field for field in types}
    tests, values = [], []
    for asked, value in conditions.items():
        if not (field := spellings.get(asked.lower())):
            raise ConfigError(f'{name} has no field "{asked}"{suggestion(asked, types, "fields")}')
        column, kind = sql.name(field), types[field]
        # A cast to a whole number would round 1.5 to a match.
        exact = kind if kind == "DOUBLE" or not is_number(kind) else "DECIMAL(38, 18)"
        is_null = f" OR {column} IS NULL" * (value.lower() in ("", "null"))
        tests.append(f"(TRY_CAST({column} AS {exact}) = TRY_CAST(? AS {exact}) OR {column}::VARCHAR = ?{is_null})")
        values += [value, value]
    return " AND ".join(tests) or "true", values


def _rows(db: duckdb.DuckDBPyConnection, query: str, values: Sequence[object]) -> list[Row]:
    found = db.execute(query, values)
    names = [column[0] for column in found.description]
    return [dict(zip(names, row, strict=True)) for row in found.fetchall()]


def _dataset_traces(
    db: duckdb.DuckDBPyConnection, project: Project, dataset: Dataset, rows: Sequence[Row]
) -> list[DatasetTrace]:
    result = read_result(project.root, dataset.name) or DatasetResult("failed")
    stale = is_stale(project, dataset)
    query = dataset.sql and redact(dataset.sql)
    traces = [DatasetTrace(dataset.name, row["_suspect"], [], row["_issues"] or [], [], [], query) for row in rows]
    for input, links in result.lineage.items():
        places = [[row[link] for link in links] for row in rows]
        parts = _input_traces(db, project, input, [place for place in places if place[0] is not None], stale)
        for row_trace, place in zip(traces, places, strict=True):
            if place[0] is None:
                row_trace.remarks.extend([f"{input} has no row for this key"] * bool(dataset.join))
            elif part := parts.get(tuple(place)):
                row_trace.parts.append(part)
            else:
                row_trace.remarks.append(f"the row of {input} that it was built from is no longer stored")
    for row_trace, row in zip(traces, rows, strict=True):
        if stale:
            row_trace.remarks.append("its config or inputs have changed since it was built; `seed run` builds it again")
        used = {input for input, links in result.lineage.items() if row[links[0]] is not None}
        for field, column in result.fields.items():
            origins = [f"{origin.input}.{origin.field}" for origin in column.origins if origin.input in used]
            inherited = _imputed_in(row_trace.parts).intersection(origins)
            how = None
            if column.flagged and row[flag(field)]:
                how = f"imputed in {inherited.pop()}" if inherited else _imputation(dataset, column.type)
            row_trace.cells.append(CellTrace(field, row[field], origins, how))
        for input in dataset.inputs if dataset.sql else ():
            remark, alike = _alike_in(db, project, dataset, input, row)
            row_trace.remarks.append(remark)
            row_trace.parts.extend(alike)
    return traces


def _imputed_in(parts: Sequence[RowTrace | DatasetTrace]) -> set[str]:
    return {
        f"{p.dataset}.{cell.field}" for p in parts if isinstance(p, DatasetTrace) for cell in p.cells if cell.imputed
    }


def _alike_in(
    db: duckdb.DuckDBPyConnection, project: Project, dataset: Dataset, input: str, row: Row
) -> tuple[str, Sequence[RowTrace | DatasetTrace]]:
    """A query can mix any rows, so these are only the input's rows that agree with `row` on the key's fields."""
    from_source = input not in dataset.dataset_inputs
    rows = _stored(project, input, from_source)
    held = {field.lower() for field in columns_of(db, rows)} if rows else set()
    shared = [field for field in row if field.lower() in held.intersection(map(str.lower, dataset.key))]
    if not shared:
        return f"its SQL reads {input}, which has no field of its key: ask `seed why {input}` next", []
    same = " AND ".join(f"{sql.name(field)}::VARCHAR IS NOT DISTINCT FROM ?::VARCHAR" for field in shared)
    count, found = _matching(db, f"FROM {rows} WHERE {same}", [row[field] for field in shared], _MOST_ALIKE)
    number = f"{count:,} {'row has' if count == 1 else 'rows have'}"
    more = f" (the first {len(found)} follow)" * (count > len(found))
    remark = f"its SQL reads {input}, where {number} the same {', '.join(shared)}{more}"
    return remark, _traces(db, project, input, from_source, found)


def _stored(project: Project, name: str, from_source: bool) -> str | None:
    file = paths.source_table(project.root, name) if from_source else dataset_table(project.root, name)
    if not file.exists():
        return None
    scan = views.scan(file)
    return f"(FROM {scan} WHERE NOT _duplicate)" if from_source else f"(SELECT *, file_row_number AS _row FROM {scan})"


def _matching(db: duckdb.DuckDBPyConnection, query: str, values: Sequence[object], most: int) -> tuple[int, list[Row]]:
    [(count,)] = db.execute(f"SELECT count(*) {query}", values).fetchall()
    return count, _rows(db, f"{query} LIMIT {most}", values)


def _traces(
    db: duckdb.DuckDBPyConnection, project: Project, name: str, from_source: bool, rows: Sequence[Row]
) -> Sequence[RowTrace | DatasetTrace]:
    if from_source:
        return trace_rows(project, project.sources[name], rows)
    return _dataset_traces(db, project, project.datasets[name], rows)


def _input_traces(
    db: duckdb.DuckDBPyConnection, project: Project, input: str, places: Sequence[list[int]], stale: bool
) -> dict[tuple[int, ...], RowTrace | DatasetTrace]:
    if not places:
        return {}
    from_source = len(places[0]) > 1
    # A dataset's row is named by its place, which after a change may be another row's.
    if input not in (project.sources if from_source else project.datasets) or (stale and not from_source):
        return {}
    if not (stored := _stored(project, input, from_source)):
        return {}
    columns = ("_walk", "_page", "_record") if from_source else ("_row",)
    one = " AND ".join(f"{column} = ?" for column in columns)
    rows = [row for place in places for row in _rows(db, f"FROM {stored} WHERE {one}", place)]
    traces = _traces(db, project, input, from_source, rows)
    return {tuple(row[column] for column in columns): found for row, found in zip(rows, traces, strict=True)}


def _imputation(dataset: Dataset, kind: str) -> str:
    if not dataset.impute:
        return "imputed in its input"
    if not is_number(kind):
        return "imputed, as the text was missing"
    group = f"its {', '.join(dataset.group_by)}" if dataset.group_by else "all rows"
    if dataset.impute.numeric == "linear":
        return f"imputed on a line between the nearest observed, sound values of {group}"
    return f"imputed as the {dataset.impute.numeric} of the observed, sound values of {group}"
