"""A crawled page, parsed once for its records, its links and what it asks of robots."""

import json
import re
from collections.abc import Sequence
from dataclasses import replace

from selectolax.lexbor import LexborNode

from seed_assets.errors import SourceError
from seed_assets.extraction.formats import head_of, root_of, suffix_of
from seed_assets.extraction.html.page import HtmlPage
from seed_assets.extraction.html.selectors import find, parse
from seed_assets.extraction.page import Document
from seed_assets.extraction.reader import Reader

_SITEMAP_ROOTS = (b"urlset", b"sitemapindex")
_STARTS_AS_HTML = re.compile(rb"html|head|body|title|meta|div|p|h\d|a|table|ul", re.IGNORECASE)
_TYPES_THAT_SAY_NOTHING = ("", "application/octet-stream")
_FOR_ONE_ROBOT = re.compile(r"(?:^|,)\s*(?!max-|unavailable_after)[\w-]+\s*:.*", re.DOTALL)


class CrawledPage(HtmlPage):
    def hrefs(self, selectors: Sequence[str], *, polite: bool) -> list[str]:
        """Each once, in order, without fragments. A match that is no link stands for the links inside it."""
        try:
            nodes = [node for selector in selectors for node in find(self._tree, parse(selector))]
        except SourceError as error:
            raise SourceError(f"crawl.follow: {error}") from None
        found: dict[str, None] = {}
        self._gather(nodes, found, polite)
        found.pop("", None)
        return list(found)

    def wishes(self, header: str | None) -> set[str]:
        """Such as `nofollow`, from the `robots` meta tags and the X-Robots-Tag header."""
        tags = (self._tree.head or self._tree).css('meta[name="robots" i]')
        said = [tag.attrs.get("content") or "" for tag in tags] + ([_FOR_ONE_ROBOT.sub("", header)] if header else [])
        words = set(",".join(said).lower().replace(",", " ").split())
        return words | {"noindex", "nofollow"} if "none" in words else words

    def _gather(self, nodes: list[LexborNode], found: dict[str, None], polite: bool) -> None:
        for node in nodes:
            attributes = node.attributes
            href = attributes.get("href", attributes.get("src"))
            if href is None:
                if node.tag != "a":
                    self._gather(node.css("a[href]"), found, polite)
            elif not (polite and "rel" in attributes and "nofollow" in (attributes["rel"] or "").lower()):
                found[href.partition("#")[0]] = None


class CrawlReader(Reader):
    def open(self, document: Document) -> CrawledPage:
        return CrawledPage(document if document.body else replace(document, body=b"<html>"), "", self._reading)


def is_html(document: Document) -> bool:
    """As a browser would take it, but for a sitemap that is sent as a page."""
    claimed = (document.content_type or "").partition(";")[0].strip().lower()
    head = head_of(document.body)[:1024]
    root = root_of(head.removeprefix(b"\xef\xbb\xbf"))
    if root.rpartition(b":")[2] in _SITEMAP_ROOTS or head.startswith(
        (b"\x1f\x8b", b"%PDF-", b"PK\x03\x04", b"\x89PNG")
    ):
        return False
    if head.count(0) > 1 and json.detect_encoding(head) == "utf-8" and not root:
        return False
    if claimed in _TYPES_THAT_SAY_NOTHING:
        return bool(_STARTS_AS_HTML.fullmatch(root)) or suffix_of(document.url) in ("html", "htm")
    return "html" in claimed
