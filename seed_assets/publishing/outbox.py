"""The events that wait for each recipient, in order. One stays until it is taken, whatever happens to the process."""

import time
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import msgspec

from seed_assets.publishing import state
from seed_assets.publishing.state import Db

# unmatched: a version whose new rows have yet to be looked through. gathered: rows that wait for their hour or day.
State = Literal["pending", "unmatched", "gathered", "sent", "dropped"]

_FIRST_WAIT, _LONGEST_WAIT = 5, 3600
_PATIENCE, _FEWEST_ATTEMPTS = 14 * 86_400, 20


@dataclass(frozen=True)
class Letter:
    event_id: str
    recipient: str
    body: str
    created_at: float
    attempts: int
    tried_at: float
    error: str | None

    def is_due(self, retry_before: float) -> bool:
        wait = min(_LONGEST_WAIT, _FIRST_WAIT * 2 ** (self.attempts - 1))
        return not self.attempts or self.tried_at < retry_before or bool(self.tried_at + wait <= time.time())

    @property
    def is_hopeless(self) -> bool:
        return self.attempts >= _FEWEST_ATTEMPTS and time.time() - self.created_at > _PATIENCE


@dataclass(frozen=True)
class Backlog:
    events: int = 0
    error: str | None = None  # of the last attempt
    ended: bool = False  # its webhook answered 410


def add(db: Db, recipient: str, event: Mapping[str, Any], stage: State = "pending") -> None:
    if not state.mark_in(db, f"ended/{recipient}"):
        db.execute(
            """INSERT INTO outbox (event_id, recipient, position, state, body, created_at)
            VALUES (?, ?, (SELECT coalesce(max(position), 0) + 1 FROM outbox), ?, ?, ?) ON CONFLICT DO NOTHING""",
            [event["event_id"], recipient, stage, msgspec.json.encode(event).decode(), time.time()],
        )


def letters(root: Path, recipient: str, stage: State) -> list[Letter]:
    with state.reading(root) as db:
        found = db.execute(
            """SELECT event_id, recipient, body, created_at, attempts, tried_at, error FROM outbox
            WHERE state = ? AND recipient = ? ORDER BY position""",
            [stage, recipient],
        )
        return [Letter(*row) for row in found]


def waiting(root: Path) -> list[str]:
    """The recipients that something waits for, those that have failed least first."""
    with state.reading(root) as db:
        found = db.execute("""
            SELECT recipient FROM outbox WHERE state IN ('pending', 'unmatched', 'gathered')
            GROUP BY recipient ORDER BY max(attempts), min(position)""")
        return [recipient for (recipient,) in found]


def backlog(root: Path, recipient: str) -> Backlog:
    """For a stored subscription, `recipient` is its id."""
    found = [*letters(root, recipient, "unmatched"), *letters(root, recipient, "pending")]
    error = next((letter.error for letter in found if letter.error), None)
    return Backlog(len(found), error, bool(state.mark(root, f"ended/{recipient}")))


def size(root: Path) -> int:
    """The number of events that are still to be delivered."""
    with state.reading(root) as db:
        return int(db.execute("SELECT count(*) FROM outbox WHERE state IN ('pending', 'unmatched')").fetchone()[0])


def close(db: Db, letter: Letter, stage: State) -> None:
    db.execute(
        "UPDATE outbox SET state = ?, body = '' WHERE event_id = ? AND recipient = ?",
        [stage, letter.event_id, letter.recipient],
    )


def postpone(db: Db, letter: Letter, error: str) -> None:
    db.execute(
        "UPDATE outbox SET attempts = attempts + 1, tried_at = ?, error = ? WHERE event_id = ? AND recipient = ?",
        [time.time(), error, letter.event_id, letter.recipient],
    )


def forget(db: Db, recipient: str) -> None:
    db.execute("DELETE FROM outbox WHERE recipient = ?", [recipient])


def end(db: Db, recipient: str) -> None:
    forget(db, recipient)
    state.put_mark(db, f"ended/{recipient}", "410")


def revive(db: Db, recipient: str) -> None:
    state.put_mark(db, f"ended/{recipient}", None)
    db.execute("UPDATE outbox SET tried_at = 0 WHERE recipient = ?", [recipient])


def expire(db: Db, recipient: str) -> None:
    db.execute("DELETE FROM outbox WHERE recipient = ? AND created_at < ?", [recipient, time.time() - _PATIENCE])
