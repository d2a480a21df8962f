"""An opened XML document or feed."""

import re
from collections import Counter
from collections.abc import Collection, Iterator
from dataclasses import replace
from itertools import chain, pairwise
from pathlib import Path
from urllib.parse import urljoin

from seed_assets.errors import SourceError
from seed_assets.extraction.chunks import CellChunk
from seed_assets.extraction.decoding import utf8_blocks
from seed_assets.extraction.feeds import NAMES, feed_reading
from seed_assets.extraction.hints import paging_hint
from seed_assets.extraction.page import Document, Skipped
from seed_assets.extraction.reading import Reading
from seed_assets.extraction.xml.columns import Elements, chunk_of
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
            self._growth = grow(blocks, reading)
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
                elements = batch[start : start + _RECORDS_AT_ONCE]
                records = Elements(list(range(len(elements))), elements)
                self._tag, self._count = elements[0].tag, self._count + len(elements)
                self.columns = [*records.children, *(f"@{name}" for name in elements[0].attrib)]
                yield chunk_of(records, reading, self._document)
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

    def _batches(self, selectors: tuple[str, ...]) -> Iterator[list[Element]]:
        if self._growth is None:
            yield find_records(self._root, selectors)[0]
            return
        for root, has_ended in chain([(self._root, False)], self._growth):
            records, path = find_records(root, selectors)
            selectors = (f"({path})",) if path else selectors
            unfinished = [] if has_ended else _last_descendants(root)
            found = set(records)
            held = next((element for element in unfinished if element in found), None)
            yield records if held is None else records[: records.index(held)]
            for parent, child in pairwise(unfinished):
                if parent is held:
                    break
                # The first few stay if they hold no records, as they may give a total or a next link.
                del parent[20:-1]
                for element in list(parent):
                    if element is not child and not found.isdisjoint(element.iter()):
                        parent.remove(element)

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


def _last_descendants(root: Element) -> list[Element]:
    """The elements that the parser may still be inside."""
    elements = [root]
    while (last := next(reversed(elements[-1]), None)) is not None:
        elements.append(last)
    return elements
