"""Times the product alone, in other formats and shapes and through each of its interfaces.

python benchmarks/wide.py [CASE...] [--scale 0.1]
"""

import json
import time
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path
from urllib.request import Request, urlopen

import duckdb
import polars as pl
from bench import Bench, benching, first_run, options_for
from jobs import days, pages, records
from measuring import BIN, Usage, free_ports, seed

Timings = Iterator[tuple[str, Usage | str]]

_ROWS = """
    SELECT n AS id, '城市 ' || n % 300 AS city, DATE '2020-01-01' + (n % 1500)::INT AS day,
           hash(n) % 100000 / 100 AS price, n % 17 AS units, 'note ' || hash(n) % 50000 AS note
    FROM range({}, {}) AS t(n)"""
_NAMES = ("id", "city", "day", "price", "units", "note")
_BACKFILL = """
    mutation ($keys: [String!]) { launchPartitionBackfill(backfillParams: {
        assetSelection: [{path: ["sources", "days"]}], partitionNames: $keys}) { __typename } }"""
_PROGRESS = """{
    runsOrError { ... on Runs { results { status } } }
    partitionBackfillsOrError { ... on PartitionBackfills { results { status } } } }"""


def file(suffix: str, count: int, write: Callable[[Path, int], object], rule: str = "") -> Callable[[Bench], Timings]:
    """A source with no `fields`, so its columns and their types are found too."""

    def timings(bench: Bench) -> Timings:
        rows = bench.scaled(count)
        folder = bench.input(f"{write.__name__}-{rows}", lambda folder: write(folder / f"rows.{suffix}", rows))
        kind = "web_table" if suffix == "html" else "file"
        source = f"source_type: {kind}\nurl: {bench.server.plain}/{folder.name}/rows.{suffix}\nkey: id\n{rule}"
        root = bench.project("file", {"sources/rows": source + "\ntarget_dataset: everything"})
        megabytes = (folder / f"rows.{suffix}").stat().st_size / 1e6
        yield f"{rows:,} rows, {megabytes:,.0f} MB, into a dataset", first_run(root).run()
        _expect(root, "everything", rows)
        yield "`seed preview`", seed(root, "preview", "rows").run()
        yield "`seed why`", seed(root, "why", "everything", f"id={rows - 1}").run()

    return timings


def html_table(path: Path, rows: int) -> None:
    _markup(path, rows, "<html lang=en><table><tr><th>" + "<th>".join(_NAMES), "<tr>{}</tr>", "<td>{1}</td>", "")


def xml(path: Path, rows: int) -> None:
    _markup(path, rows, "<items>", "<item>{}</item>", "<{0}>{1}</{0}>", "</items>")


def xlsx(path: Path, rows: int) -> None:
    pl.DataFrame(duckdb.sql(_ROWS.format(0, rows)).fetchall(), _NAMES, orient="row").write_excel(path)


def gbk(path: Path, rows: int) -> None:
    _csv(path, _ROWS.format(0, rows))
    path.write_bytes(path.read_text("utf-8").encode("gbk"))


def columns(path: Path, rows: int) -> None:
    kinds = ("hash(n, {0}) % 1000", "hash(n, {0}) % 10000 / 100", "'text ' || hash(n, {0}) % 50")
    values = ", ".join(f"{kinds[n % 3].format(n)} AS column_{n}" for n in range(299))
    _csv(path, f"SELECT n AS id, {values} FROM range({rows}) AS t(n)")


def inferred(bench: Bench) -> Timings:
    root = bench.project("inferred", {"sources/records": records.SOURCE.format(url=records.serve(bench))})
    yield "the `records` job without `fields`", first_run(root).run()
    _expect(root, "sources.records", bench.scaled(1000) * records.ON_A_PAGE)


def merge(bench: Bench) -> Timings:
    rows = bench.scaled(10_000_000)
    root = bench.project("merge", {"sources/rows": "source_type: file\nurl: rows.csv\nkey: id\nmode: merge"})
    _csv(root / "rows.csv", _ROWS.format(0, rows))
    yield f"{rows:,} rows from one CSV", first_run(root).run()
    _csv(root / "rows.csv", _ROWS.format(rows - 500, rows + 500))
    yield "1,000 rows merged into them, half of them new", seed(root, "run").run()
    _expect(root, "sources.rows", rows + 500)


