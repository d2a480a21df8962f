"""Which partitions of a source need fetching, and which walks need cleaning again."""

import time
from collections.abc import Sequence
from datetime import UTC, datetime
from functools import lru_cache, partial

import msgspec

from seed_assets.cleaning.knowledge import Knowledge
from seed_assets.config.project import Project
from seed_assets.config.source import Source
from seed_assets.fetching.files import is_remote
from seed_assets.sources import fingerprints, partitions
from seed_assets.sources.results import Mode
from seed_assets.sources.supplied import supplied_rows
from seed_assets.storage import paths
from seed_assets.storage.walks import Failure, Ledger, Walk

# What a killed run fetched is used for this long. After that, later pages may no longer follow on from earlier ones.
RESUME_SECONDS = 3600
RESUME_CRAWL_SECONDS = 24 * 3600  # Its pages do not depend on one another, and it may have taken days.


def all_keys(project: Project, source: Source) -> list[str]:
    rows = supplied_rows(project, source)
    return partitions.keys(source, datetime.now(UTC), None if rows is None else list(rows))


def due_keys(project: Project, source: Source, keys: Sequence[str], mode: Mode) -> list[str]:
    with Ledger(project.root, source.id) as ledger:
        plan = Plan(project, source, ledger, mode, run="")
    # A partition that failed by its rules stands failed until a run has seen that they are mended.
    mendable = {key for key, failure in plan.failures.items() if not failure.refetch}
    return [key for key in keys if plan.needs_fetch(key) or plan.stale(key) or key in mendable]


def needs_commit(project: Project, source: Source) -> bool:
    with Ledger(project.root, source.id) as ledger:
        return any(walk.state in ("done", "undecided") for walk in ledger.pending())


