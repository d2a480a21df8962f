"""Which character separates the cells of a text file."""

import csv
import io
import re
from collections import Counter
from itertools import islice, pairwise

from seed_assets.config.rule import ParseRule
from seed_assets.errors import SourceError
from seed_assets.extraction.tables import cells
from seed_assets.extraction.tables.columns import count_found, headings_of, wanted

NO_SEPARATOR = "\x1f"  # of a file with one column
_USUAL = "\t;|,"
_SAMPLE_CHARACTERS = 2**17 - 1  # the csv module refuses longer cells
_SAMPLE_ROWS = 200
_OTHER_SEPARATOR = re.compile(r"[\t;|]|,\S")
_COMMENTS = re.compile(r"(?:#[^\r\n]*[\r\n]+)+(?=[^#])")


def find_separator(text: str, rule: ParseRule) -> str:
    """`text` is the start of the file."""
    text = text[:_SAMPLE_CHARACTERS]
    if (rule.header_row or 0) > 1:
        text = re.split(r"\r\n?|\n", text, maxsplit=(rule.header_row or 0) - 1)[-1]
    present = [separator for separator in _USUAL if separator in text]
    if len(present) == 1 and present[0] in re.split(r"[\r\n]", text, maxsplit=1)[0]:
        return present[0]
    readings = {separator: _rows(text, separator) for separator in present}
    scores = {separator: _score(rows, separator, rule) for separator, rows in readings.items()}
    ranked = sorted((separator for separator in present if scores[separator]), key=scores.__getitem__, reverse=True)
    if not ranked:
        return NO_SEPARATOR
    best = ranked[0]
    if _is_one_column(_rows(text, NO_SEPARATOR), readings[best], scores[best], rule):
        return NO_SEPARATOR
    if best != "\t" and ranked[1:] and scores[ranked[1]] == scores[best]:
        raise SourceError(f'both "{best}" and "{ranked[1]}" could be the separator; set delimiter in parse_rule')
    return best


def _rows(text: str, separator: str) -> list[list[str]]:
    body = text[comments.end() :] if (comments := _COMMENTS.match(text)) else text
    rows = csv.reader(io.StringIO(body, newline=""), delimiter=separator)
    return [row for row in islice(rows, _SAMPLE_ROWS) if any(row)]


def _score(rows: list[list[str]], separator: str, rule: ParseRule) -> tuple[float, ...]:
    """The fields that it finds, whether it gives a header, and how well it splits the rows. Empty if it splits none."""
    rows = [row for row in rows if not cells.is_remark(row[0])]
    split = [row for row in rows if len(row) > 1]
    if not split:
        return ()
    usual = Counter(map(len, split)).most_common(1)[0][0]
    start = next(at for at, row in enumerate(rows) if len(row) >= usual)
    header = [cell.strip().replace(separator, "") for cell in rows[start]]
    is_headed = not any(_OTHER_SEPARATOR.search(cell) or cells.is_quantity(cell) for cell in header)

    def weight(row: list[str]) -> float:
        if any(cell.count('"') % 2 for cell in row):
            return 0.1
        if _is_punctuated(row) and len(split) < len(rows):
            return 0.2
        return 2 + (len(row) == usual) - (_is_punctuated(row) or (separator == "," and _is_in_numbers(row)))

    found = max(_found(row, rule) for row in split[:30])
    return found, is_headed and 2 * len(split) > len(rows) - start, sum(map(weight, split)), len(split)


def _found(row: list[str], rule: ParseRule) -> int:
    return count_found(headings_of([[cell.strip() for cell in row]]), rule) if rule.fields else 0


def _is_punctuated(row: list[str]) -> bool:
    return all(cell.startswith(" ") for cell in row[1:])


def _is_in_numbers(row: list[str]) -> bool:
    return all(before[-1:].isdigit() and after[:1].isdigit() for before, after in pairwise(row))


def _is_one_column(lines: list[list[str]], rows: list[list[str]], score: tuple[float, ...], rule: ParseRule) -> bool:
    """Whether the separator is only punctuation, as in `Smith, John` or `1,5` under a heading without it."""
    whole = max(_found(line, rule) for line in lines[:30])
    if whole > score[0] and whole == len(wanted(rule)):
        return any(len(row) == 1 and _found(row, rule) for row in rows[:30])
    if score[0] or len(rows[0]) > 1:
        return False
    split = [row for row in rows if len(row) > 1 and not cells.is_remark(row[0])]
    if all(cells.is_value(line[0]) for line in lines[1:]):
        return True
    after = [row for row in rows[rows.index(split[0]) + 1 :] if not cells.is_remark(row[0])]
    if not after and len(split[0]) == 2 and all(len(row) == 1 for row in rows[:-1]) and "," not in lines[-1][0]:
        return True
    unsplit = [at for at, row in enumerate(after) if len(row) == 1]
    # Lines without it that only follow a table are its notes.
    if unsplit and unsplit[0] < max(1, len(after) - len(unsplit)):
        return all(map(_is_punctuated, split)) or 2 * len(unsplit) >= len(after)
    if not all(map(_is_punctuated, split)) or cells.value_columns([[row[0], row[1].strip()] for row in split[1:]]):
        return False
    if len(split) == 1 or rule.header_row is not None:
        return True
    raise SourceError(
        f'this is either one column under "{rows[0][0][:40]}", or a table with that title; '
        "set delimiter in parse_rule: to tab for one column, or else to the separator"
    )
