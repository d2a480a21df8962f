"""JSON records to columns of JSON text, one for each field or for each key."""

from collections.abc import Iterator, Sequence
from itertools import islice

import msgspec

from seed_assets.config.rule import Field
from seed_assets.extraction.chunks import ORIGINS, origin
from seed_assets.extraction.json.chunk import BETWEEN_MATCHES, NO_MATCHES, JsonChunk
from seed_assets.extraction.json.layout import ABSENT
from seed_assets.extraction.json.selectors import Matches, Selector, by_name, parse, select, unpacked
from seed_assets.extraction.json.syntax import Text
from seed_assets.extraction.json.values import VOID, Values, is_null
from seed_assets.extraction.names import MAX_COLUMNS, too_many_columns
from seed_assets.extraction.page import Document
from seed_assets.extraction.reading import Reading

_ITSELF = parse(".")


def chunk_of(records: Matches, roots: Values, reading: Reading, document: Document) -> JsonChunk:
    items = records.values.items
    if reading.rule.fields:
        columns = {field.name: b"\0".join(_field(field, records, roots, document)) for field in reading.fields}
    else:
        flat = dict(islice(_flattened(records.values, b"\0".join(items), ()), MAX_COLUMNS + 1))
        columns = dict(zip(reading.names.of(flat), flat.values(), strict=True))
    present = reading.implied.union(name for name, column in columns.items() if len(column) >= len(items))
    return JsonChunk(len(items), columns, present, hash(records.values.text))


def _field(field: Field, records: Matches, roots: Values, document: Document) -> Sequence[Text]:
    found: Sequence[Text] = ()
    for text in field.selectors:
        items: Sequence[Text]
        if text in ORIGINS:
            value = Values([msgspec.json.encode(origin(text, document))])
            items = list(_pick(field, value, _ITSELF)) * len(records.values.items)
        elif not field.selector:
            items = _pick(field, by_name(records.values, text), _ITSELF)
            items = items if any(items) else _pick(field, records.values, parse(text))
        elif (selector := parse(text)).from_root:
            items = _pick(field, roots, selector)
            items = items if records.owners is None else list(map(items.__getitem__, records.owners))
        else:
            items = _pick(field, records.values, selector)
        found = [(b or a) if is_null(a) else a for a, b in zip(found, items, strict=True)] if found else items
    return found


def _pick(field: Field, start: Values, selector: Selector) -> Sequence[Text]:
    """For each starting value its first match, or, with `all`, all of them."""
    if selector is _ITSELF and not field.all:
        return start.items
    matches = select(start, selector)
    if matches.owners is None and not field.all:
        return matches.values.items
    if matches.owners is None:
        gaps = [item if is_null(item) else NO_MATCHES for item in matches.values.items]
    else:
        before = select(start, Selector(None, selector.steps[: selector.steps.index(None)], False)).values
        lacking = bool(matches.values.items) and not any(matches.values.items)
        gaps = [
            ABSENT if lacking or first in b" " else NO_MATCHES if field.all and first in b"[{" else VOID
            for first in before.kinds
        ]
    if field.all and (matches.owners is None or field.type != "json"):
        matches = unpacked(matches)
    groups = zip(matches.grouped(len(gaps)), gaps, strict=True)
    if field.all:
        return [BETWEEN_MATCHES.join(group) if group else gap for group, gap in groups]
    return [group[0] if group else gap for group, gap in groups]


def _flattened(values: Values, text: bytes, path: tuple[str, ...]) -> Iterator[tuple[tuple[str, ...], bytes]]:
    """Nested objects give a column for each key. Arrays stay text, unless the record itself is one."""
    openers = b"{" if path else b"{["
    nested = [opener for opener in openers if opener in text and (text[0] == opener or bytes((0, opener)) in text)]
    if not nested:
        yield path, text
        return
    if any(text[0] != opener for opener in nested) or text.count(bytes((0, nested[0]))) + 1 < len(values.items):
        passed = openers + b"n"
        others = [ABSENT if first in passed else item for item, first in zip(values.items, values.kinds, strict=True)]
        if any(others):
            yield path, b"\0".join(others)
    keys = values.keys if ord("{") in nested else ()
    width = max(map(len, values.arrays)) if ord("[") in nested else 0
    if len(keys) + width > MAX_COLUMNS:
        raise too_many_columns()
    values.expect(keys)
    for key in keys:
        child = values.key(key)
        yield from _flattened(child, b"\0".join(child.items), (*path, key))
    for index in range(width):
        yield (f"column_{index + 1}",), b"\0".join(values.at(index).items)
