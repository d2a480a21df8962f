"""Finding a table's header among its first rows."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from seed_assets.config.rule import ParseRule
from seed_assets.errors import SourceError
from seed_assets.extraction.tables import cells
from seed_assets.extraction.tables.block import Block
from seed_assets.extraction.tables.cells import Row, extent, filled
from seed_assets.extraction.tables.columns import Heading, count_found, headings_of, is_positional, wanted
from seed_assets.extraction.tables.shape import Sample, header_height, header_start
from seed_assets.extraction.tables.units import is_units

SEARCHED_ROWS = 2000
_GLANCED_ROWS = 40
_WITNESSES = 10


@dataclass(frozen=True, slots=True)
class Header:
    above: dict[int, Row]  # titles and comments, by their index in the block
    rows: Sequence[Row]  # none where the table has no header
    end: int  # the index of the first row below it
    below: dict[int, Row] = field(default_factory=dict)  # units and ruled lines, by their index

    @property
    def lines(self) -> list[Row]:
        return [*self.rows, *self.below.values()]

    @property
    def headings(self) -> list[Heading]:
        return headings_of(self.rows)


def find_header(block: Block, rule: ParseRule, marked: int | None = None) -> Header:
    """`marked` is how many rows an HTML table marks as its header, and None for a file."""
    header = _names(block, rule, marked)
    if not header.rows:
        return header
    after = {index: row for index, row in enumerate(block.rows(header.end, _WITNESSES), header.end) if any(row)}
    rows, end, below = header.rows, header.end, dict[int, Row]()
    ends_in_units = len(rows) > 1 and not marked and is_units(rows[-1], rows[-2], list(after.values()))
    if rule.units == "keep":
        return Header(header.above, rows[:-1], end - 1) if ends_in_units else header
    if ends_in_units and _can_spare(rows, rule):
        rows, end, below = rows[:-1], end - 1, {end - 1: rows[-1]}
    for index, row in list(after.items())[:2]:
        del after[index]
        if not (cells.is_ruled(row) or is_units(row, rows[-1], list(after.values()))):
            break
        below[index] = row
    return Header(header.above, rows, end, below)


def _can_spare(rows: Sequence[Row], rule: ParseRule) -> bool:
    """Whether the columns' names tell them apart, and the fields find them, without the last row."""
    short, whole = headings_of(rows[:-1]), headings_of(rows)
    return len(set(short) - {()}) == len(set(whole) - {()}) and count_found(short, rule) >= count_found(whole, rule)


def _names(block: Block, rule: ParseRule, marked: int | None) -> Header:
    if rule.header_row is not None:
        return _stated(block, rule.header_row) if rule.header_row else Header({}, [], 0)
    if marked:
        return _marked(Sample.of(block, marked), marked)
    # Most tables show their header at once, and reading rows into Python is what a small page costs.
    for depth in (_GLANCED_ROWS, SEARCHED_ROWS):
        sample = Sample.of(block, depth)
        start, header = _search(sample, rule) if sample.rows else (0, Header({}, [], 0))
        if block.frame.height <= depth or _is_plain(header, block, rule):
            break
    if len(header.rows) != 1:
        return header
    row, below, fields = header.rows[0], sample.below(start), wanted(rule)
    headless = Header(header.above, [], header.end - 1)
    if count_found(header.headings, rule):
        return header
    is_record, by_position = cells.is_record(row, below), bool(fields) and all(map(is_positional, fields))
    if (is_record and by_position) or (marked == 0 and (is_record or len(sample.rows) == 1)):
        return headless
    if not is_record and (not by_position or not all(row) or cells.heads_values(row, below)):
        return header
    raise SourceError(
        f'{block.place(headless.end)} may be a record, not a header: "{cells.shown(row)[:80]}". '
        f"Set header_row: {block.numbers[headless.end]} in parse_rule if it is the header, "
        "or header_row: 0 if the table has none"
    )


def _stated(block: Block, number: int) -> Header:
    index = next((index for index, found in enumerate(block.numbers) if found == number), None)
    rows = [] if index is None else block.rows(0, index + 1)
    if index is None or not any(rows[-1]):
        raise SourceError(f"header_row is {number}, but {block.unit} {number} is empty or not there")
    return Header({at: row for at, row in enumerate(rows[:-1]) if any(row)}, rows[-1:], index + 1)


def _marked(sample: Sample, count: int) -> Header:
    """A row that is one cell across the whole table is a caption, whatever its tags."""
    rows = [row for row in sample.rows if len(set(row)) > 1] or sample.rows[-1:]
    above = {index: row for index, row in zip(sample.indexes, sample.rows, strict=True) if row not in rows}
    return Header(above, rows, count)


def _is_plain(header: Header, block: Block, rule: ParseRule) -> bool:
    """Whether looking further down could not find a better one."""
    if not header.rows or header.above or count_found(header.headings, rule) < len(wanted(rule)):
        return False
    return extent(header.rows[-1]) > min(2, block.width - 1)


def _search(sample: Sample, rule: ParseRule) -> tuple[int, Header]:
    """The header that the table's shape suggests, unless another row has more of the fields; and where it starts."""
    start = suggested = header_start(sample)
    best = _header_at(sample, start)
    needed, found = len(wanted(rule)), count_found(best.headings, rule)
    for at, row in enumerate(sample.rows):
        if found == needed:
            break
        named = count_found(headings_of([row]), rule)
        if named <= found or 2 * named < needed:
            continue
        # One cell of a record may well spell a field's name, as "Total" does.
        convincing = at - suggested < 6 and (extent(row) == 1 or cells.heads_values(row, sample.below(at)))
        if at < suggested or named > 1 or (convincing and len(filled(row)) >= len(filled(sample.rows[suggested]))):
            start, best, found = at, _header_at(sample, at), named
    return start, best


def _header_at(sample: Sample, start: int) -> Header:
    end = start + header_height(sample, start)
    above = dict(zip(sample.indexes[:start], sample.rows, strict=False))
    return Header(above, sample.rows[start:end], sample.indexes[end - 1] + 1)
