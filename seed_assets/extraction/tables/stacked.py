"""Noticing that a file holds one table below another."""

from collections.abc import Sequence

import polars as pl

from seed_assets.errors import SourceError
from seed_assets.extraction.tables import cells
from seed_assets.extraction.tables.block import Block
from seed_assets.extraction.tables.cells import Row, extent, filled

_WITNESSES = 8
_MOST_GAPS = 200  # that are looked at in one block


def next_table(block: Block, rows: range, gaps: pl.Series, header: Sequence[Row]) -> tuple[int, int] | None:
    """Where another table's titles begin, and where its header is. `gaps` are the empty ones among `rows`."""
    starts = gaps.filter(~(gaps + 1).is_in(gaps.implode())) + 1
    if not header or len(starts) > max(3, (len(rows) - len(gaps)) // 2):  # Double spacing sets nothing apart.
        return None
    above = [row for row in block.rows(rows.start, _WITNESSES) if any(row)]
    for start in starts.head(_MOST_GAPS):
        near = enumerate(block.rows(start, max(0, min(2 * _WITNESSES, rows.stop - start))), start)
        wide = {index: row for index, row in near if len(filled(row)) > 1}
        earlier = above[: max(0, start - rows.start - (gaps < start).sum())]
        if len(wide) > 1 and earlier and _heads_another(list(wide.values()), earlier, header):
            return start, min(wide)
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
