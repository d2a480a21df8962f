"""Budgets that the processes of one machine share with no server: a tiny locked file for each host."""

import fcntl
import hashlib
import os
import struct
import time
from pathlib import Path

from seed_assets.fetching.members import Members
from seed_assets.fetching.sharing import ASK_EVERY, Grant, Seat, divide

_HEAD = struct.Struct("<ddI")  # the last start, the end of the pause, the number of seats
_SEAT = struct.Struct("<QIIIddd")
_MOST = 2**31


class Ledger:
    """`claim`, `pause` and `spend` are all that a store of budgets has to offer."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._members = Members(folder)
        self._open: dict[str, int] = {}

    def claim(self, host: str, running: int, waiting: int, concurrency: int, interval: float) -> Grant:
        """States this process's needs and limits, and takes what it may start now."""
        me = self._members.me
        file = self._lock(host)
        try:
            now = time.time()
            last_start, paused_until, seats = _read(file)
            since = next((seat.since for seat in seats if seat.member == me and seat.waiting), now)
            others = [seat for seat in seats if seat.member != me and self._members.is_alive(seat.member)]
            concurrency = min(concurrency, _MOST)
            mine = Seat(me, running, waiting, concurrency, interval, since, now)
            if now < paused_until:
                grant = Grant(0, min(paused_until - now, ASK_EVERY), paused_until - now)
            else:
                # The clock may have been set back since the last start.
                grant, last_start = divide(mine, others, min(last_start, now), now)
            if count := grant.requests:
                mine = Seat(me, running + count, waiting - count, concurrency, interval, now, now)
            _write(file, last_start, paused_until, [*others, mine] if running or waiting else others)
            running += count
        finally:
            self._unlock(host, keep_open=running > 0)
        return grant

    def pause(self, host: str, seconds: float) -> None:
        file = self._lock(host)
        try:
            last_start, paused_until, seats = _read(file)
            _write(file, last_start, max(paused_until, time.time() + seconds), seats)
        finally:
            self._unlock(host, keep_open=False)

    def spend(self, name: str, seconds: float) -> float:
        """Books time on something that all take turns at. Gives the seconds until that time is over."""
        file = self._lock(name)
        try:
            now = time.time()
            booked_until = max(_read(file)[0], now - ASK_EVERY) + seconds
            _write(file, booked_until, 0, [])
        finally:
            self._unlock(name, keep_open=True)
        return booked_until - now

    def close(self) -> None:
        while self._open:
            os.close(self._open.popitem()[1])
        self._members.leave()

    def _lock(self, name: str) -> int:
        if name not in self._open:
            self._folder.mkdir(parents=True, exist_ok=True)
            path = self._folder / f"{hashlib.sha256(name.encode()).hexdigest()[:24]}.v1"
            self._open[name] = os.open(path, os.O_RDWR | os.O_CREAT, 0o666)
        fcntl.flock(self._open[name], fcntl.LOCK_EX)
        return self._open[name]

    def _unlock(self, name: str, keep_open: bool) -> None:
        fcntl.flock(self._open[name], fcntl.LOCK_UN)
        if not keep_open:
            os.close(self._open.pop(name))


def _read(file: int) -> tuple[float, float, list[Seat]]:
    content = os.pread(file, 2**16, 0)
    try:
        last_start, paused_until, count = _HEAD.unpack_from(content)
        packed = content[_HEAD.size : _HEAD.size + count * _SEAT.size]
        return last_start, paused_until, [Seat(*values) for values in _SEAT.iter_unpack(packed)]
    except struct.error:  # New, or torn by a power cut.
        return 0, 0, []


def _write(file: int, last_start: float, paused_until: float, seats: list[Seat]) -> None:
    os.pwrite(file, _HEAD.pack(last_start, paused_until, len(seats)) + b"".join([_SEAT.pack(*s) for s in seats]), 0)
