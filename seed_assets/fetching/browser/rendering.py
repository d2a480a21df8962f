"""Pages on their way from the network through the browser, a few at a time."""

import codecs
import itertools
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import dataclass, field, replace
from functools import partial
from typing import TYPE_CHECKING

from msgspec import structs

from seed_assets.config.access import Render
from seed_assets.config.project import Project
from seed_assets.config.source import Source
from seed_assets.errors import SourceError
from seed_assets.fetching.bodies import delete_spooled, size_limit
from seed_assets.fetching.browser.launching import find_program
from seed_assets.fetching.browser.needs import Needs
from seed_assets.fetching.browser.orders import Need, Order, Undrawn, is_html
from seed_assets.fetching.deadlines import Clock, total_of
from seed_assets.fetching.dispatching import Dispatcher
from seed_assets.fetching.failures import failure
from seed_assets.fetching.files import is_remote
from seed_assets.fetching.headers import agents_of
from seed_assets.fetching.jobs import Job
from seed_assets.fetching.messages import Outcome, Response

if TYPE_CHECKING:
    from seed_assets.fetching.browser.hosting import BrowserThread

_MOST_TABS = 8
_TO_OPEN = 120
_BETWEEN_LOOKS = 0.05
_OF_THE_DOCUMENT = ("etag", "last-modified", "content-length", "content-encoding", "transfer-encoding")


@dataclass
class _Drawing:
    job: Job
    then: Callable[[Outcome], None]
    drawn: Future[tuple[str, str]]
    unsettled: list[tuple[Job, Future[Outcome]]] = field(default_factory=list)
    seconds: float = 0
    seconds_to_open: float = 0
    is_second_try: bool = False


