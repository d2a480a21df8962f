"""The log of who did what, and when. Entries are only ever added."""

import getpass
import secrets
import time
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import msgspec

from seed_assets.server import state
from seed_assets.server.tokens import Token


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


def record(root: Path, by: Token | None, action: str, subject: str, /, **detail: object) -> None:
    who = (by.id, by.name, by.team) if by else (None, _user(), None)
    now = time.time_ns()
    row = (f"{now:016x}{secrets.token_hex(4)}", now / 1e9, *who, action, subject, msgspec.json.encode(detail).decode())
    with state.opened(root) as db:
        db.execute("INSERT INTO audit VALUES (?, ?, ?, ?, ?, ?, ?, ?)", row)


def entries(
    root: Path, limit: int, before: str = "", name: str = "", action: str = "", subject: str = ""
) -> list[Entry]:
    """Newest first. `before` is the id of an entry; the rest must match where they are given."""
    tests = {"id < ?": before, "name = ?": name, "action = ?": action, "subject = ?": subject}
    given = {test: value for test, value in tests.items() if value}
    query = f"SELECT * FROM audit WHERE {' AND '.join(given) or 'TRUE'} ORDER BY id DESC LIMIT ?"
    with state.opened(root) as db:
        return [
            Entry(id, datetime.fromtimestamp(at, UTC), token, who, team, did, to, msgspec.json.decode(detail))
            for id, at, token, who, team, did, to, detail in db.execute(query, [*given.values(), limit]).fetchall()
        ]


def _user() -> str:
    try:
        return getpass.getuser()
    except (KeyError, OSError):  # a container's user may have no name
        return "command line"
