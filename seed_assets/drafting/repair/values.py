"""What selectors find in some documents, in a form in which the old design's values and the new one's compare."""

from collections import Counter
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from dataclasses import field as attribute
from typing import TypeAlias

import polars as pl

from seed_assets.cleaning.batch import clean, tidy
from seed_assets.cleaning.knowledge import Knowledge
from seed_assets.config.rule import Field, ParseRule
from seed_assets.config.settings import Limits
from seed_assets.config.source import Source
from seed_assets.drafting.sampling import read, stacked
from seed_assets.errors import SourceError
from seed_assets.extraction.page import Document

MOST_RECORDS = 5000

Column: TypeAlias = tuple[Hashable, ...]
Pairs: TypeAlias = list[tuple[int, int]]  # the places of one record among the old and among the new


@dataclass(frozen=True)
class Design:
    """The documents of one level of a source, from before the redesign or after it."""

    source: Source
    rule: ParseRule
    limits: Limits
    documents: Sequence[Document]
    _cast: dict[tuple[Field, Column], Column] = attribute(default_factory=dict, repr=False)

    def text(self, records: Sequence[str], fields: Sequence[Field]) -> pl.DataFrame:
        rule = self.rule.model_copy(update={"list_selector": tuple(records), "fields": tuple(fields)})
        return stacked([read(self.source, rule, self.limits, document) for document in self.documents]).head(
            MOST_RECORDS
        )

    def column(self, records: Sequence[str], field: Field) -> Column | None:
        """None if the documents cannot be read so."""
        try:
            return self._values(self.text(records, (*self._others(field), field)), field)
        except SourceError:
            return None

    def columns(self, records: Sequence[str], field: Field, selectors: Sequence[str]) -> dict[str, Column]:
        """What the field would hold with each selector that finds anything."""
        copies = [field.model_copy(update={"name": f"c{at}", "selector": (s,)}) for at, s in enumerate(selectors)]
        try:
            text = self.text(records, copies)
        except SourceError:
            found = {s: self.column(records, field.model_copy(update={"selector": (s,)})) for s in selectors}
            return {selector: column for selector, column in found.items() if column}
        pairs = zip(selectors, copies, strict=True)
        return {selector: self._values(text, copy) for selector, copy in pairs if any(_frozen(text[copy.name]))}

    def _others(self, field: Field) -> list[Field]:
        """A table is found by its declared columns, and refused if it has none of them."""
        return [other for other in self.rule.fields if other.is_extracted and other.name != field.name]

    def _values(self, text: pl.DataFrame, field: Field) -> Column:
        """Cast, so that `$5` is `5.00`. One that cannot be cast, or has two readings, stays text."""
        is_there = _frozen(text[field.name])
        if (key := (field.model_copy(update={"name": "", "selector": ()}), is_there)) in self._cast:
            return self._cast[key]
        source = self.source.model_copy(update={"parse_rule": ParseRule(fields=(field,)), "where": None})
        cast = _frozen(clean(text, source, Knowledge()).rows[field.name])
        plain = _frozen(tidy(text, source, [field.name])[field.name]) if None in cast else cast
        self._cast[key] = tuple(
            None if not raw else words if value is None else value
            for raw, value, words in zip(is_there, cast, plain, strict=True)
        )
        return self._cast[key]


def _frozen(series: pl.Series) -> Column:
    return tuple(tuple(value) or None if isinstance(value, list) else value for value in series.to_list())


def paired(old: Column, new: Column) -> Pairs:
    """By the values that each side has just once."""
    old_counts, new_counts = Counter(old), Counter(new)
    places = {value: at for at, value in enumerate(old) if value is not None and old_counts[value] == 1}
    return [(places[value], at) for at, value in enumerate(new) if value in places and new_counts[value] == 1]


def agreeing(old: Column, new: Column, pairs: Pairs) -> list[Hashable]:
    return [old[before] for before, now in pairs if old[before] is not None and old[before] == new[now]]
