"""Requests in, outcomes out, whether from a file, the network or a browser."""

import time
from collections import deque
from collections.abc import Mapping
from typing import TYPE_CHECKING, Self

from seed_assets.config.project import Project
from seed_assets.config.source import Source
from seed_assets.errors import SourceError
from seed_assets.fetching import files
from seed_assets.fetching.bodies import delete_spooled, size_limit
from seed_assets.fetching.dispatching import Dispatcher
from seed_assets.fetching.failures import failure
from seed_assets.fetching.jobs import Job
from seed_assets.fetching.messages import Outcome, Request
from seed_assets.storage import paths

if TYPE_CHECKING:
    from seed_assets.fetching.browser.rendering import Renderer


class Fetcher:
    """For one source, from one thread. No request moves between calls of `poll`."""

    def __init__(self, project: Project, source: Source) -> None:
        self._root, self._source, self.size_limit = project.root, source, size_limit(source, project.settings.limits)
        self._dispatcher = Dispatcher(project, source)
        self._renderer: Renderer | None = None
        if source.render:
            from seed_assets.fetching.browser import rendering

            self._renderer = rendering.Renderer(project, source, source.render, self._dispatcher)
        self._files: deque[tuple[Request, object]] = deque()
        self._finished: list[tuple[object, Outcome]] = []
        self._jobs: dict[int, Job] = {}  # by the id of their ticket
        self.pending = 0

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._dispatcher.close()
        if self._renderer:
            self._renderer.close()
        for _ticket, outcome in self._finished:
            delete_spooled(outcome.response)

    @property
    def paused_for(self) -> float:
        """The seconds left of the longest pause that a host asked for, and that holds requests back."""
        return self._dispatcher.paused_for()

    @property
    def resting(self) -> int:
        """How many of the pending requests wait to be tried again."""
        return self._dispatcher.resting()

    def throttle(self, on: bool) -> None:
        self._dispatcher.is_throttled = on

    def submit(self, request: Request, ticket: object, headers: Mapping[str, str] | None = None) -> None:
        """`ticket` comes back with the outcome. `headers` takes the place of the source's."""
        self.pending += 1
        if not files.is_remote(request.url):
            self._files.append((request, ticket))
            return
        headers = self._source.headers if headers is None else headers
        try:
            job = self._dispatcher.job(request, headers, lambda outcome: self._finish(ticket, outcome))
        except ValueError:
            self._finished.append((ticket, Outcome(None, failure(request.url, "is no valid URL"))))
        else:
            self._jobs[id(ticket)] = job
            (self._renderer or self._dispatcher).send(job)

    def cancel(self, ticket: object) -> int:
        """Ends a request that is not rendered, if it has no outcome yet. Gives how many attempts were made at it."""
        if not (job := self._jobs.pop(id(ticket), None)):
            return 0
        attempts, job.then = len(job.earlier) + job.is_out, lambda _: None
        self._dispatcher.cancel(job)
        self.pending -= 1
        return attempts

    def poll(self, timeout: float, bell: int | None = None) -> list[tuple[object, Outcome]]:
        """Returns as soon as any request has its outcome, or none is pending, and after `timeout` at the latest.

        With a `bell` it waits only once, and no longer than until that descriptor can be read.
        """
        deadline = time.monotonic() + timeout
        if self._files:
            request, ticket = self._files.popleft()
            self._finished.append((ticket, files.read(self._root, request, self.size_limit)))
        try:
            self._start_ready()
            while self.pending:
                bells = [each for each in (bell, self._renderer.bell if self._renderer else None) if each is not None]
                self._dispatcher.drive(0 if self._finished else deadline, bells)
                # What takes the freed places is sent before returning, to be under way while the caller is busy.
                if self._start_ready() and self._finished and self._dispatcher.drive(0):
                    self._start_ready()
                if self._finished or bell is not None or time.monotonic() >= deadline:
                    break
        except OSError as error:
            raise SourceError(f"cannot keep the state of requests in {paths.state_dir(self._root)}: {error}") from error
        finished, self._finished = self._finished, []
        self.pending -= len(finished)
        return finished

    def _finish(self, ticket: object, outcome: Outcome) -> None:
        self._jobs.pop(id(ticket), None)
        self._finished.append((ticket, outcome))

    def _start_ready(self) -> bool:
        if self._renderer:
            self._renderer.attend()
        return self._dispatcher.start_ready()
