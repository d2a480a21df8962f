"""Opens a source's frontier, and names the workers that hold its leases."""

import functools
import os
import socket
import uuid
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

import psutil

from seed_assets.storage.cluster.places import place_of
from seed_assets.storage.frontier.in_sqlite import SqliteFrontier
from seed_assets.storage.frontier.protocol import Frontier


@contextmanager
def open_frontier(root: Path, source: str) -> Iterator[Frontier]:
    frontier: Frontier
    if place := place_of(root):
        from seed_assets.storage.frontier.in_redis import RedisFrontier

        frontier = RedisFrontier(place, source)
    else:
        frontier = SqliteFrontier(root, source)
    with closing(frontier):
        yield frontier


@contextmanager
def leasing(frontier: Frontier) -> Iterator[str]:
    """Gives a new worker's name. What it leaves unfinished waits again."""
    worker = worker_name()
    frontier.join(worker)
    try:
        yield worker
    finally:
        frontier.reclaim(lambda name: name == worker)


def worker_name() -> str:
    return f"{_machine()} {os.getpid()} {_birth(psutil.Process())} {uuid.uuid4().hex[:8]}"


def has_died(worker: str) -> bool:
    """Known only on the worker's own machine. Elsewhere its lease has to expire."""
    host, pid, birth, _ = worker.rsplit(" ", 3)
    if host != _machine():
        return False
    try:
        process = psutil.Process(int(pid))
        return process.status() == psutil.STATUS_ZOMBIE or abs(_birth(process) - int(birth)) > 2
    except psutil.Error:
        return True


@functools.cache
def _machine() -> str:
    """Machines and containers may share a name, and yet not see each other's processes."""
    with suppress(OSError):
        boot = Path("/proc/sys/kernel/random/boot_id").read_text()[:8]
        return f"{socket.gethostname()}/{boot}/{Path('/proc/self/ns/pid').stat().st_ino}"
    return socket.gethostname()


def _birth(process: psutil.Process) -> int:
    """Tells a process from a later one with the same number. Counted from the boot, as the clock may be set."""
    return round(process.create_time() - psutil.boot_time())
