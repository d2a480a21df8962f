"""robots.txt as RFC 9309 has it: fetched once for each origin, while that origin's jobs wait."""

import codecs
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import TYPE_CHECKING

from seed_assets.fetching.bodies import SizeLimit
from seed_assets.fetching.jobs import Job
from seed_assets.fetching.messages import Outcome, Request
from seed_assets.fetching.origins import Origin, target_of

if TYPE_CHECKING:
    from protego import Protego

SIZE = SizeLimit(2**20, None)
_KEPT_FOR = 24 * 3600
_FAILURE_KEPT_FOR = 60
_WAY_OUT = "with the site's permission, set `robots: false`"


@dataclass(frozen=True)
class Rules:
    agents: Sequence[str]
    parsed: "Protego | None" = None
    unreadable: Outcome | None = None

    @cached_property
    def crawl_delay(self) -> float:
        return max(self.parsed.crawl_delay(agent) or 0 for agent in self.agents) if self.parsed else 0

    def allows(self, url: str) -> bool:
        parsed = self.parsed
        return not self.unreadable and (parsed is None or all(parsed.can_fetch(url, agent) for agent in self.agents))

    def refusal(self, job: Job, longest_pause: float) -> Outcome | None:
        if self.unreadable:
            cause = f"all is forbidden while robots.txt cannot be read: {self.unreadable.failure}"
            # A lasting fault, such as a bad certificate, is a failure and no wish of the site's.
            exhausted = self.unreadable.exhausted
            return job.failed(cause, exhausted=exhausted, forbidden=exhausted or self.unreadable.forbidden)
        if not self.allows(job.target.url):
            return job.failed(f"forbidden by robots.txt; {_WAY_OUT}", forbidden=True)
        if (delay := self.crawl_delay) > longest_pause:
            return job.failed(f"robots.txt asks for {delay:g} s between requests; raise `retry.max_wait` to wait")
        return None


def parse(content: bytes, agents: Sequence[str]) -> Rules:
    from protego import Protego

    # Protego would take a byte order mark, or part of one, for the start of the first line's name.
    return Rules(agents, Protego.parse(content.lstrip(codecs.BOM_UTF8).decode(errors="replace")))


def _rules_in(outcome: Outcome, agents: Sequence[str]) -> Rules:
    response = outcome.response
    if response is not None and outcome.failure is None and isinstance(response.body, bytes):
        return parse(response.body, agents)
    # A 4xx, or redirects that lead nowhere, mean that there is no such file.
    is_absent = response is not None and 300 <= response.status < 500 and response.status not in (408, 429)
    return Rules(agents) if is_absent else Rules(agents, unreadable=outcome)


class Robots:
    def __init__(self, agents: Sequence[str], send: Callable[[Job], None]) -> None:
        self._agents, self._send = agents, send
        # By origin and `public_only`, since the address rule may keep one job from a file that another can read.
        self._known: dict[tuple[Origin, bool], tuple[Rules, float]] = {}
        self._waiting: dict[tuple[Origin, bool], list[Job]] = {}

    def rules_for(self, job: Job) -> Rules | None:
        known = self._known.get((job.target.origin, job.public_only))
        return known[0] if known and time.monotonic() < known[1] else None

    def hold(self, job: Job) -> None:
        """Fetches the missing file, unless that is under way, and then sends the job again."""
        key = (job.target.origin, job.public_only)
        waiting = self._waiting.setdefault(key, [])
        waiting.append(job)
        if len(waiting) == 1:
            url, then = f"{job.target.origin.url}/robots.txt", partial(self._learn, key)
            self._send(Job(Request(url), then, job.headers, target_of(url), "GET", None, job.public_only, "robots"))

    def _learn(self, key: tuple[Origin, bool], outcome: Outcome) -> None:
        rules = _rules_in(outcome, self._agents)
        if rules.unreadable:
            self._known[key] = (rules, time.monotonic() + _FAILURE_KEPT_FOR)
        else:
            self._known[key[0], False] = self._known[key[0], True] = (rules, time.monotonic() + _KEPT_FOR)
        for job in self._waiting.pop(key):
            self._send(job)
