"""The SQLite files under `data/state/`, which many processes share."""

import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from seed_assets.errors import SeedError
from seed_assets.storage import locks, paths


def connect(root: Path, name: str, schema: str, version: int = 1) -> sqlite3.Connection:
    """Opens `data/state/<name>.db` in autocommit mode, and makes its tables on first use."""
    path = paths.state_dir(root) / f"{name}.db"
    path.parent.mkdir(parents=True, exist_ok=True)
    db = sqlite3.connect(path, timeout=600, isolation_level=None, check_same_thread=False)
    # Switching to the write-ahead log does not wait for other connections, so first uses take turns.
    with locks.holding(root, f"{name}.db"):
        (found,) = db.execute("PRAGMA user_version").fetchone()
        if not found:
            db.executescript(f"PRAGMA journal_mode = WAL; BEGIN; {schema}; PRAGMA user_version = {version}; COMMIT")
    if found > version:
        db.close()
        raise SeedError(f"data/state/{name}.db has format {found}, from a newer Seed Assets; upgrade to open it")
    db.execute("PRAGMA synchronous = NORMAL")
    return db


def peek(root: Path, name: str, schema: str) -> sqlite3.Connection:
    """As `connect`, but where there is no file yet it makes none."""
    if (paths.state_dir(root) / f"{name}.db").exists():
        return connect(root, name, schema)
    db = sqlite3.connect(":memory:")
    db.executescript(schema)
    return db


@contextmanager
def transaction(db: sqlite3.Connection) -> Iterator[None]:
    db.execute("BEGIN IMMEDIATE")
    with db:
        yield
