"""What publishing remembers beside the packages: grants, subscriptions, the outbox, and marks of work done."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from seed_assets.storage import database

_SCHEMA = """
CREATE TABLE marks (subject TEXT PRIMARY KEY, value TEXT NOT NULL);
CREATE TABLE subscriptions (id TEXT PRIMARY KEY, dataset TEXT NOT NULL, body TEXT NOT NULL);
CREATE TABLE announced (dataset TEXT NOT NULL, news TEXT NOT NULL, PRIMARY KEY (dataset, news));
CREATE TABLE outbox (
    event_id TEXT NOT NULL, recipient TEXT NOT NULL, position BIGINT NOT NULL, state TEXT NOT NULL,
    body TEXT NOT NULL, created_at DOUBLE PRECISION NOT NULL, attempts INTEGER NOT NULL DEFAULT 0,
    tried_at DOUBLE PRECISION NOT NULL DEFAULT 0, error TEXT, PRIMARY KEY (event_id, recipient));
CREATE INDEX outbox_by_state ON outbox (state, recipient, position);
CREATE INDEX outbox_by_position ON outbox (position)
"""

Db = database.Db


@contextmanager
def reading(root: Path) -> Iterator[Db]:
    with closing(database.connect(root, "publishing", _SCHEMA, create=False)) as db:
        yield db


@contextmanager
def writing(root: Path) -> Iterator[Db]:
    """One transaction."""
    with closing(database.connect(root, "publishing", _SCHEMA)) as db, database.transaction(db):
        yield db


def mark_in(db: Db, subject: str) -> str | None:
    found = db.execute("SELECT value FROM marks WHERE subject = ?", [subject]).fetchone()
    return found[0] if found else None


def put_mark(db: Db, subject: str, value: str | None) -> None:
    db.execute("DELETE FROM marks WHERE subject = ?", [subject])
    if value is not None:
        db.execute("INSERT INTO marks VALUES (?, ?)", [subject, value])


def mark(root: Path, subject: str) -> str | None:
    with reading(root) as db:
        return mark_in(db, subject)


def set_mark(root: Path, subject: str, value: str | None) -> None:
    if mark(root, subject) != value:
        with writing(root) as db:
            put_mark(db, subject, value)
