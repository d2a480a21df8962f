"""Which users of something that processes share are alive."""

import fcntl
import os
import secrets
import time
from pathlib import Path
from typing import Protocol

from seed_assets.storage import paths
from seed_assets.storage.cluster.places import place_of

_TRUSTED_FOR = 0.1


class Members(Protocol):
    @property
    def me(self) -> int:
        """Joins on first use."""

    def join(self) -> None: ...

    def is_alive(self, member: int) -> bool: ...

    def any_alive(self) -> bool: ...

    def leave(self) -> None: ...


def members_of(root: Path, name: str) -> Members:
    if place := place_of(root):
        from seed_assets.fetching.budgets.in_redis import RedisMembers

        return RedisMembers(place, name)
    return _FileMembers(paths.state_dir(root) / name)


class _FileMembers:
    """Each locks a file, and the system frees the lock of one that dies."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._id, self._file = secrets.randbits(64), -1
        self._alive_until: dict[int, float] = {}

    @property
    def me(self) -> int:
        self.join()
        return self._id

    def join(self) -> None:
        if self._file < 0:
            self._folder.mkdir(parents=True, exist_ok=True)
            # Locked before it has its name, or another could take it for dead.
            draft = self._path(self._id).with_suffix(".new")
            self._file = os.open(draft, os.O_RDWR | os.O_CREAT, 0o666)
            fcntl.flock(self._file, fcntl.LOCK_EX)
            draft.replace(self._path(self._id))

    def is_alive(self, member: int) -> bool:
        now = time.monotonic()
        if now < self._alive_until.get(member, 0):
            return True
        try:
            with self._path(member).open("rb") as file:
                fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
                self._path(member).unlink()
        except BlockingIOError:
            self._alive_until[member] = now + _TRUSTED_FOR
            return True
        except FileNotFoundError:
            pass
        return False

    def any_alive(self) -> bool:
        self._alive_until.clear()
        return any(self.is_alive(int(path.stem, 16)) for path in self._folder.glob("*.member"))

    def leave(self) -> None:
        if self._file >= 0:
            self._path(self._id).unlink(missing_ok=True)
            os.close(self._file)
            self._file = -1

    def _path(self, member: int) -> Path:
        return self._folder / f"{member:016x}.member"
