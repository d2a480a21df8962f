"""Finds the records of JSON documents."""

from collections.abc import Iterator, Sequence
from itertools import repeat

import msgspec

from seed_assets.config.rule import Field, ParseRule
from seed_assets.errors import SourceError
from seed_assets.extraction.chunks import ORIGINS
from seed_assets.extraction.json.selectors import Matches, Selector, by_name, parse, select, spread, unpacked
from seed_assets.extraction.json.syntax import Text
from seed_assets.extraction.json.values import VOID, Values, is_null, kind
from seed_assets.extraction.names import LIST_NAMES, listing, snake_case


def find_records(roots: Values, rule: ParseRule, lines: bool) -> tuple[Matches, Selector | None]:
    """The records, and the selector that found them. In JSON Lines a line that is an array is one record."""
    if not rule.list_selector:
        whole = Matches(roots)
        if rule.layout == "columns":
            return _rows_of_columns(whole), None
        if lines:
            return whole, None
        return unpacked(whole), None
    empty = None
    for text in rule.list_selector:
        selector = parse(text)
        matches = select(roots, selector)
        if _is_there(roots, selector, matches):
            records = _records_at(matches, selector, rule, text)
            if records.values.items:
                return records, selector
            empty = empty or (records, selector)
    if empty is None:
        raise _missing(roots, rule.list_selector)
    return empty


def refuse_envelope(root: Values, fields: Sequence[Field]) -> None:
    """An object that plainly wraps the list, or a list that has the fields, is not the one record."""
    if kind(root.items[0]) in b"[":
        parts = () if fields else root.arrays[0]
        if len(parts) == 2 and kind(parts[0]) in b"{" and kind(parts[1]) in b"[":
            raise SourceError('the records seem to be the second item; add `list_selector: "[1]"` to parse_rule')
        return
    is_record = any(snake_case(key) == "id" for key in root.objects[0])
    lists = [found for found in _lists(root, ()) if not is_record or found[1][0] in LIST_NAMES]
    if lists := [found for found in lists if _has_fields(root, found[1], fields)]:
        _, path, layout = max(lists)
        advice = f"`list_selector: {'.'.join(path) or '.'}`" + (" and `layout: columns`" if layout else "")
        raise SourceError(
            f"the JSON is an object that holds a list of records; add {advice} to parse_rule, "
            "or `list_selector: .` alone to keep the whole object as one row"
        )


def _has_fields(root: Values, path: tuple[str, ...], fields: Sequence[Field]) -> bool:
    first = Values(unpacked(select(root, Selector(None, path, False))).values.items[:1])
    own = [field for field in fields if not (parse(field.selectors[0]).from_root or field.selectors[0] in ORIGINS)]
    return not fields or (bool(own) and all(any(finds(first, field, s) for s in field.selectors) for field in own))


def finds(record: Values, field: Field, selector: str) -> bool:
    return any((select(record, parse(selector)).values if field.selector else by_name(record, selector)).items)


def _lists(parent: Values, path: tuple[str, ...]) -> Iterator[tuple[int, tuple[str, ...], bool]]:
    """The size and path of whatever looks like a list of records, and whether it is laid out in columns."""
    lengths = []
    for key, item in parent.objects[0].items():
        child = Values([item])
        if kind(item) in b"[":
            elements = child.arrays[0]
            lengths.append(len(elements))
            if key.lower() in LIST_NAMES or (elements and kind(elements[0]) in b"{["):
                yield len(item), (*path, key), False
        elif kind(item) in b"{" and len(path) < 4:
            yield from _lists(child, (*path, key))
    if len(lengths) == len(parent.objects[0]) > 1 and len(set(lengths)) == 1 and lengths[0] > 1:
        yield len(parent.items[0]), path, True


def _is_there(roots: Values, selector: Selector, matches: Matches) -> bool:
    """A null list is there; one under a null, as in a GraphQL error, is not."""
    if matches.values.items:
        return any(item and item is not VOID for item in matches.values.items)
    # A `*` found nothing, which is right only if what it was applied to is an empty list.
    for at in reversed([at for at, step in enumerate(selector.steps) if step is None]):
        if lists := select(roots, Selector(None, selector.steps[:at], False)).values.items:
            return any(item is not VOID and kind(item) in b"[{n" for item in lists)
    return False


def _records_at(matches: Matches, selector: Selector, rule: ParseRule, text: str) -> Matches:
    if rule.layout == "columns":
        return _rows_of_columns(matches)
    if selector.steps[-1:] == (None,):
        return matches
    if matches.owners is None and kind(item := matches.values.items[0]) not in b"[{n ":
        raise SourceError(f'list_selector "{text}" finds {excerpt(item)}, which is neither a list nor an object')
    return unpacked(matches)


def _rows_of_columns(matches: Matches) -> Matches:
    tables = unpacked(matches)
    return spread(tables, [_rows(table) for table in tables.values.objects])


def _rows(table: dict[str, Text]) -> Sequence[Text]:
    arrays = dict(zip(table, Values(list(table.values())).arrays, strict=True))
    lengths = {key: len(arrays[key]) for key, item in table.items() if kind(item) in b"["}
    if table and not lengths:
        raise SourceError(f"`layout: columns` needs an object of arrays, but none of these is one: {listing(table)}")
    if len(set(lengths.values())) > 1:
        sizes = listing(f"{key} has {length}" for key, length in lengths.items())
        raise SourceError(f"`layout: columns` needs arrays of one length, but {sizes}")
    count = max(lengths.values(), default=0)
    columns = {key: arrays[key] or repeat(item, count) for key, item in table.items() if kind(item) not in b"{"}
    template = b",".join(msgspec.json.encode(key).replace(b"%", b"%%") + b":%b" for key in columns)
    return list(map((b"{%b}" % template).__mod__, zip(*columns.values(), strict=True)))


def _missing(roots: Values, selectors: Sequence[str]) -> SourceError:
    reached, place = roots, ""
    for step in parse(selectors[0]).steps:
        child = select(reached, Selector(None, (step,), False)).values
        if all(map(is_null, child.items)):
            break
        reached, place = child, place + (f".{step}" if isinstance(step, str) else f"[{'*' if step is None else step}]")
    subject = f'"{place.removeprefix(".")}"' if place else "the reply"
    keys = f"has the keys {listing(reached.keys)}; it " if any(reached.objects) else ""
    return SourceError(
        f'list_selector "{" or ".join(selectors)}" is not in the JSON: {subject} {keys}is {excerpt(reached.items[0])}'
    )


def excerpt(item: Text) -> str:
    text = " ".join(bytes(memoryview(item)[:160]).decode(errors="ignore").split())
    return f"`{text}…`" if len(item) > 160 else f"`{text}`"
