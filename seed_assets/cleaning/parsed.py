"""A column on its way from text to a type, and how to work on just a few of its values."""

from collections.abc import Callable
from dataclasses import dataclass
from enum import IntEnum
from typing import cast

import polars as pl

# A value may have two readings. Wherever both fit and none is asked for, it is given the first.
MARKS = (".", ",")
ORDERS = ("dmy", "mdy")

_MANY = 1000
_REPEATS = 4


class Lean(IntEnum):
    """What a value says about its column's reading. Null where both readings agree, or neither fits."""

    FIRST = 0
    SECOND = 1
    OPEN = 2
    LIKELY_FIRST = 3  # spelled correctly under both, but a whole number under one alone
    LIKELY_SECOND = 4

    @property
    def lit(self) -> pl.Expr:
        return pl.lit(self.value, pl.UInt8)


@dataclass(frozen=True)
class Parsed:
    """Series of one length. `reasons` says why a value could not be read; None stands for a series of nulls."""

    values: pl.Series
    reasons: pl.Series | None = None
    leans: pl.Series | None = None

    def gather(self, places: pl.Series) -> "Parsed":
        reasons, leans = (None if part is None else part.gather(places) for part in (self.reasons, self.leans))
        return Parsed(self.values.gather(places), reasons, leans)

    def patch(self, places: pl.Series, new: "Parsed") -> "Parsed":
        def part(old: pl.Series | None, fresh: pl.Series | None) -> pl.Series | None:
            if fresh is None or fresh.null_count() == len(fresh):
                return None if old is None else patched(old, places, old.clear(len(places)))
            return patched(fresh.clear(len(self.values)) if old is None else old, places, fresh)

        values = patched(self.values, places, new.values)
        return Parsed(values, part(self.reasons, new.reasons), part(self.leans, new.leans))


def patched(column: pl.Series, places: pl.Series, values: pl.Series) -> pl.Series:
    """A copy with `values` at `places`, which are in order."""
    return values.alias(column.name) if len(places) == len(column) else column.clone().scatter(places, values)


def revised(column: pl.Series, where: pl.Series, change: Callable[[pl.Series], pl.Series]) -> pl.Series:
    """The column with `change` applied to the chosen values alone."""
    if not where.any():
        return column
    places = where.arg_true()
    return patched(column, places, change(column.gather(places)))


def kept(column: pl.Series, where: pl.Series) -> pl.Series:
    """The column with all but the chosen values made null."""
    return column if where.all() else column.zip_with(where, column.clear(1))


def per_distinct(text: pl.Series, read: Callable[[pl.Series], Parsed]) -> Parsed:
    """Reads each text once. A null stays null."""
    distinct = text.unique(maintain_order=True).drop_nulls()
    return read(distinct).gather(text.cast(pl.Enum(distinct)).to_physical())


def sparingly(text: pl.Series, read: Callable[[pl.Series], Parsed]) -> Parsed:
    """The same as `read(text)`, by way of the distinct texts where they are few enough to repay finding them."""
    repeats = len(text) >= _MANY and cast(int, text.approx_n_unique()) * _REPEATS <= len(text)
    return per_distinct(text, read) if repeats else read(text)
