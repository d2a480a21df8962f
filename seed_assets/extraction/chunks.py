"""Records as a frame or as lists of texts, and the stacking of either."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from itertools import chain, repeat
from typing import TypeAlias

import msgspec
import polars as pl

from seed_assets.config.rule import Field
from seed_assets.config.secrets import redact
from seed_assets.extraction.page import Document

CHUNK_BYTES = 16 * 2**20
ORIGINS = ("_url", "_fetched_at")

Cell: TypeAlias = str | list[str] | None


@dataclass(frozen=True, slots=True)
class FrameChunk:
    """`frame` has the columns that `Reader.frame` promises: named as the fields, or in snake_case without any."""

    frame: pl.DataFrame
    present: frozenset[str]
    decimal_mark: str | None = None

    @property
    def count(self) -> int:
        return self.frame.height

    @property
    def size(self) -> int:
        return int(self.frame.estimated_size())

    @property
    def digest(self) -> int:
        return hash(tuple(self.frame.hash_rows())) if self.frame.width else 0


class CellChunk(msgspec.Struct, frozen=True, gc=False):
    """Plain lists, because a frame for each small page would cost more than parsing it."""

    count: int
    cells: dict[str, list[Cell]]
    present: frozenset[str]
    origins: frozenset[str] = frozenset()  # the columns that tell where or when it was fetched
    decimal_mark: str | None = None

    @property
    def size(self) -> int:
        return 8 * self.count + sum(map(len, filter(None, chain.from_iterable(self.cells.values()))))

    @property
    def digest(self) -> int:
        return hash(repr([cells for name, cells in self.cells.items() if name not in self.origins]))


def origin(selector: str, document: Document) -> str:
    """The value of one of `ORIGINS`."""
    if selector == "_url":
        return redact(document.url)
    return datetime.fromtimestamp(document.fetched_at, UTC).isoformat()


def origin_fields(fields: Sequence[Field]) -> frozenset[str]:
    return frozenset(field.name for field in fields if any(selector in ORIGINS for selector in field.selector))


def first_filled(cells: list[Cell], others: list[Cell]) -> list[Cell]:
    """Each cell, or the other selector's where it is null or empty."""
    return [cell or (cell if other is None else other) for cell, other in zip(cells, others, strict=True)]


def cell_frame(chunks: Sequence[CellChunk], fields: Sequence[Field]) -> pl.DataFrame:
    lists = {field.name for field in fields if field.all}
    columns = []
    for name in dict.fromkeys(chain.from_iterable(chunk.cells for chunk in chunks)):
        cells = list(chain.from_iterable(chunk.cells.get(name) or repeat(None, chunk.count) for chunk in chunks))
        columns.append(_list_series(name, cells) if name in lists else pl.Series(name, cells, pl.String))
    return frame_of(columns, sum(chunk.count for chunk in chunks))


def frame_of(columns: list[pl.Series], count: int) -> pl.DataFrame:
    """Records with no values are still counted."""
    return pl.DataFrame(columns) if columns else pl.DataFrame(height=count)


def _list_series(name: str, cells: list[Cell]) -> pl.Series:
    # polars builds a Series for each Python list that it is given, which is ten times slower than splitting.
    joined = ["\0".join(cell) if cell else None for cell in cells]
    return pl.Series(name, joined, pl.String).str.split("\0")


def stack(frames: Sequence[pl.DataFrame]) -> pl.DataFrame:
    """One under the other, by column name."""
    return frames[0] if len(frames) == 1 else pl.concat(frames, how="diagonal")
