"""Times each reader beside its parsing library alone, on inputs that it generates.

Usage: python benchmarks/readers.py [--records 1000000] [NAME...]

The library alone parses the same bytes and gives Python or polars the same values. Times are CPU seconds.
"""

import argparse
import gc
import io
import json
import tempfile
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

import fastexcel
import msgspec
import polars as pl
import turbohtml
from lxml import etree

from seed_assets.config.settings import Limits
from seed_assets.config.source import Source
from seed_assets.extraction.chunks import CHUNK_BYTES
from seed_assets.extraction.page import Document
from seed_assets.extraction.reader import Reader

NAMES = ("id", "city", "day", "amount", "open", "note")
FIELDS = [{"name": name} for name in NAMES]
CSS_FIELDS = [{"name": name, "selector": f"span.{name}"} for name in NAMES]
RSS_ITEM = """<item><guid>{id}</guid><title>{city}</title><link>http://a.test/{id}</link>
<pubDate>{day}</pubDate><description>{note}</description></item>"""
ATOM_ENTRY = """<entry><id>{id}</id><title>{city}</title><link href="http://a.test/{id}"/>
<updated>{day}</updated><summary>{note}</summary></entry>"""
SMALL = 10


@dataclass(frozen=True)
class Case:
    write: Callable[[int], bytes]
    library: Callable[[bytes], object]
    source_type: str = "file"
    rule: dict = field(default_factory=lambda: {"fields": FIELDS})


def records(count: int) -> Iterator[dict]:
    for n in range(count):
        values = (n, f"City {n % 97}", f"2024-03-{n % 28 + 1:02}", n * 0.25, n % 2 == 0, f"A note on record {n}")
        yield dict(zip(NAMES, values, strict=True))


def markup(start: str, record: str, cell: str, end: str = "") -> Callable[[int], bytes]:
    template = record.format("".join(cell.format(name=name, value=f"{{{name}}}") for name in NAMES))
    return lambda count: (start + "\n".join(map(template.format_map, records(count))) + end).encode()


def written(method: str) -> Callable[[int], bytes]:
    def write(count: int) -> bytes:
        buffer = io.BytesIO()
        getattr(pl.DataFrame(records(count)), method)(buffer)
        return buffer.getvalue()

    return write


def feed(start: str, entry: str, end: str) -> Callable[[int], bytes]:
    return lambda count: (start + "".join(map(entry.format_map, records(count))) + end).encode()


def turbohtml_list(body: bytes) -> object:
    selectors = [spec["selector"] for spec in CSS_FIELDS]
    return [[item.select_one(css).text for css in selectors] for item in turbohtml.parse(body).select("li")]


def turbohtml_table(body: bytes) -> object:
    return [[cell.text for cell in row.select("td, th")] for row in turbohtml.parse(body).select("tr")]


def lxml_items(body: bytes) -> object:
    root = etree.fromstring(body)
    return [[child.text or child.get("href") for child in item] for item in root.iter("item", "{*}entry")]


CASES = {
    "json": Case(lambda count: json.dumps(list(records(count))).encode(), msgspec.json.decode),
    "jsonl": Case(written("write_ndjson"), msgspec.json.Decoder().decode_lines),
    "xml": Case(markup("<items>", "<item>{}</item>", "<{name}>{value}</{name}>", "</items>"), lxml_items),
    "rss": Case(feed("<rss><channel>", RSS_ITEM, "</channel></rss>"), lxml_items, "feed", {}),
    "atom": Case(feed('<feed xmlns="http://www.w3.org/2005/Atom">', ATOM_ENTRY, "</feed>"), lxml_items, "feed", {}),
    "html_list": Case(
        markup("<ul>", "<li>{}</li>", '<span class="{name}">{value}</span>'),
        turbohtml_list,
        "web_list",
        {"list_selector": "li", "fields": CSS_FIELDS},
    ),
    "html_table": Case(
        markup("<table><tr><th>" + "<th>".join(NAMES), "<tr>{}</tr>", "<td>{value}</td>"), turbohtml_table, "web_table"
    ),
    "csv": Case(written("write_csv"), lambda body: pl.read_csv(body, infer_schema=False)),
    "xlsx": Case(written("write_excel"), lambda body: pl.DataFrame(fastexcel.read_excel(body).load_sheet(0))),
    "parquet": Case(written("write_parquet"), lambda body: pl.read_parquet(body).cast(pl.String)),
}


def seconds(work: Callable[[], object], repeats: int) -> float:
    times = []
    for _ in range(repeats):
        gc.collect()
        start = time.process_time()
        work()
        times.append(time.process_time() - start)
    return min(times)


def measure(case: Case, count: int, folder: Path) -> tuple[float, float]:
    """The seconds that a page takes the reader and the library. Small pages come many to a batch, as in a run."""
    body = case.write(count)
    (folder / "body").write_bytes(body)
    document = Document("body", body if len(body) <= CHUNK_BYTES else folder / "body")
    source = Source(task_id="timed", source_type=case.source_type, url="body", parse_rule=case.rule)
    reader = Reader(source, source.parse_rule, Limits())
    pages = 200 if count == SMALL else 1

    def read() -> None:
        batch, size, rows = [], 0, 0
        for _ in range(pages):
            for chunk in reader.open(document).chunks():
                batch.append(chunk)
                size += chunk.size
                if size > CHUNK_BYTES:
                    batch, size, rows = [], 0, rows + reader.frame(batch).height
        assert rows + reader.frame(batch).height == count * pages

    repeats = 1 if count > 100_000 else 2
    alone = seconds(lambda: [case.library(body) for _ in range(pages)], repeats)
    return seconds(read, repeats) / pages, alone / pages


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=", ".join(CASES))
    parser.add_argument("--records", type=int, default=1_000_000)
    arguments = parser.parse_args()
    large = arguments.records
    print(f"| Reader | {SMALL} records, ms | × library | {large:,} records, s | × library | × a tenth of them |")
    print("|---|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        for name in arguments.names or CASES:
            small, tenth, whole = (measure(CASES[name], count, Path(folder)) for count in (SMALL, large // 10, large))
            print(
                f"| {name} | {small[0] * 1000:.2f} | {small[0] / small[1]:.1f} "
                f"| {whole[0]:.2f} | {whole[0] / whole[1]:.1f} | {whole[0] / tenth[0]:.1f} |",
                flush=True,
            )


if __name__ == "__main__":
    main()
