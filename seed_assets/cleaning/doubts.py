"""The message for a value with two readings: the field, the value, both readings, and the key that settles it."""

import re

import polars as pl

from seed_assets.cleaning import casts
from seed_assets.cleaning.columns import Column
from seed_assets.cleaning.parsed import MARKS, ORDERS, Lean
from seed_assets.cleaning.text import narrow, trim
from seed_assets.config.rule import Field


def doubt(column: Column, cells: pl.Series, contradicted: bool, declared: bool) -> str:
    """About the first open value among `cells`; without one, about the value that contradicts the earlier rows."""
    field, leans = column.field, column.parsed.leans
    assert leans is not None
    open_values = column.text.filter(cells & (leans == Lean.OPEN.value))
    value = narrow(trim((open_values if len(open_values) else column.text.filter(cells & leans.is_not_null())).head(1)))
    if field.type in casts.NUMBERS:
        key, settings = "decimal_mark", MARKS
        first, second = (
            casts.parse(value, Field(name=field.name, type="decimal"), "UTC", mark).values[0] for mark in MARKS
        )
    else:
        key, settings = "format", patterns(value[0])
        day = value.str.extract(r"([0-9]+[^0-9]+[0-9]+[^0-9]+[0-9]+)")
        days = [casts.parse(day, Field(name=field.name, type="date"), "UTC", order).values[0] for order in ORDERS]
        first, second = (day and f"{day.day} {day:%B %Y}" for day in days)
    if open_values.is_empty():
        problem = f'"{value[0]}" contradicts the way that the rows before it were read'
    else:
        why = "the other values disagree" if contradicted else "no other value shows which"
        problem = f'"{value[0]}" could be {first} or {second}, and {why}'
        problem += "".join(f' (see "{text}")' for text in _rarer_evidence(column, cells, leans) if contradicted)
    choice = f'`{key}: "{settings[0]}"` or `{key}: "{settings[1]}"`'
    if declared:
        return f'field "{field.name}": {problem}; set {choice} on the field'
    kind = "float" if field.type in casts.NUMBERS else field.type
    example = f'`{{name: {field.name}, type: {kind}, {key}: "{settings[0]}"}}`'
    advice = f"list the columns under `parse_rule.fields`, this one with {choice}: {example}"
    return f'field "{field.name}": {problem}; {advice}'


def _rarer_evidence(column: Column, cells: pl.Series, leans: pl.Series) -> list[str]:
    sides = [column.text.filter(cells & (leans == lean.value)) for lean in (Lean.FIRST, Lean.SECOND)]
    return [side[0] for side in sorted(filter(len, sides), key=len)[:1]]


def patterns(value: str) -> tuple[str, str]:
    """The two patterns that would read a value such as `3/4/24 5:06 PM`."""
    value = re.sub(r"(?i)\b(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*", "%a", value.replace("%", "%%"))
    match = re.fullmatch(r"(\D*)\d+(\D+)\d+(\D+)(\d+)(.*)", value)
    if not match:
        return "%d/%m/%Y", "%m/%d/%Y"
    start, gap, other_gap, year, time = match.groups()
    time, has_half = re.subn(r"(?i)[ap]m\b", "%p", time)
    for shape, directive in ((r"[+-]\d\d:?\d\d$", "%z"), (r"\d+:\d+", "%I:%M" if has_half else "%H:%M"),
                             (r":\d+", ":%S"), (r"\.\d+", ".%f"), (r" [A-Z]{2,4}$", " %Z")):  # fmt: skip
        time = re.sub(shape, directive, time, count=1)
    end = f"{other_gap}{'%Y' if len(year) == 4 else '%y'}{time}"
    return f"{start}%d{gap}%m{end}", f"{start}%m{gap}%d{end}"
