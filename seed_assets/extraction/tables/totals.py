"""Telling a table's totals from its records, some of which may be called "Total"."""

import re
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass

import polars as pl

from seed_assets.config.rule import ParseRule
from seed_assets.errors import SourceError
from seed_assets.extraction.tables import cells
from seed_assets.extraction.tables.amounts import MARKS, NUMBER, Amount, amounts_of, values_of
from seed_assets.extraction.tables.block import Block, column_id
from seed_assets.extraction.tables.cells import Row, filled

_TOTAL = (
    r"(?:sub-?)?tota(?:ls?|le|al|ux)|sum|(?:zwischen|gesamt)?summe|(?:ins)?gesamt|summa|suma|razem|итого|всего"
    r"|[合总總小][计計]|[합총소]계"
)
_MEAN = r"average|avg|mean|durchschnitt|mittelwert|moyenne|promedio|平均[值値]?"
_MENTION = rf"(?i)\b(?:{_TOTAL})\b|[合总總小][计計]"
_LABEL = re.compile(rf"{_MENTION}|^\W*(?:all\b|overall\b|(?:{_MEAN})\W*$)")
_BARE = re.compile(rf"(?i)\W*(?:{_TOTAL})\W*")
_NO_NAME = re.compile(r"(?i)\W*(?:grand |sub[- ]?)totals?\W*|\W*totals\W*|.*[:：]|[合总總小][计計]")
_STATISTIC = re.compile(rf"(?i)\W*(?:{_MEAN}|median|min(?:imum)?|max(?:imum)?|count|std\W*(?:dev)?)\W*")
_NUMBER = re.compile(NUMBER)
_WITNESSES = 30
_LAST_ROWS = 8  # in which a table's closing totals and statistics are looked for
_MOST_STARTS = 50
_MOST_MISSES = 200  # rows that mention a total and are none, after which that is just how the records read


@dataclass(frozen=True, slots=True)
class _Sums:
    """Of some records, for each column and decimal mark."""

    rows: int
    sums: Sequence[float]
    counts: Sequence[int]

    def plus(self, other: "_Sums", sign: int = 1) -> "_Sums":
        sums = [own + sign * more for own, more in zip(self.sums, other.sums, strict=True)]
        counts = [own + sign * more for own, more in zip(self.counts, other.counts, strict=True)]
        return _Sums(self.rows + sign * other.rows, sums, counts)


