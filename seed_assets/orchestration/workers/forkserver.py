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


@contextmanager
def running(verbose: bool, preload: str = PRELOAD) -> Iterator[None]:
    forkserver.set_forkserver_preload([preload])
    with streams.turned_aside(verbose):  # standard output is for the command's own result
        forkserver.ensure_running()
    try:
        yield
    finally:
        # With nothing to do, it is still importing, and would not notice for a second that the command has ended.
        os.kill(_server(), signal.SIGKILL)
        os.waitpid(_server(), 0)


def restart(verbose: bool) -> None:
    """So that it loads the config again. The workers that it has forked go on."""
    os.kill(_server(), signal.SIGKILL)
    os.waitid(os.P_PID, _server(), os.WEXITED | os.WNOWAIT)
    with streams.turned_aside(verbose):
        forkserver.ensure_running()


def fork(function: Callable[..., None], *arguments: object) -> BaseProcess:
    process = multiprocessing.get_context("forkserver").Process(target=function, args=arguments)
    with _forking:
        if not _server():
            forkserver.set_forkserver_preload([PRELOAD])
        # Or the worker would import the command's script, and with Dagster's own command all of Dagster.
        main, sys.modules["__main__"] = sys.modules["__main__"], ModuleType("__main__")
        try:
            process.start()
        finally:
            sys.modules["__main__"] = main
    return process


def kill(pid: int) -> None:
    """With the processes that it has started."""
    import psutil

    with suppress(psutil.NoSuchProcess):
        for process in (worker := psutil.Process(pid), *worker.children(recursive=True)):
            with suppress(psutil.NoSuchProcess):
                process.kill()


def _server() -> int:
    pid: int = forkserver._forkserver._forkserver_pid  # type: ignore[attr-defined]
    return pid
