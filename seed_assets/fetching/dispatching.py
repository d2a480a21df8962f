"""Jobs over HTTP: the one place where the policies meet."""

import time
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING

from seed_assets.config.access import FormLogin
from seed_assets.config.project import Project
from seed_assets.config.source import Source
from seed_assets.fetching import redirects, retries, robots
from seed_assets.fetching.addresses import Addresses
from seed_assets.fetching.auth.credentials import Credentials
from seed_assets.fetching.bodies import SizeLimit, delete_spooled, size_limit
from seed_assets.fetching.budgets.allowances import Allowances
from seed_assets.fetching.budgets.ledger import Ledger
from seed_assets.fetching.budgets.pauses import longest_pause, pause_asked
from seed_assets.fetching.budgets.queues import Host, Queues
from seed_assets.fetching.failures import cause_of
from seed_assets.fetching.files import is_remote
from seed_assets.fetching.handles import PRIVATE, Exchange, Fault, Route
from seed_assets.fetching.headers import Headers, agents_of
from seed_assets.fetching.jobs import Job, NotSent
from seed_assets.fetching.messages import Outcome, Request, Response
from seed_assets.fetching.origins import Origin, OwnOrigins, Target, target_of
from seed_assets.fetching.proxies import Proxies
from seed_assets.fetching.transport import Transport
from seed_assets.storage import paths

if TYPE_CHECKING:
    from seed_assets.fetching.auth.sessions import Session

_AT_ONCE = 128  # over all hosts, unless `concurrency` is higher
_REFUSALS = 8


