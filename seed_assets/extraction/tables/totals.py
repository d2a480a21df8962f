"""Telling a table's totals from its records, some of which may be called "Total"."""

import re
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass

import polars as pl

from seed_assets.config.rule import ParseRule
from seed_assets.errors import SourceError
from seed_assets.extraction.tables import cells
from seed_assets.extraction.tables.amounts import MARKS, Amount, Sums, amounts_of, is_number, values_of
from seed_assets.extraction.tables.block import Block
from seed_assets.extraction.tables.cells import Row
from seed_assets.extraction.tables.total_labels import (
    AVERAGE,
    BARE,
    CAPTION,
    MENTION,
    NO_NAME,
    STATISTIC,
    closing_rows,
    label_place,
    mentioning_rows,
)

_WITNESSES = 30
_MOST_STARTS = 50
_MOST_MISSES = 200  # rows that mention a total and are none, after which that is just how the records read


@dataclass(frozen=True, slots=True)
class _Line:
    """A row that may be a total."""

    label: str
    amounts: dict[int, list[Amount | None]]  # by position, to the right of its label
    has_words: bool  # beside its label
    is_category: bool  # it stands in a group of records, as under their year
    has_gaps: bool  # where every record has a word or a date
    is_misplaced: bool  # its label is in a column of values, or a number of its is among dates

    @property
    def is_phrase(self) -> bool:
        """Whether its label has other words too, as the names of firms and films do."""
        return not (BARE.fullmatch(self.label) or NO_NAME.fullmatch(self.label))

    def fits(self, part: Sums, test: Callable[[Amount, float, int], bool]) -> list[int]:
        """The positions at which `test` holds of its number, and the sum and the count of the part's."""
        return [
            at
            for at, readings in self.amounts.items()
            if any(
                amount and part.counts[place] and test(amount, part.sums[place], part.counts[place])
                for place, amount in enumerate(readings, len(MARKS) * at)
            )
        ]


