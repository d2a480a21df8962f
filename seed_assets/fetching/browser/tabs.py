"""One page in a tab of its own: serving its requests, and waiting until it is drawn."""

import asyncio
import contextlib
import json
import re
import time
from collections.abc import Callable
from typing import Any
from urllib.parse import urlsplit

from playwright.async_api import Browser, BrowserContext, Error, Frame, Page, Route

from seed_assets.config.source import Source
from seed_assets.fetching.bodies import SizeLimit, delete_spooled
from seed_assets.fetching.browser.orders import Need, Order, Undrawn
from seed_assets.fetching.files import is_remote
from seed_assets.fetching.messages import Outcome, Request, Response

MOST_REQUESTS = 1000
_SERVED = ("document", "script", "stylesheet", "xhr", "fetch")
_QUIET = 0.5
_LOOKS_AT_CHANGES = 6
_NOT_PASSED_ON = ("content-length", "content-encoding", "transfer-encoding", "content-disposition", "link", "alt-svc")
_NO_PEERS = "delete globalThis.RTCPeerConnection; delete globalThis.webkitRTCPeerConnection"
_SIZE = "document.documentElement.outerHTML.length"
# Links go on meaning what they do in the browser, which resolves them against the address bar.
_LOADED_FROM = """() => {
    const loaded = performance.getEntriesByType("navigation")[0]?.name ?? location.href;
    const href = location.origin + location.pathname;
    if (new URL(loaded).pathname != location.pathname && !document.querySelector("base[href]"))
        document.head?.prepend(Object.assign(document.createElement("base"), {href}));
    return loaded;
}"""


