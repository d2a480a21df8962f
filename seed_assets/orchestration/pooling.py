"""Workers that go on to another step, where Dagster's multiprocess executor would start a process for each.

A new process takes longer over a small source than one that has run a step before.
"""

import multiprocessing
import resource
import signal
import sys
import threading
import time
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from multiprocessing.connection import Connection, wait
from multiprocessing.process import BaseProcess
from types import SimpleNamespace
from typing import Any

import psutil
from dagster._core.executor import child_process_executor as stock
from dagster._core.executor import multiprocess

from seed_assets.config import functions, secrets
from seed_assets.orchestration.watchdog import Watchdog

_IDLE_SECONDS = 2
_MOST_GROWTH = 128 * 2**20  # One that has needed more memory than this ends, to give it back.
_BYTES_IN_RSS = 1 if sys.platform == "darwin" else 2**10


@dataclass(eq=False)
class _Worker:
    process: BaseProcess
    pipe: Connection
    run: str = ""
    idle_since: float = 0


@dataclass(frozen=True)
class _Run:
    steps: Collection[str]
    watchdog: Watchdog
    busy: dict[Connection, _Worker] = field(default_factory=dict)


_lock = threading.Lock()
_idle: list[_Worker] = []
_retired: list[BaseProcess] = []
_runs: dict[str, _Run] = {}
_keepers: list[None] = []
_is_fit = True  # in a worker


@contextmanager
def kept() -> Iterator[None]:
    """The workers end when the last of those who keep them leaves."""
    _keepers.append(None)
    try:
        yield
    finally:
        _keepers.pop()
        if not _keepers:
            _retire(idle_for=0)
            while _retired:
                (process := _retired.pop()).join(1)
                process.kill()  # It may be frozen, or wait for a thread that a project's function left running.


@contextmanager
def using(id: str, steps: Collection[str], watchdog: Watchdog) -> Iterator[None]:
    """These steps of the run go to the pool. None outlives the run, which holds their locks."""
    with kept():
        run = _runs[id] = _Run(steps, watchdog)
        try:
            yield
        finally:
            del _runs[id]
            for worker in list(run.busy.values()):
                worker.process.kill()


def take_no_other_step() -> None:
    """Whatever made a step fail may have left its process unfit."""
    global _is_fit
    _is_fit = False


def _execute(context: Any, command: Any) -> Iterator[object]:
    """As `execute_child_process_command`, which still serves a project's own steps and any other executor's runs."""
    id, step = command.dagster_run.run_id, command.step_key
    if not (run := _runs.get(id)) or step not in run.steps:
        yield from stock.execute_child_process_command(context, command)
        return
    worker, goes_on, message = _take(context, id), False, None
    stop, command.term_event = command.term_event, None
    run.busy[worker.pipe] = worker
    run.watchdog.watch(step, worker.process.pid or 0)
    try:
        yield worker.process
        worker.pipe.send(command)
        while not isinstance(message := _next(worker, run.busy), bool):
            if stop and stop.is_set() and worker.process.is_alive():
                stop = None
                psutil.Process(worker.process.pid).send_signal(signal.SIGINT)
            yield message
        goes_on = message and stop is not None
    except (EOFError, OSError, psutil.NoSuchProcess):
        worker.process.join(1)
        raise stock.ChildProcessCrashException(worker.process.pid, worker.process.exitcode) from None  # type: ignore[no-untyped-call]
    finally:
        if not isinstance(message, bool):
            worker.process.kill()
        run.watchdog.forget(step)
        del run.busy[worker.pipe]
        worker.run, worker.idle_since = id, time.monotonic() if goes_on else float("-inf")
        with _lock:
            _idle.append(worker)
        _retire(_IDLE_SECONDS)


def _next(worker: _Worker, pipes: Iterable[Connection]) -> object:
    """None as soon as another of the run's workers has something to say."""
    if ready := wait(list(pipes), stock.TICK):
        return worker.pipe.recv() if worker.pipe in ready else None
    _retire(_IDLE_SECONDS)
    if not (worker.process.is_alive() or worker.pipe.poll()):
        raise EOFError  # A process that it started has its end of the pipe.
    return None


def _take(context: Any, run: str) -> _Worker:
    with _lock:
        # One that served this run has its job resolved. One with something to read has died.
        usable = [worker for worker in _idle if worker.idle_since > 0 and not worker.pipe.poll()]
        if usable:
            _idle.remove(worker := max(usable, key=lambda worker: (worker.run == run, worker.idle_since)))
            return worker
    ours, theirs = context.Pipe()
    with theirs:
        process = context.Process(target=_serve, args=(theirs,))
        process.start()
    return _Worker(process, ours)


def _retire(idle_for: float) -> None:
    with _lock:
        for worker in [worker for worker in _idle if time.monotonic() - worker.idle_since >= idle_for]:
            _idle.remove(worker)
            worker.pipe.close()
            _retired.append(worker.process)
        _retired[:] = [process for process in _retired if process.is_alive()]  # Each holds two descriptors.


def _serve(pipe: Connection) -> None:
    """Sends each step's events, and then whether it can take another."""
    memory, known, goes_on = _peak_memory(), secrets.known(), True

    def put(event: object) -> None:
        if isinstance(event, stock.ChildProcessSystemErrorEvent) or getattr(event, "is_failure", False):
            take_no_other_step()
        pipe.send(event)

    with suppress(EOFError, OSError, KeyboardInterrupt):
        while goes_on:
            command = pipe.recv()
            # A copy lacks the hash that came with it, which misses Dagster's cache of the job in any other process.
            job = command.recon_pipeline
            command.recon_pipeline = job.with_repository_load_data(job.repository.repository_load_data)
            command.term_event = multiprocessing.get_context("fork").Event()  # A signal stands in for the run's.
            stock._execute_command_in_child_process(SimpleNamespace(put=put), command)  # type: ignore[arg-type]
            # Or the next source would have this one's cookie taken out of its data, and import this one's modules.
            is_as_new = secrets.known() == known and not functions.have_run()
            pipe.send(goes_on := _is_fit and is_as_new and _peak_memory() - memory < _MOST_GROWTH)


def _peak_memory() -> int:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * _BYTES_IN_RSS


multiprocess.execute_child_process_command = _execute  # type: ignore[attr-defined,assignment]
