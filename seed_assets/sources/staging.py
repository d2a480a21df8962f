"""Gathers replies and records into batches, which a second thread archives, cleans and stages for the commit."""

import os
import socket
import time
import uuid
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path
from typing import Self

import msgspec
import polars as pl

from seed_assets.cleaning.batch import Cleaned
from seed_assets.cleaning.knowledge import Knowledge, field_types
from seed_assets.config.secrets import redact
from seed_assets.config.source import Source
from seed_assets.errors import SourceError
from seed_assets.sources.batches import Piece, by_level, judged
from seed_assets.sources.progress import Progress
from seed_assets.storage import paths
from seed_assets.storage.archive import Archive, Arrival
from seed_assets.storage.files import replacing, write_whole
from seed_assets.storage.formats import FORMAT
from seed_assets.storage.frontier.protocol import Result
from seed_assets.storage.row_groups import row_group_size
from seed_assets.storage.walks import Ledger, Walk

BATCH_BYTES = 16 * 2**20  # of text, and of replies that are held before they are archived
_FILES_PER_BATCH = 4  # A record may keep its whole reply in memory.
BATCH_SECONDS = 1.5  # about what a killed run has to repeat


@dataclass
class Batch:
    arrivals: list[Arrival] = field(default_factory=list)  # since the last of its files
    pieces: list[Piece] = field(default_factory=list)
    walks: dict[int, Walk] = field(default_factory=dict)
    ended: list[Walk] = field(default_factory=list)
    results: list[Result] = field(default_factory=list)  # of a crawl's requests
    files: int = 0
    responses: int = 0
    raw_bytes: int = 0  # of `arrivals`
    text_bytes: int = 0


