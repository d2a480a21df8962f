"""Where the processes of one machine keep their budgets with no server: a tiny locked file for each host."""

import fcntl
import hashlib
import os
import time
from collections.abc import Callable
from pathlib import Path
from typing import Protocol, TypeVar

T = TypeVar("T")


class Board(Protocol):
    ask_soon: float  # how often it may be asked for a place that another process holds

    def change(self, name: str, edit: Callable[[bytes, float], tuple[bytes, T]]) -> T:
        """Atomic. `edit` gets the entry and the time, gives the new entry, and may be called more than once."""

    def release(self, name: str) -> None:
        """That entry will not be needed soon."""

    def close(self) -> None: ...


class FileBoard:
    ask_soon = 0.002

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._open: dict[str, int] = {}

    def change(self, name: str, edit: Callable[[bytes, float], tuple[bytes, T]]) -> T:
        if name not in self._open:
            self._folder.mkdir(parents=True, exist_ok=True)
            path = self._folder / f"{hashlib.sha256(name.encode()).hexdigest()[:24]}.v1"
            self._open[name] = os.open(path, os.O_RDWR | os.O_CREAT, 0o666)
        file = self._open[name]
        fcntl.flock(file, fcntl.LOCK_EX)
        try:
            entry, answer = edit(os.pread(file, 2**16, 0), time.time())
            os.pwrite(file, entry, 0)
        finally:
            fcntl.flock(file, fcntl.LOCK_UN)
        return answer

    def release(self, name: str) -> None:
        os.close(self._open.pop(name))

    def close(self) -> None:
        while self._open:
            os.close(self._open.popitem()[1])
