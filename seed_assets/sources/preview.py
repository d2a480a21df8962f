"""The first rows of a source, fetched and cleaned as in a run, with nothing stored."""

import contextlib
import time
from dataclasses import dataclass
from pathlib import Path

import polars as pl

from seed_assets.checks.drift import missing_fields
from seed_assets.cleaning.batch import Cleaned
from seed_assets.cleaning.knowledge import Knowledge, field_types
from seed_assets.config.project import Project
from seed_assets.config.source import Source
from seed_assets.errors import ConfigError, SourceError
from seed_assets.fetching.fetcher import Fetcher
from seed_assets.sources import inbox, loop
from seed_assets.sources.batches import Piece, by_level, judged
from seed_assets.sources.calling import live_replies
from seed_assets.sources.calls import first_calls
from seed_assets.sources.collecting import knowledge
from seed_assets.sources.crawling.sampling import sample
from seed_assets.sources.live_replies import Line
from seed_assets.sources.pages import levels_of
from seed_assets.sources.planning import Plan, all_keys
from seed_assets.sources.progress import Progress
from seed_assets.sources.supplied import supplier_of
from seed_assets.sources.verdicts import fill_of
from seed_assets.sources.walking import Walker
from seed_assets.storage.archive import Arrival
from seed_assets.storage.walks import Ledger, Note, Walk


@dataclass(frozen=True)
class Preview:
    partition: str
    url: str
    records: int  # that were read, which may be more than are shown and fewer than there are
    filtered: int
    types: dict[str, str]
    rows: pl.DataFrame  # the fields, `_invalid` and `_findings`
    notes: list[Note]
    error: str | None  # that would fail a run, although there are rows to show


class _EnoughError(Exception):
    """Ends the walk."""


def preview(project: Project, source: Source, key: str | None, rows: int) -> Preview:
    key = _partition(project, source, key)
    with Ledger(project.root, source.id, create=False) as ledger:
        plan = Plan(project, source, ledger, "fetch", run="preview")
        known = plan.keeping(knowledge(ledger))
    walk = plan.new_walk(key, time.time_ns() // 1000)
    walk.cursor = None  # An increment may well be empty.
    walk.inbox = {} if source.partition else inbox.dropped(project.root, source)
    values, levels = plan.placeholders_of(walk), levels_of(project, source, known)
    pieces: list[Piece] = []
    error = None

    def take(piece: Piece) -> None:
        pieces.append(piece)
        walk.records += piece.count
        if walk.records >= rows:
            raise _EnoughError

    def discard(arrival: Arrival, _: Walk) -> None:
        if arrival.temporary and isinstance(arrival.body, Path):
            arrival.body.unlink()

    with Fetcher(project, source) as fetcher, contextlib.suppress(_EnoughError):
        line = Line(project.root, source, fetcher, Progress(), None, discard)
        replies = live_replies(line, walk, values)
        walker = Walker(levels, replies, walk, values, take, parents_at_once=rows, pages_ahead=0)
        try:
            if source.crawls:
                sample(project, line, replies, walk, take)
            else:
                loop.run(walker.fetch(first_calls(project.root, source, walk, values)), fetcher)
        except SourceError as failure:
            if not pieces:
                raise
            error = str(failure)
    if not pieces:
        return Preview(key, "", 0, 0, field_types(source, known), pl.DataFrame(), walk.notes, None)
    cleaned = _cleaned(pieces, known, walk.id)
    error = (
        error or missing_fields(source, fill_of([walk]), walk.columns) or cleaned.undecided.get(walk.id) or walk.error
    )
    types = {name: kind for name, kind in field_types(source, cleaned.known).items() if name in cleaned.rows.columns}
    shown = cleaned.rows.select(*types, "_invalid", "_findings")
    filtered = cleaned.filtered.get(walk.id, 0)
    return Preview(key, pieces[0].origin.entry.url, walk.records, filtered, types, shown, walk.notes, error)


def _cleaned(pieces: list[Piece], known: Knowledge, walk: int) -> Cleaned:
    parts = []
    for group in by_level(pieces):
        parts.append(judged(group, known))
        known = parts[-1].known
    rows = pl.concat((part.rows for part in parts), how="diagonal_relaxed")
    undecided = {id: error for part in parts for id, error in part.undecided.items()}
    return Cleaned(rows, {walk: sum(part.filtered.get(walk, 0) for part in parts)}, known, undecided)


def _partition(project: Project, source: Source, key: str | None) -> str:
    keys = all_keys(project, source)
    if not keys:
        supplier = supplier_of(source)
        cause = f"run `seed run {supplier.source}` first" if supplier else "its `start` is in the future"
        raise SourceError(f"{source.id} has no partitions yet: {cause}")
    if key is not None and key not in keys:
        raise ConfigError(f'{source.id} has no partition "{key}"; its keys run from "{keys[0]}" to "{keys[-1]}"')
    return keys[0] if key is None else key
