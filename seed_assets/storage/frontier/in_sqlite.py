"""A frontier in a SQLite file of its own. Memory holds none of it, and a claim reads one end of an index."""

import sqlite3
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from seed_assets.storage import database, sqlite
from seed_assets.storage.frontier.protocol import (
    COUNTED,
    Lead,
    LeaseLostError,
    Result,
    Standing,
    State,
    Terms,
)

_SCHEMA = """
CREATE TABLE crawl (id INTEGER, max_depth INTEGER, max_pages INTEGER, way INTEGER, spent INTEGER, page INTEGER,
                    paused INTEGER);
CREATE TABLE requests (place INTEGER PRIMARY KEY, id INTEGER UNIQUE, url TEXT, host TEXT, priority INTEGER, note TEXT,
                       depth INTEGER, parent TEXT, nesting INTEGER, rank INTEGER, state TEXT, worker TEXT,
                       page INTEGER, shortened INTEGER DEFAULT 0);
CREATE INDEX waiting ON requests (host, priority DESC, rank) WHERE state = 'waiting';
CREATE INDEX claimed ON requests (worker) WHERE state = 'claimed';
CREATE INDEX deep ON requests (depth) WHERE state = 'deep';
CREATE INDEX shortened ON requests (depth) WHERE shortened;
CREATE TABLE leases (worker TEXT PRIMARY KEY, seconds REAL, expires_at REAL);
CREATE TABLE receipts (worker TEXT PRIMARY KEY, receipt BLOB)
"""
_LEAD = "id, url, host, priority, NULL, depth, parent, nesting"
_WITH_RESULT = f"SELECT {_LEAD}, id, state, note, page FROM requests"
_ADD = """
INSERT INTO requests (id, url, host, priority, note, depth, parent, nesting, rank, state)
VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?6 * {way},
        CASE WHEN ?5 IS NOT NULL THEN 'refused' WHEN ?6 > {max_depth} THEN 'deep' ELSE 'waiting' END)
ON CONFLICT (id) DO UPDATE SET
    depth = excluded.depth, rank = excluded.rank, shortened = state IN ('claimed', 'read', 'moved'),
    state = CASE WHEN state = 'deep' AND excluded.state = 'waiting' THEN 'waiting' ELSE state END
WHERE excluded.depth < depth
"""
_NEXT = f"""
SELECT place, {_LEAD} FROM requests INDEXED BY waiting WHERE state = 'waiting' AND host = ?
ORDER BY priority DESC, rank, place LIMIT ?
"""
_CLAIM = "UPDATE requests SET state = 'claimed', worker = ? WHERE place IN (SELECT value FROM json_each(?))"
_FINISH = """
UPDATE requests SET state = column2, note = column3, page = column4, worker = NULL FROM (VALUES {}) WHERE id = column1
"""
_PAGE_OF_REMARKS = 10_000
_LEASE_SECONDS = 60.0


