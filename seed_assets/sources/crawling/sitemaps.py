"""The URLs in a sitemap or an index of sitemaps: XML, plain lines or a robots.txt, gzipped or not."""

import re
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from seed_assets.extraction import archives
from seed_assets.extraction.formats import head_of, root_of
from seed_assets.extraction.page import Document
from seed_assets.extraction.reading import Reading
from seed_assets.fetching.files import is_remote

_ENTRIES = {b"urlset": "url", b"sitemapindex": "sitemap"}
_IN_ROBOTS = re.compile(r"^[ \t]*sitemap[ \t]*:[ \t]*(\S+)", re.IGNORECASE | re.MULTILINE)


class Sitemap(NamedTuple):
    urls: list[str]
    is_index: bool


def read_sitemap(document: Document, reading: Reading) -> Sitemap | None:
    """None if the document is something else."""
    if not head_of(document.body).startswith(b"\x1f\x8b"):
        return _listed(document, reading)
    body = archives.gunzip(document.body, reading, None)
    try:
        return _listed(replace(document, body=body, content_type=None), reading)
    finally:
        if isinstance(body, Path):
            body.unlink()


def _listed(document: Document, reading: Reading) -> Sitemap | None:
    from seed_assets.extraction.xml.parsing import parse

    head = head_of(document.body).removeprefix(b"\xef\xbb\xbf").lstrip()
    if entry := _ENTRIES.get(root_of(head).rpartition(b":")[2]):
        root = parse(reading.whole(document, markup=True).lstrip(), reading)
        # Some sites leave out <loc>, and write the URL into the entry itself.
        texts = (node.findtext("{*}loc") or node.text or "" for node in root.iterfind(f"{{*}}{entry}"))
        return Sitemap([url for text in texts if (url := text.strip())], entry == "sitemap")
    if head.startswith((b"http://", b"https://")):
        lines = reading.whole(document, markup=False).decode().splitlines()
        return Sitemap([line.strip() for line in lines if is_remote(line.strip())], False)
    if document.url.endswith("/robots.txt"):
        urls = _IN_ROBOTS.findall(reading.whole(document, markup=False).decode())
        return Sitemap(urls, True) if urls else None
    return None
