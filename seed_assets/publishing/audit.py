"""The log of who did what, and when. A change is entered before it is made, so that no kill can hide it."""

import getpass
import os
import secrets
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import msgspec

from seed_assets.errors import SeedError
from seed_assets.storage import database

# Tells a run that the server starts whose token asked for it.
ACTOR_VARIABLE = "SEED_STARTED_BY"

_SCHEMA = """
CREATE TABLE audit (
    id TEXT PRIMARY KEY, at DOUBLE PRECISION NOT NULL, token TEXT, name TEXT NOT NULL, team TEXT,
    action TEXT NOT NULL, subject TEXT NOT NULL, detail TEXT NOT NULL)
"""

Actor = tuple[str | None, str, str | None]  # a token's id, name and team


@dataclass(frozen=True)
class Entry:
    id: str  # rises with time
    at: datetime
    token: str | None  # its id; None for a command on the machine itself
    name: str
    team: str | None
    action: str
    subject: str
    detail: dict[str, Any]


def record(root: Path, by: Actor | None, action: str, subject: str, /, **detail: object) -> str:
    """Gives the entry's id. Without `by`, it was whoever started this process."""
    who, now = by or _starter(), time.time_ns()
    row = (f"{now:016x}{secrets.token_hex(4)}", now / 1e9, *who, action, subject, msgspec.json.encode(detail).decode())
    _write(root, "INSERT INTO audit VALUES (?, ?, ?, ?, ?, ?, ?, ?)", *row)
    return row[0]


@contextmanager
def recording(
    root: Path, by: Actor | None, action: str, subject: str, /, **detail: object
) -> Iterator[dict[str, object]]:
    """Around a change, which may add to the detail. Unless it ends or is refused, the entry stays `unconfirmed`."""
    id = record(root, by, action, subject, **detail, unconfirmed=True)
    try:
        yield detail
    except SeedError:
        _write(root, "DELETE FROM audit WHERE id = ?", id)
        raise
    _write(root, "UPDATE audit SET detail = ? WHERE id = ?", msgspec.json.encode(detail).decode(), id)


def entries(
    root: Path, limit: int, before: str = "", name: str = "", action: str = "", subject: str = ""
) -> list[Entry]:
    """Newest first. `before` is the id of an entry; the rest must match where they are given."""
    tests = {"id < ?": before, "name = ?": name, "action = ?": action, "subject = ?": subject}
    given = {test: value for test, value in tests.items() if value}
    query = f"SELECT * FROM audit WHERE {' AND '.join(given) or 'TRUE'} ORDER BY id DESC LIMIT ?"
    with closing(database.connect(root, "audit", _SCHEMA)) as db:
        return [
            Entry(id, datetime.fromtimestamp(at, UTC), token, who, team, did, to, msgspec.json.decode(detail))
            for id, at, token, who, team, did, to, detail in db.execute(query, [*given.values(), limit]).fetchall()
        ]


def _write(root: Path, statement: str, *values: object) -> None:
    with closing(database.connect(root, "audit", _SCHEMA)) as db:
        db.execute(statement, values)


def _starter() -> Actor:
    if given := os.environ.get(ACTOR_VARIABLE):
        return msgspec.json.decode(given, type=tuple[str, str, str])
    try:
        return None, getpass.getuser(), None
    except (KeyError, OSError):  # a container's user may have no name
        return None, "command line", None
