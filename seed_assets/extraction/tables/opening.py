"""A CSV, workbook or Parquet file as a Page."""

import dataclasses
from collections.abc import Iterable, Iterator
from functools import partial
from typing import Literal

import polars as pl

from seed_assets.config.rule import ParseRule
from seed_assets.config.settings import Limits
from seed_assets.config.source import Source
from seed_assets.errors import SourceError
from seed_assets.extraction.chunks import CHUNK_BYTES, FrameChunk
from seed_assets.extraction.page import Document, Skipped
from seed_assets.extraction.tables.body import records
from seed_assets.extraction.tables.columns import Heading, find_columns, names_of, wanted
from seed_assets.extraction.tables.delimited import read_delimited
from seed_assets.extraction.tables.lines import read_lines
from seed_assets.extraction.tables.parquet import read_parquet
from seed_assets.extraction.tables.selection import select

Kind = Literal["csv", "xlsx", "parquet"]


@dataclasses.dataclass
class TablePage:
    document: Document
    kind: Kind
    source: Source
    rule: ParseRule
    limits: Limits
    skipped: list[Skipped] = dataclasses.field(default_factory=list)
    columns: list[str] = dataclasses.field(default_factory=list)  # complete once `chunks` has been read

    @property
    def base_url(self) -> str:
        return self.document.url

    def chunks(self, first: bool = True) -> Iterator[FrameChunk]:
        self.skipped.clear()
        parts, decimal_mark = self._parts()
        for frame, headings in parts:
            self.columns = list(dict.fromkeys([*self.columns, *names_of(headings).values()]))
            if first and frame.is_empty():
                self._refuse_message(headings)
            for part in frame.iter_slices(1 + frame.height * CHUNK_BYTES // (1 + int(frame.estimated_size()))):
                yield select(part, headings, self.rule, self.document, decimal_mark)

    def value(self, selector: str) -> str | None:
        """A table has nothing beside its records."""
        return None

    def typed(self, selector: str) -> str | None:
        return None

    def link(self, selector: str) -> str | None:
        return None

    def next_hint(self) -> str | None:
        return None

    def _refuse_message(self, headings: list[Heading]) -> None:
        """One line of text, such as a server's apology, would otherwise pass for a header with no records."""
        needed = [field for field in wanted(self.rule) if not field.optional and field.default is None]
        if needed and not any(find_columns(tuple(headings), field) for field in wanted(self.rule)):
            found = ", ".join(self.columns)[:200]
            raise SourceError(f'there are no records, and no column for field "{needed[0].name}" in: {found}')

    def _parts(self) -> tuple[Iterable[tuple[pl.DataFrame, list[Heading]]], str | None]:
        if self.kind == "parquet":
            return read_parquet(self.document, self.rule), None
        if self.kind == "xlsx":
            from seed_assets.extraction.tables.workbook import read_workbook

            sheets = read_workbook(self.document, self.rule, self.limits, self.skipped)
            return (part for sheet in sheets for part in records([sheet], self.rule, self.skipped)), None
        if self.rule.layout == "lines":
            return read_lines(self.document, self.source.source_encoding), None
        read = partial(read_delimited, self.document, self.source.source_encoding, self.rule)
        separator, blocks = read(self.skipped)
        return records(blocks, self.rule, self.skipped, again=lambda: read([])[1]), "." if separator == "," else None


def open_table(document: Document, kind: Kind, source: Source, rule: ParseRule, limits: Limits) -> TablePage:
    """Nothing is read until `chunks` is."""
    return TablePage(document, kind, source, rule, limits)
