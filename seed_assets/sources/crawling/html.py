"""A crawled page, parsed once for its records and its links."""

import json
import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from urllib.parse import quote

from turbohtml import Element

from seed_assets.errors import SourceError
from seed_assets.extraction.decoding import encoding_of
from seed_assets.extraction.formats import head_of, root_of, suffix_of
from seed_assets.extraction.html.page import HtmlPage
from seed_assets.extraction.html.selectors import find, parse
from seed_assets.extraction.page import Document
from seed_assets.extraction.reader import Reader
from seed_assets.fetching.links import is_login

_SITEMAP_ROOTS = (b"urlset", b"sitemapindex")
_STARTS_AS_HTML = re.compile(rb"html|head|body|title|meta|div|p|h\d|a|table|ul", re.IGNORECASE)
_TYPES_THAT_SAY_NOTHING = ("", "application/octet-stream")
_AT_ONCE_TO = re.compile(r"""\s*[01](?:\.\d*)?\s*[;,\s]\s*(?:url\s*=\s*)?["']?([^"'#]+)""", re.IGNORECASE)
_WIDE = re.compile(r"[^\x00-\x7f]+")


class CrawledPage(HtmlPage):
    def hrefs(self, selectors: Sequence[str]) -> list[str]:
        """Each once, in order, without fragments. A match that is no link stands for those in it, or around it."""
        found: dict[str, None] = {}
        try:
            for selector in selectors:
                self._gather(find(self._tree, parse(selector)), found)
        except SourceError as error:
            raise SourceError(f"crawl.follow: {error}") from None
        found.pop("", None)
        return list(found) if "".join(found).isascii() else self._with_encoded_queries(list(found))

    def refresh(self) -> str | None:
        """The link that a `<meta>` sends a browser on to at once."""
        for tag in self._tree.select('head > meta[http-equiv="refresh" i]'):
            if match := _AT_ONCE_TO.match(tag.attr("content") or ""):
                return match[1]
        return None

    def _is_obstacle(self) -> bool:
        """A crawl also comes to the site's own login page, and to articles about rate limits, which have a menu."""
        return not self._tree.select_one("a[href]") and super()._is_obstacle() and not is_login(self._document.url)

    def _gather(self, nodes: Iterable[Element], found: dict[str, None]) -> None:
        for node in nodes:
            if (href := node.attr("href")) is not None or (href := node.attr("src")) is not None:
                found[href.partition("#")[0]] = None
            elif node.tag != "a":
                self._gather(node.select("a[href]") or filter(None, [node.closest("a")]), found)

    def _with_encoded_queries(self, hrefs: list[str]) -> list[str]:
        """A browser spells a query, unlike a path, in the encoding of the page."""
        document = self._document
        body = document.body if isinstance(document.body, bytes) else head_of(document.body)
        encoding = encoding_of(body, document.content_type, self._reading.source.source_encoding, markup=True)
        if encoding.startswith("utf"):
            return hrefs
        return [
            path + mark + _WIDE.sub(lambda wide: quote(wide[0], encoding=encoding, errors="xmlcharrefreplace"), query)
            for path, mark, query in (href.partition("?") for href in hrefs)
        ]


class CrawlReader(Reader):
    def open(self, document: Document) -> CrawledPage:
        return CrawledPage(document if document.body else replace(document, body=b"<html>"), "", self._reading)


def is_html(document: Document) -> bool:
    """As a browser would take it, but for a sitemap that is sent as a page."""
    claimed = (document.content_type or "").partition(";")[0].strip().lower()
    head = head_of(document.body)
    root, head = root_of(head.removeprefix(b"\xef\xbb\xbf")), head[:1024]
    if root.rpartition(b":")[2] in _SITEMAP_ROOTS or head.startswith(
        (b"\x1f\x8b", b"%PDF-", b"PK\x03\x04", b"\x89PNG")
    ):
        return False
    if head.count(0) > 1 and json.detect_encoding(head) == "utf-8" and not root:
        return False
    if claimed in _TYPES_THAT_SAY_NOTHING:
        return bool(_STARTS_AS_HTML.fullmatch(root)) or suffix_of(document.url) in ("html", "htm")
    return "html" in claimed
