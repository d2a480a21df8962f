"""A run of a table's rows as they were saved, before any is known to be a header, a record or a note."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

import polars as pl

NUMBER = "#number"  # the companion that is true where a cell is a number of the format's own, not text
DAYS = "#days"  # the companion that holds a workbook's plain number as the moment that it counts the days to
ITEMS = "#items"  # the companion that holds a Parquet list as a list of texts


def column_id(position: int, companion: str | None = None) -> str:
    """The frame's name for a column of cells, or for what goes with them: an HTML attribute or one of the above."""
    return f"{position}@{companion}" if companion else str(position)


@dataclass
class Block:
    frame: pl.DataFrame  # `width` String columns, then any companions
    width: int
    unit: str  # what its rows are to a user: "line", "row" or 'sheet "Sales", row'
    numbering: Callable[[], Sequence[int]]  # seldom needed, and not free where cells hold line breaks
    counting: Callable[[], Sequence[int]] | None = None  # in a text file, the cells written on each row
    last: bool = True
    unended: bool = False  # its last row has no line end

    @cached_property
    def numbers(self) -> Sequence[int]:
        return self.numbering()

    @cached_property
    def written(self) -> Sequence[int] | None:
        return self.counting() if self.counting else None

    def place(self, row: int) -> str:
        return f"{self.unit} {self.numbers[row]}"

    def rows(self, start: int, count: int) -> list[list[str]]:
        """Those rows' cells, trimmed; an empty one is ""."""
        return [[_trimmed(cell) for cell in row[: self.width]] for row in self.frame.slice(start, count).rows()]

    def is_spaced(self, row: int) -> bool:
        """Whether a space follows its first separator."""
        return self.width > 1 and (self.frame.item(row, 1) or "").startswith(" ")

    def is_prose(self, row: int) -> bool:
        """Whether it reads as one sentence that a text file's separators cut into cells."""
        first, *rest = [cell or "" for cell in self.frame.row(row)[: self.width]]
        spaced = any(rest) and all(cell[0] == " " and cell[1:2].strip() for cell in rest if cell)
        return self.counting is not None and " " in first.strip() and spaced


def trimmed(cells: pl.Expr) -> pl.Expr:
    """As `Block.rows` has them, but null where empty."""
    text = cells.str.strip_chars().str.strip_chars_start("\ufeff")
    return pl.when(text.str.contains("^(?:,,+)?$").not_()).then(text)


def _trimmed(cell: str | None) -> str:
    text = cell.strip().lstrip("\ufeff") if cell else ""
    # A spreadsheet that opened a semicolon file as if it had commas pads its lines with them.
    return "" if text[:2] == ",," and not text.strip(",") else text
