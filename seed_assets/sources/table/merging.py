"""A source's table: fresh walks joined with the stored rows, and duplicates settled over them all."""

from collections.abc import Callable, Collection, Mapping
from pathlib import Path

import msgspec
import polars as pl

from seed_assets.checks.rules import require_key
from seed_assets.cleaning.duplicates import compared_fields, identity, lacks_key
from seed_assets.config.source import Source
from seed_assets.errors import SourceError
from seed_assets.sources.table.columns import ORIGIN, conform, field_schema
from seed_assets.sources.table.summary import Summary, Written
from seed_assets.sources.table.verdicts import CONFLICT, DUPLICATE, SUPERSEDED, verdicts
from seed_assets.storage import paths
from seed_assets.storage.files import replacing
from seed_assets.storage.row_groups import row_group_size

__all__ = ["Written", "stored_keys", "write_table"]


def write_table(
    root: Path,
    source: Source,
    staged: Mapping[Path, Collection[int]],
    fresh: Mapping[int, str],
    dropped: Collection[int],
    types: dict[str, str],
) -> Written:
    """Replaces the table, under the source's lock. Repeating the call changes nothing.

    `staged` gives the walks to take from each Arrow file of judged rows, of which only the `fresh` ones are taken.
    Stored rows stay unless their walk is `dropped`, `fresh` or replaced. `types` gives the fields, in order.
    """
    target = paths.source_table(root, source.id)
    offered = [
        _take(pl.scan_ipc(path, glob=False), pl.col("_walk").is_in([walk for walk in walks if walk in fresh]))
        for path, walks in staged.items()
    ]
    if target.exists():
        # By partition too: after a kill, the table may hold a walk that the ledger never came to list.
        replaced = pl.col("_partition").is_in([] if source.merges else list(fresh.values()))
        gone = pl.col("_walk").is_in([*dropped, *fresh]) | replaced
        offered.insert(0, _take(pl.scan_parquet(target, glob=False), ~gone))
    pieces = [piece for piece, height in offered if height]
    if pieces:
        require_key(source, types)
    fields = field_schema(types, pieces)
    pool = [(conform(piece, fields, source.timezone), height) for piece, height in offered if height]
    settled = verdicts(pool, source, fresh, target.with_name(".comparing"))
    summary = Summary(source, types, fields)

    def judged(rows: pl.DataFrame) -> pl.DataFrame:
        start = rows["_row"][0] if rows.height else 0
        rows, verdict = rows.drop("_row"), settled.rows.slice(start, rows.height)
        summary.add(start, rows.hstack([verdict]))
        flags = (verdict == CONFLICT).alias("_conflict"), (verdict == DUPLICATE).alias("_duplicate")
        return rows.hstack(list(flags)).filter(verdict != SUPERSEDED)

    schema = {**fields, **ORIGIN}
    table = pl.concat([piece for piece, _ in pool] or [pl.LazyFrame(schema=schema)]).with_row_index("_row")
    # The rows are added up on their way into the file, since reading them again would take longer than the adding.
    table = table.map_batches(
        judged, schema={**schema, "_conflict": pl.Boolean, "_duplicate": pl.Boolean}, streamable=True
    )
    with replacing(target) as draft:
        table.sink_parquet(
            draft,
            compression_level=1,
            row_group_size=row_group_size(len(fields)),
            metadata={"key": msgspec.json.encode(source.key).decode()},
        )
    return summary.written(fresh, settled.repeats)


def stored_keys(root: Path, source: Source) -> Callable[[pl.DataFrame], bool]:
    """A test of whether the table holds every row of a cleaned page: by key, or wholly where there is none.

    A page with no rows shows nothing about the pages after it, so it is not known.
    """
    target = paths.source_table(root, source.id)
    table = pl.scan_parquet(target, glob=False) if target.exists() else pl.LazyFrame()
    fields = {name: dtype for name, dtype in table.collect_schema().items() if not name.startswith("_")}
    if not fields or not fields.keys() >= set(source.key):
        return lambda page: False
    parts = identity(source, fields)
    digest = pl.struct(pl.all()).hash()
    stored = table.select(parts).with_columns(_hash=digest).sort("_hash").collect()

    def holds(page: pl.DataFrame) -> bool:
        if page.is_empty() or stored.is_empty() or not set(source.key) <= set(page.columns):
            return False
        # Where there is a key, no other field matters, even if its type has changed.
        others = [name for name in compared_fields(source, page.schema) if name not in source.key]
        keyless = lacks_key(source, page.schema)
        page = page.select("_walk", *dict.fromkeys(source.key), *(pl.when(keyless).then(name) for name in others))
        if any(page[name].count() for name in others if name not in fields):
            return False
        try:
            wanted = conform(page.lazy(), fields, source.timezone).select(parts).collect()
        except SourceError:
            return False
        places = stored["_hash"].search_sorted(wanted.select(digest).to_series()).clip(0, stored.height - 1)
        return stored[places].drop("_hash").equals(wanted)

    return holds


def _take(rows: pl.LazyFrame, wanted: pl.Expr) -> tuple[pl.LazyFrame, int]:
    taken, held = rows.select(wanted.sum(), pl.len()).collect().row(0)
    # Without a filter, polars can go straight to a row by its number.
    return rows if taken == held else rows.filter(wanted), taken
