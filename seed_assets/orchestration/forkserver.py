"""The process that workers are forked from, started early so that its imports overlap those of the command."""

import os
import signal
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from multiprocessing import forkserver

PRELOAD = ["seed_assets.orchestration.preload"]


@contextmanager
def running(verbose: bool) -> Iterator[None]:
    forkserver.set_forkserver_preload(PRELOAD)
    with open(os.devnull, "wb") as nowhere, _output_to(2 if verbose else nowhere.fileno()):  # noqa: PTH123
        forkserver.ensure_running()
    try:
        yield
    finally:
        # With nothing to do, it is still importing, and would not notice for a second that the command has ended.
        os.kill(_server(), signal.SIGKILL)


def kill_workers() -> None:
    import psutil

    for worker in psutil.Process(_server()).children(recursive=True):
        with suppress(psutil.NoSuchProcess):
            worker.kill()


def _server() -> int:
    pid: int = forkserver._forkserver._forkserver_pid  # type: ignore[attr-defined]
    return pid


@contextmanager
def _output_to(target: int) -> Iterator[None]:
    """Workers inherit these, and standard output is for the command's own result."""
    kept = {stream: os.dup(stream) for stream in (1, 2)}
    try:
        for stream in kept:
            os.dup2(target, stream)
        yield
    finally:
        for stream, copy in kept.items():
            os.dup2(copy, stream)
            os.close(copy)
