"""A CSV or TSV file as blocks of cells, read a piece at a time."""

import re
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from itertools import chain

import polars as pl

from seed_assets.config.rule import ParseRule
from seed_assets.errors import SourceError
from seed_assets.extraction.decoding import as_utf8, utf8_blocks
from seed_assets.extraction.page import Document, Skipped
from seed_assets.extraction.tables.block import Block, column_id
from seed_assets.extraction.tables.quoting import UnclosedQuoteError, count_cells, halve, split_strict
from seed_assets.extraction.tables.separator import find_separator

PIECE_BYTES = 8 * 2**20
MAX_ROW_BYTES = 64 * 2**20
MAX_COLUMNS = 20_000
_BLOCK_CELLS = 8_000_000
_SEP_LINE = re.compile(rb'"?sep=([\t !#-~])"?[,;\t]*(?:\r\n?|\n)', re.IGNORECASE)


def read_delimited(
    document: Document, source_encoding: str | None, rule: ParseRule, skipped: list[Skipped]
) -> tuple[str, Iterator[Block]]:
    """The separator and the blocks."""
    pieces = pieces_of(document, source_encoding)
    head, final = next(pieces)
    if final and not head.strip():
        raise SourceError("the file is empty: it has not even a header")
    if declared := _SEP_LINE.match(head):
        head = head[declared.end() :]
        skipped.append(Skipped("line 1", declared[0].decode().strip(), "names the separator"))
    separator = rule.delimiter or (declared and declared[1].decode())
    separator = separator or find_separator(head[: 2**17].decode(errors="ignore"), rule)
    if not separator.isascii():
        raise SourceError(f'delimiter: "{separator}" cannot be used; it must be an ASCII character')
    return separator, _blocks(chain([(head, final)], pieces), separator.encode(), 2 if declared else 1)


def pieces_of(document: Document, source_encoding: str | None) -> Iterator[tuple[bytes, bool]]:
    """The text in UTF-8, and whether that is the last of it. The last piece is never small, as it holds any notes."""
    if isinstance(document.body, bytes):
        blocks: Iterable[bytes] = [as_utf8(document.body, document.content_type, source_encoding, markup=False)]
    else:
        blocks = utf8_blocks(document.body, document.content_type, source_encoding, markup=False)
    ready, held = b"", list[bytes]()
    for part in (block[start : start + PIECE_BYTES] for block in blocks for start in range(0, len(block), PIECE_BYTES)):
        held.append(part)
        if sum(map(len, held)) >= PIECE_BYTES:
            if ready:
                yield ready, False
            ready, held = b"".join(held), []
    yield b"".join([ready, *held]).rstrip(b"\x1a\0"), True


def _blocks(pieces: Iterator[tuple[bytes, bool]], separator: bytes, line: int) -> Iterator[Block]:
    rest, width = b"", 0
    for piece, final in pieces:
        try:
            strict, rest = split_strict(rest + piece, separator, final)
        except UnclosedQuoteError as error:
            raise SourceError(
                f"line {line + error.before.count(10)} opens a quote that is never closed: "
                'the file is cut off, or a " inside a quoted cell is not doubled'
            ) from None
        waiting = [strict] if strict else []
        while waiting:
            text = waiting.pop()
            breaks = text.count(b"\n")
            width = width or text.count(separator, 0, max(0, text.find(b"\n"))) + 1
            frame = _parse(text, separator, width) if breaks * width <= _BLOCK_CELLS else None
            if frame is None:
                counts = count_cells(text, separator)
                if (width := max(counts)) > MAX_COLUMNS:
                    raise SourceError(f"line {line + counts.index(width)} has more than {MAX_COLUMNS:,} cells")
                if len(counts) * width > _BLOCK_CELLS and all(halves := halve(text)):
                    waiting += reversed(halves)
                    continue
                frame = _parse(text, separator, width)
            if frame is None:
                raise SourceError(f"the text from line {line} on cannot be read as CSV")
            last, unended = final and not waiting, not text.endswith(b"\n")
            numbering = partial(_line_numbers, frame, line, breaks + unended)
            yield Block(frame, frame.width, "line", numbering, partial(count_cells, text, separator), last, unended)
            line += breaks
        if len(rest) > MAX_ROW_BYTES:
            raise SourceError(f"the row at line {line} is over {MAX_ROW_BYTES >> 20} MB long; a quote may be unclosed")


def _parse(strict: bytes, separator: bytes, width: int) -> pl.DataFrame | None:
    """None if a row has more than `width` cells."""
    names = [column_id(position) for position in range(width)]
    ending = b"" if strict.endswith(b"\n") else b"\n"
    text = b"".join([separator.join(b'"%s"' % name.encode() for name in names), b"\n", strict, ending])
    try:
        return pl.read_csv(text, separator=separator.decode(), schema=dict.fromkeys(names, pl.String))
    except pl.exceptions.ComputeError:
        return None


def _line_numbers(frame: pl.DataFrame, first: int, lines: int) -> Sequence[int]:
    if lines == frame.height:
        return range(first, first + lines)
    heights = pl.sum_horizontal(pl.all().str.count_matches("\n", literal=True)).cast(pl.Int64) + 1
    return frame.select(heights.cum_sum() - heights + first).to_series().to_list()
