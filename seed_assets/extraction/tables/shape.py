"""Where the shape of a table's first rows says that its header starts and ends."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

from seed_assets.extraction.tables import cells, units
from seed_assets.extraction.tables.block import Block
from seed_assets.extraction.tables.cells import Row, extent, filled

TALLEST_HEADER = 4
_LONGEST_PREAMBLE = 100  # in rows of several cells
_WITNESSES = 8  # the rows below a candidate that say what its columns hold


@dataclass(frozen=True, slots=True)
class Sample:
    """A block's first rows, less the empty ones."""

    block: Block
    rows: list[Row]
    indexes: list[int]  # of each row, in the block

    @classmethod
    def of(cls, block: Block, depth: int) -> "Sample":
        rows: dict[int, Row] = {index: row for index, row in enumerate(block.rows(0, depth)) if any(row)}
        return cls(block, list(rows.values()), list(rows))

    def below(self, at: int) -> list[Row]:
        return [row for row in self.rows[at + 1 : at + 1 + _WITNESSES] if not cells.is_remark(filled(row)[0])]

    def follows_gap(self, at: int) -> bool:
        return 0 < at < len(self.rows) and self.indexes[at] > self.indexes[at - 1] + 1

    def is_prose(self, at: int) -> bool:
        return self.block.is_prose(self.indexes[at])


def header_start(sample: Sample) -> int:
    """The first row that is neither a title nor part of a preamble."""
    preamble: list[int] = []
    for at, row in enumerate(sample.rows):
        if len(preamble) > _LONGEST_PREAMBLE or (len(preamble) > 2 and _has_begun(sample, preamble)):
            break
        if not _is_title(sample, at):
            is_header = preamble and not any(map(cells.is_quantity, row)) and _displaces(sample, at, preamble)
            preamble = [at] if is_header else [*preamble, at]
    return preamble[0] if preamble else _start_in_one_column(sample)


def header_height(sample: Sample, start: int) -> int:
    end = start + 1
    while end < min(len(sample.rows), start + TALLEST_HEADER) and _continues(sample, end):
        end += 1
    return end - start


def _has_begun(sample: Sample, preamble: Sequence[int]) -> bool:
    """Whether these rows are a table already. Over two columns they could be settings for longer."""
    width = sample.block.width
    if any(extent(sample.rows[at]) < width for at in (preamble[0], *preamble[-2:])):
        return False
    return width > 2 or (len(preamble) > _WITNESSES and not _is_setting(sample.rows[preamble[0]]))


def _is_title(sample: Sample, at: int) -> bool:
    row, after = sample.rows[at], sample.rows[at + 1 : at + 2]
    texts = filled(row)
    if cells.is_remark(texts[0]):
        return not (texts[0].startswith("#") and _is_commented_header(row, after))
    if len(texts) == 1:
        # Over two columns, a header may leave its corner empty.
        return bool(row[0]) or not after or not extent(row) == extent(after[0]) == 2
    if len(set(texts)) == 1:
        return len(texts) > 2 and all(row) and bool(after) and all(map(cells.is_label, after[0]))
    if not (after and " " in texts[0] and sample.is_prose(at)):
        return False
    # Where the next row too has a space after its first separator, that is just how the file is written.
    if sample.block.is_spaced(sample.indexes[at + 1]) and extent(after[0]) == extent(row):
        return False
    stands_out = extent(after[0]) != extent(row) or (sample.follows_gap(at + 1) and not cells.heads_values(row, after))
    return stands_out or cells.heads_values(after[0], sample.below(at + 1))


def _is_commented_header(row: Row, after: Sequence[Row]) -> bool:
    """As in `#,name,age`, or `# x,y` right above the numbers."""
    if not after or extent(row) < max(2, extent(after[0])):
        return False
    return row[0] == "#" or (not cells.is_remark(filled(after[0])[0]) and cells.is_record(after[0], after))


