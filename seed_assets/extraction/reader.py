"""Opens a body of any format as a page, and turns the chunks of many pages into one frame."""

import weakref
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import groupby
from pathlib import Path
from typing import cast

import polars as pl

from seed_assets.config.rule import ParseRule
from seed_assets.config.settings import Limits
from seed_assets.config.source import Source
from seed_assets.errors import SourceError
from seed_assets.extraction import archives
from seed_assets.extraction.chunks import CellChunk, FrameChunk, cell_frame, stack
from seed_assets.extraction.embedded import EmbeddedPage
from seed_assets.extraction.formats import format_of
from seed_assets.extraction.html.page import HtmlPage
from seed_assets.extraction.json.chunk import JsonChunk, json_frame
from seed_assets.extraction.json.page import JsonPage
from seed_assets.extraction.members import MembersPage, in_member
from seed_assets.extraction.names import NestedNames
from seed_assets.extraction.page import Chunk, Document, Page
from seed_assets.extraction.reading import Reading

_MAX_WRAPPINGS = 3


class Reader:
    """Reads by one level of a `parse_rule`. Large packed bodies are unpacked in `scratch`, or the system's own."""

    def __init__(
        self,
        source: Source,
        rule: ParseRule,
        limits: Limits,
        scratch: Path | None = None,
        names: NestedNames | None = None,
    ) -> None:
        self.names = names or NestedNames()
        self._reading = Reading(source, rule, limits, self.names)
        self._scratch = scratch

    def open(self, document: Document) -> Page:
        return self._open(document, document.url, 0)

    def frame(self, chunks: Sequence[Chunk]) -> pl.DataFrame:
        """The records in order. It may run on another thread than `open`."""
        fields = self._reading.fields
        frames = []
        for kind, run in groupby((chunk for chunk in chunks if chunk.count), type):
            if kind is JsonChunk:
                frames.append(json_frame(cast(list[JsonChunk], list(run)), fields, self.names.parents))
            elif kind is CellChunk:
                frames.append(cell_frame(cast(list[CellChunk], list(run)), fields))
            else:
                frames += [cast(FrameChunk, chunk).frame for chunk in run]
        if frames:
            return stack(frames)
        return pl.DataFrame(schema={field.name: pl.List(pl.String) if field.all else pl.String for field in fields})

    def _open(self, document: Document, name: str, wrappings: int) -> Page:
        reading = self._reading
        kind = format_of(document, name, reading)
        if kind == "json" or kind == "jsonl":
            return JsonPage(document, reading, lines=kind == "jsonl")
        if reading.rule.embedded and kind in ("html", "xml"):
            return EmbeddedPage(document, name, reading)
        if kind == "html":
            return HtmlPage(document, name, reading)
        if kind == "xml":
            from seed_assets.extraction.xml.page import XmlPage

            return XmlPage(document, reading)
        if kind == "zip" and archives.is_workbook(document.body):
            kind = "xlsx"
        if kind != "gzip" and kind != "zip":
            from seed_assets.extraction.tables.opening import open_table

            return open_table(document, kind, reading.source, reading.rule, reading.limits)
        if wrappings == _MAX_WRAPPINGS:
            raise SourceError(f"the body is packed more than {_MAX_WRAPPINGS} times over")
        if kind == "gzip":
            return self._unpacked(document, archives.gunzip(document.body, reading, self._scratch), name, wrappings)
        names, others = archives.choose_members(document.body, reading)
        return MembersPage(document.url, lambda: self._members(document, names, wrappings), others)

    def _members(self, document: Document, names: list[str], wrappings: int) -> Iterator[tuple[str, Page]]:
        for name, body in archives.unzip(document.body, names, self._reading, self._scratch):
            try:
                yield name, self._unpacked(replace(document, content_type=None), body, name, wrappings)
            except SourceError as error:
                raise in_member(name, error) from None

    def _unpacked(self, packed: Document, body: bytes | Path, name: str, wrappings: int) -> Page:
        try:
            page = self._open(replace(packed, body=body), name, wrappings + 1)
        except BaseException:
            _discard(body)
            raise
        weakref.finalize(page, _discard, body)
        return page


def _discard(body: bytes | Path) -> None:
    if isinstance(body, Path):
        body.unlink(missing_ok=True)
