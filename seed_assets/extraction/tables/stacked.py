"""Noticing that a file holds one table below another."""

import re
from collections.abc import Sequence
from typing import NamedTuple

import polars as pl

from seed_assets.errors import SourceError
from seed_assets.extraction.tables import cells
from seed_assets.extraction.tables.block import Block
from seed_assets.extraction.tables.cells import Row, extent, filled

_WITNESSES = 8
_MOST_GAPS = 200  # that are looked at in one block
_MOST_TITLES = 20
# Words that head columns, and are seldom a value.
_WORDS = """
    id name title item product category type kind code description label status date time year city country region
    address street email phone url company department team role job position owner author customer supplier employee
    project task colour color size price amount quantity count value unit comment comments notes remarks language
    location brand model group 姓名 名称 编号 类别 类型 日期 城市 地址 部门 商品 颜色 数量 价格 备注
"""
_NAMES = frozenset(_WORDS.split())
_OPENINGS = {spell(name) for name in _NAMES for spell in (str, str.capitalize, str.upper)}


class Second(NamedTuple):
    start: int  # where its titles begin
    header: int
    is_sure: bool


def next_table(block: Block, rows: range, gaps: pl.Series, header: Sequence[Row]) -> Second | None:
    """Another table, set off by an empty row, a title or its own words. `gaps` are the empty ones among `rows`."""
    if not header:
        return None
    after_gaps = gaps.filter(~(gaps + 1).is_in(gaps.implode())) + 1 if len(gaps) else gaps
    is_spaced = len(after_gaps) > max(3, (len(rows) - len(gaps)) // 2)  # Double spacing sets nothing apart.
    apart = set() if is_spaced else set(after_gaps.head(_MOST_GAPS))
    named = _named(block, rows, header[-1])
    set_off = apart | _titles(block, rows)
    if not (starts := sorted(set_off | named)):
        return None
    above = [row for row in block.rows(rows.start, _WITNESSES) if any(row)]
    for start in starts:
        near = dict(enumerate(block.rows(start, max(0, min(2 * _WITNESSES, rows.stop - start))), start))
        wide = {index: row for index, row in near.items() if len(filled(row)) > 1}
        earlier = above[: max(0, start - rows.start - int((gaps < start).sum()))]
        if len(wide) < 2 or not earlier:
            continue
        first, (head, *below) = min(wide), wide.values()
        if start in named and any(_is_named(row, header[-1]) for row in (*earlier, *below)):
            continue
        if _heads_another([head, *below], earlier, header):
            return Second(start, first, start in set_off)
        if first + 1 in wide and _may_head_words(head, below, earlier, header[-1]):
            # In two columns, a row with only its first cell is as a rule a record, unless it lacks the separator.
            is_titled = first > start and (len(head) > 2 or bool(block.written and block.written[start] == 1))
            signs = (
                start in apart,
                is_titled,
                _is_shaped_as(head, header[-1]),
                not _is_shaped_as_records(head, earlier),
                _changes_kind(earlier, below),
                _is_named(head, header[-1]),
            )
            if sum(signs) > 1 or first in named:
                return Second(start, first, False)
    return None


def table_among(rows: dict[int, Row]) -> int | None:
    """Where a table of several records has its header, among rows that were taken for titles."""
    for index in rows:
        head, *below = (rows.get(index + step, ()) for step in range(3))
        is_even = len(filled(head)) > 1 and all(len(filled(row)) == extent(row) == extent(head) for row in below)
        opens = len(filled(rows.get(index - 1, ()))) < 2 and not any(map(cells.introduces, head))
        if is_even and opens and cells.heads_values(head, below) and all(cells.is_record(r, below) for r in below):
            return index
    return None


def two_tables(block: Block, first: int, index: int) -> SourceError:
    """`first` is the number of the first table's header, and `index` is of the second's in the block."""
    return SourceError(
        f'{block.place(index)} starts a second table: "{cells.shown(block.rows(index, 1)[0])[:80]}". '
        f"Set header_row: {first} in parse_rule to read the first alone, "
        f"or header_row: {block.numbers[index]} to read the second"
    )


def one_table_or_two(block: Block, first: int, index: int) -> SourceError:
    return SourceError(
        f"{block.place(index)} may be a record, or the header of a second table of words: "
        f'"{cells.shown(block.rows(index, 1)[0])[:80]}". Set tables: one in parse_rule if it is a record; '
        f"if not, set tables: several, with header_row: {first} to read the first "
        f"or header_row: {block.numbers[index]} to read the second"
    )


def _titles(block: Block, rows: range) -> set[int]:
    """The rows with only their first cell, unless they are so many, or so early, as to be part of the table."""
    frame = block.frame[rows.start : rows.stop, : block.width]
    if block.width < 2 or not min(frame.null_count().row(0)[1:]):
        return set()
    is_alone = pl.all_horizontal(pl.first().is_not_null(), pl.nth(range(1, block.width)).is_null())
    found = frame.select(is_alone.arg_true()).to_series()
    return set() if len(found) > _MOST_TITLES or 0 in found else {rows.start + index for index in found}


def _named(block: Block, rows: range, header: Row) -> set[int]:
    """The rows that consist of names for columns, unless they are so many as to be what the table is about."""
    if block.width < 2 or len(rows) < 3:
        return set()
    found = block.frame.to_series().slice(rows.start, len(rows)).is_in([*_OPENINGS, *filled(header)])
    found = found.arg_true() if found.any() else found.clear()
    indexes = [rows.start + index for index in found] if len(found) <= _MOST_TITLES else []
    return {index for index in indexes if _is_named(block.rows(index, 1)[0], header)}


def _is_named(row: Row, header: Row) -> bool:
    """Whether its cells are different words, of which most, and at least two, are names for columns."""
    texts, own = [cell.lower() for cell in filled(row)], {cell.lower() for cell in filled(header)}
    names = sum(text in own or re.split(r"[ _]", text)[-1] in _NAMES for text in texts)
    is_new = len(set(texts)) == len(texts) and set(texts) != own and all(map(cells.is_label, texts))
    return is_new and names > max(1, len(texts) / 2)


def _changes_kind(records: Sequence[Row], below: Sequence[Row]) -> bool:
    """Whether a column's cells are all of one shape above, and all of another below."""
    if min(len(records), len(below)) < 2:
        return False
    columns = zip(zip(*records, strict=True), zip(*below, strict=True), strict=True)
    shapes = [({*map(_shape, upper)}, {*map(_shape, lower)}) for upper, lower in columns if all(upper + lower)]
    return any(len(upper) == len(lower) == 1 and upper != lower for upper, lower in shapes)


def _may_head_words(head: Row, below: Sequence[Row], records: Sequence[Row], header: Row) -> bool:
    """Whether it has a different word for each column, none of which that column has elsewhere, over more words."""
    names = head[: extent(header)]
    if extent(head) != len(set(names)) or not all(map(cells.is_label, names)) or set(names) == set(filled(header)):
        return False
    recurs = any(row[at] == name for row in (*records, *below) for at, name in enumerate(names))
    return not recurs and not cells.value_columns(below[:2])


def _is_shaped_as(head: Row, header: Row) -> bool:
    return not any(map(cells.is_period, header)) and set(map(_shape, filled(head))) <= set(map(_shape, header))


def _is_shaped_as_records(head: Row, records: Sequence[Row]) -> bool:
    return all(_shape(cell) in {_shape(row[at]) for row in records} for at, cell in enumerate(head) if cell)


def _shape(cell: str) -> tuple[bool, ...]:
    """What sets the names of a file's columns apart from its values, if anything does."""
    return cell[:1].isupper(), cell.isupper(), any(map(str.isdigit, cell)), "@" in cell or "://" in cell


def _heads_another(rows: Sequence[Row], records: Sequence[Row], header: Sequence[Row]) -> bool:
    head, *below = rows[: _WITNESSES + 1]
    names = filled(head)
    if any(sorted(names) == sorted(filled(own)) for own in header) or any(map(cells.is_quantity, names)):
        return False
    if len(set(names)) < len(names) or len(names) < extent(head) - 1 or cells.is_record(head, records):
        return False
    width = max(map(extent, header))
    if extent(head) != width:
        is_even = all(extent(row) == width for row in records) and extent(below[0]) == extent(head)
        return is_even and (cells.heads_values(head, below[:1]) or (extent(head) > width and len(below) > 1))
    # One word in a column of numbers is more likely a record's, unless the table changes with it.
    values, own = cells.value_columns(records).keys(), cells.value_columns(below[:2]).keys()
    shares_a_name = any(cell and cell == name for cell, name in zip(head, header[-1], strict=False))
    is_wordy = sum(cells.is_label(head[at]) for at in values) > 1
    return shares_a_name or (cells.heads_values(head, below[:2]) and (is_wordy or values != own))
