"""What every task does besides its work: take a seat, beat, mind the memory, and fail without telling a secret."""

import multiprocessing
import os
import socket
import threading
import time
import traceback
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from functools import cache
from typing import Any, Generic, TypeVar

import psutil

from seed_assets.config.project import Project
from seed_assets.config.secrets import redact
from seed_assets.errors import SeedError, StaleError
from seed_assets.orchestration import capacity, outcomes
from seed_assets.orchestration.workers.memory import free_share
from seed_assets.sources.progress import Progress
from seed_assets.storage import heartbeats

T = TypeVar("T")

_BEAT_SECONDS = 0.25
_BEATS_PER_MEMORY_CHECK = 4
_BEATS_IN_RATE = 20


@dataclass(frozen=True)
class Task(Generic[T]):
    run: str
    asset: str
    step: str
    job: Callable[[Project, Progress], T]


class FailedError(Exception):
    """With what went wrong, and the traceback of an unexpected error. Neither tells a secret."""

    @classmethod
    def of(cls, error: BaseException) -> "FailedError":
        trace = "" if isinstance(error, SeedError) else redact("".join(traceback.format_exception(error)))
        return cls(outcomes.explain(error), trace)


@dataclass(frozen=True)
class Post:
    """Of a process that a `seed worker` has started for one step."""

    worker: str
    progress: Progress = field(default_factory=Progress)


post: Post | None = None


def perform(project: Project, task: Task[T], interruption: type[BaseException] = KeyboardInterrupt) -> T:
    _die_with_the_run()
    pulse = _Pulse(project, task)
    pulse.start()
    try:
        with capacity.seat(project):
            pulse.phase = "working"
            return task.job(project, pulse.progress)
    except (KeyboardInterrupt, interruption):
        raise
    except BaseException as error:  # a panic in a Rust library is no Exception
        if post and isinstance(error, StaleError):
            os._exit(1)  # the step is another's now, and so is its place in the history
        raise FailedError.of(error) from None
    finally:
        pulse.stop()


def is_under_pressure(used: int, allowed: int | None, free: float, already: bool) -> bool:
    """It ends at a lower mark than it began at, so that workers do not flap between the two paces."""
    margin = 0.1 if already else 0.0
    return free < 0.1 + margin / 2 or (allowed is not None and used > (0.8 - margin) * allowed)


class _Pulse(threading.Thread):
    def __init__(self, project: Project, task: Task[Any]) -> None:
        super().__init__(daemon=True)
        self._post = post or Post("")
        self.progress, self.phase = self._post.progress, "queued"
        self._project, self._names = project, (socket.gethostname(), os.getpid(), task.run, task.step, task.asset)
        self._ended = threading.Event()

    def run(self) -> None:
        beats = memory = 0
        recent = deque([(time.monotonic(), 0)], maxlen=_BEATS_IN_RATE)
        while not self._ended.wait(_BEAT_SECONDS if beats else 0.05):
            if beats % _BEATS_PER_MEMORY_CHECK == 0:
                memory = self._mind_memory()
            beats += 1
            totals = asdict(self.progress)
            recent.append((time.monotonic(), totals["requests"]))
            rate = (recent[-1][1] - recent[0][1]) / (recent[-1][0] - recent[0][0])
            with suppress(OSError):  # a full disk is for the work itself to report
                beat = heartbeats.Heartbeat(
                    *self._names, self.phase, time.time(), memory, **totals, rate=rate, worker=self._post.worker
                )
                heartbeats.write(self._project.root, beat)

    def stop(self) -> None:
        self._ended.set()
        self.join()
        heartbeats.erase(self._project.root, os.getpid())

    def _mind_memory(self) -> int:
        own: int = psutil.Process().memory_full_info().uss
        others = sum(beat.memory for beat in heartbeats.read_all(self._project.root) if beat.pid != os.getpid())
        self.progress.throttled = is_under_pressure(
            own + others, self._project.settings.memory, free_share(), self.progress.throttled
        )
        return own


@cache
def _die_with_the_run() -> None:
    """The run's process holds the source's lock, so no worker may outlive it."""
    if parent := multiprocessing.parent_process():

        def wait() -> None:
            parent.join()
            os._exit(1)

        threading.Thread(target=wait, daemon=True).start()
