"""Telling the notes below a table from its last records."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import polars as pl

from seed_assets.extraction.tables import cells
from seed_assets.extraction.tables.block import Block, column_id, trimmed
from seed_assets.extraction.tables.cells import Row, filled

SEARCHED_ROWS = 1000
_WITNESSES = 30
_LONGEST_NAME = 8  # words
_TOTAL = re.compile(r"(?i)(?:grand |sub-?)?totals?\b|(?:sum|all|average|mean)\b|(?:ins)?gesamt|summe|[合总總小][计計]")


@dataclass(frozen=True, slots=True)
class _Table:
    width: int
    values: dict[int, str]  # its columns of values


def find_notes(block: Block, start: int, width: int) -> dict[int, Row]:
    """The notes that end the block, by index. Its records begin at `start`, in a table of `width` columns."""
    height = block.frame.height
    if height <= start or _is_plain_record(block.rows(height - 1, 1)[0], width):
        return {}
    end = _last_filled(block) + 1
    first = max(start, end - SEARCHED_ROWS)
    rows = {index: row for index, row in enumerate(block.rows(first, max(0, end - first)), first) if any(row)}
    full = [index for index, row in rows.items() if len(filled(row)) >= min(2, width) and not _is_announced(row)]
    usual = full[: min(_WITNESSES, max(1, len(full) - 1))]
    table = _Table(width, cells.value_columns([rows[index] for index in usual]))
    is_spaced = bool(usual) and block.is_spaced(usual[0])

    # The notes are among the last rows that cannot be shown to be records, from the first that is clearly a note.
    doubtful: dict[int, Row] = {}
    for index in reversed(rows):
        is_prose = not is_spaced and block.is_prose(index)
        row = [cells.shown(rows[index]), *[""] * (block.width - 1)] if is_prose else rows[index]
        if not _may_be_note(row, table, apart=index > first and index - 1 not in rows):
            break
        doubtful[index] = row
    records = [row for index, row in rows.items() if index not in doubtful][-_WITNESSES:]
    apart = False
    for index in reversed(doubtful):
        apart = apart or (index > first and index - 1 not in rows)
        line = doubtful[index]
        if _opens_notes(line, table, records, apart) and not _is_written_as_record(block, index, line, table):
            return {later: row for later, row in rows.items() if later >= index}
        records.append(rows[index])
    return {}


def _is_plain_record(row: Row, width: int) -> bool:
    """Whether it is too full to be a note, or opens with a value and has more."""
    texts = filled(row)
    if not texts or _is_announced(row) or len(set(texts)) < 2 or len(texts) > width:
        return False
    return (2 * len(texts) > width and " " not in texts[0]) or (cells.is_value(texts[0]) and cells.is_value(texts[-1]))


def _is_written_as_record(block: Block, index: int, row: Row, table: _Table) -> bool:
    """A few words in a column of words, with all of a record's separators, may be data whatever they say."""
    text = filled(row)[0]
    if _is_announced(row) or row.index(text) in table.values or _words(text) > _LONGEST_NAME:
        return False
    if block.written and block.written[index] != table.width:
        return False
    # A spreadsheet pads its notes too, but then also the empty row above them.
    return any(block.rows(index - 1, 1)[0]) or bool(block.written and block.written[index - 1] < table.width)


def _is_announced(row: Row) -> bool:
    return cells.is_remark(filled(row)[0]) or cells.introduces(filled(row)[0])


def _last_filled(block: Block) -> int:
    """Spreadsheets may save a million empty rows."""
    if any(block.rows(block.frame.height - 1, 1)[0]):
        return block.frame.height - 1
    used = pl.any_horizontal(trimmed(pl.col(column_id(at))).is_not_null() for at in range(block.width))
    last: int | None = block.frame.select(used.arg_true().max()).item()
    return -1 if last is None else last


def _may_be_note(row: Row, table: _Table, apart: bool) -> bool:
    texts = filled(row)
    if len(texts) == 1 or (len(set(texts)) == 1 and len(texts) >= table.width):
        return True
    values = table.values.keys() - {0}
    is_whole = len(texts) == table.width and bool(values) and all(cells.is_value(row[at]) for at in values)
    if is_whole and not texts[0].endswith((":", "：")):
        return False
    if _is_announced(row) and (apart or texts[0].endswith((":", "：")) or len(texts) > table.width):
        return True
    if any(map(cells.is_value, row[1:])):
        return False
    is_sparse = bool(values) and 2 * len(texts) <= table.width
    return is_sparse or (cells.is_remark(texts[0]) and 0 in table.values)


def _opens_notes(row: Row, table: _Table, records: Sequence[Row], apart: bool) -> bool:
    """`apart` is whether an empty row stands between it and the last row that is surely a record."""
    texts = filled(row)
    text, position = texts[0], row.index(texts[0])
    column = [record[position] for record in records if record[position]]
    if position and not apart and (not records or any(any(record[:position]) for record in records)):
        return False
    if cells.is_remark(text) or (cells.introduces(text) and (apart or len(texts) > 1) and (apart or text[-1] in ":：")):
        if apart or position in table.values:
            return True
        is_usual = any(cells.is_remark(cell) or _is_sentence(cell) for cell in column)
        return not is_usual and (table.width > 1 or text.startswith(("#", "`")))
    words = _words(text)
    is_total = _TOTAL.match(text) and words < 5 and ":" not in text
    if len(set(texts)) > 1 or is_total or not records or not cells.is_label(text):
        return False
    if not apart and table.width == 1:
        return False
    if position in table.values:
        return words > 2 or ": " in text
    if any(_is_sentence(cell) for cell in column):
        return False
    longest = max(map(_words, column), default=0)
    if apart:
        return _is_sentence(text) or words > max(3, longest + 1)
    return (_is_sentence(text) and words > longest + 1) or words > 2 * longest + 5


def _is_sentence(text: str) -> bool:
    return (text.endswith((".", "。")) and _words(text) > 2) or ": " in text or "：" in text


def _words(text: str) -> int:
    """Two Chinese or Japanese characters make about a word."""
    return len(text.split()) + sum(character >= "\u3040" for character in text) // 2
