"""A CSV, workbook or Parquet file as a Page."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Literal

import polars as pl

from seed_assets.config.rule import ParseRule
from seed_assets.config.settings import Limits
from seed_assets.config.source import Source
from seed_assets.extraction.chunks import FrameChunk
from seed_assets.extraction.page import Document, Skipped
from seed_assets.extraction.tables.body import records
from seed_assets.extraction.tables.columns import Heading
from seed_assets.extraction.tables.delimited import read_delimited
from seed_assets.extraction.tables.selection import select

Kind = Literal["csv", "xlsx", "parquet"]


@dataclass
class TablePage:
    document: Document
    kind: Kind
    source: Source
    rule: ParseRule
    limits: Limits
    skipped: list[Skipped] = field(default_factory=list)
    columns: list[str] = field(default_factory=list)  # like `skipped`, complete once `chunks` has been read

    @property
    def base_url(self) -> str:
        return self.document.url

    def chunks(self, first: bool = True) -> Iterator[FrameChunk]:
        self.skipped.clear()
        parts, decimal_mark = self._parts()
        for frame, headings in parts:
            chunk, names = select(frame, headings, self.rule, self.document, decimal_mark)
            self.columns = list(dict.fromkeys([*self.columns, *names]))
            if chunk.count:
                yield chunk

    def value(self, selector: str) -> str | None:
        """A table has nothing beside its records."""
        return None

    def link(self, selector: str) -> str | None:
        return None

    def next_hint(self) -> str | None:
        return None

    def _parts(self) -> tuple[Iterable[tuple[pl.DataFrame, list[Heading]]], str | None]:
        separator, blocks = read_delimited(self.document, self.source.source_encoding, self.rule, self.skipped)
        return records(blocks, self.rule, self.skipped), "." if separator == "," else None


def open_table(document: Document, kind: Kind, source: Source, rule: ParseRule, limits: Limits) -> TablePage:
    """Nothing is read until `chunks` is."""
    return TablePage(document, kind, source, rule, limits)
