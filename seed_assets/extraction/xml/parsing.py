"""XML bytes to a tree, whole or block by block, with no entity expanded and nothing fetched."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from html.entities import name2codepoint
from typing import Any, TypeAlias

from lxml import etree

from seed_assets.errors import SourceError
from seed_assets.extraction.formats import root_of
from seed_assets.extraction.reading import Reading

Element: TypeAlias = etree._Element

_OPTIONS: dict[str, Any] = {
    "encoding": "utf-8",
    "resolve_entities": False,
    "no_network": True,
    "load_dtd": False,
    "huge_tree": True,
    "remove_comments": True,
    "remove_pis": True,
    "collect_ids": False,
}
_DOCTYPE = re.compile(rb"(?:\s++|<\?.*?\?>|<!--.*?-->)*+<!DOCTYPE([^>\[]*+)(\[.*?<!ENTITY|>)?", re.DOTALL)
_SLIP = re.compile(
    rb"<!\[CDATA\[.*?(?:\]\]>|\Z)|&(?!#|(?:amp|lt|gt|quot|apos);)(?:(\w+);)?|[\0-\x08\x0b\x0c\x0e-\x1f]", re.S
)


def parse(text: bytes, reading: Reading) -> Element:
    text = _without_doctype(text)
    with _translated(reading):
        try:
            root: etree._Element = etree.fromstring(text, etree.XMLParser(**_OPTIONS))
        except etree.XMLSyntaxError:
            root = etree.fromstring(_mended(text), etree.XMLParser(**_OPTIONS))
    if len(text) > 7 * reading.limits.nesting:
        _check_depth(root, reading)
    return root


def grow(blocks: Iterator[bytes], reading: Reading) -> Iterator[tuple[Element, bool]]:
    """The root after each block, and whether the document has ended. The caller removes what it has read."""
    text = _without_doctype(next(blocks))
    name = root_of(text).decode().rpartition(":")[2]
    parser = etree.XMLPullParser(events=("start",), tag=f"{{*}}{name}", **_OPTIONS)
    root = None
    with _translated(reading):
        while text:
            parser.feed(text)
            for _, element in parser.read_events():
                root = element if root is None else root
            if root is not None:
                _check_depth(root, reading)
                yield root, False
            text = next(blocks, b"")
        yield parser.close(), True


def _without_doctype(text: bytes) -> bytes:
    """With an outside DTD named, libxml2 would pass over `&eacute;` as something that it might define."""
    text = text.lstrip()
    match = _DOCTYPE.match(text)
    if match and match[2] and match[2] != b">":
        raise SourceError("the XML declares entities (<!ENTITY>), which are never expanded; remove them from the file")
    return text[: match.start(1)] + b" x" + b"\n" * match[1].count(b"\n") + text[match.end(1) :] if match else text


def _mended(text: bytes) -> bytes:
    """Feeds that are written as if they were HTML have `&nbsp;`, a bare `&` and stray control characters."""

    def mend(match: re.Match[bytes]) -> bytes:
        if not match[0].startswith(b"&"):
            return match[0] if len(match[0]) > 1 else b" "
        code = name2codepoint.get((match[1] or b"").decode())
        return b"&#%d;" % code if code else b"&amp;" + match[0][1:]

    return _SLIP.sub(mend, text)


@contextmanager
def _translated(reading: Reading) -> Iterator[None]:
    try:
        yield
    except etree.XMLSyntaxError as error:
        if "Excessive depth" in error.msg:
            raise reading.too_deep() from None
        raise SourceError(f"the XML is malformed or cut off: {error.msg}") from None


def _check_depth(root: Element, reading: Reading) -> None:
    if _deeper_than(reading.limits.nesting)(root):
        raise reading.too_deep()


@lru_cache
def _deeper_than(levels: int) -> etree.XPath:
    return etree.XPath(f"boolean({'/*' * (min(levels, 900) + 1)})")
