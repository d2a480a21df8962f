"""Settles the duplicates of a whole table, a bounded share of it at a time."""

from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from math import inf
from pathlib import Path

import polars as pl

from seed_assets.checks.schema import not_unique
from seed_assets.cleaning import duplicates
from seed_assets.config.source import Source
from seed_assets.errors import ConfigError
from seed_assets.sources import partitions
from seed_assets.storage import files

SHARE_ROWS = 250_000
SPILL_ROWS = 8192  # that each share holds back before it is written

PLAIN, CONFLICT, DUPLICATE, SUPERSEDED = range(4)

Pool = Sequence[tuple[pl.LazyFrame, int]]  # pieces of one schema, each with its number of rows


@dataclass(frozen=True)
class Verdicts:
    rows: pl.Series  # one of the four verdicts for each row, in order
    repeats: Counter[int]  # by walk


def verdicts(pool: Pool, source: Source, fresh: Collection[int], scratch: Path) -> Verdicts:
    height = sum(height for _, height in pool)
    found = Verdicts(pl.zeros(height, pl.UInt8, eager=True).alias("_verdict"), Counter())
    if not height or not (source.key or source.merges):
        return found
    for rows in _candidates(pool, source, scratch):
        settled = duplicates.settle(rows.with_columns(_rank=_ranks(rows["_partition"], source)), source)
        gone = pl.col("_superseded")
        repeats = settled.filter(pl.col("_repeat"), ~gone | pl.col("_walk").is_in(list(fresh)))
        found.repeats.update(dict(repeats["_walk"].value_counts().iter_rows()))
        standing = settled.filter(~gone, ~pl.col("_duplicate"))
        if source.key:
            found.rows.scatter(standing["_row"].filter(not_unique(standing["_identity"])).sort(), CONFLICT)
        found.rows.scatter(settled.filter("_duplicate")["_row"].sort(), DUPLICATE)
        found.rows.scatter(settled.filter(gone)["_row"].sort(), SUPERSEDED)
    return found


def _candidates(pool: Pool, source: Source, scratch: Path) -> Iterator[pl.DataFrame]:
    """The rows whose identity has the hash of another row's, in shares that keep equal hashes together."""
    shares = _shares(pl.concat(piece for piece, _ in pool), source)
    if shares is None:
        return
    rows = pl.concat(_shared_out(pool, shares))
    if not shares.max():
        yield rows.collect(engine="streaming")
        return
    with files.scratch(scratch) as own:
        rows.sink_ipc(pl.PartitionBy(own, key="_share"), compression="lz4", record_batch_size=SPILL_ROWS, mkdir=True)
        for folder in own.iterdir():
            yield pl.scan_ipc(list(folder.iterdir()), glob=False, hive_partitioning=False).collect()


def _shared_out(pool: Pool, shares: pl.Series) -> Iterator[pl.LazyFrame]:
    """A piece is read from its first such row on: new rows mostly repeat recent ones, which come last."""
    start = 0
    for piece, height in pool:
        own = shares.slice(start, height)
        if own.count():
            first = own.is_not_null().arg_max() or 0
            columns = [piece.drop("_url", "_fetched_at").slice(first), own.slice(first).to_frame("_share").lazy()]
            yield pl.concat(columns, how="horizontal").with_row_index("_row", start + first).drop_nulls("_share")
        start += height


def _shares(pool: pl.LazyFrame, source: Source) -> pl.Series | None:
    """For each row, the share in which to compare it, or null if its hash is its own. None if that is true of all."""
    schema = pool.collect_schema()

    def hashed(null_keys: bool) -> pl.DataFrame:
        digest = pl.struct(duplicates.identity(source, schema, null_keys)).hash()
        return pool.select(digest, _keyless=duplicates.lacks_key(source, schema)).collect(engine="streaming")

    hashes, keyless = hashed(null_keys=False)
    if source.key and keyless.any():
        hashes, _ = hashed(null_keys=True)
    # Sorting takes a fraction of the memory of a hash table.
    ordered = hashes.sort()
    repeated = ordered.tail(-1).filter(ordered.tail(-1) == ordered.head(-1))
    del ordered
    if repeated.is_empty():
        return None
    count = 2 * len(repeated) // SHARE_ROWS + 1
    return pl.select(pl.when(hashes.is_in(repeated.implode())).then((hashes % count).cast(pl.UInt16))).to_series()


def _ranks(keys: pl.Series, source: Source) -> pl.Series:
    ordered = sorted(keys.unique(), key=lambda key: _place(source, key))
    return keys.replace_strict(ordered, range(len(ordered)), return_dtype=pl.UInt32)


def _place(source: Source, key: str) -> tuple[float, int, str]:
    """By time or id, then by the order of `values`. Keys of an earlier `partition` rule come first."""
    try:
        partition = partitions.partition(source, key)
    except ConfigError:
        return -inf, 0, key
    listed = source.partition.values if source.partition and isinstance(source.partition.values, tuple) else ()
    when = partition.start.timestamp() if partition.start else partition.ids[0] if partition.ids else 0
    return when, listed.index(partition.value) if partition.value in listed else len(listed), key
