"""Where each incremental walk leaves off."""

from collections.abc import Sequence
from datetime import UTC, datetime
from pathlib import Path

import polars as pl

from seed_assets.cleaning import casts
from seed_assets.config.rule import Field
from seed_assets.config.source import Source
from seed_assets.storage import paths
from seed_assets.storage.walks import Cursor, Walk

_ROW = ["_walk", "_page", "_record"]


def advance_cursors(root: Path, source: Source, walks: Sequence[Walk]) -> None:
    """After the table is written. A walk that missed detail pages moves no cursor, so they are asked for again."""
    complete = {walk.id: walk for walk in walks if walk.staged and not walk.error}
    if not (source.incremental and complete):
        return
    table = pl.scan_parquet(paths.source_table(root, source.id), glob=False)
    value, kind = pl.col(source.incremental.field), table.collect_schema().get(source.incremental.field)
    if kind is None:
        return
    rows = table.filter(pl.col("_walk").is_in(list(complete)), ~pl.col("_invalid"), ~pl.col("_conflict"))
    if kind == pl.String:
        rows, value = _typed(rows.select(*_ROW, rank=value).collect(), source.timezone), pl.col("rank")
        kind = rows.collect_schema()["rank"]
    if kind.is_temporal():
        # A row changed during the walk may have been passed already, and a date in the future would hide all after it.
        starts = {id: datetime.fromtimestamp(walk.started_at, UTC) for id, walk in complete.items()}
        start = pl.col("_walk").replace_strict(starts, return_dtype=pl.Datetime("us", "UTC"))
        rows = rows.filter(
            value <= (start.dt.convert_time_zone(source.timezone).dt.date() if kind == pl.Date else start)
        )
        value = value.dt.epoch("us")
    elif kind.is_decimal():
        value = value.cast(pl.Float64)
    folder = paths.staging_dir(root, source.id)
    files = {file for walk in complete.values() for file in walk.staged}
    staged = (pl.scan_ipc(folder / file, glob=False) for file in files)
    texts = [file.select(*_ROW, "_cursor") for file in staged if "_cursor" in file.collect_schema()]
    if not texts:
        return
    highest = rows.select(*_ROW, rank=value).drop_nulls().filter(pl.col("rank") == pl.col("rank").max().over("_walk"))
    found = highest.join(pl.concat(texts).drop_nulls(), _ROW).unique("_walk").select("_walk", "_cursor", "rank")
    for id, text, rank in found.collect().iter_rows():
        old = complete[id].cursor
        if not old or isinstance(old.rank, str) != isinstance(rank, str) or rank > old.rank:
            complete[id].cursor = Cursor(text, rank)


def _typed(rows: pl.DataFrame, timezone: str) -> pl.LazyFrame:
    """Texts that are all whole numbers or all times compare as such, or 9 would come after 10."""
    text = rows["rank"]
    for values in (
        text.cast(pl.Int64, strict=False),
        casts.parse(text, Field(name="rank", type="datetime"), timezone).values,
    ):
        if values.null_count() == text.null_count():
            return rows.with_columns(rank=values).lazy()
    return rows.lazy()
