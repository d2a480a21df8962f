"""An opened JSON or JSON Lines document."""

from collections.abc import Collection, Iterator
from itertools import chain, islice
from pathlib import Path

import msgspec

from seed_assets.config.rule import Detail
from seed_assets.errors import SourceError
from seed_assets.extraction.chunks import CHUNK_BYTES
from seed_assets.extraction.decoding import utf8_blocks
from seed_assets.extraction.feeds import feed_reading
from seed_assets.extraction.hints import paging_hint
from seed_assets.extraction.json.chunk import JsonChunk
from seed_assets.extraction.json.columns import chunk_of
from seed_assets.extraction.json.messages import NO_RECORD, refuse_complaint
from seed_assets.extraction.json.records import excerpt, find_records, refuse_envelope
from seed_assets.extraction.json.selectors import Matches, Selector, Step, parse, select
from seed_assets.extraction.json.streaming import Piece, line_pieces, list_pieces
from seed_assets.extraction.json.syntax import Text, check_depth, documents
from seed_assets.extraction.json.values import VOID, Values, is_null, kind, text_of
from seed_assets.extraction.page import Document, Skipped
from seed_assets.extraction.reading import Reading


class JsonPage:
    """Of a large document it holds only what surrounds the list, with the list's first and last records."""

    def __init__(self, document: Document, reading: Reading, lines: bool) -> None:
        self.base_url = document.url
        self.skipped: list[Skipped] = []
        self._document, self._reading, self._lines = document, reading, lines
        self._last = Values(())
        self._list: Selector | None = None
        self._count = 0
        self._streams = False
        self._roots = self._outline()
        self._lines = lines or len(self._roots.items) > 1
        if not self._roots.items:
            raise SourceError("the body is empty")
        if not reading.rule.list_selector and not self._lines and not reading.is_detail:
            if "jsonfeed.org" in (self.value("version") or "" if kind(self._roots.items[0]) in b"{" else ""):
                self._reading = feed_reading(reading, "json")
            elif reading.source.source_type == "feed":
                raise SourceError("this is JSON but no JSON Feed; use `source_type: api`, or add a `list_selector`")

    @property
    def columns(self) -> Collection[str]:
        return dict.fromkeys(chain.from_iterable(Values(self._last.items[:20]).objects))

    def chunks(self, first: bool = True) -> Iterator[JsonChunk]:
        reading, rule = self._reading, self._reading.rule
        if len(self._roots.items) == 1 and not self._streams:
            self._refuse_no_record()
        if not (rule.list_selector or rule.layout == "columns" or self._lines or reading.is_detail):
            refuse_envelope(self._roots, reading.fields)
        self._count = 0
        for records, roots in self._batches():
            # Some services write an empty list as an empty object.
            is_void = len(records.values.items) == 1 and (rule.list_selector or not first) and _is_bare(records.values)
            if records.values.items and not is_void:
                self._count += len(records.values.items)
                self._last = records.values
                yield chunk_of(records, roots, reading, self._document)

    def value(self, selector: str) -> str | None:
        return text_of(self._first(selector))

    def typed(self, selector: str) -> object:
        return msgspec.json.decode(self._first(selector))

    def link(self, selector: str) -> str | None:
        text = self.value(selector)
        return self.value(f"{selector}.href") or self.value(f"{selector}.url") if text and text[0] == "{" else text

    def next_hint(self) -> str | None:
        if self._lines or self._list is None or not self._list.steps:
            return None
        records = self._list.steps
        records = records[: records.index(None)] if None in records else records
        return paging_hint(dict(_surroundings(self._roots, (), "", records)), self._count) if records else None

    def _refuse_no_record(self) -> None:
        reading, rule, root = self._reading, self._reading.rule, self._roots
        is_paged = isinstance(rule, Detail) and rule.paginate and rule.paginate.type != "none"
        if (
            reading.is_detail
            and not is_paged
            and (is_null(root.items[0]) or (not rule.list_selector and _is_bare(root)))
        ):
            raise SourceError(f"{excerpt(root.items[0])} {NO_RECORD}")
        if not rule.list_selector and rule.layout == "rows":
            refuse_complaint(root, reading.fields, is_list=self._lines)

    def _first(self, selector: str) -> Text:
        """In JSON Lines the last line speaks for the document, as that is where a cursor or an error comes."""
        roots = Values(self._roots.items[-1:], self._roots.layout) if self._lines else self._roots
        return next((item for item in select(roots, parse(selector)).values.items if not is_null(item)), VOID)

    def _outline(self) -> Values:
        reading, layout = self._reading, self._reading.json_layout
        if isinstance(self._document.body, bytes) or not (self._lines or self._plain_path() is not None):
            text = reading.whole(self._document, markup=False)
            if not self._lines and (root := Values.single(text, layout)):
                check_depth(text, reading)
                return root
            return Values(documents(text, reading), layout)
        if self._lines:
            self._streams = True
            return Values(next((found for piece in self._pieces() if (found := self._parsed(piece))), []), layout)
        parts: dict[str, list[Piece]] = {"before": [], "records": [], "after": []}
        for piece in self._pieces():
            parts[piece.part][1:] = [piece]
        ends = b",".join(item for piece in parts["records"] for item in self._parsed(piece))
        self._streams = bool(ends)
        found = documents(b"".join([parts["before"][0].text, ends, *(p.text for p in parts["after"])]), reading)
        if self._streams and len(found) > 1:
            self._lines = True
            return self._outline()
        return Values(found, layout)

    def _plain_path(self) -> list[str] | None:
        rule = self._reading.rule
        steps = parse(rule.list_selector[0]).steps if rule.list_selector else ()
        steps = steps[:-1] if steps[-1:] == (None,) else steps
        keys = [step for step in steps if isinstance(step, str)]
        return keys if len(keys) == len(steps) and rule.layout == "rows" else None

    def _pieces(self) -> Iterator[Piece]:
        document, reading = self._document, self._reading
        assert isinstance(document.body, Path)
        blocks = utf8_blocks(document.body, document.content_type, reading.source.source_encoding, markup=False)
        return line_pieces(blocks, reading) if self._lines else list_pieces(blocks, self._plain_path() or (), reading)

    def _parsed(self, piece: Piece) -> list[msgspec.Raw]:
        if self._lines:
            return documents(piece.text, self._reading, piece.line)
        return msgspec.json.decode(
            documents(b"[%b]" % piece.text, self._reading, piece.line)[0], type=list[msgspec.Raw]
        )

    def _batches(self) -> Iterator[tuple[Matches, Values]]:
        """Records, with the documents that they came from."""
        rule, roots = self._reading.rule, self._roots
        records, self._list = find_records(roots, rule, self._lines)
        layout = records.values.layout
        if self._streams:
            for piece in self._pieces():
                if piece.part == "records" and (found := self._parsed(piece)):
                    if self._lines:
                        lines = Values(found, roots.layout)
                        yield find_records(lines, rule, lines=True)[0], lines
                    else:
                        yield Matches(Values(found, layout), [0] * len(found)), roots
            return
        items, owners = records.values.items, records.owners
        # Parsed records take several times the room of their text.
        step = max(1, len(items) * (CHUNK_BYTES // 16) // sum(map(len, roots.items)))
        for start in range(0, len(items), step):
            span = slice(start, start + step)
            yield Matches(Values(items[span], layout), (owners or range(len(items)))[span]), roots


def _surroundings(
    parent: Values, steps: tuple[Step, ...], path: str, records: tuple[Step, ...]
) -> Iterator[tuple[str, str | None]]:
    """The selector and text of each plain value outside the records."""
    item = parent.items[0]
    if steps == records or len(steps) > len(records) + 3:
        return
    if kind(item) in b"{":
        members = parent.objects[0]
        if text_of(members.get("rel", members.get("relation", b""))) == "next":
            yield from ((f"{path}.{key}", text_of(members[key])) for key in ("href", "url") if key in members)
            yield f"{path}.rel", "next"
            return
        for key in islice(members, 100):
            child = key if not path else f'{path}["{key}"]' if "." in key else f"{path}.{key}"
            yield from _surroundings(Values([members[key]]), (*steps, key), child, records)
    elif kind(item) not in b"[":
        yield path, text_of(item)
    elif steps == records[: len(steps)] or str(steps[-1]).lstrip("_") in ("links", "link"):
        for index in range(min(len(parent.arrays[0]), 10)):
            yield from _surroundings(parent.at(index), (*steps, index), f"{path}[{index}]", records)


def _is_bare(record: Values) -> bool:
    return kind(record.items[0]) in b"{" and not record.objects[0]
