"""The time-outs, on a clock that stands still while nobody attends to the transfers."""

import time

from seed_assets.config.access import Timeout

LOWEST_SPEED = 1024  # bytes a second
_TOTAL = 15
_SHORT_ABSENCE = 0.02


def total_of(timeout: Timeout) -> float:
    return timeout.total or max(_TOTAL, timeout.connect + timeout.read)


class Clock:
    """libcurl's own time-outs would blame the server for the time that the caller spends between polls."""

    def __init__(self) -> None:
        self.now = 0.0
        self._last = time.monotonic()

    def tick(self, waited: float = 0) -> float:
        """`waited` is how long the process meant to wait for the network since the last tick."""
        real = time.monotonic()
        self.now += min(real - self._last, waited + _SHORT_ABSENCE)
        self._last = real
        return self.now

    def skip(self) -> None:
        self._last = time.monotonic()


class Deadlines:
    """Those of one transfer."""

    __slots__ = ("_is_download", "_moved", "_moved_at", "_stretch", "_timeout", "started")

    def __init__(self, timeout: Timeout, is_download: bool, now: float) -> None:
        self._timeout, self._is_download = timeout, is_download
        self.started = self._moved_at = now
        self._moved = -1
        self._stretch = (now, 0)

    def missed(self, now: float, is_connected: bool, moved: int) -> str | None:
        """`moved` counts the bytes sent and received so far."""
        timeout = self._timeout
        if not is_connected:
            if now - self.started > timeout.connect:
                return f"timed out with no connection after {timeout.connect:g} s (`timeout.connect`)"
        elif moved != self._moved:
            self._moved, self._moved_at = moved, now
        elif now - self._moved_at > timeout.read:
            return f"timed out after {timeout.read:g} s of silence (`timeout.read`)"
        if self._is_download and timeout.total is None:
            return self._too_slow(now, moved) if is_connected else None
        total = total_of(timeout)
        return f"timed out, unfinished after {total:g} s (`timeout.total`)" if now - self.started > total else None

    def _too_slow(self, now: float, moved: int) -> str | None:
        since, before = self._stretch
        length = 3 * self._timeout.read
        if now - since < length:
            return None
        self._stretch = (now, moved)
        if moved - before >= LOWEST_SPEED * length:
            return None
        return f"timed out at under {LOWEST_SPEED} bytes a second for {length:g} s; set `timeout.total` to allow that"
