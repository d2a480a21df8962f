"""What the server remembers: tokens and runs. Any number of servers may share it."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from seed_assets.storage import database

_SCHEMA = """
CREATE TABLE tokens (
    id TEXT PRIMARY KEY, name TEXT NOT NULL, team TEXT NOT NULL, role TEXT NOT NULL,
    created_at DOUBLE PRECISION NOT NULL, expires_at DOUBLE PRECISION NOT NULL, revoked_at DOUBLE PRECISION);
CREATE TABLE runs (
    id TEXT PRIMARY KEY, source TEXT NOT NULL, started_by TEXT NOT NULL, started_at DOUBLE PRECISION NOT NULL,
    seen_at DOUBLE PRECISION NOT NULL, state TEXT NOT NULL, report TEXT, error TEXT);
CREATE INDEX runs_by_start ON runs (started_at)
"""


@contextmanager
def opened(root: Path) -> Iterator[database.Db]:
    with closing(database.connect(root, "server", _SCHEMA)) as db:
        yield db
