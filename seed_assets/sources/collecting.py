"""One worker's share of a run of a source: fetches or rereads its walks, side by side, and stages their rows."""

import asyncio
import functools
import itertools
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack

from seed_assets.cleaning.knowledge import Knowledge, combine
from seed_assets.config.project import Project
from seed_assets.config.source import Source
from seed_assets.errors import SourceError
from seed_assets.fetching.fetcher import Fetcher
from seed_assets.sources import inbox, loop
from seed_assets.sources.batches import Piece, judged
from seed_assets.sources.calling import live_replies
from seed_assets.sources.calls import first_calls
from seed_assets.sources.crawling.joining import crawl
from seed_assets.sources.live_replies import Line
from seed_assets.sources.pages import Level, assisted, levels_of
from seed_assets.sources.planning import Plan
from seed_assets.sources.progress import Progress
from seed_assets.sources.replies import FetchError
from seed_assets.sources.rereading import reread
from seed_assets.sources.results import Mode
from seed_assets.sources.staging import Stager, fail
from seed_assets.sources.table.merging import stored_keys
from seed_assets.sources.walking import Walker
from seed_assets.storage.archive import Archive, NotArchivedError
from seed_assets.storage.walks import Ledger, Walk

_DOWN_AFTER = 3  # partitions in a row whose retries ran out


def collect(
    project: Project,
    source: Source,
    keys: Sequence[str],
    mode: Mode,
    run_id: str,
    progress: Progress,
    share: tuple[int, int] = (0, 1),
) -> list[str]:
    """Gives the keys that the run, with all of its shares, sets out to fetch."""
    with Ledger(project.root, source.id) as ledger:
        plan = Plan(project, source, ledger, mode, run_id)
        order = plan.fetch_order(keys)
        own = order if source.crawls else _share_of(order, *share)
        wanted = [] if is_down(plan.pending.values(), order, run_id) else own
        fetch = [key for key in wanted if plan.needs_fetch(key)]
        replaced = set() if source.merges else set(order)
        stale = [walk for key in _share_of(keys, *share) if key not in replaced for walk in plan.stale(key)]
        if fetch or stale:
            with Collector(project, plan, ledger, progress) as collector:
                collector.reread(stale)
                collector.fetch(fetch, order, share)
    return order


def knowledge(ledger: Ledger) -> Knowledge:
    """What earlier runs learnt, with what each worker of this one has."""
    return functools.reduce(combine, ledger.recall_all("known", Knowledge), Knowledge())


def is_down(pending: Iterable[Walk], order: Sequence[str], run: str) -> bool:
    exhausted = {walk.partition for walk in pending if walk.run == run and walk.exhausted}
    stretches = itertools.groupby(order, exhausted.__contains__)
    return any(failed and len(list(keys)) >= min(_DOWN_AFTER, len(order)) for failed, keys in stretches)


