"""The ledger of walks: those whose rows a source's table holds, and those on their way there."""

from collections.abc import Iterable
from pathlib import Path
from typing import Literal, Self, TypeVar

import msgspec

from seed_assets.storage import database
from seed_assets.storage.status import Counts

T = TypeVar("T")

_SCHEMA = """
CREATE TABLE stored (source TEXT, id INTEGER, walk BLOB, PRIMARY KEY (source, id));
CREATE TABLE pending (source TEXT, id INTEGER, walk BLOB, PRIMARY KEY (source, id));
CREATE TABLE memory (source TEXT, name TEXT, value BLOB, PRIMARY KEY (source, name))
"""


class Note(msgspec.Struct, frozen=True):
    """An issue that belongs to no row."""

    rule: str
    value: str
    message: str
    url: str


class Cursor(msgspec.Struct, frozen=True):
    text: str  # as the source spelled it
    rank: int | float | str  # the same value, in a form that compares


class Walk(msgspec.Struct, omit_defaults=True):
    """One reading of one partition, from its first page to its last."""

    id: int  # rises with time, and stays the same when the walk is resumed or rebuilt
    partition: str
    run: str  # that fetched it
    started_at: float
    scheme: str  # these three are from `sources.fingerprints`
    request: str
    rules: str
    row: dict[str, str] | None = None  # of the source that supplied the partition
    cursor: Cursor | None = None  # where the next incremental walk starts
    inbox: dict[str, str] = {}  # the dropped files that it read, each with its size and time

    state: Literal["open", "done", "undecided", "failed"] = "open"
    updated_at: float = 0
    reread_in: str | None = None  # the run that last read it from the archive
    error: str | None = None  # a walk that is done has one if some of its detail pages failed
    exhausted: bool = False  # it failed because its retries ran out
    unarchived: bool = False  # it failed because the archive lacks a reply
    stopped: str = ""
    incomplete: str | None = None  # why a crawl that ended has not read all that it should
    read_by: set[int] = set()  # those of a crawl's `Source.parse_rules` that have read a page
    requests: int = 0
    records: int = 0
    filtered: int = 0
    present: set[str] = set()
    columns: set[str] = set()
    filled: dict[str, int] = {}
    types: list[dict[str, str]] = []  # the inferred types that its batches were cast with
    clashes: int | None = None  # how many clashing keys were known when its first records were named
    notes: list[Note] = []
    skipped: int = 0
    staged: list[str] = []
    counts: Counts = Counts()

    def again(self, rules: str) -> "Walk":
        """The same walk, before any of it is read."""
        origin = (self.id, self.partition, self.run, self.started_at, self.scheme, self.request, rules)
        return Walk(*origin, self.row, self.cursor, self.inbox)


class Failure(msgspec.Struct, frozen=True):
    """Why a partition stands failed."""

    error: str
    refetch: bool = True  # False when the rules are at fault: the archive will do once they are mended
    exhausted: bool = False


class Ledger:
    """One source's entries. For one thread at a time."""

    def __init__(self, root: Path, source: str, *, create: bool = True) -> None:
        self._db = database.connect(root, "walks", _SCHEMA, create=create)
        self._source = source

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._db.close()

    def stored(self) -> list[Walk]:
        return self._walks("SELECT walk FROM stored WHERE source = ? ORDER BY id")

    def pending(self) -> list[Walk]:
        return self._walks("SELECT walk FROM pending WHERE source = ? ORDER BY id")

    def recall(self, name: str, kind: type[T], default: T) -> T:
        found = self._db.execute("SELECT value FROM memory WHERE source = ? AND name = ?", (self._source, name))
        return next((msgspec.json.decode(value, type=kind) for (value,) in found), default)

    def recall_all(self, prefix: str, kind: type[T]) -> list[T]:
        query = "SELECT value FROM memory WHERE source = ? AND name LIKE ? ORDER BY name"
        found = self._db.execute(query, (self._source, prefix + "%"))
        return [msgspec.json.decode(value, type=kind) for (value,) in found]

    def note(self, walks: Iterable[Walk], memory: dict[str, object] | None = None) -> None:
        """Records how far these walks have come."""
        with database.transaction(self._db):
            self._put("pending", walks)
            self._remember(memory or {})

    def commit(self, walks: Iterable[Walk], dropped: Iterable[int], memory: dict[str, object]) -> None:
        """The table now holds `walks` and no longer holds `dropped`; nothing is pending, and `memory` is all."""
        with database.transaction(self._db):
            self.forget(dropped)
            self._put("stored", walks)
            self._db.execute("DELETE FROM pending WHERE source = ?", (self._source,))
            self._db.execute("DELETE FROM memory WHERE source = ?", (self._source,))
            self._remember(memory)

    def supersede(self, prefix: str, value: object) -> None:
        """Puts one value in place of all whose names start with `prefix`."""
        with database.transaction(self._db):
            self._db.execute("DELETE FROM memory WHERE source = ? AND name LIKE ?", (self._source, prefix + "%"))
            self._remember({prefix: value})

    def forget(self, stored: Iterable[int]) -> None:
        self._db.executemany("DELETE FROM stored WHERE source = ? AND id = ?", ((self._source, id) for id in stored))

    def _walks(self, query: str) -> list[Walk]:
        decoder = msgspec.json.Decoder(Walk)
        return [decoder.decode(walk) for (walk,) in self._db.execute(query, (self._source,))]

    def _put(self, table: str, walks: Iterable[Walk]) -> None:
        rows = ((self._source, walk.id, msgspec.json.encode(walk)) for walk in walks)
        self._db.executemany(database.upsert(table, "source, id", "walk"), rows)

    def _remember(self, memory: dict[str, object]) -> None:
        rows = ((self._source, name, msgspec.json.encode(value)) for name, value in memory.items())
        self._db.executemany(database.upsert("memory", "source, name", "value"), rows)
