"""A table's blocks, sifted into records and the lines that are none."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import chain, islice

import polars as pl

from seed_assets.config.rule import ParseRule
from seed_assets.errors import SourceError
from seed_assets.extraction.page import Skipped
from seed_assets.extraction.tables.block import Block, column_id, trimmed
from seed_assets.extraction.tables.cells import Row, extent, filled, is_ruled, shown
from seed_assets.extraction.tables.columns import Heading, count_found
from seed_assets.extraction.tables.header import Header, find_header
from seed_assets.extraction.tables.notes import find_notes
from seed_assets.extraction.tables.stacked import next_table, one_table_or_two, table_among, two_tables
from seed_assets.extraction.tables.totals import Totals

_JOINT = "\x1f"
_PADDING = " \t\r\n\u00a0\u3000\ufeff,"
_RULED = "a ruled line"
_COMMENT = r"^#+\s+\D"


def records(
    blocks: Iterable[Block],
    rule: ParseRule,
    skipped: list[Skipped],
    marked: int | None = None,
    again: Callable[[], Iterable[Block]] = tuple,
) -> Iterator[tuple[pl.DataFrame, list[Heading]]]:
    """Each block's records and the headings of their columns. Every other line is added to `skipped`.

    Where there may be several blocks, `again` gives them afresh.
    """
    rest = iter(blocks)
    if (first := next(rest, None)) is None:
        return
    header = find_header(first, rule, marked)
    skipped += [Skipped(first.place(index), shown(row), "above the header") for index, row in header.above.items()]
    for index, row in header.below.items():
        skipped.append(Skipped(first.place(index), shown(row), _RULED if is_ruled(row) else "a row of units"))
    headings = header.headings
    width = len(headings) or first.width
    is_file = marked is None
    may_have_more = is_file and rule.tables != "one"
    is_guess = may_have_more and rule.header_row is None and not count_found(headings, rule)
    if is_guess and header.rows and (upper := table_among(header.above)) is not None:
        raise two_tables(first, first.numbers[upper], header.end - len(header.rows))
    empty, first_empty, totals = 0, "", Totals(rule, width, partial(_first_frames, again, rule))
    for block in chain([first], rest):
        start = max(header.below, default=header.end - 1) + 1 if block is first else 0
        notes = find_notes(block, start, width) if block.last else {}
        end = min(notes, default=block.frame.height)
        gaps, others = _interruptions(block, start, end, header)
        if other := may_have_more and next_table(block, range(start, end), gaps, header.rows):
            end, index, is_sure = other
            if not (is_sure or rule.tables):
                raise one_table_or_two(block, first.numbers[header.end - len(header.rows)], index)
            if rule.header_row is None:
                raise two_tables(block, first.numbers[header.end - len(header.rows)], index)
            gaps, others = _interruptions(block, start, end, header)
            text, notes = shown(block.rows(index, 1)[0]), {}
            skipped.append(Skipped(block.place(end), text, "another table, and all that follows"))
        if len(gaps):
            empty, first_empty = empty + len(gaps), first_empty or block.place(gaps[0])
        skipped += others.values()

        kept = _without(range(start, end), gaps, list(others))
        frame = _rows_at(block, kept, width)
        if sums := _totals(block, totals.find(block, frame, kept, block.last or bool(other)), kept):
            kept = _without(range(start, end), gaps, [*others, *sums])
            frame = _rows_at(block, kept, width)
        skipped += sums.values()
        skipped += [Skipped(block.place(index), shown(row), "a note below the table") for index, row in notes.items()]
        used = _used(frame, [at for at in range(block.width) if at >= len(headings) or not headings[at]])
        if header.rows and max(used, default=0) >= width and first.written:
            allowed = max(first.written[header.end - len(header.rows) : header.end])
            _refuse_extra_cells(block, frame, kept, width, allowed)
        if block.unended and len(kept) and kept[-1] == block.frame.height - 1:
            _refuse_cut_off(block, start, width)
        padded = [*headings, *[()] * (block.width - len(headings))]
        yield frame, [heading or (() if at in used else None) for at, heading in enumerate(padded)]
        if other:
            break
    if empty:
        skipped.append(Skipped(first_empty, "", "an empty row" if empty == 1 else f"the first of {empty} empty rows"))


def _first_frames(again: Callable[[], Iterable[Block]], rule: ParseRule, count: int) -> Iterator[pl.DataFrame]:
    if count:
        yield from (frame for frame, _ in islice(records(again(), rule, []), count))


def _rows_at(block: Block, indexes: range | pl.Series, width: int) -> pl.DataFrame:
    frame = block.frame.slice(indexes.start, len(indexes)) if isinstance(indexes, range) else block.frame[indexes]
    return frame.hstack(
        [pl.Series(column_id(at), dtype=pl.String).clear(len(frame)) for at in range(block.width, width)]
    )


def _totals(block: Block, places: Iterable[int], indexes: range | pl.Series) -> dict[int, Skipped]:
    """By index, with any line that is ruled above one. `places` count among `indexes`."""
    found = {}
    for place in places:
        for index in indexes[max(0, place - 1) : place + 1]:
            [row] = block.rows(index, 1)
            if index == indexes[place] or is_ruled(row):
                found[index] = Skipped(block.place(index), shown(row), _RULED if is_ruled(row) else "a total")
    return found


def _without(indexes: range, gaps: pl.Series, others: list[int]) -> range | pl.Series:
    if gaps.is_empty() and not others:
        return indexes
    every = pl.int_range(indexes.start, indexes.stop, eager=True)
    return every.filter(~every.is_in(pl.concat([gaps, pl.Series(others, dtype=pl.Int64)]).implode()))


def _interruptions(block: Block, start: int, end: int, header: Header) -> tuple[pl.Series, dict[int, Skipped]]:
    """The indexes of the empty rows; and by index, the comments, and the lines that repeat the header or its titles."""
    suspects = _suspects(block.frame.slice(start, end - start), block.width, header) + start
    if suspects.is_empty():
        return suspects, {}
    titles, heads = {_signature(row) for row in header.above.values()}, {_signature(row) for row in header.lines}
    texts = pl.concat_list(trimmed(pl.col(column_id(at))) for at in range(block.width)).list.drop_nulls()
    found = block.frame[suspects].select(
        index=suspects, text=texts.list.sort().list.join(_JOINT), is_comment=pl.first().str.contains(_COMMENT)
    )
    others: dict[int, Skipped] = {}
    next_header = -1
    for index, text, is_comment in reversed(
        found.filter(pl.col("text").is_in(titles | heads) | pl.col("is_comment")).rows()
    ):
        row = block.rows(index, 1)[0]
        if text in heads and len(header.headings) > 1:
            if all(filled(row) != filled(own) for own in header.lines):
                raise SourceError(
                    f"{block.place(index)} repeats the header with its columns in another order; "
                    "put each table in a file of its own"
                )
            next_header, others[index] = index, Skipped(block.place(index), shown(row), "a repeated header")
        elif text in titles and 0 < next_header - index <= header.end:
            others[index] = Skipped(block.place(index), shown(row), "a repeated title")
        elif is_comment and (len(filled(row)) == 1 or block.is_prose(index)):
            others[index] = Skipped(block.place(index), shown(row), "a comment")
    return found.filter(pl.col("text") == "")["index"], dict(reversed(others.items()))


def _suspects(frame: pl.DataFrame, width: int, header: Header) -> pl.Series:
    """The rows that may be no records. A look at the fullest column, then at the first, rules out nearly all others."""
    nulls = frame.null_count().row(0)
    fullest = min(range(width > 1, width), key=nulls.__getitem__)
    suspects = _odd_rows(frame, fullest, header)
    return suspects if suspects.is_empty() else suspects.gather(_odd_rows(frame[suspects, :1], 0, header))


def _odd_rows(frame: pl.DataFrame, position: int, header: Header) -> pl.Series:
    labels = {cell for row in header.lines for cell in row}
    labels.update(cell for row in header.above.values() for cell in row[position : position + 1])
    text = pl.col(column_id(position)).str.strip_chars(_PADDING)
    is_odd = text.is_in([*(label.strip(_PADDING) for label in labels), ""]).fill_null(True)
    return frame.select((is_odd | pl.first().str.starts_with("#")).arg_true().cast(pl.Int64)).to_series()


def _signature(row: Row) -> str:
    return _JOINT.join(sorted(filled(row)))


def _has_text(position: int) -> pl.Expr:
    return pl.col(column_id(position)).str.contains(r"[^\s,;]").fill_null(False)


def _used(frame: pl.DataFrame, positions: list[int]) -> set[int]:
    maybe = [at for at in positions if frame[column_id(at)].null_count() < frame.height]
    used = frame.select(_has_text(at).any() for at in maybe).row(0) if maybe else ()
    return {at for at, is_used in zip(maybe, used, strict=True) if is_used}


def _refuse_extra_cells(
    block: Block, frame: pl.DataFrame, indexes: range | pl.Series, width: int, allowed: int
) -> None:
    """A header may leave its last columns unnamed, but a row that outruns the header's separators has shifted."""
    beyond = frame.select(pl.any_horizontal(map(_has_text, range(width, block.width))).arg_true()).to_series()
    for index in map(indexes.__getitem__, beyond):
        if block.written and block.written[index] > allowed:
            row = block.rows(index, 1)[0]
            raise SourceError(
                f'{block.place(index)} has {extent(row)} cells, but the header has {width}: "{shown(row)[:80]}". '
                "A cell that holds the separator needs quotes; if the header or the separator was misread, "
                "set header_row or delimiter in parse_rule"
            )


def _refuse_cut_off(block: Block, start: int, width: int) -> None:
    """Where every other row is written in full, a short last one with no line end was not finished."""
    if block.frame[column_id(min(width, block.width) - 1)][-1] is not None or not block.written:
        return
    *earlier, last = block.written[start:]
    if earlier and last < width and not any(1 < count < width for count in earlier) and max(earlier) >= width:
        raise SourceError(
            f"{block.place(block.frame.height - 1)} stops after {last} of {width} cells, with no line end: "
            "the file seems to be cut off. Fetch or save it again"
        )
