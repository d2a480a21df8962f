"""Workers, each of which does one task after another: a new process takes longer over a small source."""

import pickle
import resource
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import lru_cache
from multiprocessing.connection import Connection, Pipe
from multiprocessing.process import BaseProcess
from typing import Any, cast

import psutil

from seed_assets.config import functions, secrets
from seed_assets.config.project import Project
from seed_assets.orchestration.workers import forkserver, tasks
from seed_assets.orchestration.workers.tasks import FailedError, Task

_TICK = 0.1
_IDLE_SECONDS = 2
_MOST_GROWTH = 128 * 2**20  # One that has needed more memory than this ends, to give it back.
_BYTES_IN_RSS = 1 if sys.platform == "darwin" else 2**10


class DiedError(Exception):
    """A worker ended in the middle of its task."""


@dataclass(eq=False)
class Worker:
    child: BaseProcess  # which passes for dead once the fork server is
    process: psutil.Process
    pipe: Connection
    task: Task[Any] | None = None  # that it has yet to give the result of
    is_awaited: bool = False
    is_fit: bool = True
    idle_since: float = 0

    def begin(self, project: Project, task: Task[Any]) -> None:
        self.task = task
        with suppress(OSError):  # `result` tells of it
            self.pipe.send((_packed(project), task))

    def result(self, attend: Callable[[], None]) -> Any:
        """`attend` is called again and again while the task lasts."""
        self.is_awaited = True
        try:
            while not self.pipe.poll(_TICK):
                attend()
                _retire(_IDLE_SECONDS)
                if not (self.is_alive() or self.pipe.poll()):
                    raise EOFError  # A process that it started has its end of the pipe.
            result, is_fit = self.pipe.recv()
        except (EOFError, OSError):
            self.child.join(1)
            raise DiedError(f"worker {self.process.pid} ended with status {self.child.exitcode}") from None
        self.task, self.is_awaited, self.is_fit = None, False, self.is_fit and is_fit
        if isinstance(result, FailedError):
            raise result
        return result

    def is_alive(self) -> bool:
        with suppress(psutil.NoSuchProcess):
            return self.process.is_running() and self.process.status() != psutil.STATUS_ZOMBIE
        return False

    def kill(self) -> None:
        """With the processes that it has started."""
        with suppress(psutil.NoSuchProcess):
            for process in (self.process, *self.process.children(recursive=True)) if self.is_alive() else ():
                with suppress(psutil.NoSuchProcess):
                    process.kill()


_lock = threading.Lock()
_idle: list[Worker] = []
_taken: set[Worker] = set()
_retired: list[Worker] = []
_keepers: list[None] = []
_packs: list[tuple[Project, bytes]] = []


@contextmanager
def kept() -> Iterator[None]:
    """The workers end when the last of those who keep them leaves."""
    _keepers.append(None)
    try:
        yield
    finally:
        _keepers.pop()
        if not _keepers:
            end_tasks()
            _retire(idle_for=0)
            _packs.clear()
            while _retired:
                (worker := _retired.pop()).child.join(1)
                worker.kill()  # It may be frozen, or wait for a thread that a project's function left running.


def take() -> Worker:
    with _lock:
        # One with something to read has died.
        if usable := [worker for worker in _idle if worker.is_fit and not worker.pipe.poll()]:
            _idle.remove(worker := usable[-1])
            _taken.add(worker)
            return worker
    ours, theirs = Pipe()
    try:
        with theirs:
            child = forkserver.fork(_serve, theirs)
        worker = Worker(child, psutil.Process(child.pid), ours)
    except (EOFError, ConnectionError, psutil.NoSuchProcess):
        raise DiedError("a worker ended as it was being started") from None
    with _lock:
        _taken.add(worker)
    return worker


def at_work(run: str) -> dict[psutil.Process, str]:
    """With their assets. One that has ended its head start only waits for its step."""
    with _lock:
        return {
            worker.process: task.asset
            for worker in _taken
            if (task := worker.task) and task.run == run and (worker.is_awaited or not worker.pipe.poll())
        }


def give_back(worker: Worker) -> None:
    """A task that it has not finished is ended. The engine loses nothing to that."""
    if worker.task:
        worker.is_fit = False
        worker.kill()
    with _lock:
        if worker in _taken:
            _taken.remove(worker)
            worker.idle_since = time.monotonic()
            _idle.append(worker)
    _retire(_IDLE_SECONDS)


def end_tasks() -> None:
    for worker in list(_taken):
        give_back(worker)


def _retire(idle_for: float) -> None:
    with _lock:
        for worker in [each for each in _idle if not each.is_fit or time.monotonic() - each.idle_since >= idle_for]:
            _idle.remove(worker)
            worker.pipe.close()
            _retired.append(worker)
        _retired[:] = [worker for worker in _retired if worker.is_alive()]  # Each holds two descriptors.


def _packed(project: Project) -> bytes:
    """A worker goes by the config that its run was planned with, whatever the files now say."""
    if not (packed := next((packed for known, packed in _packs if known is project), None)):
        _packs.append((project, packed := pickle.dumps((project, secrets.known()))))
    return packed


@lru_cache(1)
def _unpacked(packed: bytes) -> Project:
    project, known = pickle.loads(packed)
    secrets.adopt(known)
    return cast(Project, project)


def _serve(pipe: Connection) -> None:
    """Sends each task's result, and whether it can take the task of another source or dataset."""
    memory = _peak_memory()
    with suppress(EOFError, OSError, KeyboardInterrupt):
        while True:
            packed, task = pipe.recv()
            project, known = _unpacked(packed), secrets.known()
            try:
                result = tasks.perform(project, task)
            except FailedError as error:
                result = error
            # Or the next source would have this one's cookie taken out of its data, and import this one's modules.
            is_as_new = secrets.known() == known and not functions.have_run() and not isinstance(result, FailedError)
            pipe.send((result, is_as_new and _peak_memory() - memory < _MOST_GROWTH))


def _peak_memory() -> int:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * _BYTES_IN_RSS
