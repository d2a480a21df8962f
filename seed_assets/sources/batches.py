"""Turns the records of many pages and walks into judged rows at once, which is far cheaper than page by page."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import msgspec
import polars as pl

from seed_assets.checks.schema import judge
from seed_assets.cleaning.batch import Cleaned, clean
from seed_assets.cleaning.knowledge import Knowledge
from seed_assets.extraction.page import Chunk
from seed_assets.sources.pages import Level
from seed_assets.storage.archive import instant
from seed_assets.storage.archive_index import Entry
from seed_assets.storage.walks import Walk

_ORIGINS = {
    "_partition": pl.String(),
    "_walk": pl.Int64(),
    "_page": pl.Int32(),
    "_record": pl.Int32(),
    "_count": pl.Int32(),
    "_url": pl.String(),
    "_fetched_at": pl.Float64(),
    "_scope": pl.Categorical(),
    "_mark": pl.Categorical(),
    "_base": pl.Categorical(),
}


@dataclass(slots=True)
class Origin:
    level: Level  # that read it
    walk: Walk
    entry: Entry
    base_url: str
    constants: Mapping[str, str]  # the `value` fields
    decimal_mark: str | None


@dataclass(slots=True)
class Piece:
    """Records that follow one another on one page."""

    origin: Origin
    first: int  # the place of the first on its page
    count: int
    size: int
    records: Chunk | pl.DataFrame  # a frame, once detail pages are joined to them


def by_level(pieces: Sequence[Piece]) -> list[list[Piece]]:
    """The pages of a crawl may be read by different rules, and each rule cleans its own."""
    groups: dict[int, list[Piece]] = {}
    for piece in pieces:
        groups.setdefault(id(piece.origin.level), []).append(piece)
    return list(groups.values())


def text_of(pieces: Sequence[Piece]) -> pl.DataFrame:
    """The exact text of every field, beside each record's origin. The pieces are of one level."""
    source, reader = pieces[0].origin.level.source, pieces[0].origin.level.reader
    frames = [piece.records for piece in pieces if isinstance(piece.records, pl.DataFrame)]
    chunks = [piece.records for piece in pieces if not isinstance(piece.records, pl.DataFrame)]
    text = pl.concat(frames, how="diagonal_relaxed") if frames else reader.frame(chunks)
    rows = [
        (
            *(o.walk.partition, o.walk.id, o.entry.page, piece.first, piece.count, o.entry.url, o.entry.fetched_at),
            *(o.entry.scope, o.decimal_mark, o.base_url, *o.constants.values()),
        )
        for piece in pieces
        for o in [piece.origin]
    ]
    origins = (
        pl.DataFrame(rows, _ORIGINS | dict.fromkeys(pieces[0].origin.constants, pl.String()), orient="row")
        .with_columns(
            instant(pl.col("_fetched_at")),
            pl.int_ranges("_record", pl.col("_record") + pl.col("_count"), dtype=pl.Int32),
        )
        .explode("_record")
        .drop("_count")
    )
    given = set(origins.columns)
    text = origins.hstack([column.rechunk() for column in text.get_columns() if column.name not in given])
    unread = {field.name: field for field in source.fields if field.expr is None and field.name not in text.columns}
    bases = [f"_base_{depth}" for depth in range(1, len(source.parse_rule.levels))]
    return text.with_columns(
        *(pl.lit(None, pl.List(pl.String) if field.all else pl.String).alias(name) for name, field in unread.items()),
        *(pl.lit(None, pl.String).alias(name) for name in bases if name not in text.columns),
    )


def judged(pieces: Sequence[Piece], known: Knowledge) -> Cleaned:
    source, text = pieces[0].origin.level.source, text_of(pieces)
    if source.incremental and source.incremental.field in text.columns:
        text = text.with_columns(_cursor=pl.col(source.incremental.field).str.strip_chars())
    clashes = known.clashes | pieces[0].origin.level.reader.names.clashes
    cleaned = clean(text, source, msgspec.structs.replace(known, clashes=clashes))
    return replace(cleaned, rows=judge(cleaned.rows, source))
