"""Requests in, outcomes out: the one place where the HTTP policies meet."""

import time
from collections import deque
from collections.abc import Mapping
from pathlib import Path
from typing import Self

from seed_assets.config.project import Project
from seed_assets.config.source import Source
from seed_assets.errors import SourceError
from seed_assets.fetching import files, redirects, retries, robots
from seed_assets.fetching.addresses import Addresses
from seed_assets.fetching.allowances import Allowances
from seed_assets.fetching.bodies import size_limit
from seed_assets.fetching.credentials import Credentials
from seed_assets.fetching.environment import Proxies
from seed_assets.fetching.failures import cause_of, failure
from seed_assets.fetching.handles import PRIVATE, Exchange, Fault, Route
from seed_assets.fetching.headers import Headers, agents_of
from seed_assets.fetching.jobs import Job, NotSent
from seed_assets.fetching.ledger import Ledger
from seed_assets.fetching.messages import Outcome, Request, Response
from seed_assets.fetching.origins import OwnOrigins, Target, target_of
from seed_assets.fetching.pauses import longest_pause, pause_asked
from seed_assets.fetching.queues import Host, Queues
from seed_assets.fetching.transport import Transport
from seed_assets.storage import paths

_AT_ONCE = 128  # over all hosts, unless `concurrency` is higher
_REFUSALS = 8


