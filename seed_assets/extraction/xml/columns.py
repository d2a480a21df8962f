"""XML records to columns of text, one for each field or for each path that holds a value."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cached_property, lru_cache
from itertools import compress, islice
from typing import TypeAlias

import msgspec

from seed_assets.config.rule import Field
from seed_assets.errors import SourceError
from seed_assets.extraction.chunks import ORIGINS, Cell, CellChunk, first_filled, origin
from seed_assets.extraction.names import MAX_COLUMNS, alike, snake_case
from seed_assets.extraction.page import Document
from seed_assets.extraction.reading import Reading
from seed_assets.extraction.xml.parsing import Element
from seed_assets.extraction.xml.selectors import find, local_name, name_of, text_of

Texts: TypeAlias = tuple[Sequence[int], list[str]]  # the record that each belongs to, and the texts

_TYPE_NOTE = re.compile(r"(?:XMLSchema-instance|dataservices/metadata)\}")
_OUTWARD_PATH = re.compile(r"(?:/|\.\./|ancestor::|parent::)[\w/:.@*()-]*")
_PLAIN_PATH = re.compile(r"(?:[^\W\d][\w.:-]*/)*(?:(?:\*:)?[^\W\d][\w.:-]*|@[^\W\d][\w.-]*)")


class Elements:
    """The elements at one path in many records, so that a step down costs one pass and no XPath."""

    def __init__(self, owners: list[int], elements: list[Element]) -> None:
        self.owners, self.elements = owners, elements

    @cached_property
    def sizes(self) -> list[int]:
        return list(map(len, self.elements))

    @cached_property
    def children(self) -> "dict[str, Elements]":
        by_tag: dict[object, tuple[list[int], list[Element]]] = defaultdict(lambda: ([], []))
        for owner, element in zip(*self._where(self.sizes), strict=True):
            for child in element[:]:  # lxml is slow to start an iterator
                owners, elements = by_tag[child.tag]
                owners.append(owner)
                elements.append(child)
        children: dict[str, Elements] = {}
        for owners, elements in by_tag.values():
            named = children.setdefault(name_of(elements[0]), Elements([], []))
            named.owners += owners
            named.elements += elements
        return children

    @cached_property
    def attributes(self) -> dict[str, Texts]:
        found: dict[str, tuple[list[int], list[str]]] = defaultdict(lambda: ([], []))
        for at in compress(range(len(self.elements)), map(Element.keys, self.elements)):
            for name, text in self.elements[at].items():
                owners, texts = found[name]
                owners.append(self.owners[at])
                texts.append(text)
        return dict(found)

    def with_text(self) -> "Elements":
        """Those that have text of their own, before, between or after their children."""
        children = [child for named in self.children.values() for child in named.elements]
        mixed = {child.getparent() for child in children if (tail := child.tail) and not tail.isspace()}
        have = [element in mixed or (element.text or "").strip() for element in self.elements]
        return Elements(*self._where(have))

    def named(self, name: str) -> "Elements":
        """The children of that name; `*:name` has any prefix."""
        found = [child for key, child in self.children.items() if name in (key, "*:" + key.rpartition(":")[2])]
        owners = [owner for child in found for owner in child.owners]
        return Elements(owners, [element for child in found for element in child.elements])

    def texts(self) -> Texts:
        texts = [element.text or "" for element in self.elements]
        for at in compress(range(len(texts)), self.sizes) if any(self.sizes) else ():
            texts[at] = text_of(self.elements[at])
        return self.owners, texts

    def _where(self, chosen: Sequence[object]) -> tuple[list[int], list[Element]]:
        if not any(chosen):
            return [], []
        return list(compress(self.owners, chosen)), list(compress(self.elements, chosen))


def chunk_of(records: Elements, reading: Reading, document: Document) -> CellChunk:
    count = len(records.elements)
    if reading.rule.fields:
        cells = {field.name: _field(field, records, document) for field in reading.fields}
    else:
        flat = dict(islice(_flattened(records, ()), MAX_COLUMNS + 1))
        cells = dict(zip(reading.names.of(flat), (_merged(texts, count) for texts in flat.values()), strict=True))
    present = reading.implied.union(name for name, column in cells.items() if any(column) or column.count(None) < count)
    return CellChunk(count, cells, present, reading.origins, ".")


def _field(field: Field, records: Elements, document: Document) -> list[Cell]:
    count = len(records.elements)
    column: list[Cell] = []
    for texts in _candidates(field, records, document):
        cells = list[Cell](_grouped(texts, count)) if field.all else _firsts(texts, count)
        column = first_filled(column, cells) if column else cells
        if all(column):
            break
    return column or [None] * count


def _candidates(field: Field, records: Elements, document: Document) -> Iterator[Texts]:
    for selector in field.selectors:
        if selector in ORIGINS:
            yield records.owners, [origin(selector, document)] * len(records.owners)
        elif field.attr:
            yield _selected(records, f"{selector}/@{field.attr}", field)
        elif field.selector:
            yield _selected(records, selector, field)
        else:
            yield from _by_name(records, selector)
    if field.attr and not field.selector:
        yield _selected(records, f"@{field.attr}", field)


def _selected(records: Elements, selector: str, field: Field) -> Texts:
    if _PLAIN_PATH.fullmatch(selector) and "::" not in selector:
        for step in selector.split("/"):
            if step.startswith("@"):
                return records.attributes.get(step[1:], ([], []))
            records = records.named(step)
        return records.texts()
    try:
        found = list(_evaluated(records.elements, selector))
    except SourceError as error:
        raise SourceError(f'field "{field.name}": {error}') from None
    return [owner for owner, _ in found], [text for _, text in found]


def _evaluated(records: list[Element], selector: str) -> Iterator[tuple[int, str]]:
    # A path that leaves the record passes all of its siblings, and ends in the same place for each of them.
    is_shared = _OUTWARD_PATH.fullmatch(re.sub(r"\[[^\]]*\]", "", selector))
    shared: dict[Element | None, list[str]] = {}
    for owner, record in enumerate(records):
        key = record if not is_shared else None if selector.startswith("/") else record.getparent()
        if key not in shared:
            shared[key] = [text_of(match) for match in find(record, selector)]
        for text in shared[key]:
            yield owner, text


def _by_name(parents: Elements, name: str) -> Iterator[Texts]:
    """The child of that name; then one, or an attribute, spelled otherwise; then `author/name` for `author_name`."""
    if name in parents.children:
        yield parents.children[name].texts()
    for key, child in parents.children.items():
        if key != name and (alike(key, name) or alike(key.rpartition(":")[2], name)):
            yield child.texts()
    yield from (texts for key, texts in parents.attributes.items() if alike(local_name(key), name))
    for key, child in parents.children.items():
        if (stem := snake_case(name)).startswith(prefix := snake_case(key) + "_"):
            yield from _by_name(child, stem.removeprefix(prefix))


def _flattened(parents: Elements, path: tuple[str, ...]) -> Iterator[tuple[tuple[str, ...], Texts]]:
    for name, texts in parents.attributes.items():
        if not _TYPE_NOTE.search(name):
            yield (*path, "@" + local_name(name)), texts
    if parents.children:
        if (with_text := parents.with_text()).elements:
            yield path, with_text.texts()
    else:
        texts = parents.texts()
        if any(texts[1]) or (path and not parents.attributes):
            yield path, texts
    for name, child in parents.children.items():
        yield from _flattened(child, (*path, name))


def _firsts(texts: Texts, count: int) -> list[Cell]:
    if _is_one_each(texts, count):
        return list(texts[1])
    return list(map(dict(zip(reversed(texts[0]), reversed(texts[1]), strict=True)).get, range(count)))


def _is_one_each(texts: Texts, count: int) -> bool:
    return texts[0] == places(count)


@lru_cache(maxsize=4)
def places(count: int) -> list[int]:
    """The owners of a batch's records. Lists that share these very numbers are compared at little cost."""
    return list(range(count))


def _grouped(texts: Texts, count: int) -> list[list[str] | None]:
    groups: dict[int, list[str]] = {}
    for owner, text in zip(*texts, strict=True):
        groups.setdefault(owner, []).append(text)
    return list(map(groups.get, range(count)))


def _merged(texts: Texts, count: int) -> list[Cell]:
    """A value that a record has several of becomes a JSON array."""
    if _is_one_each(texts, count) or len(set(texts[0])) == len(texts[0]):
        return _firsts(texts, count)
    groups = _grouped(texts, count)
    return [None if not group else msgspec.json.encode(group).decode() if group[1:] else group[0] for group in groups]