@dataclass(frozen=True, slots=True)
class _Line:
    """A row that may be a total."""

    label: str
    amounts: dict[int, list[Amount | None]]  # by position, to the right of its label
    has_words: bool  # beside its label
    has_gaps: bool  # where every record has a word or a date
    is_misplaced: bool  # its label is in a column of values, or a number of its is among dates

    def fits(self, part: _Sums, test: Callable[[Amount, float, int], bool]) -> list[int]:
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
        self._passed: _Sums | None = None  # the records before the row at hand
        self._starts = [_Sums(0, [0.0] * (len(MARKS) * width), [0] * (len(MARKS) * width))]  # of what a total may cover

    def find(self, block: Block, frame: pl.DataFrame, indexes: range | pl.Series, is_last: bool) -> list[int]:
        """The places of the totals in `frame`, whose rows are those at `indexes` in the block."""
        self._blocks += 1
        if self._width < 2 or self._rule.totals == "keep" or frame.is_empty():
            return []
        table = Block(frame, self._width, block.unit, lambda: [block.numbers[index] for index in indexes])
        closing = _closing(table) if is_last else []
        places = {*closing, *(_mentions(table) if self._misses < _MOST_MISSES else ())}
        if not places and self._passed is None:
            return []
        if self._passed is None:
            self._records = [row for at, row in enumerate(table.rows(0, _WITNESSES)) if at not in places]
            self._summed = [_may_add_up([row[at] for row in self._records]) for at in range(self._width)]
            self._passed = self._starts[0]
            for earlier in self._again(self._blocks - 1):
                self._passed = self._passed.plus(_sums(values_of(earlier, self._summed)))
        return self._sift(table, sorted(places), closing, is_whole=is_last and self._blocks == 1)

    def _sift(self, table: Block, places: list[int], closing: Collection[int], is_whole: bool) -> list[int]:
        assert self._passed
        values, found, done = values_of(table.frame, self._summed), list[int](), 0
        usual = cells.value_columns(self._records)
        for at in places:
            if self._misses >= _MOST_MISSES and at not in closing:
                continue
            self._passed, done = self._passed.plus(_sums(values[done:at])), at
            line = self._line(table.rows(at, 1)[0], values.row(at), usual)
            follows = (
                found[-1:] == [at - 1] and at in closing and bool(_STATISTIC.fullmatch(line.label) and line.amounts)
            )
            is_due = bool(closing) or len(self._starts) > 1
            if (
                follows
                or self._closes_part(line, at in closing, is_due)
                or (at in closing and self._is_apart(line, table, at))
            ):
                found.append(at)
                done, self._misses = at + 1, 0
            else:
                self._misses += 1
        self._passed = self._passed.plus(_sums(values[done:]))
        if is_whole and places[:1] == [0] != found[:1]:
            line, rest = self._line(table.rows(0, 1)[0], values.row(0), usual), self._passed.plus(_sums(values[:1]), -1)
            if not line.has_words and self._adds_up(line, rest, is_due=True):
                found.insert(0, 0)
        return found

    def _line(self, row: Row, values: Sequence[float | None], usual: dict[int, str]) -> _Line:
        place = _label_place(row)
        numbers = [at for at, cell in enumerate(row) if at > place and _NUMBER.match(cell)]
        others = [at for at in range(self._width) if at != place and at not in numbers]
        words = [at for at in others if cells.is_label(row[at]) or cells.is_value(row[at])]
        needed = [at for at in others if at not in words and (at <= max(0, place) or not _is_number(usual.get(at)))]
        return _Line(
            row[place] if place >= 0 else "",
            {at: amounts_of(row[at], values[len(MARKS) * at : len(MARKS) * (at + 1)]) for at in numbers},
            has_words=bool(words),
            has_gaps=bool(self._records) and any(all(record[at] for record in self._records) for at in needed),
            is_misplaced=place in usual or any(at in usual and not _is_number(usual[at]) for at in numbers),
        )

    def _closes_part(self, line: _Line, is_closing: bool, is_due: bool) -> bool:
        """Whether it adds up the records since the table's start, or since an earlier total."""
        assert self._passed
        if line.has_words and not (is_closing and _BARE.fullmatch(line.label)):
            return False
        later = [] if line.has_words else range(len(self._starts) - 1, 0, -1)[:_MOST_STARTS]
        for start in (*later, 0):
            if self._adds_up(line, self._passed.plus(self._starts[start], -1), is_due):
                self._starts[start + 1 :] = [self._passed]
                return True
        return False

    def _adds_up(self, line: _Line, part: _Sums, is_due: bool) -> bool:
        """Small numbers add up by chance, so they count only where a total `is_due`, and only if all of them do."""
        is_sure = line.has_gaps or line.is_misplaced or _NO_NAME.fullmatch(line.label)
        if _STATISTIC.fullmatch(line.label):
            means = line.fits(part, lambda own, total, count: abs(own.value - total / count) <= own.step / 2)
            return part.rows > (0 if is_sure else 2) and 0 < len(means) == len(line.amounts)
        if not line.label and not (line.has_gaps and part.rows > 1):
            return False
        sums = line.fits(part, Amount.is_about)
        if not sums or (part.rows < 2 and not (is_sure or (_BARE.fullmatch(line.label) and not line.has_words))):
            return False
        is_telling = line.fits(part, lambda own, total, n: own.is_about(total, n) and abs(own.value) >= 100 * own.step)
        if not line.label:
            return len(sums) == len(line.amounts) and bool(is_telling or (len(sums) > 1 and any(part.sums)))
        is_all, is_nought = len(sums) == len(line.amounts), not any(part.sums[len(MARKS) * at] for at in sums)
        if is_sure:
            return is_all or not is_nought
        return bool(is_telling and part.rows > 1) or (is_due and is_all and not is_nought)

    def _is_apart(self, line: _Line, table: Block, at: int) -> bool:
        """Whether a closing row that does not add up is a total even so: a stale one, or one of more than is shown."""
        assert self._passed
        if line.has_words or not re.search(_MENTION, line.label):
            return False
        if line.is_misplaced:
            return True
        is_no_name = _NO_NAME.fullmatch(line.label)
        if not line.amounts or not (is_no_name or _BARE.fullmatch(line.label)):
            return False
        near = line.fits(self._passed, lambda own, total, count: count > 1 and 0 < total * 0.95 <= own.value)
        signs = line.has_gaps + (len(near) == len(line.amounts))
        if self._rule.totals == "skip" or signs + bool(is_no_name) > 1:
            return True
        if signs:
            raise SourceError(
                f"{table.place(at)} may be a record, or a total that is not the sum of the rows above: "
                f'"{cells.shown(table.rows(at, 1)[0])[:80]}". '
                "Set totals: keep in parse_rule if it is a record, or totals: skip if it is not"
            )
        return False


def _closing(table: Block) -> list[int]:
    """The last rows, as far up as each may be a total."""
    height, found = table.frame.height, []
    for at in reversed(range(max(0, height - _LAST_ROWS), height)):
        [row] = table.rows(at, 1)
        place = _label_place(row)
        if not (_is_unnamed(table, row) if place < 0 else _is_alone(table, row, place)):
            break
        found.append(at)
    return found


def _is_unnamed(table: Block, row: Row) -> bool:
    """Whether it has only numbers, and is the one row that leaves the table's first column empty."""
    if row[0] or not all(map(_NUMBER.match, filled(row))):
        return False
    nulls = table.frame.null_count().row(0)
    return next((count == 1 and not row[at] for at, count in enumerate(nulls) if count < table.frame.height), False)


def _is_alone(table: Block, row: Row, place: int) -> bool:
    """Whether its label is the only word in its row, or a plain "Total" that is no category of its column."""
    if all(_NUMBER.match(cell) or not cells.is_label(cell) for cell in row[place + 1 :]) and not any(row[:place]):
        return True
    column = table.frame[column_id(place)]
    return bool(_BARE.fullmatch(row[place])) and (column.str.strip_chars() == row[place]).sum() == 1


def _mentions(table: Block) -> Sequence[int]:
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
    return found.filter(is_bare & opening.gather(found).str.contains(_MENTION)).to_list()


def _label_place(row: Row) -> int:
    """Of the first cell that names a total or a statistic, or -1."""
    short = ((at, cell) for at, cell in enumerate(row) if len(cell) < 60)
    return next((at for at, cell in short if _LABEL.search(cell) or _STATISTIC.fullmatch(cell)), -1)


def _may_add_up(column: Sequence[str]) -> bool:
    return any(map(_NUMBER.match, column)) or not any(map(cells.is_label, column))


def _is_number(cell: str | None) -> bool:
    return bool(cell and _NUMBER.match(cell))


def _sums(values: pl.DataFrame) -> _Sums:
    counts = [values.height - nulls for nulls in values.null_count().row(0)]
    return _Sums(values.height, values.sum().row(0), counts)
