"""An opened XML document or feed."""

import re
from collections import Counter
from collections.abc import Collection, Iterator
from dataclasses import replace
from itertools import chain
from pathlib import Path
from urllib.parse import urljoin

from seed_assets.errors import SourceError
from seed_assets.extraction.chunks import CellChunk
from seed_assets.extraction.decoding import utf8_blocks
from seed_assets.extraction.feeds import NAMES, feed_reading
from seed_assets.extraction.hints import paging_hint
from seed_assets.extraction.page import Document, Skipped
from seed_assets.extraction.reading import Reading
from seed_assets.extraction.xml.columns import Elements, chunk_of, places
from seed_assets.extraction.xml.parsing import Element, grow, parse
from seed_assets.extraction.xml.records import check_empty, dialect_of, find_records, implied_selector
from seed_assets.extraction.xml.selectors import find, local_name, name_of, text_of
from seed_assets.wording import excerpt

_RECORDS_AT_ONCE = 1000
_PLAIN_PATH = re.compile(r"[\w/:*-]+")
_ODATA = ("entry/content/m:properties | entry/m:properties",)
_BASE = "{http://www.w3.org/XML/1998/namespace}base"


class XmlPage:
    """A large document is read block by block, and its root holds only what has not yet been passed."""

    def __init__(self, document: Document, reading: Reading) -> None:
        self.skipped: list[Skipped] = []
        self.columns: Collection[str] = ()
        self._document, self._reading = document, reading
        self._tag: object = None
        self._count = 0
        self._growth: Iterator[tuple[Element, bool]] | None = None
        if isinstance(document.body, Path) and self._can_stream():
            blocks = utf8_blocks(document.body, document.content_type, reading.source.source_encoding, markup=True)
            self._growth = grow(self._pieces(blocks), reading)
            self._root, _ = next(self._growth)
        else:
            self._root = parse(reading.whole(document, markup=True), reading)
        self.base_url = urljoin(document.url, self._root.get(_BASE, ""))
        self._is_feed = False
        if dialect := dialect_of(self._root):
            self._is_feed = not reading.rule.list_selector
            if self._is_feed and reading.source.source_type != "feed" and self._wants_properties():
                self._reading = replace(reading, rule=reading.rule.model_copy(update={"list_selector": _ODATA}))
            elif self._is_feed or reading.source.source_type == "feed":
                self._reading = feed_reading(reading, dialect)
                self._resolve_links()
        elif reading.source.source_type == "feed" and not (reading.rule.list_selector or reading.is_detail):
            said = excerpt(text_of(self._root), 120)
            raise SourceError(f'this is no RSS or Atom feed: its root is <{name_of(self._root)}>, and it says "{said}"')

    def chunks(self, first: bool = True) -> Iterator[CellChunk]:
        reading = self._reading
        self._count = 0
        for batch in self._batches(reading.rule.list_selector or (implied_selector(self._root, reading),)):
            for start in range(0, len(batch), _RECORDS_AT_ONCE):
                yield self._chunk(batch[start : start + _RECORDS_AT_ONCE])
            batch.clear()
        if not self._count and not self._is_feed:
            check_empty(self._root, reading, first)

    def value(self, selector: str) -> str | None:
        return next((text_of(match).strip() for match in self._find(selector)), None)

    def typed(self, selector: str) -> object:
        return self.value(selector)

    def link(self, selector: str) -> str | None:
        for match in self._find(selector):
            return (match if isinstance(match, str) else match.get("href", text_of(match))).strip()
        return None

    def next_hint(self) -> str | None:
        if self._tag == self._root.tag:
            return None
        return paging_hint(dict(self._surroundings(self._root, f"/{name_of(self._root)}", 3)), self._count)

    def _chunk(self, elements: list[Element]) -> CellChunk:
        records = Elements(places(len(elements)), elements)
        self._tag, self._count = elements[0].tag, self._count + len(elements)
        self.columns = [*records.children, *(f"@{name}" for name in elements[0].attrib)]
        return chunk_of(records, self._reading, self._document)

    def _find(self, selector: str) -> list[Element | str]:
        found = find(self._root, selector)
        return found or (find(self._root, f"//{selector}") if re.match(r"\w", selector) else [])

    def _can_stream(self) -> bool:
        """Not if a selector may look beyond its record, at what has been dropped or is yet to come."""
        source, rule = self._reading.source, self._reading.rule
        looks_around = any(
            re.search(r"^/|[(|]\s*/|following|preceding|\.\./[^@]", selector)
            for field in self._reading.fields
            for selector in field.selector
        )
        is_plain = all(map(_PLAIN_PATH.fullmatch, rule.list_selector))
        is_paged = source.paginate is not None and source.paginate.type != "none"
        return is_plain and not (looks_around or is_paged or source.error_selector or self._reading.is_detail)

    def _pieces(self, blocks: Iterator[bytes]) -> Iterator[bytes]:
        """A block is cut into about a batch of records at a time, whose tree the processor's cache can hold."""
        parts = 1
        for block in blocks:
            before, step = self._count, len(block) // parts + 1
            yield from (block[start : start + step] for start in range(0, len(block), step))
            parts = 1 + (self._count - before) // _RECORDS_AT_ONCE

    def _batches(self, selectors: tuple[str, ...]) -> Iterator[list[Element]]:
        if self._growth is None:
            yield find_records(self._root, selectors)[0]
            return
        is_settled = False
        for root, has_ended in chain([(self._root, False)], self._growth):
            records, path = find_records(root, selectors)
            if path and not is_settled:
                selectors, is_settled = (f"({path})",), True  # in brackets, it is not tried from other places
            unfinished = [] if has_ended else _last_descendants(root)
            held = next((element for element in unfinished if element in records), None)
            yield records[: None if held is None else records.index(held)]
            _drop_read(unfinished if held is None else unfinished[: unfinished.index(held) + 1], records)

    def _wants_properties(self) -> bool:
        """OData wraps each record in an Atom entry that says nothing."""
        is_plain = not any(field.selector or field.name in NAMES for field in self._reading.fields)
        return is_plain and bool(find(self._root, _ODATA[0]))

    def _resolve_links(self) -> None:
        """An entry may have a base of its own."""
        for link in find(self._root, "*[@xml:base]/link | */link[@xml:base]"):
            if not isinstance(link, str) and link.base and (href := link.get("href")):
                link.set("href", urljoin(link.base, href))

    def _surroundings(self, parent: Element, path: str, depth: int) -> Iterator[tuple[str, str | None]]:
        """The selector and text of each plain value outside the records."""
        yield from ((f"{path}/@{name}", text) for name, text in parent.items() if "}" not in name)
        repeats = Counter(child.tag for child in parent)
        for child in parent:
            if child.tag == self._tag or (repeats[child.tag] > 1 and local_name(child.tag) != "link"):
                continue
            place = f"{path}/{name_of(child)}"
            if local_name(child.tag) == "link" and child.get("rel") == "next":
                yield f"{place}[@rel='next']", child.get("href")
            elif not len(child):
                yield place, (child.text or child.get("href") or "").strip()
            if depth and local_name(child.tag) != "link":
                yield from self._surroundings(child, place, depth - 1)


def _drop_read(unfinished: list[Element], records: list[Element]) -> None:
    """The first few children stay if they hold no records, as they may give a total or a next link."""
    found = set(records)
    read = [early for parent in unfinished[:-1] for early in parent[:-1][:20] if not found.isdisjoint(early.iter())]
    # lxml frees an element at once if Python has no hold on it, and otherwise goes over it twice more.
    found.clear()
    records.clear()
    for parent in unfinished[:-1]:
        del parent[20:-1]
        for element in parent[:-1]:
            if element in read:
                parent.remove(element)


def _last_descendants(root: Element) -> list[Element]:
    """The elements that the parser may still be inside."""
    elements = [root]
    while (last := next(reversed(elements[-1]), None)) is not None:
        elements.append(last)
    return elements
