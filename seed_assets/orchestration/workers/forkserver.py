"""The process that workers are forked from, started early so that its imports overlap those of the command."""

import multiprocessing
import os
import signal
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from multiprocessing import forkserver
from multiprocessing.process import BaseProcess
from types import ModuleType

from seed_assets.orchestration import streams

PRELOAD = "seed_assets.orchestration.workers.preload"
ON_A_WORKER = "seed_assets.orchestration.cluster.preload"

_forking = threading.Lock()
_is_over = threading.Event()
_verbose: bool | None = None  # None under Dagster's own commands, whose workers print where they do


@contextmanager
def running(verbose: bool, preload: str = PRELOAD) -> Iterator[None]:
    global _verbose
    _verbose = verbose
    forkserver.set_forkserver_preload([preload])
    with streams.turned_aside(verbose):  # standard output is for the command's own result
        forkserver.ensure_running()
    try:
        yield
    finally:
        _is_over.set()
        # With nothing to do, it is still importing, and would not notice for a second that the command has ended.
        _kill_server()
        while not _forking.acquire(timeout=0.1):  # a thread that found it dead is starting another
            _kill_server()
        _forking.release()
        if _kill_server():
            os.waitpid(_server(), 0)


def restart(verbose: bool) -> None:
    """So that it loads the config again. The workers that it has forked go on."""
    _kill_server()
    os.waitid(os.P_PID, _server(), os.WEXITED | os.WNOWAIT)
    with streams.turned_aside(verbose):
        forkserver.ensure_running()


def fork(function: Callable[..., None], *arguments: object) -> BaseProcess:
    """EOFError if the server dies first. The next fork starts another."""
    process = multiprocessing.get_context("forkserver").Process(target=_enter, args=(_verbose, function, *arguments))
    with _forking:
        if _is_over.is_set():
            raise EOFError
        if not _server():
            forkserver.set_forkserver_preload([PRELOAD])
        # Or the worker would import the command's script, and with Dagster's own command all of Dagster.
        main, sys.modules["__main__"] = sys.modules["__main__"], ModuleType("__main__")
        try:
            process.start()
        finally:
            sys.modules["__main__"] = main
    return process


def awaited() -> int | None:
    """The server's process id, while a fork waits for it."""
    return _server() if _forking.locked() else None


def _enter(verbose: bool | None, function: Callable[..., None], *arguments: object) -> None:
    if verbose is not None:
        streams.turn_aside(verbose)  # A server that replaced a dead one has the command's own streams.
    function(*arguments)


def _kill_server() -> bool:
    if pid := _server():
        with suppress(ProcessLookupError):
            os.kill(pid, signal.SIGKILL)
            return True
    return False


def _server() -> int:
    pid: int = forkserver._forkserver._forkserver_pid  # type: ignore[attr-defined]
    return pid