class Stager:
    def __init__(self, root: Path, source: Source, archive: Archive, known: Knowledge, progress: Progress) -> None:
        self._root, self._source = root, source
        self._archive, self._progress = archive, progress
        self._ledger, self._folder = Ledger(root, source.id), paths.staging_dir(root, source.id)
        self.known = known
        self._name = f"{time.time_ns()}"
        self._batch = Batch()
        self._started = time.monotonic()
        self._thread = ThreadPoolExecutor(1, "stager")
        self._storing: Future[None] | None = None
        self._undecided: dict[int, str] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        with self._ledger, self._thread:
            if kind is None:
                self.flush()
                self.wait()

    def keep(self, arrival: Arrival, walk: Walk) -> None:
        batch, body = self._batch, arrival.body
        batch.walks[walk.id] = walk
        batch.arrivals.append(arrival)
        batch.responses += body is not None
        batch.raw_bytes += BATCH_BYTES if isinstance(body, Path) else len(body or b"")
        if not self._is_much(batch.raw_bytes):
            return
        batch.files += 1
        if batch.files == _FILES_PER_BATCH or isinstance(body, Path) or self._progress.throttled:
            self.flush()
            return
        # Pages are far larger than their records, which cost less to clean and index when there are more of them.
        arrivals, batch.arrivals, batch.raw_bytes = batch.arrivals, [], 0
        self.wait()
        self._storing = self._thread.submit(self._archive.add, _new_name(), arrivals)

    def add(self, *pieces: Piece) -> None:
        """They go into one batch."""
        for piece in pieces:
            walk = piece.origin.walk
            if walk.state == "failed":
                raise SourceError(walk.error)
            walk.records += piece.count
            self._progress.records += piece.count
            self._batch.walks[walk.id] = walk
            self._batch.pieces.append(piece)
            self._batch.text_bytes += piece.size + 64 * piece.count  # Even an empty record has its origin.
        if self._is_much(self._batch.text_bytes):
            self.flush()

    def end(self, walk: Walk) -> None:
        self._batch.walks[walk.id] = walk
        self._batch.ended.append(walk)

    def flush_if_old(self) -> None:
        if time.monotonic() - self._started >= BATCH_SECONDS and not (self._storing and self._storing.running()):
            self.flush()

    def flush(self) -> None:
        """Waits for the batch before, so that no more than two are ever held."""
        batch, self._batch, self._started = self._batch, Batch(), time.monotonic()
        if batch.walks:
            self.wait()
            self._storing = self._thread.submit(self._store, batch)

    def wait(self) -> None:
        if self._storing:
            self._storing.result()

    def _is_much(self, size: int) -> bool:
        return size >= BATCH_BYTES // (8 if self._progress.throttled else 1)

    def _store(self, batch: Batch) -> None:
        name = _new_name()
        self._archive_replies(name, batch)
        pieces = [piece for piece in batch.pieces if piece.origin.walk.state != "failed"]
        issues = sum(self._stage(f"{name}_{n}", group) for n, group in enumerate(by_level(pieces)))
        for walk in batch.ended:
            if walk.state != "failed":
                walk.error = self._undecided.get(walk.id, walk.error)
                walk.state = "undecided" if walk.id in self._undecided else "done"
        for walk in batch.walks.values():
            walk.updated_at = time.time()
        self._write_manifest(name, batch, issues)
        self._acknowledge(batch)

    def _acknowledge(self, batch: Batch) -> None:
        # A walk that is being reread stands as it was until it has ended, since it cannot resume.
        self._note([walk for walk in batch.walks.values() if walk.state != "open" or not walk.reread_in])

    def _note(self, walks: list[Walk]) -> None:
        self._ledger.note(walks, {f"known {self._name}": self.known})

    def _archive_replies(self, name: str, batch: Batch) -> None:
        large = [arrival for arrival in batch.arrivals if isinstance(arrival.body, Path)]
        try:
            for arrival in large:
                assert isinstance(arrival.body, Path)
                try:
                    self._archive.add_large(arrival.body, arrival.entry.sha256)
                except SourceError as error:
                    fail(batch.walks[arrival.entry.walk], error)
            self._archive.add(name, batch.arrivals)
            self._archive.index()
        finally:
            for arrival in large:
                if arrival.temporary and isinstance(arrival.body, Path):
                    arrival.body.unlink(missing_ok=True)

    def _stage(self, name: str, pieces: list[Piece]) -> int:
        """Gives the number of issues."""
        walks = {piece.origin.walk.id: piece.origin.walk for piece in pieces}
        try:
            cleaned = judged(pieces, self.known)
        except SourceError as error:
            if len(walks) == 1:
                fail(pieces[0].origin.walk, error)
                return 0
            # One walk's fault must not fail the others.
            return sum(self._stage(f"{name}_{id}", [p for p in pieces if p.origin.walk.id == id]) for id in walks)
        with replacing(self._folder / f"{name}.arrow") as draft:
            cleaned.rows.write_ipc(draft, compression="lz4", record_batch_size=row_group_size(cleaned.rows.width))
        self.known = cleaned.known
        self._undecided |= cleaned.undecided
        self._account(walks, cleaned, f"{name}.arrow")
        return int(cleaned.rows["_findings"].list.len().sum())

    def _account(self, walks: dict[int, Walk], cleaned: Cleaned, file: str) -> None:
        fields = [name for name in field_types(self._source, cleaned.known) if name in cleaned.rows.columns]
        for id, *counts in cleaned.rows.group_by("_walk").agg(pl.col(name).count() for name in fields).iter_rows():
            filled = walks[id].filled
            filled |= {name: filled.get(name, 0) + count for name, count in zip(fields, counts, strict=True) if count}
        for id, walk in walks.items():
            walk.staged.append(file)
            walk.filtered += cleaned.filtered.get(id, 0)
            if cleaned.known.types and cleaned.known.types not in walk.types:
                walk.types.append(cleaned.known.types)

    def _write_manifest(self, name: str, batch: Batch, issues: int) -> None:
        times = [datetime.fromtimestamp(piece.origin.entry.fetched_at, UTC) for piece in batch.pieces]
        manifest = {
            "format_version": FORMAT,
            "source": self._source.id,
            "worker": f"{socket.gethostname()}:{os.getpid()}",
            "written_at": datetime.now(UTC),
            "responses": batch.responses,
            "records": sum(piece.count for piece in batch.pieces),
            "fetched_from": min(times, default=None),
            "fetched_to": max(times, default=None),
            "issues": issues,
            "walks": [
                {"walk": w.id, "partition": w.partition, "state": w.state, "stopped": w.stopped, "error": w.error}
                for w in batch.walks.values()
            ],
        }
        write_whole(paths.manifest_dir(self._root, self._source.id) / f"{name}.json", msgspec.json.encode(manifest))


def _new_name() -> str:
    return f"{datetime.now(UTC):%Y%m%d_%H%M%S}_{uuid.uuid4().hex[:8]}"


def fail(walk: Walk, error: SourceError) -> None:
    if walk.state != "failed":
        walk.error, walk.state = redact(str(error)), "failed"
