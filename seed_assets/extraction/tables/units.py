"""Telling a row of units, below a header, from a first record."""

import re
from collections.abc import Sequence

from seed_assets.extraction.tables import cells
from seed_assets.extraction.tables.cells import Row

_MEASURE = (
    r"[mkcundµμhMGT]?(?:[gmlLstJNVAWB]|Wh|Pa|Hz|bar|mol|cal)|h|hrs?|sec|ha|ft|in|mi|yd|lbs?|oz|gal|K|psi|dBA?|rpm|kn|kt"
)
_UNIT = re.compile(
    rf"[(\[].*[)\]]|\D{{0,4}}[°%‰µμ²³℃℉㎡$€£¥].{{0,6}}|(?:{_MEASURE})(?:\^?[23])?(?:/\w{{1,6}})*|mph|pp[mbt]|mmHg|bpm"
    r"|EUR|USD|GBP|CHF|JPY|CNY|UTC|GMT|[千万亿]?(?:[元人吨个件户]|美元|公里|千克|平方米)"
    r"|(?i:deg(?:rees?)?[ _]?\w{0,7}|cel[sc]ius|fahrenheit|per ?cent|pcs|pieces|count|persons|people|euros?|dollars"
    r"|(?:second|minute|hour|day|week|month|year|tonne|ton|met(?:er|re)|lit(?:er|re)|thousand|million)s)"
)
# What such a row has for a column that has no unit.
_FILLER = re.compile(
    r"units?:?|einheit|unité|单位|單位|単位|text|string|str|name|code|id|date(?:time)?|time|int(?:eger)?|float|number"
    r"|(?:yy|mm|dd|hh)[ymdhs\W]{3,}",
    re.IGNORECASE,
)


def is_units(row: Row, upper: Row, below: Sequence[Row]) -> bool:
    """Whether it has words over columns of values, and none of what a record would have beside them."""
    if any(map(cells.is_value, row)):
        return False
    below = [later for later in below if any(map(cells.is_value, later))]
    words = {at: cell for at, cell in enumerate(row) if cell != upper[at] and (cells.is_label(cell) or _is_unit(cell))}
    values = cells.value_columns(below).keys() & words.keys()
    if not values or any(later[at] == words[at] for later in below for at in values):
        return False
    known = {words[at] for at in values if _is_unit(words[at])}
    if not all(_is_known(word) for at, word in words.items() if at not in values):
        return len(known) > 1
    if known or all(map(_is_known, words.values())):
        return True
    # A word in the first column alone is a heading over the records that follow.
    return values != {0} and any(at not in words and all(later[at] for later in below) for at in range(len(row)))


def _is_unit(cell: str) -> bool:
    return _UNIT.fullmatch(cell) is not None


def _is_known(cell: str) -> bool:
    return _is_unit(cell) or _FILLER.fullmatch(cell) is not None
