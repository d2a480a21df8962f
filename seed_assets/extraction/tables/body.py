"""A table's blocks, sifted into records and the lines that are none."""

from collections.abc import Iterable, Iterator
from itertools import chain

import polars as pl

from seed_assets.config.rule import ParseRule
from seed_assets.errors import SourceError
from seed_assets.extraction.page import Skipped
from seed_assets.extraction.tables.block import Block, column_id, trimmed
from seed_assets.extraction.tables.cells import Row, extent, filled, shown
from seed_assets.extraction.tables.columns import Heading
from seed_assets.extraction.tables.header import Header, find_header
from seed_assets.extraction.tables.notes import find_notes

_JOINT = "\x1f"


def records(
    blocks: Iterable[Block], rule: ParseRule, skipped: list[Skipped], marked: int | None = None
) -> Iterator[tuple[pl.DataFrame, list[Heading]]]:
    """Each block's records and the headings of their columns. Every other line is added to `skipped`."""
    rest = iter(blocks)
    first = next(rest, None)
    if first is None:
        return
    header = find_header(first, rule, marked)
    skipped += [Skipped(first.place(index), shown(row), "above the header") for index, row in header.above.items()]
    headings = header.headings
    width = len(headings) or first.width
    written: int | None = None
    empty, first_empty = 0, ""
    for block in chain([first], rest):
        start = header.end if block is first else 0
        notes = find_notes(block, start, width) if block.last else {}
        end = min(notes, default=block.frame.height)
        gaps, others = _interruptions(block, start, end, header)
        if len(gaps):
            empty, first_empty = empty + len(gaps), first_empty or block.place(gaps[0])
        skipped += [Skipped(block.place(index), text, reason) for index, (text, reason) in others.items()]
        skipped += [Skipped(block.place(index), shown(row), "a note below the table") for index, row in notes.items()]

        frame = block.frame.slice(start, end - start)
        kept = None
        if len(gaps) or others:
            kept = pl.int_range(start, end, dtype=pl.Int64, eager=True)
            kept = kept.filter(~kept.is_in(gaps.extend(pl.Series(list(others), dtype=pl.Int64)).implode()))
            frame = block.frame[kept]
        unnamed = [at for at in range(block.width) if at >= len(headings) or not headings[at]]
        used = _used(frame, unnamed)
        if header.rows and any(at >= width for at in used) and first.written:
            written = written or max(first.written[header.end - len(header.rows) : header.end])
            _refuse_extra_cells(block, frame, kept if kept is not None else range(start, end), width, written)
        if block.unended and end == block.frame.height > start and end - 1 not in others and end - 1 not in gaps[-1:]:
            _refuse_cut_off(block, start, width)
        named: list[Heading] = [*headings, *[()] * (block.width - len(headings))]
        yield (
            frame.with_columns(pl.lit(None, pl.String).alias(column_id(at)) for at in range(block.width, len(named)))
            if len(named) > block.width
            else frame,
            [heading or (() if at in used else None) for at, heading in enumerate(named)],
        )
    if empty:
        skipped.append(Skipped(first_empty, "", "an empty row" if empty == 1 else f"the first of {empty} empty rows"))


def _interruptions(block: Block, start: int, end: int, header: Header) -> tuple[pl.Series, dict[int, tuple[str, str]]]:
    """The indexes of the empty rows; and by index, the text of each comment or repeated line and what it is."""
    frame = block.frame.slice(start, end - start)
    # None of those rows has anything but a heading in the column that records fill most, so it rules out nearly all.
    nulls = frame.null_count().row(0)
    key = min(range(block.width > 1, block.width), key=nulls.__getitem__)
    labels = {cell for row in header.rows for cell in row} | {
        row[key] for row in header.above.values() if key < len(row)
    }
    text = pl.col(column_id(key)).str.strip_chars(" \t\r\n\u00a0\u3000\ufeff,")
    odd = text.is_in([*(label.strip(",") for label in labels), ""]).fill_null(True)
    suspects = frame.select(odd.arg_true()).to_series().cast(pl.Int64)
    if suspects.is_empty():
        return suspects, {}

    heads = {_signature(row): "a repeated title" for row in header.above.values()}
    heads |= {_signature(row): "a repeated header" for row in header.rows}
    texts = pl.concat_list(trimmed(pl.col(column_id(at))) for at in range(block.width)).list.drop_nulls()
    found = frame[suspects].select(index=suspects + start, text=texts.list.sort().list.join(_JOINT))
    comment = pl.col("text").str.contains(rf"^#+\s[^{_JOINT}]*$")
    others = {}
    for index, signature in found.filter(pl.col("text").is_in(list(heads)) | comment).rows():
        row = block.rows(index, 1)[0]
        if heads.get(signature) == "a repeated header" and all(filled(row) != filled(own) for own in header.rows):
            raise SourceError(
                f"{block.place(index)} repeats the header with its columns in another order; "
                "put each table in a file of its own"
            )
        others[index] = shown(row), heads.get(signature, "a comment")
    return found.filter(pl.col("text") == "")["index"], others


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
