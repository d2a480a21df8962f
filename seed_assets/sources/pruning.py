"""Removes the archived replies of a source that no stored row needs."""

from pathlib import Path

import polars as pl

from seed_assets.storage import locks, paths
from seed_assets.storage.archive import Archive
from seed_assets.storage.pruning import Pruner
from seed_assets.storage.walks import Ledger, Walk


def prune_source(root: Path, source: str, pruner: Pruner) -> None:
    with locks.holding(root, f"source-{source}"), Ledger(root, source) as ledger, Archive(root, source) as archive:
        stored, holding = ledger.stored(), _walks_in(paths.source_table(root, source))
        spent = set() if holding is None else _spent(stored, holding, pruner.before)
        needed = {walk.id for walk in [*stored, *ledger.pending()]}.union(holding or ()) - spent
        files = [file for file in archive.unneeded(needed) if pruner.is_old(file)]
        if not pruner.dry_run:
            ledger.forget(spent)
            archive.forget(files, needed)
        for file in files:
            pruner.remove(file)
            pruner.remove(paths.manifest_dir(root, source) / f"{file.stem}.json")
        pruner.remove_drafts(paths.raw_dir(root, source), paths.source_dir(root, source))


def _walks_in(table: Path) -> set[int] | None:
    if not table.exists():
        return None
    return set(pl.scan_parquet(table, glob=False).select(pl.col("_walk").unique()).collect().to_series())


def _spent(stored: list[Walk], holding: set[int], before: float) -> set[int]:
    """Merged walks whose every row has been fetched again since."""
    latest = {walk.partition: walk.id for walk in stored}
    return {
        walk.id
        for walk in stored
        # A row that `where` left out comes back if the rule is changed.
        if walk.id not in holding
        and walk.id != latest[walk.partition]
        and not walk.filtered
        and walk.updated_at < before
    }