class Plan:
    """The ledger at one moment, read in the light of the config."""

    def __init__(self, project: Project, source: Source, ledger: Ledger, mode: Mode, run: str) -> None:
        self.source, self.mode, self.run = source, mode, run
        self.scheme, self.rules = fingerprints.scheme(source), fingerprints.rules(source)
        self.stored = {walk.id: walk for walk in ledger.stored()}
        self.pending = {walk.id: walk for walk in ledger.pending()}
        self.failures = ledger.recall("failures", dict[str, Failure], {})
        self.settings, self._rows = project.settings, supplied_rows(project, source)
        self.has_table = paths.source_table(project.root, source.id).exists()
        self._prints = fingerprints.RequestPrints(source)
        self._now = time.time()
        self._partition = lru_cache(maxsize=1)(partial(partitions.partition, source))
        # A walk whose rows are staged counts as collected, even if the run that fetched it was killed.
        staged = {id: walk for id, walk in self.pending.items() if walk.state in ("done", "undecided")}
        self.collected: dict[str, list[Walk]] = {}
        for _, walk in sorted((self.stored | staged).items()):
            if walk.scheme == self.scheme or source.merges:
                self.collected.setdefault(walk.partition, []).append(walk)
        self.attempts = {walk.partition: walk for walk in self.pending.values() if walk.id not in self.stored}
        # From stored walks alone, so that it does not move while the run's workers ask.
        filled = (walk for walk in self.stored.values() if walk.records and walk.scheme == self.scheme)
        self._highest_id = max(map(self._first_id, filled), default=None)

    def latest(self, key: str) -> Walk | None:
        return next((walk for walk in reversed(self.collected.get(key, [])) if walk.scheme == self.scheme), None)

    def placeholders_of(self, walk: Walk) -> dict[str, object]:
        if walk.scheme != self.scheme:  # Merged history, from before the source was partitioned as it is now.
            return {"value": walk.partition}
        return self._placeholders(walk.partition, walk.started_at, walk.row)

    def asks_the_same(self, walk: Walk) -> bool:
        key = walk.partition
        return walk.scheme == self.scheme and walk.request == self._request(key, walk.started_at)

    def fetch_order(self, keys: Sequence[str]) -> list[str]:
        """What this run fetches, the same for all of its workers however far they have come.

        Partitions that were down last time come last, so that they cannot hide the rest for ever.
        """
        wanted = (key for key in keys if self._is_wanted(key))
        return sorted(wanted, key=lambda key: key in self.failures and self.failures[key].exhausted)

    def needs_fetch(self, key: str) -> bool:
        attempt = self.attempts.get(key)
        return self._is_wanted(key) and not (attempt and attempt.run == self.run and attempt.state != "open")

    def next_walk(self, key: str, id: int) -> Walk:
        """The walk that a killed run left open, or a new one."""
        attempt = self.attempts.get(key)
        if attempt and attempt.state == "open" and self._is_recent(attempt):
            resumed = attempt.again(self.rules)
            resumed.run = self.run
            return resumed
        return self.new_walk(key, id)

    def new_walk(self, key: str, id: int) -> Walk:
        now, before = time.time(), self.latest(key)
        walk = Walk(id, key, self.run, now, self.scheme, self._request(key, now), self.rules, self._row(key))
        walk.cursor = before.cursor if before and self.asks_the_same(before) else None
        return walk

    def keeping(self, known: Knowledge) -> Knowledge:
        """Without the inferred types of fields that the source no longer infers."""
        if not self.source.fields:
            return known
        inferred = {field.name for field in self.source.fields if field.expr}
        return msgspec.structs.replace(known, types={n: kind for n, kind in known.types.items() if n in inferred})

    def stale(self, key: str) -> list[Walk]:
        """The walks of this partition that are to be read again from the archive."""
        return [walk for walk in self.current(key) if self._is_stale(walk)]

    def current(self, key: str) -> list[Walk]:
        """The walks that this partition's rows come from."""
        walks = self.collected.get(key, [])
        return walks if self.source.merges else walks[-1:]

    def _is_wanted(self, key: str) -> bool:
        if self.mode == "replay":
            return False
        if attempt := self.attempts.get(key):
            if attempt.run == self.run:
                return True
            if attempt.state == "done" and not attempt.error and self._is_recent(attempt):
                return False
        walk = self.latest(key)
        if self.mode == "fetch" or not walk or walk.error or not self._is_final(walk):
            return True
        failure = self.failures.get(key)
        return bool(failure and failure.refetch and walk.id in self.stored) or not self.asks_the_same(walk)

    def _placeholders(self, key: str, at: float, row: dict[str, str] | None) -> dict[str, object]:
        partition = self._partition(key)
        return partitions.placeholders(self.source, partition, datetime.fromtimestamp(at, UTC), row)

    def _row(self, key: str) -> dict[str, str] | None:
        return self._rows.get(self._partition(key).value or "") if self._rows else None

    def _request(self, key: str, at: float) -> str:
        return self._prints.of(self._placeholders(key, at, self._row(key)))

    def _is_stale(self, walk: Walk) -> bool:
        redone = self.pending.get(walk.id)
        if redone and self.run in (redone.run, redone.reread_in) and redone.state != "open":
            # A cluster's workers load the config for themselves, so it may have been edited since.
            return redone.state != "failed" and redone.rules != self.rules
        return self.mode == "replay" or walk.rules != self.rules or not (self.has_table or walk is redone)

    def _is_recent(self, walk: Walk) -> bool:
        """A local file costs nothing to read again, and may have been edited since."""
        longest = RESUME_CRAWL_SECONDS if self.source.crawls and walk.state == "open" else RESUME_SECONDS
        fresh = self._now - walk.updated_at < longest and all(map(is_remote, self.source.url))
        return fresh and self.asks_the_same(walk)

    def _is_final(self, walk: Walk) -> bool:
        partition = self._partition(walk.partition)
        if partition.ids:
            return self._highest_id is not None and partition.ids[0] < self._highest_id
        return partition.closes_at is not None and walk.started_at >= partition.closes_at.timestamp()

    def _first_id(self, walk: Walk) -> int:
        by_ids = self.source.partition and self.source.partition.ids
        ids = self._partition(walk.partition).ids if by_ids else None
        return ids[0] if ids else 0
