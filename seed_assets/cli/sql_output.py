"""A query's result as a table, CSV or JSON, printed a batch at a time."""

import csv
import io
import re
import sys
from collections.abc import Iterator, Sequence
from itertools import islice

import click
from duckdb import DuckDBPyRelation
from rich.cells import cell_len, set_cell_size

from seed_assets.cli.terminal import printable, printable_json
from seed_assets.datasets.outputs import inert, portable
from seed_assets.storage import sql
from seed_assets.wording import counted

TERMINAL_ROWS = 200
TERMINAL_CELL = 100
_BATCH = 10_000
_NUMBER = re.compile(r"U?(TINYINT|SMALLINT|INTEGER|BIGINT|HUGEINT)|BIGNUM|FLOAT|DOUBLE|DECIMAL\(.*\)")


def print_table(result: DuckDBPyRelation) -> None:
    """Only a terminal gets a shortened table. Columns are as wide as the first batch needs."""
    shorten = sys.stdout.isatty()
    numeric = [bool(_NUMBER.fullmatch(kind)) for _, kind in _columns(result)]
    header = [printable(name) for name in result.columns]
    texts = [f"coalesce({column}::VARCHAR, 'NULL')" for column, _ in _columns(result)]
    batches = _batches(result.limit(TERMINAL_ROWS + 1) if shorten else result, texts)
    first = next(batches, [])
    shown = first[:TERMINAL_ROWS] if shorten else first
    widths = [max(cell_len(printable(text)) for text in column) for column in zip(header, *shown, strict=True)]
    widths = [min(width, TERMINAL_CELL) for width in widths]

    def line(row: Sequence[str]) -> str:
        cells = []
        for text, width, right in zip(map(printable, row), widths, numeric, strict=True):
            room = width - cell_len(text)
            text = set_cell_size(text, width - 1) + "…" if shorten and room < 0 else text
            cells.append(" " * room + text if right else text + " " * room)
        return "  ".join(cells).rstrip()

    click.secho(line(header), bold=True)
    click.echo("\n".join(map(line, [["-" * width for width in widths], *shown])))
    for batch in batches:
        click.echo("\n".join(map(line, batch)))
    if shorten:
        count = counted(len(shown), "row")
        click.secho(f"The first {count}; --csv, --json or a pipe gives all." if first != shown else count, dim=True)


def print_csv(result: DuckDBPyRelation) -> None:
    texts = [
        f"{column}::VARCHAR" if _NUMBER.fullmatch(kind) else inert(f"({portable(column, kind)})::VARCHAR")
        for column, kind in _columns(result)
    ]
    with sql.connect() as db:
        _write_csv(db.sql(f"SELECT {', '.join(inert(sql.text(name)) for name in result.columns)}").fetchall())
    for batch in _batches(result, texts):
        _write_csv(batch)


def print_json(result: DuckDBPyRelation) -> None:
    pairs: dict[str, str] = {}
    for name, (column, kind) in zip(result.columns, _columns(result), strict=True):
        key, copies = name, 1
        while key in pairs:
            copies += 1
            key = f"{name}_{copies}"
        pairs[key] = f"{sql.text(key)}, {portable(column, kind)}"
    before = "[\n"
    for batch in _batches(result, [f"json_object({', '.join(pairs.values())})"]):
        _write(before + ",\n".join(printable_json(record) for (record,) in batch))
        before = ",\n"
    _write("[]\n" if before == "[\n" else "\n]\n")


def _columns(result: DuckDBPyRelation) -> list[tuple[str, str]]:
    """By position, since a result's names may repeat."""
    return [(f"#{position}", str(kind)) for position, kind in enumerate(result.types, 1)]


def _batches(result: DuckDBPyRelation, expressions: Sequence[str]) -> Iterator[list[tuple[str, ...]]]:
    rows = result.project(", ".join(expressions)).iter_rows()
    return iter(lambda: list(islice(rows, _BATCH)), [])


def _write_csv(rows: list[tuple[str, ...]]) -> None:
    if sys.stdout.isatty():
        rows = [tuple(printable(text or "") for text in row) for row in rows]
    lines = io.StringIO()
    csv.writer(lines).writerows(rows)
    _write(lines.getvalue())


def _write(text: str) -> None:
    """As UTF-8 whatever the locale, and past click's removal of escapes, which would change the data."""
    click.echo(text.encode(), nl=False)