class Tab:
    _page: Page

    def __init__(self, order: Order, source: Source, limit: SizeLimit, ask: Callable[[Need], None]) -> None:
        self._order, self._source, self._limit, self._ask = order, source, limit, ask
        self._fetched = {order.document.url: order.document}  # documents that the tab is about to ask for
        self._broken: asyncio.Future[Undrawn] = asyncio.get_running_loop().create_future()
        self._wait_for = source.render.wait_for if source.render else None
        self._asked = self._waiting = 0
        self._active_at = time.monotonic()

    async def draw(self, browser: Browser) -> tuple[str, str]:
        """Gives the URL and the HTML."""
        context = await browser.new_context(
            user_agent=self._order.agent,
            timezone_id=self._source.timezone,
            service_workers="block",
            accept_downloads=False,
        )
        work = asyncio.ensure_future(self._work(context))
        try:
            ends: list[asyncio.Future[Any]] = [work, self._broken]
            await asyncio.wait(ends, return_when=asyncio.FIRST_COMPLETED)
            if self._broken.done():
                raise self._broken.result()
            return work.result()
        finally:
            work.cancel()
            await asyncio.gather(work, return_exceptions=True)
            with contextlib.suppress(Error):
                await context.close()

    async def _work(self, context: BrowserContext) -> tuple[str, str]:
        order = self._order
        context.set_default_timeout(0)  # The fetcher keeps the time, as it knows what waits for a budget.
        await context.add_init_script(_NO_PEERS)
        for cookie in order.cookies:
            with contextlib.suppress(Error):  # It is still sent; only scripts do not see it.
                await context.add_cookies([{"name": cookie.name, "value": cookie.value, "url": _home(order.url)}])
        await context.route("**/*", self._route)
        self._page = page = await context.new_page()
        order.is_open = True
        await page.goto(order.url, wait_until="commit")
        while True:
            if self._wait_for:
                selector = re.sub(r":contains\(\s*([\"']?)(.*?)\1\s*\)", _as_has_text, self._wait_for)
                await page.wait_for_selector(f"css={selector}", state="attached")
                await page.wait_for_load_state("domcontentloaded")
            try:
                if not self._wait_for:
                    await self._come_to_rest()
                if await page.evaluate(_SIZE) > self._limit.size:
                    raise Undrawn(f"once drawn, {self._limit.complaint}")
                loaded = str(await page.evaluate(_LOADED_FROM)).partition("#")[0]
                # A script can rename a page only within its origin, so any other answer is the script's invention.
                is_renamed = loaded != page.url.partition("#")[0] and loaded.startswith(_home(page.url))
                order.loaded_from = loaded if is_renamed else None
                return page.url, await page.content()
            except Error as error:
                if "navigat" not in error.message:
                    raise

    async def _come_to_rest(self) -> None:
        """A clock on the page would change it for ever, so only its requests must cease."""
        size = None
        for _ in range(_LOOKS_AT_CHANGES):
            await self._page.wait_for_load_state("load")
            before, size = size, await self._page.evaluate(_SIZE)
            if size == before and not self._waiting:
                return
            self._active_at = time.monotonic()
            while self._waiting or time.monotonic() < self._active_at + _QUIET:
                await asyncio.sleep(0.05)

    async def _route(self, route: Route) -> None:
        self._waiting += 1
        try:
            with contextlib.suppress(Error):  # The tab may have closed by now.
                await self._serve(route)
        finally:
            self._waiting -= 1
            self._active_at = time.monotonic()

    async def _serve(self, route: Route) -> None:
        request = route.request
        url, is_document = request.url.partition("#")[0], request.is_navigation_request()
        if request.resource_type not in _SERVED or not is_remote(url) or not self._is_mine(route):
            await route.abort("aborted")
            return
        is_page = is_document and request.frame.parent_frame is None
        if is_page and not self._asked:
            url = self._order.document.url  # The browser may spell it in its own way.
        self._asked += 1
        if self._asked > MOST_REQUESTS:
            self._break(Undrawn(f"it makes more than {MOST_REQUESTS:,} requests; set an earlier `render.wait_for`"))
            return
        response = self._fetched.pop(url, None) if is_document else None
        if response is None:
            outcome = await self._fetch(route, url, is_page)
            response = outcome.response
            if response is None or response.error or response.status // 100 == 3:
                await route.abort()
                return
            if is_document and response.url != url:
                # The browser would follow a real redirect without asking, and so get nowhere.
                self._fetched[response.url] = response
                address = json.dumps(response.url).replace("<", "\\u003c")
                await route.fulfill(content_type="text/html", body=f"<script>location.replace({address})</script>")
                return
        body = response.body if isinstance(response.body, bytes) else response.body.read_bytes()
        if response is not self._order.document:
            delete_spooled(response)
        await route.fulfill(status=response.status, headers=self._headers(response, body, is_document), body=body)

    def _is_mine(self, route: Route) -> bool:
        """A window that the page opens is not."""
        try:
            return route.request.frame.page is self._page
        except Error:
            return False

    async def _fetch(self, route: Route, url: str, is_page: bool) -> Outcome:
        asked = route.request
        headers = await asked.all_headers()
        frame: Frame | None = asked.frame
        if asked.is_navigation_request() and not is_page:
            frame = asked.frame.parent_frame
        while frame and not is_remote(frame.url):
            frame = frame.parent_frame
        asker = frame.url if frame else self._order.url
        # The transport has no HEAD; the browser drops the body.
        method = "GET" if asked.method == "HEAD" else asked.method
        request = Request(url, method, asked.post_data_buffer, headers.get("content-type"), asker)
        need = Need(self._order, request, asked.resource_type, headers, is_page)
        self._ask(need)
        outcome = await asyncio.shield(asyncio.wrap_future(need.outcome))
        if outcome.failure:
            self._order.misses.append(outcome.failure)
            # What the page's own host could not deliver would leave a gap that looks like a page with less on it.
            is_cut = outcome.exhausted or bool(outcome.response and outcome.response.error)
            is_cut |= outcome.forbidden and not self._wait_for  # Nothing else would show that it mattered.
            if is_page or (is_cut and _home(url) == _home(self._page.url) and need.kind != "stylesheet"):
                cause = f"it needs {outcome.failure}"
                self._break(Undrawn(cause, exhausted=outcome.exhausted, forbidden=is_page and outcome.forbidden))
        return outcome

    def _headers(self, response: Response, body: bytes, is_document: bool) -> dict[str, str]:
        headers = {name: value for name, value in response.headers.items() if name not in _NOT_PASSED_ON}
        # Left out, Playwright would fill it in, and let any page read any other origin.
        headers.setdefault("access-control-allow-origin", "about:blank")
        kind = headers.get("content-type", "text/html" if is_document else "").partition(";")[0]
        if kind and (encoding := (is_document and self._source.source_encoding) or (_is_utf8(body) and "utf-8")):
            headers["content-type"] = f"{kind}; charset={encoding}"
        return headers

    def _break(self, reason: Undrawn) -> None:
        if not self._broken.done():
            self._broken.set_result(reason)


def _as_has_text(match: re.Match[str]) -> str:
    return f":has-text({json.dumps(match[2], ensure_ascii=False)})"


def _home(url: str) -> str:
    return "{}://{}/".format(*urlsplit(url)[:2])


def _is_utf8(body: bytes) -> bool:
    try:
        body.decode()
    except UnicodeDecodeError:
        return False
    return not body.isascii()
