"""The budgets that all of a project's processes share: for each host its last start, its pause, and who uses it."""

import struct
from pathlib import Path

from seed_assets.fetching.budgets.boards import Board, FileBoard
from seed_assets.fetching.budgets.members import members_of
from seed_assets.fetching.budgets.sharing import ASK_EVERY, Grant, Seat, divide
from seed_assets.storage import paths
from seed_assets.storage.cluster.places import place_of

_HEAD = struct.Struct("<ddI")  # the last start, the end of the pause, the number of seats
_SEAT = struct.Struct("<QIIIddd")
_MOST = 2**31


class Ledger:
    def __init__(self, root: Path) -> None:
        self._members = members_of(root, "hosts")
        self._board: Board = FileBoard(paths.state_dir(root) / "hosts")
        if place := place_of(root):
            from seed_assets.fetching.budgets.in_redis import RedisBoard

            self._board = RedisBoard(place)

    def claim(self, host: str, running: int, waiting: int, concurrency: int, interval: float) -> Grant:
        """States this process's needs and limits, and takes what it may start now."""
        me, concurrency = self._members.me, min(concurrency, _MOST)

        def edit(entry: bytes, now: float) -> tuple[bytes, Grant]:
            last_start, paused_until, seats = _read(entry)
            since = next((seat.since for seat in seats if seat.member == me and seat.waiting), now)
            others = [seat for seat in seats if seat.member != me and self._members.is_alive(seat.member)]
            mine = Seat(me, running, waiting, concurrency, interval, since, now)
            if now < paused_until:
                grant = Grant(0, min(paused_until - now, ASK_EVERY), paused_until - now)
            else:
                # The clock may have been set back since the last start.
                grant, last_start = divide(mine, others, min(last_start, now), now, self._board.ask_soon)
            if count := grant.requests:
                mine = Seat(me, running + count, waiting - count, concurrency, interval, now, now)
            return _entry(last_start, paused_until, [*others, mine] if running or waiting else others), grant

        grant = self._board.change(host, edit)
        if not (running or grant.requests):
            self._board.release(host)
        return grant

    def pause(self, host: str, seconds: float) -> None:
        def edit(entry: bytes, now: float) -> tuple[bytes, None]:
            last_start, paused_until, seats = _read(entry)
            return _entry(last_start, max(paused_until, now + seconds), seats), None

        self._board.change(host, edit)
        self._board.release(host)

    def spend(self, name: str, seconds: float) -> float:
        """Books time on something that all take turns at. Gives the seconds until that time is over."""

        def edit(entry: bytes, now: float) -> tuple[bytes, float]:
            booked_until = max(_read(entry)[0], now - ASK_EVERY) + seconds
            return _entry(booked_until, 0, []), booked_until - now

        return self._board.change(name, edit)

    def close(self) -> None:
        self._board.close()
        self._members.leave()


def _read(entry: bytes) -> tuple[float, float, list[Seat]]:
    try:
        last_start, paused_until, count = _HEAD.unpack_from(entry)
        packed = entry[_HEAD.size : _HEAD.size + count * _SEAT.size]
        return last_start, paused_until, [Seat(*values) for values in _SEAT.iter_unpack(packed)]
    except struct.error:  # New, or torn by a power cut.
        return 0, 0, []


def _entry(last_start: float, paused_until: float, seats: list[Seat]) -> bytes:
    return _HEAD.pack(last_start, paused_until, len(seats)) + b"".join([_SEAT.pack(*seat) for seat in seats])
