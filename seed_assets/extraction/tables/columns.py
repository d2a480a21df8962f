"""Which column of a table each field reads."""

import re
from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache

from seed_assets.config.rule import Field, ParseRule
from seed_assets.errors import SourceError
from seed_assets.extraction.chunks import ORIGINS
from seed_assets.extraction.names import comparable, snake_case, unique_names
from seed_assets.extraction.tables.cells import Row, extent

# A column's labels from the top row down: none if it is unnamed, and None if it is also empty.
Heading = tuple[str, ...] | None

_POSITION = re.compile(r"column_\d+")


def headings_of(rows: Sequence[Row]) -> list[Heading]:
    """A label reaches rightwards over empty cells, as far as there are labels below it and no new one above."""
    headings: list[Heading] = []
    reaching = [""] * len(rows)
    for position in range(max(map(extent, rows), default=0)):
        labels = [" ".join(row[position].split()) for row in rows]
        for depth, label in enumerate(labels):
            if label and label != reaching[depth]:
                reaching[depth:] = [label, *[""] * (len(rows) - depth - 1)]
            elif not label and not any(labels[depth:]):
                reaching[depth] = ""
        headings.append(tuple(dict.fromkeys(label for label in reaching if label)))
    return headings


def names_of(headings: Sequence[Heading]) -> dict[int, str]:
    """By position, the name of each column that has a label or a value."""
    return {at: " ".join(labels) or f"column_{at + 1}" for at, labels in enumerate(headings) if labels is not None}


def wanted(rule: ParseRule) -> list[Field]:
    """The fields that name a column of the table as it was saved."""
    made = [rule.unpivot.name, rule.unpivot.value] if rule.unpivot else []
    others = {comparable(name) for name in made}
    fields = [field for field in rule.fields if field.is_extracted and field.selectors[0] not in (*ORIGINS, ".")]
    return [field for field in fields if comparable(field.selectors[0]) not in others]


def is_positional(field: Field) -> bool:
    return _POSITION.fullmatch(field.selectors[0]) is not None


def takes_days(field: Field) -> bool:
    """Whether a workbook's number is a date to it."""
    reads_numbers = field.format or field.regex or field.function or any(map(str.isdecimal, field.missing))
    return field.type in ("date", "datetime") and not reads_numbers


def count_found(headings: Sequence[Heading], rule: ParseRule) -> int:
    """The fields that these headings name. One that gives a position finds a column anywhere, and is no evidence."""
    known, fields = tuple(headings), [field for field in wanted(rule) if not is_positional(field)]
    return sum(any(_candidates(known, selector) for selector in field.selectors) for field in fields)


def find_columns(headings: tuple[Heading, ...], field: Field) -> tuple[int, ...]:
    """The position of the first of its selectors that is there. Only a field with `all` may have several."""
    for selector in field.selectors:
        found = _candidates(headings, selector)
        if len(found) > 1 and not field.all:
            known = names_of(headings)
            names = [known[at] for at in found]
            spelled = " and ".join(f'"{known[at]}" (column {at + 1})' for at in found[:4])
            choices = names if len(set(names)) == len(names) else [f"column_{at + 1}" for at in found]
            raise SourceError(
                f'field "{field.name}": "{selector}" fits {spelled}; set its selector to {" or ".join(choices[:4])}'
            )
        if found:
            return found
    return ()


@lru_cache(maxsize=4096)
def _candidates(headings: tuple[Heading, ...], selector: str) -> tuple[int, ...]:
    for spelling, index in _indexes(headings):
        if found := index.get(spelling(selector)):
            return tuple(found)
    return ()


@lru_cache(maxsize=16)
def _indexes(headings: tuple[Heading, ...]) -> list[tuple[Callable[[str], str], dict[str, list[int]]]]:
    indexes = []
    for spelling, names in _spellings(headings):
        index: dict[str, list[int]] = {}
        for position, name in names:
            if key := spelling(name):
                index.setdefault(key, []).append(position)
        indexes.append((spelling, index))
    return indexes


def _spellings(headings: tuple[Heading, ...]) -> Iterator[tuple[Callable[[str], str], list[tuple[int, str]]]]:
    """The ways to name a column, strictest first."""
    whole = [(at, " ".join(heading or ())) for at, heading in enumerate(headings)]
    yield str, whole
    yield comparable, whole
    yield comparable, [(at, snake_case(name)) for at, name in whole]
    yield comparable, list(enumerate(unique_names(name for _, name in whole)))
    tall = [(at, heading) for at, heading in enumerate(headings) if heading and len(heading) > 1]
    endings = [(at, " ".join(heading[depth:])) for at, heading in tall for depth in range(1, len(heading))]
    for parts in (endings, [(at, heading[0]) for at, heading in tall]):
        yield comparable, parts
        yield comparable, [(at, snake_case(name)) for at, name in parts]
    yield str, [(at, f"column_{at + 1}") for at, _ in whole]
