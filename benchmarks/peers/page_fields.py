"""What both crawlers read from a page: with Parsel, which they come with, or with a faster parser."""

import json
import os
import sys
from urllib.parse import urljoin

SHARE, LISTS, SHARES, CONCURRENCY = map(int, sys.argv[2:])
STARTS = [sys.argv[1].format(number) for number in range(SHARE, LISTS, SHARES)]
OUTPUT = f"{SHARE}.jsonl"
PARSER = os.environ["PARSER"]

if PARSER == "parsel":
    from parsel import Selector

    def parse(body):
        return Selector(body=body)

    def text(page, css):
        return page.css(f"{css}::text").get()

    def attributes(page, css, name):
        return page.css(f"{css}::attr({name})").getall()
elif PARSER == "turbohtml":
    import turbohtml

    def parse(body):
        return turbohtml.parse(body.decode(), positions=False)

    def text(page, css):
        return page.select_one(css).text

    def attributes(page, css, name):
        return [node.attr(name) for node in page.select(css)]
else:
    from selectolax.lexbor import LexborHTMLParser

    parse = LexborHTMLParser

    def text(page, css):
        return page.css_first(css).text()

    def attributes(page, css, name):
        return [node.attrs[name] for node in page.css(css)]


def links(url, page):
    return [urljoin(url, href) for href in attributes(page, "li.item a", "href")]


def line(page):
    record = {
        "sku": text(page, "span.sku"),
        "title": text(page, "h1.title"),
        "price": float(text(page, "div.offer span.price")),
        "stock": int(text(page, "div.offer span.stock")),
        "added": attributes(page, "time.added", "datetime")[0],
        "maker": text(page, "#maker a"),
    }
    return json.dumps(record) + "\n"