class SqliteFrontier:
    def __init__(self, root: Path, source: str) -> None:
        self._db = sqlite.connect(root, f"frontier-{source}", _SCHEMA)
        self._db.execute("PRAGMA cache_size = -32000")
        self._lock = threading.RLock()

    def close(self) -> None:
        self._db.close()

    def begin(self, terms: Terms, first_page: int = 0) -> None:
        with self._writing() as db:
            if self._one("SELECT id FROM crawl") != terms.crawl:
                self._clear()
                row = (terms.crawl, terms.max_depth, terms.max_pages, -1 if terms.depth_first else 1, first_page)
                db.execute("INSERT INTO crawl VALUES (?, ?, ?, ?, 0, ?, 0)", row)

    def retry(self) -> None:
        with self._writing() as db:
            failed = db.execute("UPDATE requests SET state = 'waiting', note = NULL WHERE state = 'failed'").rowcount
            db.execute("UPDATE crawl SET spent = spent - ?, paused = 0", (failed,))

    def add(self, leads: Iterable[Lead]) -> int:
        last = "SELECT coalesce(max(place), 0) FROM requests"
        with self._writing() as db:
            before: int = self._one(last)
            for way, max_depth in self._rows("SELECT way, max_depth FROM crawl"):
                db.executemany(_ADD.format(way=way, max_depth=max_depth), leads)
            return int(self._one(last)) - before

    def join(self, worker: str, seconds: float | None = None) -> None:
        seconds = _LEASE_SECONDS if seconds is None else seconds
        with self._writing() as db:
            db.execute("INSERT INTO leases VALUES (?, ?, ?)", (worker, seconds, time.time() + seconds))

    def claim(self, worker: str, room: Mapping[str, int]) -> list[Lead]:
        with self._leased(worker) as db:
            left = self._one("SELECT CASE WHEN paused THEN 0 ELSE max(0, max_pages - spent) END FROM crawl")
            rows = [row for host, most in room.items() for row in self._rows(_NEXT, host, max(0, min(most, left)))]
            if len(rows) > left:
                way = self._one("SELECT way FROM crawl")
                rows = sorted(rows, key=lambda row: (-row[4], way * row[6], row[0]))[:left]
            if rows:
                db.execute(_CLAIM, (worker, str([row[0] for row in rows])))
                self._spend(len(rows))
        return [Lead._make(row[1:]) for row in rows]

    def adopt(self, worker: str, lead: Lead) -> bool:
        take = """
            UPDATE requests SET state = 'claimed', worker = ?, note = NULL
            WHERE id = ? AND state NOT IN ('claimed', 'read', 'sitemap', 'failed')
        """
        with self._leased(worker) as db:
            self.add([lead])
            taken = db.execute(take, (worker, lead.id)).rowcount
            self._spend(taken)
        return bool(taken)

    def finish(self, worker: str, results: Sequence[Result], receipt: bytes) -> None:
        with self._leased(worker) as db:
            for marks, values in database.in_statements(list({result.id: result for result in results}.values())):
                db.execute(_FINISH.format(marks), values)
            self._spend(-sum(result.state not in COUNTED for result in results))
            db.execute("INSERT OR REPLACE INTO receipts VALUES (?, ?)", (worker, receipt))

    def reclaim(self, is_gone: Callable[[str], bool]) -> None:
        free = "UPDATE requests SET state = 'waiting', worker = NULL WHERE state = 'claimed' AND worker = ?"
        with self._writing() as db:
            for worker, expires_at in self._rows("SELECT worker, expires_at FROM leases"):
                if expires_at <= time.time() or is_gone(worker):
                    self._spend(-db.execute(free, (worker,)).rowcount)
                    db.execute("DELETE FROM leases WHERE worker = ?", (worker,))

    def shortened(self, most: int) -> list[tuple[Lead, Result]]:
        if not self._exists("deep"):
            return []
        query = f"{_WITH_RESULT} INDEXED BY shortened WHERE shortened AND state IN ('read', 'moved') ORDER BY depth"
        return [_pair(row) for row in self._rows(f"{query} LIMIT ?", most)]

    def relinked(self, leads: Iterable[Lead]) -> None:
        with self._writing() as db:
            done = ((lead.id, lead.depth) for lead in leads)
            db.executemany("UPDATE requests SET shortened = 0 WHERE id = ? AND depth = ?", done)

    def pages(self, count: int) -> range:
        with self._writing() as db:
            first = self._one("SELECT coalesce(max(page), 0) FROM crawl")
            db.execute("UPDATE crawl SET page = page + ?", (count,))
        return range(first, first + count)

    def pause(self, on: bool) -> None:
        with self._writing() as db:
            db.execute("UPDATE crawl SET paused = ?", (on,))

    def state_of(self, id: int) -> State | None:
        state: State | None = self._one("SELECT state FROM requests WHERE id = ?", id)
        return state

    def standing(self) -> Standing:
        with self._writing():
            paused, full = next(iter(self._rows("SELECT paused, spent >= max_pages FROM crawl")), (0, 0))
            holders = self._rows("SELECT DISTINCT worker FROM requests INDEXED BY claimed WHERE state = 'claimed'")
            workers = self._rows("SELECT worker FROM leases")
            names = (frozenset(name for (name,) in rows) for rows in (holders, workers))
            return Standing(bool(paused), self._exists("waiting"), bool(full), *names)

    def remarks(self) -> Iterator[tuple[Lead, Result]]:
        query = f"""
            SELECT {_LEAD}, id, state, note, page, place FROM requests
            WHERE place > ? AND (note IS NOT NULL OR state = 'deep') ORDER BY place LIMIT {_PAGE_OF_REMARKS}
        """
        place = 0
        while rows := self._rows(query, place):
            yield from (_pair(row[:-1]) for row in rows)
            place = rows[-1][-1]

    def count(self, state: State) -> int:
        return int(self._one("SELECT count(*) FROM requests WHERE state = ?", state))

    def receipts(self) -> list[bytes]:
        return [receipt for (receipt,) in self._rows("SELECT receipt FROM receipts ORDER BY worker")]

    def end(self) -> None:
        with self._lock:
            with self._writing():
                self._clear()
            self._db.execute("VACUUM")

    def _clear(self) -> None:
        for table in ("crawl", "requests", "leases", "receipts"):
            self._db.execute(f"DELETE FROM {table}")

    def _exists(self, state: State) -> bool:
        return bool(self._one(f"SELECT 1 FROM requests INDEXED BY {state} WHERE state = '{state}' LIMIT 1"))

    def _spend(self, pages: int) -> None:
        self._db.execute("UPDATE crawl SET spent = spent + ?", (pages,))

    def _rows(self, query: str, *values: object) -> list[Any]:
        with self._lock:
            return self._db.execute(query, values).fetchall()

    def _one(self, query: str, *values: object) -> Any:
        return next((row[0] for row in self._rows(query, *values)), None)

    @contextmanager
    def _writing(self) -> Iterator[sqlite3.Connection]:
        with self._lock:
            if self._db.in_transaction:
                yield self._db
            else:
                with sqlite.transaction(self._db):
                    yield self._db

    @contextmanager
    def _leased(self, worker: str) -> Iterator[sqlite3.Connection]:
        with self._writing() as db:
            renew = "UPDATE leases SET expires_at = ? + seconds WHERE worker = ?"
            if not db.execute(renew, (time.time(), worker)).rowcount:
                raise LeaseLostError(f"the worker {worker} was silent for so long that its pages went to others")
            yield db


def _pair(row: Sequence[Any]) -> tuple[Lead, Result]:
    return Lead._make(row[: len(Lead._fields)]), Result._make(row[len(Lead._fields) :])
