"""Locks between the processes that work on one project. The system frees the lock of a process that dies."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from seed_assets.storage import paths


@contextmanager
def holding(root: Path, name: str, on_wait: Callable[[], None] = lambda: None) -> Iterator[None]:
    folder = paths.state_dir(root) / "locks"
    folder.mkdir(parents=True, exist_ok=True)
    lock = FileLock(folder / f"{name}.lock")
    try:
        lock.acquire(blocking=False)
    except Timeout:
        on_wait()
        lock.acquire()
    try:
        yield
    finally:
        lock.release()
