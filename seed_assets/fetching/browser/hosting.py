"""The thread in which Playwright runs, so that pages are drawn while the fetcher waits for the network."""

import asyncio
import contextlib
import os
import threading
from collections import deque
from concurrent.futures import Future

from playwright.async_api import Browser, Error, Playwright, async_playwright

from seed_assets.config.source import Source
from seed_assets.fetching.bodies import SizeLimit
from seed_assets.fetching.browser.launching import launch
from seed_assets.fetching.browser.orders import Need, Order, Undrawn
from seed_assets.fetching.browser.tabs import Tab

_TO_CLOSE = 10


class BrowserThread:
    """Playwright's driver ends the browser when its pipe to this process closes, however the process ends."""

    def __init__(self, program: str, source: Source, limit: SizeLimit) -> None:
        self._program, self._source, self._limit = program, source, limit
        self._needs: deque[Need] = deque()
        self.bell, self._clapper = os.pipe()  # readable when there is news
        os.set_blocking(self.bell, False)
        os.set_blocking(self._clapper, False)
        self._playwright: Playwright | None = None
        self._launch: asyncio.Task[Browser] | None = None
        self._drawing: set[asyncio.Task[object]] = set()
        self._loop, self._closing = asyncio.new_event_loop(), asyncio.Event()
        self._thread = threading.Thread(target=self._run, name="browser", daemon=True)
        self._thread.start()

    def draw(self, order: Order) -> Future[tuple[str, str]]:
        """The URL and HTML, or Undrawn, or SourceError. Cancelling it closes the tab."""
        future = asyncio.run_coroutine_threadsafe(self._draw(order), self._loop)
        future.add_done_callback(lambda _: self._ring())
        return future

    def take_needs(self) -> list[Need]:
        with contextlib.suppress(BlockingIOError):
            os.read(self.bell, 2**16)
        return [self._needs.popleft() for _ in range(len(self._needs))]

    def close(self) -> None:
        self._loop.call_soon_threadsafe(self._closing.set)
        self._thread.join()
        os.close(self.bell)
        os.close(self._clapper)

    def _run(self) -> None:
        with asyncio.Runner(loop_factory=lambda: self._loop) as runner:
            runner.run(self._live())

    async def _live(self) -> None:
        self._loop.set_exception_handler(lambda *_: None)  # A dead driver's errors reach the user through its pages.
        await self._closing.wait()
        for task in self._drawing:
            task.cancel()
        with contextlib.suppress(Exception):  # Whatever failed has been reported with its pages.
            async with asyncio.timeout(_TO_CLOSE):
                await asyncio.gather(*self._drawing, return_exceptions=True)
                if self._launch:
                    await (await self._launch).close()
        if self._playwright:
            await self._playwright.stop()

    async def _draw(self, order: Order) -> tuple[str, str]:
        task = asyncio.current_task()
        assert task
        self._drawing.add(task)
        task.add_done_callback(self._drawing.discard)
        if self._launch is None or (self._launch.done() and not self._launch.result().is_connected()):
            self._launch = asyncio.create_task(self._start())
        browser = await asyncio.shield(launched := self._launch)
        try:
            return await Tab(order, self._source, self._limit, self._ask).draw(browser)
        except Error as error:
            cause = error.message.splitlines()[0]
            if "selector" in cause.partition(": ")[2].lower():
                raise Undrawn(f"`render.wait_for` is no CSS selector ({cause})") from None
            if not await _answers(browser) and self._launch is launched:
                self._launch = None
            raise Undrawn(f"the browser failed ({cause})", crashed=True) from None

    async def _start(self) -> Browser:
        if self._playwright:
            await self._playwright.stop()
        self._playwright = await async_playwright().start()
        return await launch(self._playwright, self._program)

    def _ask(self, need: Need) -> None:
        self._needs.append(need)
        self._ring()

    def _ring(self) -> None:
        with contextlib.suppress(BlockingIOError):
            os.write(self._clapper, b".")


async def _answers(browser: Browser) -> bool:
    """One whose driver has died still counts as connected."""
    try:
        await (await browser.new_browser_cdp_session()).detach()
    except Error:
        return False
    return True
