"""The stores of state: SQLite files on one machine, tables in Postgres in a cluster.

A query is written once, in what both understand; `cluster.dialect` has the exceptions. No two stores may have a table
or an index of the same name.
"""

import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, closing
from itertools import chain
from pathlib import Path
from typing import Any, Protocol, cast

from seed_assets.storage import paths, sqlite
from seed_assets.storage.cluster.places import place_of

AT_ONCE = 200  # rows or values in one statement


class Answer(Protocol):
    @property
    def rowcount(self) -> int: ...

    def fetchone(self) -> Any: ...

    def fetchall(self) -> list[Any]: ...

    def __iter__(self) -> Iterator[Any]: ...


class Db(Protocol):
    """For one thread at a time. A statement outside a transaction commits at once."""

    def execute(self, query: str, values: Sequence[Any] = ..., /) -> Answer: ...

    def executemany(self, query: str, rows: Iterable[Sequence[Any]], /) -> Answer: ...

    def close(self) -> None: ...


class _Remote(Protocol):
    def transaction(self) -> AbstractContextManager[None]: ...


def connect(root: Path, name: str, schema: str, version: int = 1, *, create: bool = True) -> Db:
    """Makes the store's tables on first use. Without `create` it makes no file, and a missing one reads as empty."""
    if place := place_of(root):
        from seed_assets.storage.cluster.transactions import Store

        return Store(place, name, schema, version)
    return sqlite.connect(root, name, schema, version) if create else sqlite.peek(root, name, schema)


def transaction(db: Db) -> AbstractContextManager[None]:
    """A store has one at a time."""
    return sqlite.transaction(db) if isinstance(db, sqlite3.Connection) else cast(_Remote, db).transaction()


def upsert(table: str, key: str, others: str, marks: str = "") -> str:
    """The statement that adds a row or more, or replaces those with their keys. Names are separated by commas."""
    marks = marks or _marks(len(f"{key}, {others}".split(", ")))
    changes = ", ".join(f"{column} = excluded.{column}" for column in others.split(", "))
    return f"INSERT INTO {table} ({key}, {others}) VALUES {marks} ON CONFLICT ({key}) DO UPDATE SET {changes}"


def put(db: Db, table: str, key: str, others: str, rows: Iterable[Sequence[Any]]) -> None:
    width = key.count(",") + 1
    for marks, values in in_statements(list({tuple(row[:width]): row for row in rows}.values())):
        db.execute(upsert(table, key, others, marks), values)


def in_statements(rows: Sequence[Sequence[Any]]) -> Iterator[tuple[str, list[Any]]]:
    """The marks and values of many rows: `executemany` waits for the GIL after each, slowly beside a busy thread."""
    for start in range(0, len(rows), AT_ONCE):
        some = rows[start : start + AT_ONCE]
        yield ", ".join([_marks(len(some[0]))] * len(some)), list(chain.from_iterable(some))


def _marks(count: int) -> str:
    return f"({', '.join('?' * count)})"


def copy(root: Path, stores: Sequence[str], source: str, to_root: Path) -> None:
    """Gives a project on this machine alone at least that source's rows of these stores."""
    (folder := paths.state_dir(to_root)).mkdir(parents=True, exist_ok=True)
    if place := place_of(root):
        from seed_assets.storage.cluster.moving import copy_down

        copy_down(place, folder, stores, source)
        return
    for name in stores:
        original, duplicate = (sqlite3.connect(paths.state_dir(at) / f"{name}.db") for at in (root, to_root))
        with closing(original), closing(duplicate):
            original.backup(duplicate)
