"""The result, summary and anomalies files, streamed by DuckDB."""

from collections.abc import Mapping
from pathlib import Path

import duckdb
import msgspec

from seed_assets.datasets.summarising import EXACT, Summary
from seed_assets.datasets.tables import INSTANT, Table, is_number
from seed_assets.datasets.workspace import Workspace
from seed_assets.storage import views
from seed_assets.storage.sql import name, text

# The CSV writer with nothing quoted, which is the one that takes a text to put before and after the rows.
# Forcing the empty quote spares it a search of every line for a reason to quote.
LINES = "FORMAT csv, HEADER false, QUOTE '', ESCAPE '', FORCE_QUOTE *, DELIMITER '\x01'"
FORMULA = r"^(\s*[=+\-@＝＋－＠]|[\t\r\n])"


def write_result(work: Workspace, table: Table, head: Mapping[str, object]) -> Path:
    opening = msgspec.json.Encoder(decimal_format="number").encode(head).decode()[:-1] + ',\n"records":[\n'
    options = f"{LINES}, PREFIX {text(opening)}, NEW_LINE ',\n', SUFFIX '\n]}}\n'"
    return work.write(_records(table), "result.json", options)


def write_anomalies(work: Workspace, table: Table) -> Path:
    return work.write(f"{_records(table)} WHERE _suspect", "anomalies.jsonl", LINES)


def write_summary(work: Workspace, summary: Summary) -> Path:
    """With a byte order mark, without which Excel misreads all but ASCII."""
    cells = {"scope": "scope"}
    for column, kind in (summary.groups | {"field": "VARCHAR"}).items():
        cells[column] = name(column) if is_number(kind) else inert(f"({portable(name(column), kind)})::VARCHAR")
    cells |= {figure: f"_{figure}" if figure in EXACT else figure for figure in views.FIGURES}
    names = work.row(f"SELECT {', '.join(inert(text(column)) for column in cells)}")
    header = "\ufeff" + ",".join(name(column) if set(column) & set('",\r\n') else column for column in names) + "\n"
    options = f"FORMAT csv, HEADER false, PREFIX {text(header)}, SUFFIX '\n'" if summary.fields else None
    if options:
        return work.write(f"SELECT {', '.join(cells.values())} FROM {summary.relation}", "summary.csv", options)
    (work.folder / "summary.csv").write_text(header, encoding="utf-8")
    return work.folder / "summary.csv"


def portable(value: str, kind: str, depth: int = 0) -> str:
    """SQL for a value as JSON can hold it: times in ISO 8601, and null for a float that is not finite."""
    if not any(special in kind for special in ("TIMESTAMP", "DOUBLE", "FLOAT")):
        return value
    if kind in ("DOUBLE", "FLOAT"):
        return f"CASE WHEN isfinite({value}) THEN {value} END"
    if kind == INSTANT:
        return f"replace(make_timestamp(epoch_us({value}))::VARCHAR, ' ', 'T') || 'Z'"
    nested = duckdb.sqltype(kind)
    if nested.id in ("list", "array"):
        item = portable(f"item_{depth}", str(nested.children[0][1]), depth + 1)
        return f"list_transform({value}, lambda item_{depth}: {item})"
    if nested.id == "struct":
        parts = (f"{text(part)}: {portable(f'({value}).{name(part)}', str(of), depth)}" for part, of in nested.children)
        return f"CASE WHEN {value} IS NOT NULL THEN {{{', '.join(parts)}}} END"
    return f"replace({value}::VARCHAR, ' ', 'T')" if nested.id.startswith("timestamp") else f"{value}::VARCHAR"


def json_object(types: Mapping[str, str]) -> str:
    """SQL for these columns as JSON. Value by value takes half the time of `to_json` on a whole row."""
    members: list[str] = []
    for column, kind in types.items():
        value = name(column) if kind in ("BIGINT", "BOOLEAN") else f"to_json({portable(name(column), kind)})"
        label = ("," if members else "{") + msgspec.json.encode(column).decode() + ":"
        members.append(f"{text(label)}, coalesce({value}::VARCHAR, 'null')")
    return f"concat({', '.join(members)}, '}}')"


def _records(table: Table) -> str:
    types = dict.fromkeys(table.shown, "BOOLEAN") | {field: column.type for field, column in table.fields.items()}
    return f"SELECT {json_object(types | views.FLAGS)} FROM ({views.dataset_view(table.relation, types)})"


def inert(value: str) -> str:
    """A spreadsheet takes a cell that starts with a quote for text."""
    return f"CASE WHEN regexp_matches({value}, {text(FORMULA)}) THEN '''' || {value} ELSE {value} END"