def _share_of(keys: Sequence[str], index: int, shares: int) -> list[str]:
    """In stretches, so that each worker can see for itself that the source is down."""
    stretch = min(max(len(keys) // (4 * shares), 1), 16)
    return [key for place, key in enumerate(keys) if place // stretch % shares == index]


class _DownError(Exception):
    """Ends the walks that are left."""


class Collector(ExitStack):
    def __init__(self, project: Project, plan: Plan, ledger: Ledger, progress: Progress) -> None:
        super().__init__()
        self._project, self._plan, self._ledger, self._progress = project, plan, ledger, progress
        source = self._source = plan.source
        self._archive = self.enter_context(Archive(project.root, source.id))
        known = plan.keeping(knowledge(ledger))
        self._levels = levels_of(project, source, known)
        self._stager = self.enter_context(Stager(project.root, source, self._archive, known, progress))

    def fetch(self, keys: Sequence[str], order: Sequence[str], share: tuple[int, int]) -> None:
        if not keys:
            return
        self._progress.partitions += len(keys)
        while not self._source.partition and (seconds := inbox.seconds_to_wait(self._project.root, self._source)):
            time.sleep(seconds)
        if self._source.crawls:
            self._crawl(share)
            return
        with Fetcher(self._project, self._source) as fetcher, assisted(self._levels, self._project.settings) as levels:
            line = Line(self._project.root, self._source, fetcher, self._progress, self._archive, self._stager.keep)
            try:
                loop.run(self._fetch_all(line, levels, iter(keys), order, self._ids(*share)), fetcher)
            except _DownError:
                self._progress.done = self._progress.partitions

    def reread(self, walks: Sequence[Walk]) -> None:
        plan = self._plan
        self._progress.partitions += len(walks)

        async def reread_all(levels: Sequence[Level]) -> None:
            for old in walks:
                walk = old.again(plan.rules)
                walk.reread_in, walk.stopped, walk.requests = plan.run, old.stopped, old.requests
                try:
                    entries = self._archive.pages(walk.id, kept=self._source.crawls)
                    await reread(plan, levels, self._archive, old, walk, entries, self._stager.add)
                    if old.records and not walk.records:
                        raise SourceError("its archived replies give no records under the present rules")
                except SourceError as error:
                    walk.unarchived = isinstance(error, NotArchivedError)
                    fail(walk, error)
                self._stager.end(walk)
                self._stager.flush_if_old()
                self._progress.done += 1

        if walks:
            with assisted(self._levels, self._project.settings) as levels:
                loop.run(reread_all(levels))

    def _crawl(self, share: tuple[int, int]) -> None:
        def reread_now(walk: Walk) -> None:
            self.reread([walk])
            self._stager.flush()
            self._stager.wait()

        # The commit's share is the only one, and comes after any others.
        id, closing = next(self._ids(*share)), reread_now if share[1] == 1 else None
        crawl(self._project, self._plan, self._ledger, self._stager.known, self._progress, id, closing)
        self._progress.done += 1

    async def _fetch_all(
        self, line: Line, levels: Sequence[Level], keys: Iterator[str], order: Sequence[str], ids: Iterator[int]
    ) -> None:
        async def fetch_some() -> None:
            for key in keys:
                walk = await self._walk(line, levels, key, ids)
                self._progress.done += 1
                if walk.exhausted:
                    self._ledger.note([walk])
                    if is_down(self._ledger.pending(), order, walk.run):
                        raise _DownError

        async def keep_time() -> None:
            while True:
                await asyncio.sleep(0.25)
                line.fetcher.throttle(self._progress.throttled)
                self._progress.paused = line.fetcher.paused_for
                self._stager.flush_if_old()

        # One walk more than the requests in flight keeps the line busy while another is being read.
        await loop.beside(loop.all_of(fetch_some() for _ in range(self._source.concurrency + 1)), keep_time())

    async def _walk(self, line: Line, levels: Sequence[Level], key: str, ids: Iterator[int]) -> Walk:
        plan, source = self._plan, self._source
        walk = plan.next_walk(key, next(ids))
        if not source.partition:
            walk.inbox = inbox.dropped(self._project.root, source)
        try:
            values = plan.placeholders_of(walk)
            replies = live_replies(line, walk, values)
            walker = Walker(levels, replies, walk, values, self._stager.add, self._known_test(key))
            await walker.fetch(first_calls(self._project.root, source, walk, values))
        except SourceError as error:
            walk.exhausted = isinstance(error, FetchError) and error.exhausted
            fail(walk, error)
        self._stager.end(walk)
        return walk

    def _known_test(self, key: str) -> Callable[[Sequence[Piece]], bool] | None:
        """`stop: known` holds only after a walk that left nothing behind the point where it would stop."""
        source, before = self._source, self._plan.latest(key)
        if not (source.stops_at_known and before and before.id in self._plan.stored):
            return None
        if before.error or before.rules != self._plan.rules or not self._plan.asks_the_same(before):
            return None
        are_stored = stored_keys(self._project.root, source)

        def is_known(pieces: Sequence[Piece]) -> bool:
            rows = judged(pieces, self._stager.known).rows
            return not rows.is_empty() and are_stored(rows)

        return is_known

    def _ids(self, index: int, shares: int) -> Iterator[int]:
        """Microseconds, above every earlier walk's whatever the clock says, and different in each share."""
        last = max((*self._plan.stored, *self._plan.pending), default=0)
        while True:
            last = (max(time.time_ns() // 1000, last) // shares + 1) * shares + index
            yield last
