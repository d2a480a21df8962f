"""An asyncio loop that waits on libcurl, so that many walks read like plain code and share one connection pool."""

import asyncio
import selectors
from collections.abc import Coroutine, Iterable, Mapping
from typing import Any, TypeVar, cast

from seed_assets.fetching.fetcher import Fetcher
from seed_assets.fetching.messages import Outcome, Request

T = TypeVar("T")

_LONGEST_POLL = 0.1


class _FetcherSelector(selectors.DefaultSelector):
    def __init__(self, fetcher: Fetcher) -> None:
        super().__init__()
        self._fetcher = fetcher

    def select(self, timeout: float | None = None) -> list[tuple[selectors.SelectorKey, int]]:
        if not self._fetcher.pending:
            return super().select(timeout)
        longest = _LONGEST_POLL if timeout is None else min(timeout, _LONGEST_POLL)
        for ticket, outcome in self._fetcher.poll(longest, self.fileno()):
            future = cast("asyncio.Future[Outcome]", ticket)
            if not future.cancelled():
                future.set_result(outcome)
        return super().select(0)


def run(work: Coroutine[Any, Any, T], fetcher: Fetcher | None = None) -> T:
    selector = _FetcherSelector(fetcher) if fetcher else None
    with asyncio.Runner(loop_factory=lambda: asyncio.SelectorEventLoop(selector)) as runner:
        # Not `runner.run`, which would take over the handling of Ctrl-C from Dagster.
        return runner.get_loop().run_until_complete(work)


def fetch(fetcher: Fetcher, request: Request, headers: Mapping[str, str] | None = None) -> asyncio.Future[Outcome]:
    future: asyncio.Future[Outcome] = asyncio.get_running_loop().create_future()
    fetcher.submit(request, future, headers)
    return future


async def all_of(jobs: Iterable[Coroutine[Any, Any, T]]) -> list[T]:
    """Side by side. The first to fail ends the others, and its error is raised as it is."""
    tasks = [asyncio.ensure_future(job) for job in jobs]
    try:
        return await asyncio.gather(*tasks)
    except BaseException:
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)
        raise


async def beside(work: Coroutine[Any, Any, object], endless: Coroutine[Any, Any, None]) -> None:
    """Runs `endless` for as long as `work` takes. An error in either ends both."""
    tasks = [asyncio.ensure_future(work), asyncio.ensure_future(endless)]
    done, rest = await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
    for task in rest:
        task.cancel()
    await asyncio.gather(*tasks, return_exceptions=True)
    for task in done:
        task.result()