def _start_in_one_column(sample: Sample) -> int:
    """With no second column to go by, only words that an empty line sets off are a title."""
    spoken = [at for at, row in enumerate(sample.rows) if not cells.is_remark(filled(row)[0])] or [0]
    for before, at in pairwise(spoken[:6]):
        words = len(cells.shown(sample.rows[before]).split())
        if not cells.is_label(filled(sample.rows[at])[0]):
            break
        is_title = words > max(2, len(cells.shown(sample.rows[at]).split()))
        if sample.follows_gap(at) and (is_title or cells.heads_values(sample.rows[at], sample.below(at))):
            return at
    return spoken[0]


def _displaces(sample: Sample, at: int, earlier: Sequence[int]) -> bool:
    """Whether this row is the header, although rows of several cells stand above it."""
    row, preamble, apart = sample.rows[at], [sample.rows[index] for index in earlier], sample.follows_gap(at)
    widest = max(map(extent, preamble))
    if apart and len(preamble) == 2 and extent(row) != widest and _follows_summary(row, preamble, sample.below(at)):
        return True
    announced = all(_is_setting(above) for above in preamble) and not _is_setting(row)
    if extent(row) < widest or not (announced or apart or extent(row) > widest or len(preamble) == 1):
        return False
    below = sample.below(at)
    if not below or cells.is_record(row, below):
        return False
    if not apart and (
        2 * len(filled(row)) <= extent(row) or (len(preamble) < TALLEST_HEADER and _continues(sample, at))
    ):
        return False
    if announced:
        return True
    heads_values = cells.heads_values(row, below)
    if extent(row) > widest:
        is_borne_out = 2 * sum(extent(later) > widest for later in below) > len(below)
        return is_borne_out and (heads_values or apart or 2 * widest <= extent(row))
    if any(cells.is_record(above, below) for above in preamble):
        return False
    if heads_values and len(preamble) == 1 and len(filled(preamble[0])) == 1:
        return cells.is_label(row[0]) and not cells.is_period(filled(preamble[0])[0])
    dated = [any(cells.is_value(cell) and not cell.isdecimal() for cell in above[1:]) for above in preamble]
    is_keyed = all(cells.is_label(above[0]) for above in preamble)
    return apart and is_keyed and (any(dated) if heads_values else dated[0] and len(filled(preamble[0])) == 2)


def _follows_summary(row: Row, preamble: Sequence[Row], below: Sequence[Row]) -> bool:
    """As where a station's place, in a table of one record, comes before its readings."""
    is_table = len(below) > 1 and len(cells.value_columns(below)) == extent(row) > 1
    return is_table and cells.heads_values(row, below) and cells.heads_values(preamble[0], preamble[1:])


def _is_setting(row: Row) -> bool:
    """As in `Region:,North`."""
    return filled(row)[0].endswith((":", "：")) and not filled(row)[-1].endswith((":", "："))


def _continues(sample: Sample, at: int) -> bool:
    """Whether this row is more of the header. That takes units or signs of merged cells, as words may be a record."""
    upper, lower = sample.rows[at - 1 : at + 1]
    if any(map(cells.is_quantity, lower)) or not (below := sample.below(at)):
        return False
    merged = [
        right
        for left, right in pairwise(range(len(upper)))
        if upper[left] and upper[right] in ("", upper[left]) and "" != lower[left] != lower[right] != ""
    ]
    # A cell that spans both rows leaves one of them empty or is repeated, where the records have something.
    shared = [n for n in range(extent(lower)) if lower[n] in ("", upper[n]) and any(row[n] for row in below)]
    cornered = not upper[0] and all(row[0] for row in below[-3:])
    if units.is_units(lower, upper, below):
        return True
    if not (merged or shared) or cells.is_record(lower, below):
        return False
    values = cells.value_columns(below)
    named = [n for n in values if cells.is_label(lower[n]) or cells.is_period(lower[n])]
    if merged and (shared or cornered or 0 in values or 1 in merged):
        is_always_filled = len(below) > 1 and any(all(row[n] for row in below) for n in shared)
        return is_always_filled or any(n in named and n - 1 in named for n in merged)
    return cornered and not lower[0] and bool(named) and len(named) == len(values)