def many(bench: Bench) -> Timings:
    ids = [f"s{number}" for number in range(bench.scaled(200))]
    root = bench.project("many", {f"sources/{id}": "source_type: file\nurl: rows.csv\nkey: id" for id in ids})
    _csv(root / "rows.csv", _ROWS.format(0, 100))
    yield f"{len(ids)} sources of 100 rows", first_run(root).run()
    yield "one of them again", seed(root, "run", ids[0]).run()
    yield "`seed validate`", seed(root, "validate").run()
    yield "`seed status`", seed(root, "status").run()
    yield "`seed sql`", seed(root, "sql", f"SELECT count(*) FROM sources.{ids[0]}").run()


def interfaces(job: Callable, id: str, match: str) -> Callable[[Bench], Timings]:
    def timings(bench: Bench) -> Timings:
        first = job(bench).product.command
        root, materialize = first.folder, ["asset", "materialize", "-m", "seed_assets.definitions", "--select", "*"]
        yield "`dagster asset materialize`", replace(first, processes=[[BIN / "dagster", *materialize]]).run()
        yield "`seed run` again, with nothing changed", seed(root, "run").run()
        yield "`seed run --replay`", seed(root, "run", "--replay").run()
        yield "`seed preview`", seed(root, "preview", id).run()
        yield "`seed why`", seed(root, "why", id, match).run()

    return timings


def backfill(bench: Bench) -> Timings:
    root, port = days.race(bench).product.command.folder, free_ports(1)[0]

    def ask(query: str, **variables: object) -> dict:
        body = json.dumps({"query": query, "variables": variables}).encode()
        with urlopen(Request(f"http://127.0.0.1:{port}/graphql", body, {"Content-Type": "application/json"})) as reply:
            return json.load(reply)["data"]

    with seed(root, "ui", "--port", port).listening(port):
        started, keys = time.perf_counter(), list(map(str, days.dates(bench)))
        assert ask(_BACKFILL, keys=keys)["launchPartitionBackfill"]["__typename"] == "LaunchBackfillSuccess"
        for part, label, status in (
            ("runsOrError", f"{len(keys)} days from the UI, until they are stored", "SUCCESS"),
            ("partitionBackfillsOrError", "until the UI calls it complete", "COMPLETED_SUCCESS"),
        ):
            while {"status": status} not in ask(_PROGRESS)[part]["results"]:
                assert time.perf_counter() - started < 300, ask(_PROGRESS)
                time.sleep(0.25)
            yield label, f"{time.perf_counter() - started:.2f} | |"


CASES = {
    "html_table": file("html", 100_000, html_table),
    "xml": file("xml", 500_000, xml, "parse_rule: {list_selector: /items/item}"),
    "xlsx": file("xlsx", 100_000, xlsx),
    "gbk": file("csv", 1_000_000, gbk),
    "columns": file("csv", 50_000, columns),
    "inferred": inferred,
    "merge": merge,
    "many": many,
    "records": interfaces(records.race, "records", "id=1500"),
    "pages": interfaces(pages.listed, "pages", "sku=S0000150"),
    "backfill": backfill,
}


def main() -> None:
    options = options_for(__doc__, CASES).parse_args()
    with benching(options) as bench:
        print("\n| Case | What | Seconds | Processor seconds | Peak MB |\n|---|---|---|---|---|")
        for name in options.names or CASES:
            for label, usage in CASES[name](bench):
                print(f"| {name} | {label} | {usage} |", flush=True)
                name = ""


def _csv(path: Path, query: str) -> None:
    duckdb.execute(f"COPY ({query}) TO '{path}'")


def _markup(path: Path, rows: int, start: str, record: str, cell: str, end: str) -> None:
    template = record.format("".join(cell.format(name, "{}") for name in _NAMES))
    lines = (template.format(*row) for row in duckdb.sql(_ROWS.format(0, rows)).fetchall())
    path.write_text(start + "\n".join(lines) + end, "utf-8")


def _expect(root: Path, table: str, rows: int) -> None:
    with duckdb.connect(root / "data/warehouse.duckdb", read_only=True) as db:
        assert db.sql(f"SELECT count(*) FROM {table} WHERE NOT _suspect").fetchall() == [(rows,)]


if __name__ == "__main__":
    main()
