"""Telling the notes below a table from its last records."""

import re
from collections.abc import Sequence

import polars as pl

from seed_assets.extraction.tables import cells
from seed_assets.extraction.tables.block import Block, column_id, trimmed
from seed_assets.extraction.tables.cells import Row, filled

_SEARCHED_ROWS = 1000
_WITNESSES = 30
_TOTAL = re.compile(
    r"(?:grand |sub-?)?totals?\b|sum\b|all\b|average|mean\b|gesamt|insgesamt|summe|[合总總小][计計]", re.I
)
_PROSE = re.compile(r" \S")


def find_notes(block: Block, start: int, width: int) -> dict[int, Row]:
    """The notes that end the block, by index. Its records begin at `start`, in a table of `width` columns."""
    height = block.frame.height
    if height <= start or _is_full(block.rows(height - 1, 1)[0], width):
        return {}
    end = _last_filled(block) + 1
    first = max(start, end - _SEARCHED_ROWS)
    rows = {index: row for index, row in enumerate(block.rows(first, max(0, end - first)), first) if any(row)}
    usual = [row for row in rows.values() if len(filled(row)) >= min(2, width) and not cells.is_remark(filled(row)[0])]
    usual = usual[: min(_WITNESSES, max(1, len(usual) - 1))]
    values = cells.value_columns(usual)
    spaced = any(_is_prose(block, index) for index in list(rows)[:1] if rows[index] in usual)

    doubtful: list[tuple[int, bool]] = []
    for index in reversed(rows):
        prose = not spaced and _is_prose(block, index)
        if not (prose or _may_be_note(rows[index], width, values, index - 1 not in rows)):
            break
        doubtful.append((index, prose))
    opening = min((index for index, _ in doubtful), default=end)
    records = [row for index, row in rows.items() if index < opening][-_WITNESSES:] or usual
    apart = False
    for index, prose in reversed(doubtful):
        apart = apart or (index > first and index - 1 not in rows)
        if _opens_notes(rows[index], prose, apart, records, values, width):
            return {later: row for later, row in rows.items() if later >= index}
    return {}


def _is_full(row: Row, width: int) -> bool:
    texts = filled(row)
    return (
        2 < len(texts) <= width < 2 * len(texts) and len(texts[0]) < 12 and texts[0].isalnum() and len(set(texts)) > 1
    )


def _last_filled(block: Block) -> int:
    """Spreadsheets may save a million empty rows."""
    if any(block.rows(block.frame.height - 1, 1)[0]):
        return block.frame.height - 1
    used = pl.any_horizontal(trimmed(pl.col(column_id(at))).is_not_null() for at in range(block.width))
    last: int | None = block.frame.select(used.arg_true().max()).item()
    return -1 if last is None else last


def _is_prose(block: Block, index: int) -> bool:
    """Whether it is a sentence that the file's separators cut into cells."""
    first, *rest = [cell or "" for cell in block.frame.row(index)[: block.width]]
    return block.counting is not None and " " in first and any(rest) and all(_PROSE.match(c) for c in rest if c)


def _may_be_note(row: Row, width: int, values: dict[int, str], apart: bool) -> bool:
    texts = filled(row)
    if len(texts) == 1 or (len(set(texts)) == 1 and len(texts) >= width):
        return not cells.is_value(texts[0])
    announced = cells.introduces(texts[0]) or cells.is_remark(texts[0])
    if any(at and cells.is_value(row[at]) for at in values):
        return announced and (texts[0].endswith((":", "：")) or apart or len(texts) > width)
    if announced:
        return apart or bool(values) or len(texts) != width or texts[0].endswith((":", "："))
    return bool(values.keys() - {0}) and 2 * len(texts) <= width


def _opens_notes(
    row: Row, prose: bool, apart: bool, records: Sequence[Row], values: dict[int, str], width: int
) -> bool:
    texts = filled(row)
    position = row.index(texts[0])
    column = [record[position] for record in records if record[position]]
    if cells.is_remark(texts[0]) or (cells.introduces(texts[0]) and (apart or len(texts) > 1)):
        alike = any(cells.is_remark(cell) or cells.introduces(cell) for cell in column)
        return not alike and (width > 1 or apart or position in values or texts[0].startswith("#"))
    if (len(set(texts)) > 1 and not prose) or (
        _TOTAL.match(texts[0]) and len(texts[0].split()) < 4 and ":" not in texts[0]
    ):
        return False
    if not records or (position and not apart) or (width == 1 and not apart):
        return False
    text = ", ".join(texts) if prose else texts[0]
    words, longest = _words(text), max(map(_words, column), default=0)
    if position in values:
        return words > (1 if apart else 2)
    if any(cell.endswith((".", "。")) or ": " in cell for cell in column):
        return words > 2 * longest
    sentence = text.endswith((".", "。")) or ": " in text or "：" in text
    if apart:
        return words > longest + 1 or (sentence and words > 1 + (text[-1] == "."))
    return words > longest + (2 if sentence else 4) or (": " in text and words > longest)


def _words(text: str) -> int:
    """Two Chinese or Japanese characters make about a word."""
    return len(text.split()) + sum(character >= "\u3040" for character in text) // 2
