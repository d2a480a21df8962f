"""Locks between the processes that work on one project: files on one machine, leases in a cluster."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from seed_assets.storage import paths
from seed_assets.storage.cluster.places import place_of


@contextmanager
def holding(root: Path, name: str, on_wait: Callable[[], None] = lambda: None) -> Iterator[str]:
    """It is freed if its holder dies. In a cluster it can also be lost, and gives a token; see `fencing`."""
    if place := place_of(root):
        from seed_assets.storage.cluster import leases

        with leases.lock(place, name, on_wait) as token:
            yield token
        return
    folder = paths.state_dir(root) / "locks"
    folder.mkdir(parents=True, exist_ok=True)
    lock = FileLock(folder / f"{name}.lock", thread_local=False)
    try:
        lock.acquire(blocking=False)
    except Timeout:
        on_wait()
        lock.acquire()
    try:
        yield ""
    finally:
        lock.release()
