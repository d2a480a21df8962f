"""HTML tables as grids of text, with spanning cells repeated."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import TypeAlias

from turbohtml import Axis, Element

from seed_assets.errors import SourceError
from seed_assets.extraction.html.text import text_of
from seed_assets.extraction.html.tree import attribute_values
from seed_assets.extraction.page import Skipped

Grid: TypeAlias = list[list[str | None]]
Row: TypeAlias = Sequence[Element | None]

MAX_SPAN = 1000  # columns, as in browsers
MAX_CELLS = 50_000_000

_HIDDEN = '[hidden], [style*="display:none" i], [style*="display: none" i], .sortkey, .mw-editsection'
_STRUCTURE = ("table", "thead", "tbody", "tfoot", "tr", "td", "th")
_NOTE_MARK = re.compile(r"(\[[^\]]*\]\s*)+|[*†‡§]+")


@dataclass(frozen=True, slots=True)
class Table:
    rows: Grid
    header_rows: int | None
    attributes: dict[str, Grid]
    skipped: list[Skipped]


def largest(tables: Sequence[Element]) -> Element:
    """By its own cells, so that a table which only lays out the page loses to the one inside it."""
    if len(tables) == 1:
        return tables[0]

    def size(table: Element) -> tuple[bool, int, int]:
        rows = [row for _, group in _groups(table) for row in group]
        if 0 < len(rows) < 10 and not _is_heading(_cells(rows[0]), is_first=True):
            rows = [row for row in rows if row.select_one("table") is None]
        widths = [len(_cells(row)) for row in rows[:50]]
        return len(rows) > 1 and max(widths) > 1, len(rows) * sum(widths) // max(len(widths), 1), len(table.text)

    return max(tables, key=size)


def table_of(node: Element) -> Element:
    """The table that a row or a group of rows is in."""
    return node.closest("table") or node


def read_table(table: Element, chosen: set[Element] | None, attributes: Sequence[str]) -> Table:
    """`chosen` has the rows, or the groups of rows, that are wanted below the header."""
    _remove_unseen(table)
    spans = table.select_one("[rowspan], [colspan]") is not None
    read: list[Callable[[Element], str | None]] = [text_of, *map(_attribute_reader, attributes)]
    grids: list[Grid] = [[] for _ in read]
    filling = list(zip(grids, read, strict=True))
    skipped, header_rows, in_header, number, total = [], 0, True, 0, 0
    groups = sorted(_groups(table), key=lambda group: {"thead": 0, "tfoot": 2}.get(group[0].tag, 1))
    has_head = bool(groups) and groups[0][0].tag == "thead" and bool(groups[0][1])
    width = max((len(_cells(row)) for _, rows in groups for row in rows[:20]), default=0)
    # Across two columns it may be a value, unless it stands alone under the header to say "no results".
    narrowest = 2 if sum(len(rows) for _, rows in groups) == 2 and table.select_one("th") is not None else 3
    for group, rows in groups:
        is_head, is_foot = group.tag == "thead", group.tag == "tfoot"
        for row, cells in zip(rows, _spanned(rows, width) if spans else map(_cells, rows), strict=True):
            number, total = number + 1, total + len(cells)
            if total > MAX_CELLS:
                raise SourceError(f"the table has more than {MAX_CELLS:,} cells, counting the repeats of spanning ones")
            if not cells:
                continue
            is_banner = spans and width >= narrowest and len(cells) >= width and cells[0] is cells[-1]
            in_header = in_header and (is_banner or (is_head if has_head else _is_heading(cells, header_rows == 0)))
            if not in_header and chosen is not None and row not in chosen and group not in chosen:
                if header_rows or grids[0]:
                    continue
            elif is_banner or (is_foot and chosen is None and len(grids[0]) > header_rows):
                text = " ".join(dict.fromkeys(text_of(cell) for cell in cells if cell is not None))
                reason = "one cell across the whole table" if is_banner else "in the table's footer"
                skipped += [Skipped(f"row {number}", text, reason)] if text else []
                continue
            header_rows += in_header
            for grid, value in filling:
                grid.append([None if cell is None else value(cell) for cell in cells])
    if header_rows == len(grids[0]) and not has_head:
        header_rows = min(header_rows, 1)
    return Table(grids[0], header_rows or None, dict(zip(attributes, grids[1:], strict=True)), skipped)


def _groups(table: Element) -> Iterator[tuple[Element, list[Element]]]:
    for group in table.find_all(["thead", "tbody", "tfoot"], axis=Axis.CHILDREN):
        yield group, group.find_all("tr", axis=Axis.CHILDREN)


def _cells(row: Element) -> list[Element]:
    return row.select(":scope > td, :scope > th")


def _spanned(rows: Sequence[Element], width: int) -> Iterator[Row]:
    above: dict[int, tuple[Element, int]] = {}  # by column: a cell from an earlier row, and its last row
    for number, row in enumerate(rows):
        cells: list[Element | None] = []
        own = _cells(row)
        for cell in own:
            while len(cells) in above:
                cells.append(above[len(cells)][0])
            across = _span(cell.attr("colspan")) or 1
            down = _span(cell.attr("rowspan"))
            if across > max(width, 50):
                # A large number is how authors say "to the end of the row".
                across = max(1, min(across, MAX_SPAN) if width < 2 else width - len(cells))
            if down != 1:
                last = number + down - 1 if down else len(rows)
                above |= dict.fromkeys(range(len(cells), len(cells) + across), (cell, last))
            cells += [cell] * across
        if above:
            cells += [above[column][0] if column in above else None for column in range(len(cells), max(above) + 1)]
            above = {column: held for column, held in above.items() if held[1] > number}
        if len(cells) > 5 * MAX_SPAN:
            raise SourceError(f"row {number + 1} of the table spans more than {5 * MAX_SPAN:,} columns")
        yield cells if own else []


def _span(text: str | None) -> int:
    match = re.match(r"\s*([0-9]{1,9})", text) if text else None
    return int(match[1]) if match else 1


def _is_heading(cells: Row, is_first: bool) -> bool:
    """All `th`, but for an empty corner. The first row may have other empty cells."""
    plain = [(at, cell) for at, cell in enumerate(cells) if cell is not None and cell.tag != "th"]
    if any(text_of(cell) or not (is_first or at == 0) for at, cell in plain):
        return False
    return len(plain) < len(cells)


def _remove_unseen(table: Element) -> None:
    """Sort keys and footnote marks. Hidden rows stay, as a script may be showing them a page at a time."""
    unseen = [node for node in table.select(_HIDDEN) if node.tag not in _STRUCTURE]
    for node in table.select("sup"):
        if node.matches('.reference, :has(a[href^="#"], .reference)') or _NOTE_MARK.fullmatch(text_of(node)):
            unseen.append(node)
    for node in unseen:
        node.extract()


def _attribute_reader(name: str) -> Callable[[Element], str | None]:
    return lambda cell: next(attribute_values(cell.iter_elements(include_self=True), name), None)
