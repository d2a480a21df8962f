"""How one host's budget is divided between the processes that want it. Arithmetic only: the ledger keeps the state."""

from collections.abc import Sequence
from typing import NamedTuple

ASK_EVERY = 0.05  # A process that waits asks at least this often.
_ABSENT_AFTER = 3 * ASK_EVERY
_TURN = 0.02  # Handing over after every request would leave a fast host idle half of the time.
_CATCH_UP = 0.01  # Waking this late does not lower the rate.


class Seat(NamedTuple):
    """One process at one host."""

    member: int
    running: int
    waiting: int
    concurrency: int
    interval: float
    since: float  # when it began to wait, or was last served
    seen: float


class Grant(NamedTuple):
    requests: int
    ask_in: float  # seconds until it is worth asking for more
    paused_for: float = 0


def divide(
    mine: Seat, others: Sequence[Seat], last_start: float, now: float, ask_soon: float = 0
) -> tuple[Grant, float]:
    """Gives the grant, and the new time of the host's last start."""
    concurrency, interval, running = mine.concurrency, mine.interval, mine.running
    for seat in others:
        concurrency, interval = min(concurrency, seat.concurrency), max(interval, seat.interval)
        running += seat.running
    due = last_start + interval
    if now < due:
        return Grant(0, min(due - now, ASK_EVERY)), last_start
    count = min(mine.waiting, _fair_part(mine, others, concurrency, concurrency - running, now))
    again = ask_soon if others else ASK_EVERY
    if count <= 0:
        return Grant(0, again), last_start
    if not interval:
        return Grant(count, again), now
    if now - due > _CATCH_UP:
        due = now
    count = min(count, 1 + int((now - due) / interval))
    last_start = due + (count - 1) * interval
    return Grant(count, min(last_start + interval - now, ASK_EVERY)), last_start


def _fair_part(mine: Seat, others: Sequence[Seat], concurrency: int, free: int, now: float) -> int:
    # Nothing is kept for a process that is busy elsewhere and would not use it.
    rivals = [seat for seat in others if seat.waiting and now - seat.seen < _ABSENT_AFTER]
    if not rivals:
        return free
    share = concurrency // (len(rivals) + 1)
    if any(seat.running < max(share, 1) and seat.since < min(mine.since, now - _TURN) for seat in rivals):
        return 0
    owed = sum(min(seat.waiting, max(0, share - seat.running)) for seat in rivals)
    return max(free - owed, min(free, share - mine.running))
