"""The sums of a table's columns, near enough to tell whether a row is their total. No stored value comes from here."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import polars as pl

from seed_assets.extraction.tables.block import column_id

NUMBER = r"^[^\d\s]{0,4} ?[-−(]?\d[\d.,'’\s]*[^\d\s]{0,4}(?: [^\d\s]{1,4})?$|^-?[\d.]+[eE][-+]?\d+$"
MARKS = ".,"

_NUMBER = re.compile(NUMBER)


@dataclass(frozen=True, slots=True)
class Amount:
    """One cell, as read with one decimal mark."""

    value: float
    step: float  # of its last digit

    @property
    def is_telling(self) -> bool:
        """Whether it has too many digits to equal a sum by chance."""
        return abs(self.value) >= 100 * self.step

    def is_about(self, exact: float, parts: int) -> bool:
        """Each of the parts may have been rounded, though not so that the result is another number altogether."""
        rounding = min(self.step * (parts + 1) / 2, abs(exact) / 500)
        return abs(self.value - exact) <= max(rounding, abs(exact) * 1e-9)


@dataclass(frozen=True, slots=True)
class Sums:
    """Of some records, for each column and decimal mark."""

    rows: int
    sums: Sequence[float]
    counts: Sequence[int]

    @classmethod
    def of(cls, values: pl.DataFrame) -> "Sums":
        counts = [values.height - nulls for nulls in values.null_count().row(0)]
        return cls(values.height, values.sum().row(0), counts)

    def plus(self, other: "Sums", sign: int = 1) -> "Sums":
        sums = [own + sign * more for own, more in zip(self.sums, other.sums, strict=True)]
        counts = [own + sign * more for own, more in zip(self.counts, other.counts, strict=True)]
        return Sums(self.rows + sign * other.rows, sums, counts)


def is_number(cell: str) -> bool:
    return _NUMBER.match(cell) is not None


def values_of(frame: pl.DataFrame, wanted: Sequence[bool]) -> pl.DataFrame:
    """A column for each position and mark, in that order; null where there is no number, or none is wanted."""
    nothing = pl.repeat(None, pl.len(), dtype=pl.Float64)
    return (
        frame.lazy()
        .select(
            (_value(at, mark) if is_wanted else nothing).alias(f"{at}{mark}")
            for at, is_wanted in enumerate(wanted)
            for mark in MARKS
        )
        .collect()
    )


def amounts_of(cell: str, values: Sequence[float | None]) -> list[Amount | None]:
    """`values` are the cell's, by each mark."""
    places = [sum(map(str.isdigit, cell.partition(mark)[2])) for mark in MARKS]
    return [None if value is None else Amount(value, 10.0**-count) for value, count in zip(values, places, strict=True)]


def _value(position: int, mark: str) -> pl.Expr:
    cell = pl.col(column_id(position))
    plain = cell.cast(pl.Float64, strict=False)
    plain = pl.when(plain.is_finite() & (True if mark == "." else ~cell.str.contains(".", literal=True))).then(plain)
    dressed = pl.when(plain.is_null()).then(cell).str.strip_chars()
    dressed = pl.when(dressed.str.contains(NUMBER)).then(dressed)
    digits = dressed.str.replace_all(rf"[^\d{mark}]", "").str.replace(mark, ".", literal=True)
    size = digits.cast(pl.Float64, strict=False)
    return pl.coalesce(plain, pl.when(dressed.str.contains(r"[-−(]")).then(-size).otherwise(size))
