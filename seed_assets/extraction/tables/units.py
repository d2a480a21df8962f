"""Telling a row of units, below a header, from a first record."""

import re
from collections.abc import Sequence

from seed_assets.extraction.tables import cells
from seed_assets.extraction.tables.cells import Row

_MEASURE = (
    r"[mkcundµμhMGT]?(?:[gmlLstJNVAWB]|Wh|Pa|Hz|bar|mol|cal)|h|hrs?|sec|ha|ft|in|mi|yd|lbs?|oz|gal|K|psi|dBA?|rpm|kn|kt"
)
_UNIT = re.compile(
    r"\D{0,4}[°%‰µμ²³℃℉㎡$€£¥](?! ?(?!1?,?000)\d).{0,6}"  # `US$000` is one, but `US$5` is a price
    rf"|(?:{_MEASURE})(?:\^?[23])?(?:/\w{{1,6}})*|mph|pp[mbt]|mmHg|bpm"
    r"|EUR|USD|GBP|CHF|JPY|CNY|UTC|GMT|[千万亿]?(?:[元人吨个件户]|美元|公里|千克|平方米)"
    r"|(?i:deg(?:rees?)?[ _]?\w{0,7}|cel[sc]ius|fahrenheit|per ?cent|pcs|pieces|count|persons|people|euros?|dollars"
    r"|(?:second|minute|hour|day|week|month|year|tonne|ton|met(?:er|re)|lit(?:er|re)|thousand|million)s)"
)
_BRACKETED = re.compile(r"[(\[](.*)[)\]]")
_TEXT = re.compile(r"text|string|str|name", re.IGNORECASE)
# What such a row has for a column that has no unit.
_FILLER = re.compile(
    rf"units?:?|einheit|unité|单位|單位|単位|{_TEXT.pattern}|code|id|date(?:time)?|time|int(?:eger)?|float|number"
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
    if _are_glosses(list(words.values())) and (values == words.keys() or len(set(words.values())) > 1):
        return True
    known = {words[at] for at in values if _is_unit(words[at])}
    if not all(_is_known(word) for at, word in words.items() if at not in values):
        return len(known) > 1 and not all(map(_is_mark, known))
    if len(known) > 1 or not all(map(_is_mark, known)):
        return True
    over_values = {words[at] for at in values}
    if not known and all(map(_is_known, over_values)):
        return not all(map(_TEXT.fullmatch, over_values))
    # Words of any other kind are units only in a row that lacks what would say which record it is.
    return 0 not in words and all(later[0] for later in below) and bool(known or len(over_values) > 1)


def _are_glosses(words: Sequence[str]) -> bool:
    """Whether each is in brackets, and is no sign of a missing value."""
    return all(
        (inner := _BRACKETED.fullmatch(word)) and cells.is_label(inner[1]) and not _is_mark(word) for word in words
    )


def _is_unit(cell: str) -> bool:
    """Brackets also hold remarks, such as `(withheld)`."""
    inner = _BRACKETED.fullmatch(cell)
    return any(map(_UNIT.fullmatch, [inner[1], *inner[1].split()] if inner else [cell]))


def _is_mark(unit: str) -> bool:
    """A capital alone is as often a grade, or says why a value is missing."""
    return len(letter := unit.strip("()[]")) == 1 and letter.isascii() and letter.isupper()


def _is_known(cell: str) -> bool:
    return _is_unit(cell) or _FILLER.fullmatch(cell) is not None