class Fetcher:
    """For one source, from one thread. Nothing moves between calls of `poll`."""

    def __init__(self, project: Project, source: Source) -> None:
        self._root, self._source, self._limits = project.root, source, project.settings.limits
        self._size, self._longest_pause = size_limit(source, self._limits), longest_pause(source.retry)
        state, agents, bandwidth = paths.state_dir(project.root), agents_of(source), project.settings.bandwidth
        self._own, self._addresses, self._proxies = OwnOrigins(source), Addresses(), Proxies()
        self._credentials = Credentials(project.root, source, agents[0])
        self._headers = Headers(source, self._own, self._credentials)
        self._robots = robots.Robots(agents) if source.obeys_robots else None
        self._ledger = ledger = Ledger(state / "hosts")
        self._queues = Queues(Allowances(project, source), ledger, self._addresses, self._longest_pause)
        meter = (lambda size: ledger.spend("bandwidth", size / bandwidth)) if bandwidth else None
        self._transport = Transport[Job](source.timeout, state / "spool", source.source_type == "file", meter)
        self._files: deque[tuple[Request, object]] = deque()
        self._finished: list[tuple[object, Outcome]] = []
        self.pending = 0
        self.throttle(False)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._transport.close()
        self._ledger.close()
        self._credentials.close()
        for _ticket, outcome in self._finished:
            if outcome.response and outcome.response.temporary and isinstance(outcome.response.body, Path):
                outcome.response.body.unlink(missing_ok=True)

    @property
    def paused_for(self) -> float:
        """The seconds left of the longest pause that a host asked for, and that holds requests back."""
        return self._queues.paused_for()

    def throttle(self, on: bool) -> None:
        self._at_once = 1 if on else max(_AT_ONCE, self._source.concurrency)

    def submit(self, request: Request, ticket: object, headers: Mapping[str, str] | None = None) -> None:
        """`ticket` comes back with the outcome. `headers` takes the place of the source's."""
        self.pending += 1
        if not files.is_remote(request.url):
            self._files.append((request, ticket))
            return
        try:
            target = self._unsigned(target_of(request.url))
            public_only = self._is_public(request.linked_from)
        except ValueError:
            self._finished.append((ticket, Outcome(None, failure(request.url, "is no valid URL"))))
            return
        if request.linked_from is None:
            self._own.add(target)
        headers = self._source.headers if headers is None else headers
        self._admit(Job(request, ticket, headers, target, request.method, request.body, public_only))

    def poll(self, timeout: float) -> list[tuple[object, Outcome]]:
        """Returns as soon as any request has its outcome, or none is pending, and after `timeout` at the latest."""
        deadline = time.monotonic() + timeout
        if self._files:
            request, ticket = self._files.popleft()
            self._finished.append((ticket, files.read(self._root, request, self._size)))
        try:
            self._start_ready()
            while self.pending:
                wait = 0 if self._finished else min(deadline, self._queues.wake_at) - time.monotonic()
                self._drive(wait)
                # What takes the freed places is sent before returning, to be under way while the caller is busy.
                if self._start_ready() and self._finished and self._drive(0):
                    self._start_ready()
                if self._finished or time.monotonic() >= deadline:
                    break
        except OSError as error:
            raise SourceError(f"cannot keep the state of requests in {paths.state_dir(self._root)}: {error}") from error
        finished, self._finished = self._finished, []
        self.pending -= len(finished)
        return finished

    def _is_public(self, url: str | None) -> bool:
        return url is not None and files.is_remote(url) and self._addresses.is_public(target_of(url).origin.host)

    def _unsigned(self, target: Target) -> Target:
        url = self._credentials.unsigned(target.url)
        return target if url is target.url else target._replace(url=url)

    def _admit(self, job: Job) -> None:
        if self._robots and not job.is_robots:
            rules = self._robots.rules_for(job)
            if rules is None:
                if fetch := self._robots.hold(job):
                    self._queues.add(fetch)
                return
            if refusal := rules.refusal(job, self._longest_pause):
                self._finish(job, refusal)
                return
            self._queues.host(job.target.origin).crawl_delay = rules.crawl_delay
        self._queues.add(job)

    def _start_ready(self) -> bool:
        ready, refused = self._queues.take(self._at_once - len(self._transport))
        for job in refused:
            self._finish(job, job.failed(self._closure(self._queues.host(job.target.origin)), exhausted=True))
        unsent = False
        for job in ready:
            try:
                self._start(job)
            except NotSent as reason:
                unsent = True
                self._queues.release(self._queues.host(job.target.origin))
                self._not_sent(job, reason)
        if unsent:
            self._queues.take(0)
            self._queues.wake_at = 0
        return bool(ready)

    def _start(self, job: Job) -> None:
        url, origin, _ = job.target
        is_own, proxy = origin in self._own.logins, self._proxies.to(origin)
        if proxy and job.public_only and self._addresses.resolves_privately(origin.host):
            raise NotSent(PRIVATE, forbidden=True)
        route = Route(robots.SIZE if job.is_robots else self._size, proxy, is_own, job.public_only, job.decompresses)
        self._transport.start(self._credentials.signed(url) if is_own else url, self._headers.message(job), route, job)

    def _drive(self, timeout: float) -> bool:
        exchanges = self._transport.drive(timeout)
        for job, exchange in exchanges:
            self._settle(job, exchange)
        return bool(exchanges)

    def _settle(self, job: Job, exchange: Exchange) -> None:
        response, fault, tokens = exchange.response, exchange.fault, self._credentials.tokens
        status, response.url = response.status, job.target.url
        host = self._queues.host(job.target.origin)
        pause = pause_asked(response)
        is_throttled = status in (429, 503) or (status == 403 and pause is not None)
        self._observe(host, exchange, is_throttled)
        can_wait = not pause or self._queues.pause(host, pause)
        if tokens and job.token and 200 <= status < 400:
            tokens.accepted()
        if fault is Fault.FORBIDDEN:
            self._finish(job, job.failed(PRIVATE, forbidden=True))
        elif fault is Fault.LASTING:
            self._finish(job, job.failed(cause_of(response), response))
        elif fault is Fault.MISLABELLED and job.decompresses:
            job.decompresses = False
            job.note(response)
            self._queues.add(job)
        elif fault or is_throttled or retries.is_passing(status, self._source.retry):
            if can_wait:
                self._retry(job, cause_of(response), response)
            else:
                self._finish(job, job.failed(f"{cause_of(response)}; {self._closure(host)}", response, exhausted=True))
        elif 200 <= status < 300 or (status == 304 and (job.request.etag or job.request.last_modified)):
            self._finish(job, Outcome(response, earlier=job.earlier))
        elif status in redirects.STATUSES:
            self._redirect(job, response)
        elif status == 401 and tokens and job.token and job.refusals < _REFUSALS and tokens.refused(job.token):
            job.refusals += 1
            job.note(response)
            self._queues.add(job)
        else:
            self._finish(job, job.failed(cause_of(response), response))

    def _observe(self, host: Host, exchange: Exchange, is_throttled: bool) -> None:
        self._queues.release(host)
        if exchange.address and exchange.response.status:
            self._addresses.reached(host.name, exchange.address)
        if is_throttled:
            host.window.refused()
        elif exchange.fault is None:
            host.window.answered(min(exchange.first_byte, exchange.response.latency_ms / 1000), exchange.first_byte)

    def _redirect(self, job: Job, response: Response) -> None:
        job.public_only = job.public_only or self._is_public(job.target.url)
        try:
            redirects.follow(job, response, self._own, self._limits.redirects)
        except NotSent as reason:
            self._not_sent(job, reason, response)
            return
        job.target = self._unsigned(job.target)
        self._admit(job)

    def _not_sent(self, job: Job, reason: NotSent, response: Response | None = None) -> None:
        if reason.passing:
            self._retry(job, str(reason), response)
        else:
            self._finish(job, job.failed(str(reason), response, forbidden=reason.forbidden))

    def _retry(self, job: Job, cause: str, response: Response | None) -> None:
        if job.retries >= self._source.retry.times:
            tries = f"; gave up after {job.retries + 1} tries (`retry.times`)" if job.retries else ""
            self._finish(job, job.failed(cause + tries, response, exhausted=True))
            return
        if response:
            job.note(response)
            if response.temporary and isinstance(response.body, Path):
                response.body.unlink()
        self._queues.add_later(job, retries.backoff(job.retries, self._source.retry))
        job.retries += 1

    def _closure(self, host: Host) -> str:
        asked = f"the host asks for a pause of {host.closed_until - time.monotonic():.0f} s"
        return f"{asked}, over the limit of {self._longest_pause:g} s; run again later, or raise `retry.max_wait`"

    def _finish(self, job: Job, outcome: Outcome) -> None:
        if self._robots and job.is_robots:
            for held in self._robots.learn(job, outcome):
                self._admit(held)
        else:
            self._finished.append((job.ticket, outcome))