class Dispatcher:
    def __init__(self, project: Project, source: Source) -> None:
        self._source, self._limits = source, project.settings.limits
        self._size, self._longest_pause = size_limit(source, self._limits), longest_pause(source.retry)
        spool, agents, bandwidth = paths.spool_dir(project.root), agents_of(source), project.settings.bandwidth
        self._own, self._addresses, self._proxies = OwnOrigins(source), Addresses(), Proxies(source.proxy)
        self._credentials = Credentials(project.root, source, agents[0], self._proxies)
        self._headers = Headers(source, self._own, self._credentials)
        self._robots = robots.Robots(agents, self.send) if source.obeys_robots else None
        self._ledger = ledger = Ledger(project.root)
        self._queues = Queues(Allowances(project, source), ledger, self._addresses, self._longest_pause)
        meter = (lambda size: ledger.spend("bandwidth", size / bandwidth)) if bandwidth else None
        self._transport = Transport[Job](source.timeout, spool, source.source_type == "file", meter)
        self.cookies, self.paused_for, self.is_throttled = self._transport.cookies, self._queues.paused_for, False
        self.resting = self._queues.resting
        self.session: Session | None = None
        if isinstance(source.auth, FormLogin):
            from seed_assets.fetching.auth import sessions

            self.session = sessions.Session(project.root, source.auth, self)

    def close(self) -> None:
        self._transport.close()
        self._ledger.close()
        self._credentials.close()
        if self.session:
            self.session.close()

    def job(self, request: Request, headers: Mapping[str, str], then: Callable[[Outcome], None]) -> Job:
        """Raises ValueError for what is no http(s) URL."""
        target = self._unsigned(target_of(request.url))
        if request.linked_from is None:
            self._own.add(target)
        return Job(request, then, headers, target, request.method, request.body, self._is_public(request.linked_from))

    def is_own(self, origin: Origin) -> bool:
        return origin in self._own.logins

    def signs(self, job: Job) -> bool:
        """Whether its present hop gets the source's credentials, cookies and headers."""
        return job.target.origin in self._own.logins and not job.is_anonymous

    def send(self, job: Job) -> None:
        if self.session and self.session.holds(job):
            return
        if self._robots and not job.errand:
            rules = self._robots.rules_for(job)
            if rules is None:
                self._robots.hold(job)
                return
            if refusal := rules.refusal(job, self._longest_pause):
                job.then(refusal)
                return
            self._queues.host(job.target.origin).crawl_delay = rules.crawl_delay
        self._queues.add(job)

    def cancel(self, job: Job) -> None:
        """It gets no outcome, and gives its place at the host back."""
        job.is_cancelled = True
        if job.is_out:
            job.is_out = False
            self._transport.abort(job)
            self._queues.release(self._queues.host(job.target.origin))

    def start_ready(self) -> bool:
        if self.session:
            self.session.attend(is_idle=not self._transport)
        at_once = 1 if self.is_throttled else max(_AT_ONCE, self._source.concurrency)
        ready, refused = self._queues.take(at_once - len(self._transport))
        for job in refused:
            job.then(job.failed(self._closure(self._queues.host(job.target.origin)), exhausted=True))
        is_unused = False
        for job in ready:
            host = self._queues.host(job.target.origin)
            try:
                if not (job.is_cancelled or (self.session and self.session.holds(job))):
                    self._start(job)
            except NotSent as reason:
                self._not_sent(job, reason)
            if not job.is_out:
                is_unused = True
                self._queues.release(host)
        if is_unused:
            self._queues.take(0)
            self._queues.wake_at = 0
        return bool(ready)

    def drive(self, until: float, bells: Sequence[int] = ()) -> bool:
        """Waits for the network, or for the descriptors `bells`, at most once."""
        exchanges = self._transport.drive(min(until, self._queues.wake_at) - time.monotonic(), bells)
        for job, exchange in exchanges:
            self._settle(job, exchange)
        return bool(exchanges)

    def _is_public(self, url: str | None) -> bool:
        return url is not None and is_remote(url) and self._addresses.is_public(target_of(url).origin.host)

    def _unsigned(self, target: Target) -> Target:
        url = self._credentials.unsigned(target.url)
        return target if url is target.url else target._replace(url=url)

    def _start(self, job: Job) -> None:
        url, origin, _ = job.target
        signs, job.proxy = self.signs(job), self._proxies.to(origin, job.failed_proxies)
        if job.proxy and job.public_only and self._addresses.resolves_privately(origin.host):
            raise NotSent(PRIVATE, forbidden=True)
        size = robots.SIZE if job.errand == "robots" else self._size
        if job.request.cut_at and not job.errand:
            size = SizeLimit(job.request.cut_at, None, only_html=True)
        route = Route(size, job.proxy, signs, job.public_only, job.decompresses)
        message = self._headers.message(job, signs)
        self._transport.start(self._credentials.signed(url) if signs else url, message, route, job)
        job.is_out = True

    def _settle(self, job: Job, exchange: Exchange) -> None:
        response, fault, tokens = exchange.response, exchange.fault, self._credentials.tokens
        status, response.url, job.is_out = response.status, job.target.url, False
        host = self._queues.host(job.target.origin)
        if job.proxy and self._proxies.deserves_another(job.proxy, job.failed_proxies, exchange):
            self._queues.release(host)
            job.note(response)
            self._queues.add(job)
            return
        pause = pause_asked(response)
        is_throttled = status in (429, 503) or (status == 403 and pause is not None)
        self._observe(host, exchange, is_throttled)
        can_wait = not pause or self._queues.pause(host, pause)
        if tokens and job.token and 200 <= status < 400:
            tokens.accepted()
        if self.session and not fault and not is_throttled and self.session.is_refused(job, response):
            return
        if fault is Fault.FORBIDDEN:
            job.then(job.failed(PRIVATE, forbidden=True))
        elif fault is Fault.LASTING:
            job.then(job.failed(cause_of(response), response))
        elif fault is Fault.MISLABELLED and job.decompresses:
            job.decompresses = False
            job.note(response)
            self._queues.add(job)
        elif fault or is_throttled or retries.is_passing(status, self._source.retry):
            if can_wait:
                self._retry(job, cause_of(response), response)
            else:
                job.then(job.failed(f"{cause_of(response)}; {self._closure(host)}", response, exhausted=True))
        elif 200 <= status < 300 or (status == 304 and (job.request.etag or job.request.last_modified)):
            job.then(Outcome(response, earlier=job.earlier))
        elif status in redirects.STATUSES:
            self._redirect(job, response)
        elif status == 401 and tokens and job.token and job.refusals < _REFUSALS and tokens.refused(job.token):
            job.refusals += 1
            job.note(response)
            self._queues.add(job)
        else:
            job.then(job.failed(cause_of(response), response))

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
        self.send(job)

    def _not_sent(self, job: Job, reason: NotSent, response: Response | None = None) -> None:
        if reason.passing:
            self._retry(job, str(reason), response)
        else:
            job.then(job.failed(str(reason), response, forbidden=reason.forbidden))

    def _retry(self, job: Job, cause: str, response: Response | None) -> None:
        if job.retries >= self._source.retry.times:
            tries = f"; gave up after {job.retries + 1} tries (`retry.times`)" if job.retries else ""
            job.then(job.failed(cause + tries, response, exhausted=True))
            return
        if response:
            job.note(response)
            delete_spooled(response)
        self._queues.add_later(job, retries.backoff(job.retries, self._source.retry))
        job.retries += 1

    def _closure(self, host: Host) -> str:
        asked = f"the host asks for a pause of {host.closed_until - time.monotonic():.0f} s"
        return f"{asked}, over the limit of {self._longest_pause:g} s; run again later, or raise `retry.max_wait`"
