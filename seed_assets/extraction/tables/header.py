"""Finding a table's header among its first rows."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice, pairwise

from seed_assets.config.rule import ParseRule
from seed_assets.errors import SourceError
from seed_assets.extraction.tables import cells
from seed_assets.extraction.tables.block import Block
from seed_assets.extraction.tables.cells import Row, extent, filled
from seed_assets.extraction.tables.columns import Heading, count_found, headings_of, names_positions, wanted

SEARCHED_ROWS = 2000
_WITNESSES = 8  # the rows below a candidate that say what its columns hold
_TALLEST = 4


@dataclass(frozen=True, slots=True)
class Header:
    above: dict[int, Row]  # titles and comments, by their index in the block
    rows: list[Row]  # none where the table has no header
    end: int  # the index of the first row below it

    @property
    def headings(self) -> list[Heading]:
        return headings_of(self.rows)


def find_header(block: Block, rule: ParseRule, marked: int | None = None) -> Header:
    """`marked` is how many rows an HTML table marks as its header, and None for a file."""
    if rule.header_row == 0 or (rule.header_row is None and not marked and names_positions(rule)):
        return Header({}, [], 0)
    if rule.header_row is not None:
        return _stated(block, rule.header_row)
    # Most tables show their header at once, and reading rows into Python is what a small page costs.
    for depth in (40, SEARCHED_ROWS):
        sample = {index: row for index, row in enumerate(block.rows(0, depth + (marked or 0))) if any(row)}
        header = _marked(sample, marked) if marked else _search(sample, rule)
        settled = header.rows and not header.above and count_found(header.headings, rule) == len(wanted(rule))
        if block.frame.height <= depth or (settled and _is_plain(header, sample)):
            break
    if marked or not header.rows or count_found(header.headings, rule):
        return header
    below = [row for index, row in sample.items() if index >= header.end]
    if len(header.rows) == 1 and _is_record(header.rows[0], below[:_WITNESSES]):
        start = header.end - 1
        if marked == 0:
            return Header(header.above, [], start)
        raise SourceError(
            f'{block.place(start)} looks like a record, not a header: "{cells.shown(header.rows[0])[:80]}". '
            f"Set header_row: {block.numbers[start]} in parse_rule if it is the header, "
            "or header_row: 0 if the table has none"
        )
    return header


def _stated(block: Block, number: int) -> Header:
    index = next((index for index, found in enumerate(block.numbers) if found == number), None)
    rows = [] if index is None else block.rows(0, index + 1)
    if index is None or not any(rows[-1]):
        raise SourceError(f"header_row is {number}, but {block.unit} {number} is empty or not there")
    return Header({at: row for at, row in enumerate(rows[:-1]) if any(row)}, rows[-1:], index + 1)


def _marked(sample: dict[int, Row], count: int) -> Header:
    """A row that is one cell across the whole table is a caption, whatever its tags."""
    head = {index: row for index, row in sample.items() if index < count}
    rows = [row for row in head.values() if len(set(row)) > 1] or list(head.values())[-1:]
    return Header({index: row for index, row in head.items() if row not in rows}, rows, count)


def _is_plain(header: Header, sample: dict[int, Row]) -> bool:
    return len(filled(header.rows[-1])) > 2 or extent(header.rows[-1]) == len(next(iter(sample.values())))


def _search(sample: dict[int, Row], rule: ParseRule) -> Header:
    indexes, rows = list(sample), list(sample.values())
    if not rows:
        return Header({}, [], 0)

    def header_at(start: int, height: int) -> Header:
        above = dict(zip(indexes[:start], rows, strict=False))
        return Header(above, rows[start : start + height], indexes[start + height - 1] + 1)

    start = _by_shape(rows, indexes)
    best = header_at(start, _height(rows, start))
    needed, found = len(wanted(rule)), count_found(best.headings, rule)
    if found == needed:
        return best
    for at, row in enumerate(rows):
        named = count_found(headings_of([row]), rule) if any(map(cells.is_label, row)) else 0
        # One cell of a record may well spell a field's name, as "Total" does.
        if named > found and 2 * named >= needed and (at < start or not _is_record(row, _below(rows, at) or [row])):
            best, found = header_at(at, _height(rows, at)), named
    return best


def _by_shape(rows: Sequence[Row], indexes: Sequence[int]) -> int:
    """The first row that is neither a title nor part of a preamble."""
    candidates = [at for at, row in enumerate(rows) if not _is_title(row, rows[at + 1 : at + 2])]
    spoken = [at for at, row in enumerate(rows) if not cells.is_remark(filled(row)[0])] or [0]
    lone = [at for at in spoken if at not in set(candidates[:1])] if not candidates else []
    if lone or not candidates:
        return _in_one_column(rows, indexes, spoken)
    start = candidates[0]
    for at in islice(candidates, 1, 100):
        preamble = [rows[earlier] for earlier in candidates[: candidates.index(at)] if earlier >= start]
        if len(preamble) > 60 or extent(rows[at]) < max(map(extent, preamble)):
            continue
        if _displaces(rows[at], preamble, _below(rows, at), indexes[at] > indexes[at - 1] + 1):
            start = at
    return start


def _is_title(row: Row, after: Sequence[Row]) -> bool:
    texts = filled(row)
    if cells.is_remark(texts[0]) and not (texts[0].startswith("#") and _is_commented_header(row, after)):
        return True
    if len(set(texts)) > 1:
        return False
    if len(texts) > 1:
        return len(texts) > 2 and all(row) and bool(after) and all(map(cells.is_label, after[0]))
    # Over two columns, a header may leave its corner empty.
    return bool(row[0]) or not after or extent(row) != 2 or extent(after[0]) != 2


def _is_commented_header(row: Row, after: Sequence[Row]) -> bool:
    """As in `#,name,age` or `# x,y` right above the numbers."""
    if not after or extent(row) < max(2, extent(after[0])):
        return False
    return row[0] == "#" or (not cells.is_remark(filled(after[0])[0]) and _is_record(after[0], after))


def _in_one_column(rows: Sequence[Row], indexes: Sequence[int], spoken: Sequence[int]) -> int:
    """With no second column to go by, only words set off by an empty line are a title."""
    for before, at in pairwise(spoken[:6]):
        if len(filled(rows[before])[0].split()) < 2 or not cells.is_label(filled(rows[at])[0]):
            break
        if indexes[at] > indexes[before] + 1 and indexes[at + 1 : at + 2] == [indexes[at] + 1]:
            return at
    return spoken[0]


def _displaces(row: Row, preamble: Sequence[Row], below: Sequence[Row], after_gap: bool) -> bool:
    """Whether `row` is the header, although rows of several cells stand above it."""
    announced = all(cells.introduces(filled(earlier)[0]) for earlier in preamble)
    wider = extent(row) > max(map(extent, preamble))
    if not (announced or wider or after_gap or len(preamble) == 1):
        return False
    if 2 * len(filled(row)) <= extent(row) and not after_gap:
        return False
    values = cells.value_columns(below)
    if any(cells.is_value(cell) and not cells.is_period(cell) for cell in row) or _is_record(row, below):
        return False
    heads_values = bool(values) and all(cells.is_label(row[at]) or cells.is_period(row[at]) for at in values)
    if wider and not after_gap and len(preamble) < _TALLEST and _continues(preamble[-1], row, below):
        return False
    if wider:
        apart = after_gap or 2 * max(map(extent, preamble)) <= extent(row)
        return announced or heads_values or (apart and all(extent(later) <= extent(row) for later in below))
    dated = any(map(cells.is_value, preamble[0])) and not _continues(preamble[-1], row, below)
    worded = after_gap and len(preamble) == 1 and len(cells.shown(preamble[0]).split()) > len(row) + 1
    return announced or (dated and (heads_values or after_gap)) or (worded and heads_values)


def _height(rows: Sequence[Row], start: int) -> int:
    end = start + 1
    while end < min(len(rows), start + _TALLEST) and _continues(rows[end - 1], rows[end], _below(rows, end)):
        end += 1
    return end - start


def _continues(upper: Row, lower: Row, below: Sequence[Row]) -> bool:
    """Whether `lower` is more of the header. It takes signs of merged cells, or units: words alone may be a record."""
    if not below or any(cells.is_value(cell) and not cells.is_period(cell) for cell in lower):
        return False
    merged = [
        at
        for at in range(1, len(upper))
        if upper[at - 1] and upper[at] in ("", upper[at - 1]) and "" != lower[at - 1] != lower[at] != ""
    ]
    # A cell that spans both rows leaves one of them empty or is repeated, where every record has something.
    shared = [at for at in range(extent(lower)) if lower[at] in ("", upper[at]) and any(row[at] for row in below)]
    cornered = not upper[0] and all(row[0] for row in below[-3:])
    if not (merged or shared or any(map(cells.is_unit, lower))):
        return False
    values = cells.value_columns(below)
    if values and all(at in values for at, cell in enumerate(lower) if cell) and all(map(cells.is_unit, filled(lower))):
        return True
    if _is_record(lower, below):
        return False
    over_values = [at for at in values if cells.is_label(lower[at]) or cells.is_period(lower[at])]
    if merged and (shared or cornered or 0 in values or 1 in merged):
        always = any(all(row[at] for row in below) for at in shared)
        return any(at in over_values and at - 1 in over_values for at in merged) or (always and len(below) > 1)
    return cornered and not lower[0] and bool(over_values) and len(over_values) == len(values)


def _is_record(row: Row, below: Sequence[Row]) -> bool:
    """Whether it holds values just where the rows below it do."""
    values = cells.value_columns(below)
    own = {at: row[at] for at in values if cells.is_value(row[at])}
    if not own or 2 * sum(cells.is_label(row[at]) for at in values) > len(own):
        return False
    if 0 in own:
        return not cells.is_period(own[0]) or cells.is_period(values[0])
    if all(map(cells.is_period, own.values())) and not all(cells.is_period(values[at]) for at in own):
        return False
    return not (cells.is_series(list(own.values())) and (not row[0] or all(map(cells.is_period, own.values()))))


def _below(rows: Sequence[Row], at: int) -> list[Row]:
    following = rows[at + 1 : at + 1 + _WITNESSES]
    return [row for row in following if not cells.is_remark(filled(row)[0])]
