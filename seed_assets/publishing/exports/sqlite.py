"""Replaces the rows of one SQLite table, in one transaction."""

import sqlite3
from contextlib import closing, suppress
from pathlib import Path

from seed_assets.errors import DatasetError
from seed_assets.publishing.exports.rows import Rows, foreign_table
from seed_assets.publishing.formats import as_text
from seed_assets.storage import fencing
from seed_assets.storage.sql import name
from seed_assets.storage.sqlite import transaction

BUSY_SECONDS = 30.0
_CELLS_IN_A_BATCH = 200_000
# All else is text: in any other column SQLite would round a decimal to 15 digits.
_TYPES = {"BIGINT": "INTEGER", "BOOLEAN": "INTEGER", "DOUBLE": "REAL"}


def export(rows: Rows, path: Path, table: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    values = (name(column) if kind in _TYPES else as_text(column, kind) for column, kind in rows.types.items())
    insert = f"INSERT INTO {name(table)} VALUES ({', '.join('?' * len(rows.types))})"
    try:
        with closing(sqlite3.connect(path, BUSY_SECONDS, isolation_level=None)) as db, transaction(db):
            _empty_table(db, rows, table)
            found = rows.work.db.execute(f"SELECT {', '.join(values)} FROM {rows.relation}")
            while batch := found.fetchmany(_CELLS_IN_A_BATCH // len(rows.types) + 1):
                db.executemany(insert, batch)
            fencing.check()
    except sqlite3.Error as error:
        raise DatasetError(str(error)) from None


def lacks(path: Path, table: str) -> bool:
    """False also while the database is locked, or cannot be read."""
    query = "SELECT 1 FROM sqlite_master WHERE name = ? COLLATE NOCASE"
    with suppress(sqlite3.Error), closing(sqlite3.connect(path, 0)) as db:
        return not db.execute(query, [table]).fetchall()
    return False


def _empty_table(db: sqlite3.Connection, rows: Rows, table: str) -> None:
    """The user's indexes and triggers on it are kept."""
    mark = f"/* {rows.signature} */"
    columns = ", ".join(f"{name(column)} {_TYPES.get(kind, 'TEXT')}" for column, kind in rows.types.items())
    create = f"CREATE TABLE {name(table)} ({mark} {columns})"
    query = (
        "SELECT sql FROM sqlite_master WHERE tbl_name = ? COLLATE NOCASE AND sql IS NOT NULL ORDER BY type != 'table'"
    )
    existing, *additions = [sql for (sql,) in db.execute(query, [table])] or [None]
    if existing is not None and mark not in existing:
        raise DatasetError(foreign_table(table))
    # Dropping fires no trigger, and with foreign keys off, as they are here, it reaches no other table.
    db.execute(f"DROP TABLE IF EXISTS {name(table)}")
    for statement in (create, *additions):
        db.execute(str(statement))
