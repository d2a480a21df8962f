"""The jobs that wait for their host's budget. Each host has its own queue, so that none holds up another."""

import heapq
import itertools
import math
import time
from collections import deque

from seed_assets.fetching.addresses import Addresses
from seed_assets.fetching.budgets.allowances import Allowance, Allowances
from seed_assets.fetching.budgets.congestion import Window
from seed_assets.fetching.budgets.ledger import Ledger
from seed_assets.fetching.jobs import Job
from seed_assets.fetching.origins import Origin


class Host:
    def __init__(self, origin: Origin, allowance: Allowance) -> None:
        self.name, self.key, self.allowance = origin.host, f"{origin.host}:{origin.port}", allowance
        self.window = Window(allowance.concurrency)
        self.jobs: deque[Job] = deque()
        self.running = 0
        self.crawl_delay = 0.0
        self.ask_at = 0.0
        self.paused_until = 0.0
        self.closed_until = 0.0  # the end of a pause that is too long to wait for


class Queues:
    def __init__(self, allowances: Allowances, ledger: Ledger, addresses: Addresses, longest_pause: float) -> None:
        self._allowances, self._ledger, self._addresses, self._longest = allowances, ledger, addresses, longest_pause
        self._hosts: dict[tuple[str, int], Host] = {}
        self._waiting: dict[Host, None] = {}
        self._released: set[Host] = set()  # since the ledger was last told
        self._later: list[tuple[float, int, Job]] = []
        self._order = itertools.count()
        self.wake_at = math.inf

    def host(self, origin: Origin) -> Host:
        key = (origin.host, origin.port)
        if key not in self._hosts:
            self._hosts[key] = Host(origin, self._allowances.of(*key))
        return self._hosts[key]

    def add(self, job: Job) -> None:
        """A job that has begun, or that others depend on, goes first."""
        host = self.host(job.target.origin)
        if not host.jobs:
            host.ask_at = 0
        if job.earlier or job.retries or job.errand or job.request.is_urgent:
            host.jobs.appendleft(job)
        else:
            host.jobs.append(job)
        self._waiting[host] = None

    def add_later(self, job: Job, seconds: float) -> None:
        heapq.heappush(self._later, (time.monotonic() + seconds, next(self._order), job))

    def resting(self) -> int:
        return len(self._later)

    def release(self, host: Host) -> None:
        host.running -= 1
        host.ask_at = 0
        self._released.add(host)

    def pause(self, host: Host, seconds: float) -> bool:
        """False if it is too long. Such a pause is not stored, as other credentials may well end it."""
        if seconds > self._longest:
            host.closed_until = time.monotonic() + seconds
            return False
        self._ledger.pause(host.key, seconds)
        return True

    def paused_for(self) -> float:
        return max(0, max((host.paused_until for host in self._waiting), default=0) - time.monotonic())

    def take(self, room: int) -> tuple[list[Job], list[Job]]:
        """The jobs that may start now, each to be released later; and those whose host is closed."""
        now = time.monotonic()
        due = []
        while self._later and self._later[0][0] <= now:
            due.append(heapq.heappop(self._later)[2])
        for job in reversed(due):
            self.add(job)
        self.wake_at = self._later[0][0] if self._later else math.inf
        ready: list[Job] = []
        refused: list[Job] = []
        for host in list(self._waiting):
            if len(ready) >= room:
                break
            if now < host.closed_until:
                refused += host.jobs
                host.jobs.clear()
                host.ask_at = 0
            while host.jobs and host.jobs[0].is_cancelled:
                host.jobs.popleft()
            if now >= host.ask_at:
                ready += self._claim(host, min(len(host.jobs), room - len(ready)), now)
            if host.jobs:
                self.wake_at = min(self.wake_at, host.ask_at)
        for host in list(self._released):
            self._claim(host, 0, now)
        return ready, refused

    def _claim(self, host: Host, wanted: int, now: float) -> list[Job]:
        allowance = host.allowance
        interval = allowance.private_interval
        if allowance.public_interval > interval and self._addresses.may_be_public(host.name):
            interval = allowance.public_interval
        interval = max(interval, host.crawl_delay)
        grant = self._ledger.claim(host.key, host.running, wanted, host.window.size, interval)
        host.paused_until = now + grant.paused_for
        if grant.paused_for > self._longest:
            host.closed_until = now + grant.paused_for
        host.running += grant.requests
        host.ask_at = now + grant.ask_in if wanted else 0
        self._released.discard(host)
        jobs = [host.jobs.popleft() for _ in range(grant.requests)]
        if jobs or not host.jobs:
            # To the back of the line, for when there is not room for all hosts.
            self._waiting.pop(host, None)
            if host.jobs:
                self._waiting[host] = None
        return jobs