class Renderer:
    def __init__(self, project: Project, source: Source, render: Render, dispatcher: Dispatcher) -> None:
        self._project, self._source, self._render, self._dispatcher = project, source, render, dispatcher
        self._limit = size_limit(source, project.settings.limits)
        self._agents, self._needs, self._clock = itertools.cycle(agents_of(source)), Needs(dispatcher), Clock()
        self._browser: BrowserThread | None = None
        self._waiting: deque[Job] = deque()
        self._drawings: dict[Order, _Drawing] = {}
        self._begun = 0

    @property
    def bell(self) -> int | None:
        return self._browser.bell if self._browser else None

    def send(self, job: Job) -> None:
        # An unchanged document says nothing about what its scripts will fetch.
        job.request, job.agent = structs.replace(job.request, etag=None, last_modified=None), next(self._agents)
        self._waiting.append(job)

    def attend(self) -> None:
        for need in self._browser.take_needs() if self._browser else ():
            if drawing := self._drawings.get(need.order):
                self._serve(need, drawing)
        before = self._clock.now
        passed = self._clock.tick(_BETWEEN_LOOKS) - before
        if not (self._dispatcher.session and self._dispatcher.session.is_logging_in):
            for order, drawing in list(self._drawings.items()):
                self._look_at(order, drawing, passed)
        room = 1 if self._dispatcher.is_throttled else min(self._source.concurrency, _MOST_TABS)
        while self._waiting and self._begun < room:
            self._begin(self._waiting.popleft())

    def close(self) -> None:
        if self._browser:
            self._browser.close()
        for order in self._drawings:
            delete_spooled(order.document)

    def _begin(self, job: Job) -> None:
        if self._browser is None:
            try:
                program = find_program(self._project.root, self._project.settings.browser)
            except SourceError as error:
                job.then(job.failed(str(error)))
                return
            from seed_assets.fetching.browser import hosting

            self._browser = hosting.BrowserThread(program, self._source, self._limit)
        self._begun += 1
        job.then = partial(self._fetched, job, job.then)
        self._dispatcher.send(job)

    def _fetched(self, job: Job, then: Callable[[Outcome], None], outcome: Outcome) -> None:
        document = outcome.response
        if outcome.failure or document is None or document.is_cut or not is_html(document):
            self._begun -= 1
            then(outcome)
            return
        assert self._browser and job.agent
        host, cookies = job.target.origin.host, self._dispatcher.cookies.all() if self._dispatcher.signs(job) else []
        visible = [each for each in cookies if not each.is_http_only and each.belongs_to(host)]
        order = Order(document.url + "".join(job.request.url.partition("#")[1:]), document, job.agent, visible)
        self._drawings[order] = _Drawing(job, then, self._browser.draw(order))

    def _serve(self, need: Need, drawing: _Drawing) -> None:
        moved = Response(
            need.order.document.url, 302, need.order.document.fetched_at, 0, {"location": need.request.url}
        )
        may_follow = need.request.may_follow = drawing.job.request.may_follow if need.is_page else None
        if need.is_page and self._is_refused(drawing, moved):
            self._end(need.order)
            delete_spooled(need.order.document)
        elif may_follow and not may_follow(need.request.url):
            need.outcome.set_result(Outcome(None, failure(need.request.url, "is not followed"), forbidden=True))
        elif job := self._needs.send(need, drawing.job):
            drawing.unsettled.append((job, need.outcome))

    def _is_refused(self, drawing: _Drawing, response: Response) -> bool:
        """A script, too, may ask for the login. The page then starts again after a new one."""
        session = self._dispatcher.session
        return session is not None and session.is_refused(drawing.job, response)

    def _end(self, order: Order) -> bool:
        """Whether it was cut short."""
        drawing = self._drawings.pop(order)
        for job, _ in drawing.unsettled:
            self._dispatcher.cancel(job)
        return drawing.drawn.cancel()

    def _look_at(self, order: Order, drawing: _Drawing, passed: float) -> None:
        drawing.unsettled = [pair for pair in drawing.unsettled if not pair[1].done()]
        # Waiting for a budget, a retry or a login is not the page's doing.
        if order.is_open and (not drawing.unsettled or any(job.is_out for job, _ in drawing.unsettled)):
            drawing.seconds += passed
        drawing.seconds_to_open += 0 if order.is_open else passed
        allowed = self._render.timeout or total_of(self._source.timeout)
        if not drawing.drawn.done() and drawing.seconds <= allowed and drawing.seconds_to_open <= _TO_OPEN:
            return
        try:
            if self._end(order):
                raise Undrawn(self._lateness(order, allowed))
            outcome = self._drawn(order, drawing, *drawing.drawn.result())
        except Undrawn as reason:
            if reason.crashed and not drawing.is_second_try and self._source.retry.times and self._browser:
                again = replace(order, is_open=False, loaded_from=None, misses=[])
                self._drawings[again] = _Drawing(
                    drawing.job, drawing.then, self._browser.draw(again), is_second_try=True
                )
                return
            outcome = drawing.job.failed(
                str(reason), order.document, exhausted=reason.exhausted, forbidden=reason.forbidden
            )
        except SourceError as error:
            outcome = drawing.job.failed(str(error), order.document)
        delete_spooled(order.document)
        if outcome.failure or not outcome.response or not self._is_refused(drawing, outcome.response):
            if outcome.response and order.loaded_from and not outcome.failure:
                outcome.response.url = order.loaded_from
            self._begun -= 1
            drawing.then(outcome)

    def _drawn(self, order: Order, drawing: _Drawing, url: str, html: str) -> Outcome:
        if not is_remote(url):
            raise Undrawn(f"it leads the browser to {url}, which is not http or https")
        # The mark outweighs `source_encoding`, which was about the document as it came.
        body = (codecs.BOM_UTF8 if self._source.source_encoding else b"") + html.encode(errors="replace")
        if len(body) > self._limit.size:
            raise Undrawn(f"once drawn, {self._limit.complaint}")
        document = order.document
        headers = {name: value for name, value in document.headers.items() if name not in _OF_THE_DOCUMENT}
        headers["content-type"] = "text/html; charset=utf-8"
        latency = document.latency_ms + drawing.seconds * 1000
        page = structs.replace(
            document, url=url.partition("#")[0], latency_ms=latency, headers=headers, body=body, temporary=False
        )
        return Outcome(page, earlier=drawing.job.earlier)

    def _lateness(self, order: Order, allowed: float) -> str:
        if not order.is_open:
            return f"the browser opened no tab within {_TO_OPEN} s"
        if selector := self._render.wait_for:
            cause = f'nothing matched "{selector}" within {allowed:g} s; check `render.wait_for`'
        else:
            cause = f"it was still loading after {allowed:g} s; set `render.wait_for`"
        missed = f"; {len(order.misses)} of its requests failed, first {order.misses[0]}" if order.misses else ""
        return f"{cause}, or raise `render.timeout`{missed}"
