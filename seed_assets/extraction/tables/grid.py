"""The cells of an HTML table as records."""

from collections.abc import Mapping, Sequence
from itertools import zip_longest

import polars as pl

from seed_assets.config.rule import ParseRule
from seed_assets.extraction.chunks import FrameChunk
from seed_assets.extraction.page import Document, Skipped
from seed_assets.extraction.tables.block import Block, column_id
from seed_assets.extraction.tables.body import records
from seed_assets.extraction.tables.columns import names_of
from seed_assets.extraction.tables.selection import select

Grid = Sequence[Sequence[str | None]]


def from_cells(
    rows: Grid,
    header_rows: int | None,
    rule: ParseRule,
    document: Document,
    attributes: Mapping[str, Grid] | None = None,
) -> tuple[FrameChunk, list[Skipped], list[str]]:
    """The records, the rows that are none, and the columns' names.

    `header_rows` is how many rows the markup calls a header. `attributes` has a grid for each `attr` of the fields.
    """
    columns = _columns(rows, None) or [pl.Series(column_id(0), [None] * len(rows), pl.String)]
    companions = [series for name, grid in (attributes or {}).items() for series in _columns(grid, name)]
    block = Block(pl.DataFrame(columns + companions), len(columns), "row", lambda: range(1, len(rows) + 1))
    skipped: list[Skipped] = []
    [(frame, headings)] = records([block], rule, skipped, marked=header_rows or 0)
    return select(frame, headings, rule, document, None), skipped, list(names_of(headings).values())


def _columns(grid: Grid, companion: str | None) -> list[pl.Series]:
    return [pl.Series(column_id(at, companion), cells, pl.String) for at, cells in enumerate(zip_longest(*grid))]
