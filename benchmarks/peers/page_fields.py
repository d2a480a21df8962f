"""What both crawlers read from a page: with selectolax, which is four times as fast as their own parser."""

import json
import sys
from urllib.parse import urljoin

from selectolax.lexbor import LexborHTMLParser

_URL, _NUMBERS = sys.argv[1], [int(word) for word in sys.argv[2:]]
SHARE, LISTS, SHARES, CONCURRENCY = _NUMBERS
STARTS = [_URL.format(number) for number in range(SHARE, LISTS, SHARES)]
OUTPUT = f"{SHARE}.jsonl"


def links(url: str, body: bytes) -> list[str]:
    return [urljoin(url, link.attrs["href"]) for link in LexborHTMLParser(body).css("li.item a")]


def line(body: bytes) -> str:
    find = LexborHTMLParser(body).css_first
    record = {
        "sku": find("span.sku").text(),
        "title": find("h1.title").text(),
        "price": float(find("div.offer span.price").text()),
        "stock": int(find("div.offer span.stock").text()),
        "added": find("time.added").attrs["datetime"],
        "maker": find("#maker a").text(),
    }
    return json.dumps(record) + "\n"
