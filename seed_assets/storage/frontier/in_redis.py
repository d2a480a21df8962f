"""A frontier in Redis, with its logic in `in_redis.lua`. Postgres keeps what an emptied Redis could not do without."""

import itertools
import math
import threading
import uuid
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import msgspec

from seed_assets.errors import ClusterError
from seed_assets.storage import database
from seed_assets.storage.cluster import redis
from seed_assets.storage.cluster.places import Place
from seed_assets.storage.frontier.protocol import (
    FrontierLostError,
    Lead,
    LeaseLostError,
    Result,
    Standing,
    State,
    Terms,
)

_SCHEMA = """
CREATE TABLE crawls (source TEXT PRIMARY KEY, id INTEGER, max_depth INTEGER, max_pages INTEGER, depth_first INTEGER,
                     paused INTEGER, page INTEGER);
CREATE TABLE starts (source TEXT, id INTEGER, lead BLOB, PRIMARY KEY (source, id))
"""
_SCRIPT = redis.Script(Path(__file__).with_suffix(".lua").read_text())
_AT_ONCE = 2000  # Redis serves nobody else during a call
_DEEPEST, _HIGHEST = 2**20 - 1, 2**31


class RedisFrontier:
    def __init__(self, place: Place, source: str) -> None:
        self._place, self._source = place, source
        self._db = database.connect(place.root, "crawls", _SCHEMA)
        self._lock = threading.RLock()
        self._name, self._numbers = uuid.uuid4().hex, itertools.count(1)
        self._generation: bytes | None = None

    def close(self) -> None:
        self._db.close()

    def begin(self, terms: Terms, first_page: int = 0) -> None:
        with self._lock:
            with database.transaction(self._db):
                if self._terms()["id"] != str(terms.crawl):
                    self._forget()
                    row = (self._source, *map(int, terms), first_page)
                    self._db.execute("INSERT INTO crawls VALUES (?, ?, ?, ?, ?, 0, ?)", row)
            self._attach()

    def retry(self) -> None:
        self._call("retry")
        self.pause(False)

    def add(self, leads: Iterable[Lead]) -> int:
        new, rest = 0, iter(leads)
        while some := list(itertools.islice(rest, _AT_ONCE)):
            # No link leads to a start URL that was pushed.
            starts = ((self._source, lead.id, msgspec.json.encode(lead)) for lead in some if lead.nesting == 1)
            with self._lock:
                self._db.executemany("INSERT INTO starts VALUES (?, ?, ?) ON CONFLICT DO NOTHING", starts)
            new += self._call("add", [_packed(lead) for lead in some])
        return new

    def join(self, worker: str, seconds: float | None = None) -> None:
        self._call("join", worker, self._place.heartbeat if seconds is None else seconds)

    def claim(self, worker: str, room: Mapping[str, int]) -> list[Lead]:
        return [_pair(*page)[0] for page in self._call("claim", worker, dict(room))]

    def adopt(self, worker: str, lead: Lead) -> bool:
        return bool(self._call("adopt", worker, _packed(lead)))

    def finish(self, worker: str, results: Sequence[Result], receipt: bytes) -> None:
        packed = [(_hex(r.id), r.state, r.note or False, 0 if r.page is None else r.page + 1) for r in results]
        self._call("finish", worker, packed, receipt=receipt)

    def reclaim(self, is_gone: Callable[[str], bool]) -> None:
        self._call("reclaim", dict.fromkeys(filter(is_gone, self.standing().workers), True))

    def shortened(self, most: int) -> list[tuple[Lead, Result]]:
        return [_pair(*page) for page in self._call("shortened", most)]

    def relinked(self, leads: Iterable[Lead]) -> None:
        self._call("relinked", [(_hex(lead.id), lead.depth) for lead in leads])

    def pages(self, count: int) -> range:
        query = "UPDATE crawls SET page = page + ? WHERE source = ? RETURNING page"
        with self._lock:
            (end,) = self._db.execute(query, (count, self._source)).fetchone() or (count,)
        return range(end - count, end)

    def pause(self, on: bool) -> None:
        with self._lock:
            self._db.execute("UPDATE crawls SET paused = ? WHERE source = ?", (int(on), self._source))
            self._call("pause", on)

    def state_of(self, id: int) -> State | None:
        return self._call("state_of", _hex(id)) or None

    def standing(self) -> Standing:
        paused, waiting, full, holders, workers = self._call("standing")
        return Standing(paused, waiting, full, frozenset(holders), frozenset(workers))

    def remarks(self) -> Iterator[tuple[Lead, Result]]:
        place = 0
        while pages := self._call("remarks", place, _AT_ONCE):
            yield from (_pair(*page) for page in pages)
            place = pages[-1][1][-1]

    def count(self, state: State) -> int:
        return int(self._call("count", state))

    def receipts(self) -> list[bytes]:
        flat = self._call("receipts")
        return [receipt for _, receipt in sorted(zip(flat[::2], flat[1::2], strict=True))]

    def end(self) -> None:
        with self._lock:
            with database.transaction(self._db):
                self._forget()
            self._attach()

    def _forget(self) -> None:
        for table in ("crawls", "starts"):
            self._db.execute(f"DELETE FROM {table} WHERE source = ?", (self._source,))

    def _terms(self) -> dict[str, object]:
        query = "SELECT id, max_depth, max_pages, depth_first, paused FROM crawls WHERE source = ?"
        row = self._db.execute(query, (self._source,)).fetchone()
        id, max_depth, max_pages, depth_first, paused = row or (None, 0, 0, 0, 0)
        hashes = math.ceil(-math.log2(self._place.bloom or 1))
        return {
            "id": id is not None and str(id),
            "max_depth": max_depth,
            "max_pages": max_pages,
            "depth_first": bool(depth_first),
            "paused": bool(paused),
            "hashes": hashes,
            "bits": math.ceil(max_pages * hashes / math.log(2)),
        }

    def _attach(self) -> None:
        memory = redis.ask(self._place, lambda client: client.info("memory"))
        if memory.get("maxmemory") and memory.get("maxmemory_policy", "").startswith("allkeys"):
            raise ClusterError("Redis may evict a crawl's pages unnoticed; set its `maxmemory-policy` to `noeviction`")
        self._generation = self._send("attach", [self._terms(), uuid.uuid4().hex], b"")
        starts = self._db.execute("SELECT lead FROM starts WHERE source = ?", (self._source,))
        if leads := [_packed(msgspec.json.decode(lead, type=Lead)) for (lead,) in starts]:
            self._call("add", leads)

    def _call(self, operation: str, *given: object, receipt: bytes = b"") -> Any:
        with self._lock:
            if self._generation is None:
                self._attach()
            reply = self._send(operation, given, receipt)
        if reply == b"frontier lost":
            raise FrontierLostError(f"Redis has restarted, or the crawl of {self._source} has ended")
        if reply == b"lease lost":
            raise LeaseLostError(f"the worker {given[0]} was silent for so long that its pages went to others")
        return msgspec.msgpack.decode(reply) if isinstance(reply, bytes) else reply

    def _send(self, operation: str, given: Sequence[object], receipt: bytes) -> Any:
        call = self._generation or b"", self._name, next(self._numbers), operation
        return _SCRIPT(self._place, f"frontier:{self._source}", *call, msgspec.msgpack.encode(given), receipt)


def _hex(id: int) -> str:
    return f"{id % 2**64:016x}"


def _packed(lead: Lead) -> tuple[str, tuple[object, ...]]:
    """With False for None, which a Lua list cannot hold."""
    priority, depth = max(-_HIGHEST, min(lead.priority, _HIGHEST)), min(lead.depth, _DEEPEST)
    fields = lead.url, lead.host, priority, lead.refusal or False, depth, lead.parent or False, lead.nesting, 0
    return _hex(lead.id), fields


def _pair(digits: str, fields: Sequence[Any], state: State, number: int) -> tuple[Lead, Result]:
    id = int.from_bytes(bytes.fromhex(digits), signed=True)
    url, host, priority, note, depth, parent, nesting, _ = fields
    lead = Lead(id, url, host, priority, None, depth, parent or None, nesting)
    return lead, Result(id, state, note or None, number - 1 if number else None)
