"""Rows to a data file and back. The same rows always give the same bytes, so a checksum can vouch for a delta."""

import glob
import hashlib
import re
from collections.abc import Mapping
from itertools import compress
from pathlib import Path

import duckdb

from seed_assets.config.publishing import Format
from seed_assets.datasets.outputs import FORMULA, LINES, json_object, portable
from seed_assets.datasets.tables import is_number, listed
from seed_assets.datasets.workspace import Workspace
from seed_assets.publishing.errors import Invalid
from seed_assets.publishing.meta import Meta
from seed_assets.storage import views
from seed_assets.storage.sql import name, text

Types = Mapping[str, str]

_LONGEST_ROW = 2**25
_ROW_GROUP = 100_000


def write_data(work: Workspace, rows: str, meta: Meta) -> Path:
    types = meta.types
    ordered = f"(SELECT {listed(types)} FROM {rows} ORDER BY {listed(meta.key or types)})"
    if meta.format == "json":
        return write_array(work, f"SELECT {json_object(types)} FROM {ordered}", meta.data_name)
    if meta.format == "jsonl":
        return write_lines(work, ordered, types, meta.data_name)
    if meta.format == "parquet":
        # Few readers take Parquet's own intervals.
        stored = cast_to({column: kind.replace("INTERVAL", "VARCHAR") for column, kind in types.items()})
        draft = work.write(f"SELECT {stored} FROM {ordered}", "draft.parquet", "FORMAT parquet")
        return _settled(draft, work.folder / meta.data_name)
    headers = work.row(f"SELECT {', '.join(_inert(text(column)) for column in types)}")
    cells = (
        f"{_inert(name(column)) if kind == 'VARCHAR' else as_text(column, kind)} AS {name(header)}"
        for header, (column, kind) in zip(headers, types.items(), strict=True)
    )
    return work.write(f"SELECT {', '.join(cells)} FROM {ordered}", meta.data_name, "FORMAT csv, HEADER true")


def write_array(work: Workspace, values: str, file: str) -> Path:
    return work.write(values, file, f"{LINES}, PREFIX '[\n', NEW_LINE ',\n', SUFFIX '\n]\n'")


def write_lines(work: Workspace, rows: str, types: Types, file: str) -> Path:
    return work.write(f"SELECT {json_object(types)} FROM {rows}", file, LINES)


def as_text(column: str, kind: str) -> str:
    """Times in ISO 8601, and lists and objects as JSON."""
    value = portable(name(column), kind)
    return f"to_json({value})::VARCHAR" if is_nested(kind) else f"({value})::VARCHAR"


def cast_to(types: Types) -> str:
    return ", ".join(f"{name(column)}::{kind} AS {name(column)}" for column, kind in types.items())


def is_nested(kind: str) -> bool:
    return kind.endswith("]") or kind.startswith(("STRUCT", "MAP"))


def read_data(work: Workspace, file: Path, format: Format, types: Types) -> str:
    """SQL for the rows of a data file."""
    if format == "parquet":
        return f"(SELECT {cast_to(types)} FROM {_scan(file, format)})"
    if format != "csv":
        columns = ", ".join(f"{text(column)}: {text(kind)}" for column, kind in types.items())
        return _scan(file, format, f"columns = {{{columns}}}")
    cells = []
    for column, kind in types.items():
        cell = _plain(name(column)) if kind == "VARCHAR" else f"{name(column)}{'::JSON' * is_nested(kind)}::{kind}"
        cells.append(f"{cell} AS {name(column)}")
    columns = ", ".join(f"{text(column)}: 'VARCHAR'" for column in types)
    return f"(SELECT {', '.join(cells)} FROM {_scan(file, format, f'auto_detect = false, columns = {{{columns}}}')})"


