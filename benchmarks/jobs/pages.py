"""30,000 pages of 30 KB behind list pages, with six fields on each."""

import gzip
import os
import random
import sys
from dataclasses import replace
from pathlib import Path

from bench import Bench, Entrant, Race, first_run
from nginx import LATENCY

from seed_assets import allocating

_ON_A_LIST = 100
_PAGE_BYTES = 30_000
_FIELDS = """
    - {name: sku, selector: span.sku}
    - {name: title, selector: h1.title}
    - {name: price, selector: div.offer span.price, type: float}
    - {name: stock, selector: div.offer span.stock, type: int}
    - {name: added, selector: time.added, attr: datetime, type: date}
    - {name: maker, selector: "#maker a"}"""
_LISTED = """
source_type: web_list
url: {url}
concurrency: {concurrency}
paginate: {{type: next_url, selector: a.next}}
key: sku
parse_rule:
  list_selector: li.item
  fields: [{{name: link, selector: a, attr: href}}]
  detail:
    url: "{{link}}"
    fields: {fields}
"""
_CRAWLED = """
source_type: crawl
url: {url}
concurrency: {concurrency}
crawl: {{follow: "li.item a, a.next", extract: [/item-], max_depth: 100000}}
key: sku
parse_rule:
    fields: {fields}
"""
_COLUMNS = "SELECT sku, title, price::DOUBLE, stock::BIGINT, added::DATE, maker"
_PAGE = """<!doctype html><html lang="en"><head><meta charset="utf-8"><title>{title}</title></head><body>
<nav>{before}</nav><main><h1 class="title">{title}</h1><p>Number <span class="sku">S{n:07}</span></p>
<div class="offer"><span class="price">{price:.2f}</span> <span class="stock">{stock}</span></div>
<time class="added" datetime="2024-{month:02}-{day:02}">lately</time><p id="maker">By <a href="/makers">{maker}</a></p>
{after}</main></body></html>"""
_BLOCK = """<div class="review r{}"><h3><a href="/people/{}">{}</a></h3><p>{} <em>{}</em> {}</p>
<ul class="marks"><li>{}</li><li>{}</li><li><span class="mark">{}</span></li></ul></div>"""


def listed(bench: Bench) -> Race:
    return _race(bench, _LISTED, bench.server.plain, 32)


def crawled(bench: Bench) -> Race:
    return _race(bench, _CRAWLED, bench.server.plain, 32)


def late(bench: Bench) -> Race:
    race = _race(bench, _LISTED, bench.server.late, 64)
    return replace(race, least_seconds=(race.rows + race.rows // _ON_A_LIST) * LATENCY / 64)


def secure(bench: Bench) -> Race:
    os.environ |= dict.fromkeys(("SSL_CERT_FILE", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE"), str(bench.server.authority))
    return _race(bench, _LISTED, bench.server.secure, 32, packed=True)


def _race(bench: Bench, source: str, origin: str, concurrency: int, packed: bool = False) -> Race:
    lists = bench.scaled(300)
    site = bench.input(f"pages-{lists}{'-gzip' * packed}", lambda folder: _write(folder, lists, packed))
    url = f"{origin}/{site.name}/list-{{}}.html"
    config = source.format(url=url.format(0), concurrency=concurrency, fields=_FIELDS)
    product = Entrant(first_run(bench.project("pages", {"sources/pages": config})), [f"{_COLUMNS} FROM sources.pages"])
    cores = len(os.sched_getaffinity(0))
    shares = [[url, share, lists, cores, concurrency // cores] for share in range(cores)]
    result = [f"{_COLUMNS} FROM '*.jsonl'"]
    peers = {
        f"{tool} with {parser}": Entrant(bench.peer(f"{tool.lower()}_pages", *shares, PARSER=parser.lower()), result)
        for parser in ("turbohtml", "selectolax", "Parsel")
        for tool in ("Crawlee", "Scrapy")
    }
    if not packed:
        bare = replace(bench, python=Path(sys.executable)).peer("bare_pages", *shares, PARSER="turbohtml")
        peers["bare libraries"] = Entrant(replace(bare, variables=bare.variables | allocating.VARIABLES), result)
    return Race(product, lists * _ON_A_LIST, peers)


def _write(folder: Path, lists: int, packed: bool) -> None:
    chance = random.Random(1)
    vocabulary = ["".join(chance.choices("etaoinshrdlucmfwyp", k=chance.randint(2, 9))) for _ in range(1500)]

    def words(count: int) -> str:
        return " ".join(chance.choices(vocabulary, k=count))

    def save(name: str, text: str) -> None:
        (folder / (name + ".gz" * packed)).write_bytes(gzip.compress(text.encode(), 1) if packed else text.encode())

    blocks = [_BLOCK.format(n % 5, n, *map(words, (2, 22, 3, 20, 2, 2, 1))) for n in range(5000)]
    on_a_page = _PAGE_BYTES * len(blocks) // sum(map(len, blocks))
    for number in range(lists):
        items = range(number * _ON_A_LIST, (number + 1) * _ON_A_LIST)
        links = "".join(f'<li class="item"><a href="item-{n}.html">{words(3)}</a></li>' for n in items)
        onward = f'<a class="next" href="list-{number + 1}.html">Next</a>' if number + 1 < lists else ""
        save(f"list-{number}.html", f'<!doctype html><html lang="en"><body><ul>{links}</ul>{onward}</body></html>')
        for n in items:
            filler = chance.sample(blocks, on_a_page)
            values = {"price": chance.uniform(1, 900), "stock": n % 70, "month": n % 12 + 1, "day": n % 28 + 1}
            texts = {
                "title": words(4),
                "maker": words(2),
                "before": "".join(filler[:15]),
                "after": "".join(filler[15:]),
            }
            save(f"item-{n}.html", _PAGE.format(n=n, **values, **texts))
