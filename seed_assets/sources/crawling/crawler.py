"""One worker's part in a crawl: claims requests, host by host, and visits them until the frontier is idle."""

import asyncio
import time
from collections import Counter
from collections.abc import Callable, Sequence
from typing import Protocol

from seed_assets.sources.archived_replies import ArchivedReplies
from seed_assets.sources.calls import Call
from seed_assets.sources.crawling.visiting import Visit, Visitor
from seed_assets.sources.live_replies import Line
from seed_assets.storage.frontier.opening import has_died
from seed_assets.storage.frontier.protocol import Frontier, Lead

_TICK = 0.05
_PATIENCE = 0.2  # seconds without work before a worker stores what it has, while others still work
_RECLAIM_EVERY = 0.5
_MOST_AHEAD = 128  # requests of one host, beyond those that keep its connections busy
_RELINKED_AT_ONCE = 50


class Store(Protocol):
    """Where visits go. It finishes their requests once they are safe."""

    def take(self, visit: Visit) -> None: ...

    def tick(self) -> None: ...

    def drain(self) -> None: ...


class Crawler:
    def __init__(
        self,
        line: Line,
        frontier: Frontier,
        worker: str,
        hosts: Sequence[str],
        visitor: Visitor,
        store: Store,
        archived: ArchivedReplies | None = None,
        own: Callable[[Sequence[Lead]], Sequence[Lead]] = lambda leads: leads,
    ) -> None:
        self._line, self._frontier, self._worker, self._hosts = line, frontier, worker, hosts
        self._visitor, self._store, self._archived, self._own = visitor, store, archived, own
        self._tasks: set[asyncio.Task[Visit]] = set()
        self._ended: list[asyncio.Task[Visit]] = []
        self._held, self._lately, self._ahead = Counter[str](), Counter[str](), Counter[str]()
        self._wake = asyncio.Event()
        self._ticked = self._reclaimed = 0.0

    async def run(self) -> None:
        worked_at = time.monotonic()
        try:
            while True:
                self._hand_in()
                self._keep_time()
                self._claim()
                if self._tasks:
                    worked_at = time.monotonic()
                elif await self._relink():
                    continue
                elif self._has_ended(waited=time.monotonic() - worked_at > _PATIENCE):
                    return
                is_between_pages = not self._tasks and time.monotonic() - worked_at < _PATIENCE
                timer = asyncio.get_running_loop().call_later(_TICK / 5 if is_between_pages else _TICK, self._wake.set)
                await self._wake.wait()
                self._wake.clear()
                timer.cancel()
        finally:
            for task in self._tasks:
                task.cancel()
            await asyncio.gather(*self._tasks, return_exceptions=True)

    def _wanted(self, host: str) -> int:
        """Few enough that the order holds and a pause takes effect, and enough that a fast host's claims are rare."""
        at_once = self._line.source.concurrency
        if at_once == 1 or self._line.progress.throttled:
            return 1
        return 2 * at_once + min(self._ahead[host], _MOST_AHEAD)

    def _claim(self) -> None:
        # A request that waits to be tried again keeps no connection busy.
        resting = min(self._line.fetcher.resting, _MOST_AHEAD)
        room = {host: self._wanted(host) + resting - self._held[host] for host in self._hosts}
        leads = self._frontier.claim(self._worker, {host: most for host, most in room.items() if most > 0})
        for visit, call in self._visitor.plan(leads):
            self._held[visit.lead.host] += 1
            self._tasks.add(asyncio.create_task(self._visit(visit, call)))

    async def _visit(self, visit: Visit, call: Call) -> Visit:
        lead = visit.lead
        try:
            return await self._visitor.visit(visit, call)
        finally:
            self._ended += filter(None, [asyncio.current_task()])
            self._held[lead.host] -= 1
            self._lately[lead.host] += 1
            if 2 * self._held[lead.host] <= self._wanted(lead.host):
                self._wake.set()

    def _hand_in(self) -> None:
        """Links go in before their page is finished, so that a kill between the two loses none."""
        ended, self._ended = self._ended, []
        self._tasks.difference_update(ended)
        visits = [task.result() for task in ended]
        self._add([lead for visit in visits for lead in visit.leads])
        for visit in visits:
            self._store.take(visit)

    def _add(self, leads: Sequence[Lead]) -> None:
        if leads:
            self._frontier.add(self._own(leads))

    def _keep_time(self) -> None:
        now, line = time.monotonic(), self._line
        if now - self._ticked >= _TICK:
            self._ticked, self._ahead, self._lately = now, self._lately, Counter()
            line.fetcher.throttle(line.progress.throttled)
            line.progress.paused = line.fetcher.paused_for
            self._store.tick()
        if now - self._reclaimed >= _RECLAIM_EVERY:
            self._reclaimed = now
            self._frontier.reclaim(has_died)

    async def _relink(self) -> bool:
        """A shorter way to a page is one to all that lies behind it. The archive has its links."""
        if not (self._archived and (pages := self._frontier.shortened(_RELINKED_AT_ONCE))):
            return False
        for lead, result in pages:
            if result.page is None:
                self._add(await self._visitor.relink(lead, result, None))
            else:
                async with self._archived.at(result.page) as reply:
                    self._add(await self._visitor.relink(lead, result, reply))
        self._frontier.relinked(lead for lead, _ in pages)
        return True

    def _has_ended(self, waited: bool) -> bool:
        standing = self._frontier.standing()
        if self._worker in standing.holders and (waited or len(standing.holders) == 1):
            self._store.drain()
            self._wake.set()
        return standing.is_idle and not (self._archived and self._frontier.shortened(1))