def columns_in(work: Workspace, file: Path, format: Format) -> dict[str, str]:
    """Of a file that someone else made. What it spells as text is taken for text."""
    if format == "parquet":
        return work.types(_scan(file, format))
    if format == "csv":
        headers = map(text, work.types(_scan(file, format, "all_varchar = true")))
        return dict.fromkeys(work.row(f"SELECT {', '.join(map(_plain, headers))}"), "VARCHAR")
    found = work.types(
        _scan(file, format, "sample_size = -1, map_inference_threshold = -1, field_appearance_threshold = 0")
    )
    # DuckDB takes "a" and "A" for one name, and reads nothing under the one that it makes up for the second.
    lost = [f"count({name(c)}) = 0" for c, kind in found.items() if kind != "JSON" and re.search(r"_\d+$", c)]
    if lost and any(
        work.row(f"SELECT {', '.join(lost)} FROM {read_data(work, file, format, dict.fromkeys(found, 'JSON'))}")
    ):
        raise Invalid(f"{file.name} has fields whose names differ only in case")
    spelled = (column for column, kind in found.items() if re.search("DATE|TIME|UUID", kind))
    return found | {column: "JSON" if is_nested(found[column]) else "VARCHAR" for column in spelled}


def altered_by(work: Workspace, file: Path, format: Format, types: Types) -> list[str]:
    """The columns of a text file in which reading a value as that type would change it, as 3.4 to 3 or 3 to "3"."""
    tests = []
    for column, kind in types.items():
        value = name(column) if format == "csv" else f"({name(column)} ->> '$')"
        signs = ["false"]
        if format != "csv" and (kind == "VARCHAR" or is_number(kind)):
            signs.append(f"(json_type({name(column)}) = 'VARCHAR') != {kind == 'VARCHAR'}")
        if wider := "TIMESTAMP" if kind == "DATE" else "DOUBLE" if is_number(kind) else None:
            signs.append(f"{value}::{kind}::VARCHAR::{wider} != {value}::{wider}")
        tests.append(f"bool_or({' OR '.join(signs)})")
    texts = read_data(work, file, format, dict.fromkeys(types, "VARCHAR" if format == "csv" else "JSON"))
    return list(compress(types, work.row(f"SELECT {', '.join(tests)} FROM {texts}")))


def checked_type(kind: str) -> str:
    """A type from a stranger's `meta.json`, as DuckDB spells it: nothing else of the text reaches a statement."""
    return str(duckdb.sqltype(kind))


def checksum(file: Path) -> str:
    with file.open("rb") as opened:
        return hashlib.file_digest(opened, "sha256").hexdigest()


def _settled(draft: Path, file: Path) -> Path:
    """DuckDB's bytes depend on what its planner knew of the rows; those of polars depend on the rows alone."""
    import polars as pl

    pl.scan_parquet(draft, glob=False, hive_partitioning=False).sink_parquet(file, row_group_size=_ROW_GROUP)
    return file


def _scan(file: Path, format: Format, options: str = "") -> str:
    if format == "parquet":
        return views.scan(file)
    common = f"{text(glob.escape(str(file)))}, hive_partitioning = false, {options}"
    if format == "csv":
        dialect = """header = true, skip = 0, delim = ',', quote = '"', escape = '"', allow_quoted_nulls = false"""
        return f"read_csv({common}, {dialect}, max_line_size = {_LONGEST_ROW}, buffer_size = {_LONGEST_ROW + 1024})"
    layout = "array" if format == "json" else "newline_delimited"
    return f"read_json({common}, format = '{layout}', records = true)"


def _inert(value: str) -> str:
    """No formula to a spreadsheet. A text that already looks defused gets a quote too, so that this can be undone."""
    return f"CASE WHEN regexp_matches(ltrim({value}, ''''), {text(FORMULA)}) THEN '''' || {value} ELSE {value} END"


def _plain(value: str) -> str:
    defused = f"starts_with({value}, '''') AND regexp_matches(ltrim({value}, ''''), {text(FORMULA)})"
    return f"CASE WHEN {defused} THEN substr({value}, 2) ELSE {value} END"
