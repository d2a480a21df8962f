"""The raw archive's index: which reply each request got, and where each body is."""

import functools
import threading
from collections.abc import Collection, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, Literal

import msgspec

from seed_assets.storage import database

# page, detail: records were read from it. kept: an earlier reply that stands in for a detail page that failed.
# unused: an attempt that failed or was redirected, or a page past the end.
Role = Literal["page", "detail", "kept", "unused"]
Place = tuple[str, int, int]  # the file, the row, and the rows in each of its groups; none for a large body

_SCHEMA = """
CREATE TABLE entries (source TEXT, walk INTEGER, page INTEGER, role TEXT, request BLOB, url TEXT, status INTEGER,
                      fetched_at REAL, sha256 TEXT, headers BLOB, scope TEXT, error TEXT,
                      PRIMARY KEY (source, walk, page)) WITHOUT ROWID;
CREATE INDEX entries_by_request ON entries (source, request);
CREATE TABLE bodies (source TEXT, sha256 TEXT, file TEXT, row INTEGER, span INTEGER,
                     PRIMARY KEY (source, sha256)) WITHOUT ROWID
"""
_FIELDS = "walk, page, role, request, url, status, fetched_at, sha256, headers, scope, error"
_ENTRIES = f"SELECT {_FIELDS} FROM entries"
# Left to itself, SQLite reads all of a source's entries in order to spare a sort.
_BY_REQUEST = "entries INDEXED BY entries_by_request WHERE source = ?1"
_WITHIN = f"SELECT {_FIELDS} FROM {_BY_REQUEST} AND walk = ?2 AND request IN ({{}}) ORDER BY page"
_LAST = f"FROM {_BY_REQUEST} AND request = column1 AND role IN ('page', 'detail') ORDER BY walk DESC, page DESC LIMIT 1"
_LATEST = f"""
    SELECT {_FIELDS}
    FROM (
        SELECT (SELECT walk {_LAST}) AS its_walk, (SELECT page {_LAST}) AS its_page FROM (VALUES {{}}) AS asked
    ) AS found
    CROSS JOIN entries WHERE source = ?1 AND walk = its_walk AND page = its_page
"""
_PLACES = "SELECT sha256, file, row, span FROM bodies WHERE source = ?1 AND sha256 IN ({})"
_BODY = "bodies", "source, sha256", "file, row, span"
_ENTRY = "entries", "source, walk, page", "role, request, url, status, fetched_at, sha256, headers, scope, error"


class Entry(msgspec.Struct):
    """A response as the index knows it. Nothing in it is secret."""

    walk: int
    page: int
    role: Role
    request: bytes  # a digest
    url: str
    status: int
    fetched_at: float
    sha256: str
    headers: Mapping[str, str]  # those that reading it again needs
    scope: str  # the URL pattern or file that it came by
    error: str | None = None


class Index:
    """One source's. It has a connection for the thread that writes, and one for any that read."""

    def __init__(self, root: Path, source: str) -> None:
        self._source = source
        self._reading = database.connect(root, "archive", _SCHEMA)
        self._writing = database.connect(root, "archive", _SCHEMA)
        self._lock = threading.Lock()

    def pages(self, walk: int, *, kept: bool = False) -> list[Entry]:
        return self._entries("walk = ? AND role IN ('page', ?) ORDER BY page", walk, "kept" if kept else "page")

    def variety(self, walk: int) -> tuple[int, int]:
        """The number of URLs that its pages have, and of different bodies."""
        pages = "FROM entries WHERE source = ? AND walk = ? AND role = 'page'"
        ((urls, bodies),) = self._query(f"SELECT count(DISTINCT url), count(DISTINCT sha256) {pages}", walk)
        return urls, bodies

    def last_page(self, walk: int) -> int:
        return max((entry.page for entry in self._entries("walk = ? ORDER BY page DESC LIMIT 1", walk)), default=-1)

    def entry(self, walk: int, page: int) -> Entry | None:
        return next(iter(self._entries("walk = ? AND page = ?", walk, page)), None)

    def _close(self) -> None:
        self._reading.close()
        self._writing.close()

    def _put(self, entries: Iterable[Entry], places: Mapping[str, Place]) -> None:
        rows = [
            (
                *(self._source, e.walk, e.page, e.role, e.request, e.url, e.status, e.fetched_at, e.sha256),
                *(msgspec.json.encode(e.headers), e.scope, e.error),
            )
            for e in entries
        ]
        bodies = [(self._source, sha256, *place) for sha256, place in places.items()]
        with database.transaction(self._writing):
            database.put(self._writing, *_BODY, bodies)
            database.put(self._writing, *_ENTRY, rows)

    def _forget(self, files: Collection[str], but_walks: Collection[int]) -> None:
        gone = "DELETE FROM bodies WHERE source = ? AND file IN (SELECT value FROM json_each(?))"
        orphans = """
            DELETE FROM entries WHERE source = ?1 AND walk NOT IN (SELECT CAST(value AS BIGINT) FROM json_each(?2))
            AND sha256 NOT IN (SELECT sha256 FROM bodies WHERE source = ?1)
        """
        with database.transaction(self._writing):
            self._writing.execute(gone, (self._source, _as_json(files)))
            self._writing.execute(orphans, (self._source, _as_json(but_walks)))

    def _latest(self, requests: Sequence[bytes]) -> list[Entry]:
        return list(map(_entry, self._query_for_each(_LATEST, requests)))

    def _within(self, walk: int, requests: Sequence[bytes]) -> list[Entry]:
        return list(map(_entry, self._query_for_each(_WITHIN, requests, walk)))

    def _listed(self, digests: Sequence[str]) -> dict[str, Place]:
        return {sha256: (file, row, span) for sha256, file, row, span in self._query_for_each(_PLACES, digests)}

    def _files_of(self, walks: Collection[int]) -> list[str]:
        query = """
            SELECT DISTINCT file FROM entries JOIN bodies USING (source, sha256)
            WHERE source = ? AND walk IN (SELECT CAST(value AS BIGINT) FROM json_each(?))
        """
        return [file for (file,) in self._query(query, _as_json(walks))]

    def _entries(self, condition: str, *values: object) -> list[Entry]:
        return [_entry(row) for row in self._query(f"{_ENTRIES} WHERE source = ? AND {condition}", *values)]

    def _query_for_each(self, query: str, keys: Sequence[object], *values: object) -> list[Any]:
        found, first = [], 2 + len(values)
        for start in range(0, len(keys), database.AT_ONCE):
            some = keys[start : start + database.AT_ONCE]
            found += self._query(query.format(_marks(first, len(some))), *values, *some)
        return found

    def _query(self, query: str, *values: object) -> list[Any]:
        with self._lock:
            return self._reading.execute(query, (self._source, *values)).fetchall()


@functools.cache
def _marks(first: int, count: int) -> str:
    return ", ".join(f"(?{number})" for number in range(first, first + count))


def _entry(row: Sequence[Any]) -> Entry:
    walk, page, role, request, url, status, fetched_at, sha256, headers, scope, error = row
    return Entry(walk, page, role, request, url, status, fetched_at, sha256, msgspec.json.decode(headers), scope, error)


def _as_json(values: Collection[object]) -> str:
    return msgspec.json.encode(list(values)).decode()
