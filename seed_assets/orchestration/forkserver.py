"""The process that workers are forked from, started early so that its imports overlap those of the command."""

import os
import signal
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from multiprocessing import forkserver

from seed_assets.orchestration import streams

PRELOAD = ["seed_assets.orchestration.preload"]
ON_A_WORKER = ["seed_assets.orchestration.cluster.history", "seed_assets.orchestration.cluster.stepping", *PRELOAD]


@contextmanager
def running(verbose: bool, preload: Sequence[str] = PRELOAD) -> Iterator[None]:
    forkserver.set_forkserver_preload(list(preload))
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


def kill_workers() -> None:
    import psutil

    for worker in psutil.Process(_server()).children(recursive=True):
        with suppress(psutil.NoSuchProcess):
            worker.kill()


def _server() -> int:
    pid: int = forkserver._forkserver._forkserver_pid  # type: ignore[attr-defined]
    return pid