class Totals:
    """Goes through a table's blocks in order. Nothing is added up until a row looks like a total."""

    def __init__(self, rule: ParseRule, width: int, again: Callable[[int], Iterable[pl.DataFrame]]) -> None:
        """`again` reads the records of that many first blocks once more."""
        self._rule, self._width, self._again = rule, width, again
        self._blocks = self._misses = 0
        self._records: list[Row] = []
        self._summed: list[bool] = []
        self._passed: Sums | None = None  # the records before the row at hand
        self._starts = [Sums(0, [0.0] * (len(MARKS) * width), [0] * (len(MARKS) * width))]  # of what a total may cover

    def find(self, block: Block, frame: pl.DataFrame, indexes: range | pl.Series, is_last: bool) -> list[int]:
        """The places of the totals in `frame`, whose rows are those at `indexes` in the block."""
        self._blocks += 1
        if self._width < 2 or self._rule.totals == "keep" or frame.is_empty():
            return []
        table = Block(frame, self._width, block.unit, lambda: [block.numbers[index] for index in indexes])
        closing = closing_rows(table) if is_last else []
        places = {*closing, *(mentioning_rows(table) if self._misses < _MOST_MISSES else ())}
        if not places and self._passed is None:
            return []
        if self._passed is None:
            self._records = [row for at, row in enumerate(table.rows(0, _WITNESSES)) if at not in places]
            self._summed = [_may_add_up([row[at] for row in self._records]) for at in range(self._width)]
            self._passed = self._starts[0]
            for earlier in self._again(self._blocks - 1):
                self._passed = self._passed.plus(Sums.of(values_of(earlier, self._summed)))
        return self._sift(table, sorted(places), closing, is_last)

    def _sift(self, table: Block, places: list[int], closing: Collection[int], is_last: bool) -> list[int]:
        assert self._passed
        values, found, done = values_of(table.frame, self._summed), list[int](), 0
        usual = cells.value_columns(self._records)
        for at in places:
            if self._misses >= _MOST_MISSES and at not in closing:
                continue
            self._passed, done = self._passed.plus(Sums.of(values[done:at])), at
            line = self._line(table.rows(at, 1)[0], values.row(at), usual)
            follows = (
                found[-1:] == [at - 1] and at in closing and bool(STATISTIC.fullmatch(line.label) and line.amounts)
            )
            is_due = bool(closing) or len(self._starts) > 1
            # If a table's parts had totals, its last part would have one too.
            is_stray = is_last and not is_due and line.is_phrase and not line.has_gaps
            if (
                follows
                or (not is_stray and self._closes_part(line, at in closing, is_due))
                or (at in closing and self._is_apart(line, table, at))
            ):
                found.append(at)
                done, self._misses = at + 1, 0
            else:
                self._misses += 1
        self._passed = self._passed.plus(Sums.of(values[done:]))
        if is_last and self._blocks == 1 and places[:1] == [0] != found[:1]:
            line, rest = (
                self._line(table.rows(0, 1)[0], values.row(0), usual),
                self._passed.plus(Sums.of(values[:1]), -1),
            )
            if not line.has_words and self._adds_up(line, rest, is_due=True):
                found.insert(0, 0)
        return found

    def _line(self, row: Row, values: Sequence[float | None], usual: dict[int, str]) -> _Line:
        place = label_place(row)
        numbers = [at for at, cell in enumerate(row) if at > place and is_number(cell) and not self._is_year(row, at)]
        others = [at for at in range(self._width) if at != place and at not in numbers]
        words = [at for at in others if cells.is_label(row[at]) or cells.is_value(row[at])]
        needed = [at for at in others if at not in words and (at <= max(0, place) or not is_number(usual.get(at, "")))]
        return _Line(
            row[place] if place >= 0 else "",
            {at: amounts_of(row[at], values[len(MARKS) * at : len(MARKS) * (at + 1)]) for at in numbers},
            has_words=bool(words),
            is_category=any(
                at < place or cells.is_value(row[at]) or any(record[at] == row[at] for record in self._records)
                for at in words
            ),
            has_gaps=bool(self._records) and any(all(record[at] for record in self._records) for at in needed),
            is_misplaced=place in usual or any(at in usual and not is_number(usual[at]) for at in numbers),
        )

    def _is_year(self, row: Row, at: int) -> bool:
        return len(self._records) > 1 and all(cells.is_period(other[at]) for other in (row, *self._records))

    def _closes_part(self, line: _Line, is_closing: bool, is_due: bool) -> bool:
        """Whether it adds up the records since the table's start, or since an earlier total."""
        assert self._passed
        if line.is_category or (line.has_words and not (is_closing and BARE.fullmatch(line.label))):
            return False
        later = [] if line.has_words else range(len(self._starts) - 1, 0, -1)[:_MOST_STARTS]
        for start in (*later, 0):
            if self._adds_up(line, self._passed.plus(self._starts[start], -1), is_due):
                self._starts[start + 1 :] = [self._passed]
                return True
        return False

    def _adds_up(self, line: _Line, part: Sums, is_due: bool) -> bool:
        """Small numbers add up by chance, so they count only where a total `is_due`, and only if all of them do."""
        is_sure = line.has_gaps or line.is_misplaced or NO_NAME.fullmatch(line.label)
        if STATISTIC.fullmatch(line.label):
            return _averages(line, part, bool(is_sure))
        if not line.label and not (line.has_gaps and part.rows > 1):
            return False
        sums = line.fits(part, Amount.is_about)
        if not sums or (part.rows < 2 and not (is_sure or (BARE.fullmatch(line.label) and not line.has_words))):
            return False
        is_telling = line.fits(part, lambda own, total, count: own.is_about(total, count) and own.is_telling)
        if not line.label:
            return len(sums) == len(line.amounts) and bool(is_telling or (len(sums) > 1 and any(part.sums)))
        is_all, is_nought = len(sums) == len(line.amounts), not any(part.sums[len(MARKS) * at] for at in sums)
        if line.is_phrase or line.has_words:
            return bool(is_sure and is_all) or bool(is_telling and 2 * len(sums) >= len(line.amounts))
        if is_sure:
            return is_all or not is_nought
        return bool(is_telling and part.rows > 1) or (is_due and is_all and not is_nought)

    def _is_apart(self, line: _Line, table: Block, at: int) -> bool:
        """Whether a closing row that does not add up is a total even so: a stale one, or one of more than is shown."""
        assert self._passed
        if line.has_words or not re.search(MENTION, line.label):
            return False
        if line.is_misplaced:
            return not line.is_phrase or self._rule.totals == "skip" or bool(CAPTION.search(line.label))
        if not line.amounts or line.is_phrase:
            return False
        near = line.fits(self._passed, lambda own, total, count: count > 1 and 0 < total * 0.95 <= own.value)
        signs = line.has_gaps + (len(near) == len(line.amounts))
        if self._rule.totals == "skip" or signs + bool(NO_NAME.fullmatch(line.label)) > 1:
            return True
        if signs:
            raise SourceError(
                f"{table.place(at)} may be a record, or a total that is not the sum of the rows above: "
                f'"{cells.shown(table.rows(at, 1)[0])[:80]}". '
                "Set totals: keep in parse_rule if it is a record, or totals: skip if it is not"
            )
        return False


def _averages(line: _Line, part: Sums, is_sure: bool) -> bool:
    """A single small whole number is near the mean by chance, and "Average" is a grade too."""
    means = line.fits(part, lambda own, total, count: abs(own.value - total / count) <= own.step / 2)
    if not (AVERAGE.fullmatch(line.label) and 0 < len(means) == len(line.amounts)):
        return False
    is_telling = len(means) > 1 or line.fits(part, lambda own, *_: own.is_telling or own.step < 1)
    return is_sure or bool(is_telling and part.rows > 2)


def _may_add_up(column: Sequence[str]) -> bool:
    return any(map(is_number, column)) or not any(map(cells.is_label, column))
