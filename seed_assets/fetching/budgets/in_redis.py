"""A cluster's budgets and their users, in Redis and by its clock."""

import secrets
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from typing import TypeVar

from seed_assets.errors import ClusterError
from seed_assets.storage.cluster.places import Place
from seed_assets.storage.cluster.redis import Script

T = TypeVar("T")

_TRUSTED_FOR = 0.25

_SWAP = Script("""
local entry, clock = redis.call('GET', KEYS[1]) or '', redis.call('TIME')
local is_same = entry == ARGV[1] and ARGV[2] ~= ''
if is_same then redis.call('SET', KEYS[1], ARGV[2], 'EX', 86400) end
return {is_same and 1 or 0, entry, clock[1], clock[2]}
""")
_ROLL = Script("""
local clock = redis.call('TIME')
local now = clock[1] + clock[2] / 1e6
if ARGV[1] then redis.call('ZADD', KEYS[1], now + ARGV[2], ARGV[1]) end
redis.call('ZREMRANGEBYSCORE', KEYS[1], '-inf', now)
return redis.call('ZRANGE', KEYS[1], 0, -1)
""")


class RedisBoard:
    """Edits the entry as it last saw it, and again if that has changed: mostly one round trip, and no lock to lose."""

    ask_soon = 0.01

    def __init__(self, place: Place) -> None:
        self._place = place
        self._last: dict[str, bytes] = {}
        self._offset: float | None = None  # of Redis's clock from the monotonic one

    def change(self, name: str, edit: Callable[[bytes, float], tuple[bytes, T]]) -> T:
        while True:
            entry = b""  # only reads, until the time is known
            if self._offset is not None:
                entry, answer = edit(self._last.get(name, b""), time.monotonic() + self._offset)
            sent = time.monotonic()
            swapped, found, seconds, micros = _SWAP(self._place, f"budget:{name}", self._last.get(name, b""), entry)
            clock = int(seconds) + int(micros) / 1e6
            self._offset = min(max(self._offset or 0, clock - time.monotonic()), clock - sent)
            self._last[name] = entry if swapped else found
            if swapped:
                return answer

    def release(self, name: str) -> None:
        """An entry is small, and forgetting it would cost a round trip."""

    def close(self) -> None:
        self._last.clear()


class RedisMembers:
    """A thread keeps each on the roll, however long its owner is busy."""

    def __init__(self, place: Place, name: str) -> None:
        self._place, self._key, self._id = place, f"members:{name}", secrets.randbits(64)
        self._life = min(place.heartbeat, 10)  # seconds until a silent member is taken for dead
        self._alive: set[int] = set()
        self._read_at = 0.0
        self._left = threading.Event()
        self._thread: threading.Thread | None = None

    @property
    def me(self) -> int:
        self.join()
        return self._id

    def join(self) -> None:
        if not self._thread:
            _ROLL(self._place, self._key, self._id, self._life)
            self._left.clear()
            self._thread = threading.Thread(target=self._stay, name="member", daemon=True)
            self._thread.start()

    def is_alive(self, member: int) -> bool:
        if member not in self._alive or time.monotonic() - self._read_at > _TRUSTED_FOR:
            self.any_alive()
        return member in self._alive

    def any_alive(self) -> bool:
        self._alive, self._read_at = set(map(int, _ROLL(self._place, self._key))), time.monotonic()
        return bool(self._alive)

    def leave(self) -> None:
        if self._thread:
            self._left.set()
            self._thread.join()
            self._thread = None
            self._sign(0)

    def _stay(self) -> None:
        while not self._left.wait(self._life / 5):
            self._sign(self._life)

    def _sign(self, seconds: float) -> None:
        with suppress(ClusterError):
            _ROLL(self._place, self._key, self._id, seconds, patience=0.01)
