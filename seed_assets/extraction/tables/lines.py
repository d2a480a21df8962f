"""A text file as one column of its lines, in which no quote, separator or comment means anything."""

from collections.abc import Iterator

import polars as pl

from seed_assets.errors import SourceError
from seed_assets.extraction.page import Document
from seed_assets.extraction.tables.block import column_id
from seed_assets.extraction.tables.columns import Heading
from seed_assets.extraction.tables.delimited import MAX_ROW_BYTES, pieces_of


def read_lines(document: Document, source_encoding: str | None) -> Iterator[tuple[pl.DataFrame, list[Heading]]]:
    rest = b""
    for piece, final in pieces_of(document, source_encoding):
        text = (rest + piece).replace(b"\r", b"\n")
        whole, _, rest = (text, b"", b"") if final else text.rpartition(b"\n")
        if len(rest) > MAX_ROW_BYTES:
            raise SourceError(f"a line is over {MAX_ROW_BYTES >> 20} MB long")
        lines = pl.Series(column_id(0), whole.decode().split("\n"))
        if len(lines := lines.filter(lines.str.strip_chars() != "")):
            yield lines.to_frame(), [("line",)]
