"""The words that label a total, and the rows of a table that may be one."""

import re
from collections.abc import Sequence

import polars as pl

from seed_assets.extraction.tables import cells
from seed_assets.extraction.tables.amounts import NUMBER, is_number
from seed_assets.extraction.tables.block import Block, column_id
from seed_assets.extraction.tables.cells import Row, filled

_TOTAL = (
    r"(?:sub-?)?tota(?:ls?|le|al|ux)|sum|(?:zwischen|gesamt)?summe|(?:ins)?gesamt|summa|suma|razem|итого|всего"
    r"|[合总總小][计計]|[합총소]계"
)
_MEAN = r"average|avg|mean|durchschnitt|mittelwert|moyenne|promedio|平均[值値]?"
MENTION = rf"(?i)\b(?:{_TOTAL})\b|[合总總小][计計]"
_LABEL = re.compile(rf"{MENTION}|^\W*(?:all\b|overall\b|(?:{_MEAN})\W*$)")
BARE = re.compile(rf"(?i)\W*(?:{_TOTAL})\W*")
NO_NAME = re.compile(r"(?i)\W*(?:grand |sub[- ]?)totals?\W*|\W*totals\W*|.*[:：]|[合总總小][计計]")
STATISTIC = re.compile(rf"(?i)\W*(?:{_MEAN}|median|min(?:imum)?|max(?:imum)?|count|std\W*(?:dev)?)\W*")
AVERAGE = re.compile(rf"(?i)\W*(?:{_MEAN})\W*")
CAPTION = re.compile(rf"(?i)[:：]|^\W*(?:{_TOTAL})(?: ?\(| \d)")
_LAST_ROWS = 8  # in which a table's closing totals and statistics are looked for


def closing_rows(table: Block) -> list[int]:
    """The last rows, as far up as each may be a total."""
    height, found = table.frame.height, []
    for at in reversed(range(max(0, height - _LAST_ROWS), height)):
        [row] = table.rows(at, 1)
        place = label_place(row)
        if not (_is_unnamed(table, row) if place < 0 else _is_alone(table, row, place)):
            break
        found.append(at)
    return found


def _is_unnamed(table: Block, row: Row) -> bool:
    """Whether it has only numbers, and is the one row that leaves the table's first column empty."""
    if row[0] or not all(map(is_number, filled(row))):
        return False
    nulls = table.frame.null_count().row(0)
    return next((count == 1 and not row[at] for at, count in enumerate(nulls) if count < table.frame.height), False)


def _is_alone(table: Block, row: Row, place: int) -> bool:
    """Whether its label is the only word in its row, or a plain "Total" that is no category of its column."""
    if all(is_number(cell) or not cells.is_label(cell) for cell in row[place + 1 :]) and not any(row[:place]):
        return True
    column = table.frame[column_id(place)]
    return bool(BARE.fullmatch(row[place])) and (column.str.strip_chars() == row[place]).sum() == 1


def mentioning_rows(table: Block) -> Sequence[int]:
    """The rows that open with a total's label, and have nothing but numbers after it."""
    opening = table.frame.to_series()
    for at in range(1, min(3, table.width)):
        opening = opening.fill_null(table.frame.to_series(at)) if opening.has_nulls() else opening
    # Without the bounds of words, the search is four times as quick.
    found = opening.str.contains(f"(?i){_TOTAL}")
    if not found.any():
        return []
    found, columns = found.arg_true(), [pl.col(column_id(at)) for at in range(table.width)]
    words = pl.sum_horizontal(
        cell.str.contains(r"\w") & ~cell.str.strip_chars().str.contains(NUMBER) for cell in columns
    )
    is_bare = table.frame[found].select(words <= 1).to_series()
    return found.filter(is_bare & opening.gather(found).str.contains(MENTION)).to_list()


def label_place(row: Row) -> int:
    """Of the first cell that names a total or a statistic, or -1."""
    short = ((at, cell) for at, cell in enumerate(row) if len(cell) < 60)
    return next((at for at, cell in short if _LABEL.search(cell) or STATISTIC.fullmatch(cell)), -1)
