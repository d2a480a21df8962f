"""What both crawlers read from a page: with selectolax, or with Parsel, the slower parser that they come with."""

import json
import os
import sys
from urllib.parse import urljoin

SHARE, LISTS, SHARES, CONCURRENCY = map(int, sys.argv[2:])
STARTS = [sys.argv[1].format(number) for number in range(SHARE, LISTS, SHARES)]
OUTPUT = f"{SHARE}.jsonl"

if os.environ.get("PARSER") == "parsel":
    from parsel import Selector

    def parse(body):
        return Selector(body=body)

    def text(page, css):
        return page.css(f"{css}::text").get()

    def attributes(page, css, name):
        return page.css(f"{css}::attr({name})").getall()
else:
    from selectolax.lexbor import LexborHTMLParser as parse

    def text(page, css):
        return page.css_first(css).text()

    def attributes(page, css, name):
        return [node.attrs[name] for node in page.css(css)]


def links(url, body):
    return [urljoin(url, href) for href in attributes(parse(body), "li.item a", "href")]


def line(body):
    page = parse(body)
    record = {
        "sku": text(page, "span.sku"),
        "title": text(page, "h1.title"),
        "price": float(text(page, "div.offer span.price")),
        "stock": int(text(page, "div.offer span.stock")),
        "added": attributes(page, "time.added", "datetime")[0],
        "maker": text(page, "#maker a"),
    }
    return json.dumps(record) + "\n"
