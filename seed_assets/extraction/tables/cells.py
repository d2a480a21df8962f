"""What a cell, a row or a column of text looks like: a value, a label, a remark."""

import re
from collections.abc import Sequence
from itertools import pairwise

Row = Sequence[str]  # trimmed cells, "" where empty

_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_DAY = rf"\d{{1,4}}[-/.年]\d{{1,2}}[-/.月]\d{{1,4}}日?|\d\d?[- ]{_MONTH}[-, ]+\d{{2,4}}|{_MONTH} \d\d?,? \d{{4}}"
_VALUE = re.compile(
    rf"[-+−(<>~]?[$€£¥]? ?-?[.,]?\d[\d.,'’\s]*(?:e[-+]?\d+)?[%$€£)]?|(?:{_DAY})(?:[T ]\d[\d:.+ -]*(?:Z|[AP]M|UTC)?)?"
    r"|\d\d?:\d\d(?::\d\d)?|\d{4}[-/]\d\d?|true|false",
    re.IGNORECASE,
)
_YEAR = re.compile(r"(?:1[6-9]|2[01])\d\d")
_PERIOD = re.compile(rf"{_YEAR.pattern}(?:[-/]\d\d?)?|(?:{_DAY})|\d\d?:\d\d(?::\d\d)?", re.IGNORECASE)
_MISSING = re.compile(r"n[./]?a\.?|nan|null|none|nil|missing|unknown|#.*[!?A]|[\W_]+", re.IGNORECASE)
_RULED = re.compile(r":?[-_=─]{2,}:?")
_LEAD_WORDS = (
    "(?:data )?sources?|(?:foot)?notes?|n\\.?b\\.?|remarks?|legend|disclaimer|licen[cs]e|(?:suggested )?citation"
    "|quellen?|quelle\\(n\\)|stand|anmerkung(?:en)?|hinweise?|fuente|notas?|fonte|bron|источник|примечание"
    "|注释?|备注|说明|(?:数据|资料)?来源|資料來源|資料|出典|出所|備考|자료|출처"
)
_REMARK = re.compile(
    rf"(?:{_LEAD_WORDS})\s*\d*\s*[:：]|[©※†‡]|\(c\) |copyright\b|#+(?:\s|$)|//\s|\*+\s*[^\W\d]|[-_=*~]{{4,}}|```"
    r"|(?:(?:report |data )?(?:generated|exported|downloaded|printed|extracted|retrieved)|last updated)"
    r"(?::| (?:on|at|by|from|\d))|end of (?:report|file|data|table)|page \d+ of \d+$"
    r"|\(?\d+ (?:rows?|records?)(?: \w+)?\)?\.?$",
    re.IGNORECASE,
)
_LEAD_WORD = re.compile(_LEAD_WORDS, re.IGNORECASE)


def filled(row: Row) -> list[str]:
    return [cell for cell in row if cell]


def extent(row: Row) -> int:
    """How far its last filled cell is from the left edge."""
    return next((len(row) - back for back, cell in enumerate(reversed(row)) if cell), 0)


def is_value(cell: str) -> bool:
    """A number, a date, a time or a truth value."""
    return _VALUE.fullmatch(cell) is not None


def is_period(cell: str) -> bool:
    """A year, a month, a day or an hour: the values that head columns."""
    return _PERIOD.fullmatch(cell) is not None


def is_quantity(cell: str) -> bool:
    """A value of the sort that seldom heads a column."""
    return is_value(cell) and not is_period(cell)


def is_label(cell: str) -> bool:
    """Words, as opposed to a value or a sign that one is missing."""
    return bool(cell) and not is_value(cell) and _MISSING.fullmatch(cell) is None


def is_ruled(row: Row) -> bool:
    """Whether it is a line drawn across the table."""
    texts = filled(row)
    return all(map(_RULED.fullmatch, texts)) and any(len(text) > 3 for text in texts)


def is_remark(cell: str) -> bool:
    """Whether it opens as comments, footnotes and credits do."""
    return _REMARK.match(cell) is not None


def introduces(cell: str) -> bool:
    """Whether it announces the cell beside it, as `Region:` and `Source` do."""
    return cell.endswith((":", "：")) or _LEAD_WORD.fullmatch(cell) is not None


def is_series(cells: Sequence[str]) -> bool:
    """Whether they are whole numbers in even steps, as the years or ages that head columns are."""
    if len(cells) < 2 or not all(cell.isdecimal() and len(cell) < 9 for cell in cells):
        return False
    steps = {int(after) - int(before) for before, after in pairwise(cells)}
    return steps in ({1}, {-1}) or (len(cells) > 2 and len(steps) == 1 and steps != {0})


def value_columns(rows: Sequence[Row]) -> dict[int, str]:
    """The columns that hold mostly values, each with one of them."""
    found = {}
    for position, column in enumerate(zip(*rows, strict=True)):
        values = [cell for cell in column if is_value(cell)]
        if values and (len(values) == len(column) or len(values) > sum(map(is_label, column))):
            found[position] = values[len(values) // 2]
    return found


def is_record(row: Row, below: Sequence[Row]) -> bool:
    """Whether it holds values just where the rows below it do."""
    values = value_columns(below)
    own = {at: row[at] for at in values if is_value(row[at])}
    if not own or 2 * sum(is_label(row[at]) for at in values) > len(own):
        return False
    if all(map(is_period, own.values())) and not all(is_period(values[at]) for at in own):
        return False
    if 0 in own or not is_series(list(own.values())):
        return True
    if not row[0] or all(map(is_period, own.values())):
        return False
    return len(own) < 3 or any(is_series([later[at] for at in own]) for later in below)


def heads_values(row: Row, below: Sequence[Row]) -> bool:
    """Whether it names every column of values below it, of which there are some."""
    values = value_columns(below)
    named = all(is_label(row[at]) or is_period(row[at]) or not (at or row[at]) for at in values)
    return bool(values) and named and not is_record(row, below)


def shown(row: Row) -> str:
    return ", ".join(filled(row))
