"""Workers that go on to another step, where Dagster's multiprocess executor would start a process for each.

A new process takes several times as long over a small source as one that has run a step before.
"""

import multiprocessing
import resource
import signal
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from multiprocessing.connection import Connection, wait
from multiprocessing.process import BaseProcess
from types import SimpleNamespace
from typing import Any

import psutil
from dagster._core.executor import child_process_executor as stock
from dagster._core.executor import multiprocess

_IDLE_SECONDS = 2
_MOST_GROWTH = 128 * 2**20  # One that has needed more memory than this ends, to give it back.
_BYTES_IN_RSS = 1 if sys.platform == "darwin" else 2**10


@dataclass(eq=False)
class _Worker:
    process: BaseProcess
    pipe: Connection
    run: str = ""
    idle_since: float = 0


_lock = threading.Lock()
_idle: list[_Worker] = []
_retired: list[BaseProcess] = []
_busy: dict[str, set[Connection]] = {}  # for each user of the pool


@contextmanager
def using(run: str) -> Iterator[None]:
    """The steps of this run go to the pool. Its workers end when its last user leaves."""
    _busy[run] = set()
    try:
        yield
    finally:
        del _busy[run]
        if not _busy:
            _retire(idle_for=0)
            while _retired:
                _retired.pop().join(1)


def _execute(context: Any, command: Any) -> Iterator[object]:
    """As `execute_child_process_command`, which still serves any other executor's runs."""
    run = command.dagster_run.run_id
    if run not in _busy:
        yield from stock.execute_child_process_command(context, command)
        return
    worker, pipes, goes_on = _take(context, run), _busy[run], False
    stop, command.term_event = command.term_event, None
    pipes.add(worker.pipe)
    try:
        yield worker.process
        worker.pipe.send(command)
        while not isinstance(message := _next(worker, pipes), bool):
            if stop and stop.is_set() and worker.process.is_alive():
                stop = None
                psutil.Process(worker.process.pid).send_signal(signal.SIGINT)
            yield message
        goes_on = message and stop is not None
    except (EOFError, OSError, psutil.NoSuchProcess):
        worker.process.join(1)
        raise stock.ChildProcessCrashException(worker.process.pid, worker.process.exitcode) from None  # type: ignore[no-untyped-call]
    finally:
        pipes.remove(worker.pipe)
        worker.run, worker.idle_since = run, time.monotonic() if goes_on else float("-inf")
        with _lock:
            _idle.append(worker)
        _retire(_IDLE_SECONDS)


def _next(worker: _Worker, pipes: set[Connection]) -> object:
    """None as soon as another of the run's workers has something to say."""
    if ready := wait(pipes, stock.TICK):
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


def _serve(pipe: Connection) -> None:
    """Sends each step's events, and then whether it can take another."""
    at_first, goes_on = _peak_memory(), True
    with suppress(EOFError, OSError, KeyboardInterrupt):
        while goes_on:
            command = pipe.recv()
            # A copy lacks the hash that came with it, which misses Dagster's cache of the job in any other process.
            job = command.recon_pipeline
            command.recon_pipeline = job.with_repository_load_data(job.repository.repository_load_data)
            command.term_event = multiprocessing.get_context("fork").Event()  # A signal stands in for the run's.
            stock._execute_command_in_child_process(SimpleNamespace(put=pipe.send), command)  # type: ignore[arg-type]
            pipe.send(goes_on := _peak_memory() - at_first < _MOST_GROWTH)


def _peak_memory() -> int:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * _BYTES_IN_RSS


multiprocess.execute_child_process_command = _execute  # type: ignore[attr-defined,assignment]
