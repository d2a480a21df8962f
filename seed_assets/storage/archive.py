"""The raw archive: every response in Parquet files, equal bodies once, with an index."""

import functools
import threading
from collections.abc import Collection, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, Literal, Self

import msgspec
import polars as pl

from seed_assets.errors import SourceError
from seed_assets.storage import bodies, database, paths
from seed_assets.storage.files import replacing

# page, detail: records were read from it. kept: an earlier reply that stands in for a detail page that failed.
# unused: an attempt that failed or was redirected, or a page past the end.
Role = Literal["page", "detail", "kept", "unused"]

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
_COLUMNS = pl.Schema(
    {
        "partition": pl.String(),
        "walk": pl.Int64(),
        "page": pl.Int32(),
        "role": pl.String(),
        "method": pl.String(),
        "url": pl.String(),
        "status": pl.Int32(),
        "fetched_at": pl.Float64(),
        "latency_ms": pl.Float64(),
        "sha256": pl.String(),
        "size": pl.Int64(),
        "content_type": pl.String(),
        "headers": pl.String(),
        "error": pl.String(),
    }
)
_GROUP_BYTES = 2**20  # of bodies in a row group: what it costs to read one of them
_MOST_LOCATED = 10_000
_Place = tuple[str, int, int]  # the file, the row, and the rows in each of its groups; none for a large body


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


class Arrival(msgspec.Struct):
    """A response on its way into the archive."""

    entry: Entry
    partition: str
    method: str
    latency_ms: float
    all_headers: str  # JSON
    body: bytes | Path | None  # None for an entry that no request was made for: it goes into the index alone
    temporary: bool = False


class NotArchivedError(SourceError):
    """A reply that was never fetched, or whose file was deleted."""


def instant(seconds: pl.Expr) -> pl.Expr:
    return (seconds * 1e6).round().cast(pl.Int64).cast(pl.Datetime("us", "UTC"))


class Archive:
    """One source's. One thread may add while another reads."""

    def __init__(self, root: Path, source: str) -> None:
        self._root, self._source, self._folder = root, source, paths.raw_dir(root, source)
        self._reading = database.connect(root, "archive", _SCHEMA)
        self._writing = database.connect(root, "archive", _SCHEMA)
        self._lock = threading.Lock()
        self._located: dict[str, _Place] = {}
        self._last_file = ""
        self._new_entries: list[Entry] = []
        self._new_places: dict[str, _Place] = {}
        self._reader, self._checked = ThreadPoolExecutor(1, "archive"), functools.lru_cache(32)(bodies.checked)
        self._group = functools.lru_cache(32)(lambda *place: self._reader.submit(self._read_group, *place))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._reader.shutdown(cancel_futures=True)
        self._reading.close()
        self._writing.close()

    def add(self, name: str, arrivals: Sequence[Arrival]) -> None:
        """Writes a file. None of it can be looked up before `index`, which so never names what is not there."""
        if fetched := [arrival for arrival in arrivals if arrival.body is not None]:
            self._write(f"{name}.parquet", fetched)
        self._new_entries += [arrival.entry for arrival in arrivals]

    def index(self) -> None:
        entries = [
            (
                *(self._source, e.walk, e.page, e.role, e.request, e.url, e.status, e.fetched_at, e.sha256),
                *(msgspec.json.encode(e.headers), e.scope, e.error),
            )
            for e in self._new_entries
        ]
        places = [(self._source, sha256, *place) for sha256, place in self._new_places.items()]
        self._new_entries, self._new_places = [], {}
        if entries:
            with database.transaction(self._writing):
                database.put(self._writing, *_BODY, places)
                database.put(self._writing, *_ENTRY, entries)

    def add_large(self, body: Path, sha256: str) -> None:
        """Comes before the `add` of its entry."""
        if not self.has(sha256):
            bodies.write(self._folder / "large" / sha256, body, sha256)
            place = (self._source, sha256, f"large/{sha256}", 0, 0)
            database.put(self._writing, *_BODY, [place])

    def pages(self, walk: int, *, kept: bool = False) -> list[Entry]:
        return self._entries("walk = ? AND role IN ('page', ?) ORDER BY page", walk, "kept" if kept else "page")

    def variety(self, walk: int) -> tuple[int, int]:
        """The number of URLs that its pages have, and of different bodies."""
        pages = "FROM entries WHERE source = ? AND walk = ? AND role = 'page'"
        ((urls, bodies),) = self._query(f"SELECT count(DISTINCT url), count(DISTINCT sha256) {pages}", walk)
        return urls, bodies

    def last_page(self, walk: int) -> int:
        return max((entry.page for entry in self._entries("walk = ? ORDER BY page DESC LIMIT 1", walk)), default=-1)

    def latest(self, requests: Sequence[bytes]) -> dict[bytes, Entry]:
        """The last reply to each that records were read from, if its body is still there."""
        entries = list(map(_entry, self._query_for_each(_LATEST, requests)))
        there = self._locate(entries)
        return {entry.request: entry for entry in entries if entry.sha256 in there}

    def within(self, walk: int, requests: Sequence[bytes]) -> dict[bytes, list[Entry]]:
        found: dict[bytes, list[Entry]] = {request: [] for request in requests}
        entries = list(map(_entry, self._query_for_each(_WITHIN, list(found), walk)))
        self._locate(entries)
        for entry in entries:
            found[entry.request].append(entry)
        return found

    def has(self, sha256: str) -> bool:
        return self._place(sha256) is not None

    def body(self, entry: Entry) -> bytes | Path:
        """A large body comes as a temporary file, which the caller deletes."""
        if not (place := self._located.pop(entry.sha256, None) or self._place(entry.sha256)):
            raise NotArchivedError(f"{entry.url}: its reply is no longer in data/raw/{self._source}")
        file, row, span = place
        if not span:
            return bodies.restore(self._root, self._folder / file)
        group = self._group(file, first := row - row % span, span)
        if file == self._last_file:  # Pages tend to be wanted in the order that they came.
            self._group(file, first + span, span)
        self._last_file = file
        body: bytes = group.result()[row % span]
        return body

    def entry(self, walk: int, page: int) -> Entry | None:
        return next(iter(self._entries("walk = ? AND page = ?", walk, page)), None)

    def file_of(self, entry: Entry) -> Path | None:
        return self._folder / place[0] if (place := self._place(entry.sha256)) else None

    def unneeded(self, walks: Collection[int]) -> list[Path]:
        """The files, and folders of large bodies, that hold neither a response nor a body of these walks."""
        query = """
            SELECT DISTINCT file FROM entries JOIN bodies USING (source, sha256)
            WHERE source = ? AND walk IN (SELECT CAST(value AS BIGINT) FROM json_each(?))
        """
        needed = {self._folder / file for (file,) in self._query(query, msgspec.json.encode(list(walks)).decode())}
        wanted = pl.col("walk").is_in(list(walks)).any()
        return [
            path
            for path in sorted([*self._folder.glob("*.parquet"), *self._folder.glob("large/*")])
            if path not in needed
            and (path.is_dir() or not pl.scan_parquet(path, glob=False).select(wanted).collect().item())
        ]

    def forget(self, files: Collection[Path], but_walks: Collection[int]) -> None:
        """Comes before the files are deleted."""
        gone = msgspec.json.encode([file.relative_to(self._folder).as_posix() for file in files]).decode()
        orphans = """
            DELETE FROM entries WHERE source = ?1 AND walk NOT IN (SELECT CAST(value AS BIGINT) FROM json_each(?2))
            AND sha256 NOT IN (SELECT sha256 FROM bodies WHERE source = ?1)
        """
        with database.transaction(self._writing):
            self._writing.execute(
                "DELETE FROM bodies WHERE source = ? AND file IN (SELECT value FROM json_each(?))", (self._source, gone)
            )
            self._writing.execute(orphans, (self._source, msgspec.json.encode(list(but_walks)).decode()))

    def _write(self, file: str, arrivals: Sequence[Arrival]) -> None:
        new: dict[str, int] = {}
        contents: list[bytes | None] = []
        rows, held = [], self._places([arrival.entry.sha256 for arrival in arrivals]) | self._new_places
        for row, arrival in enumerate(arrivals):
            entry, body = arrival.entry, arrival.body
            is_new = isinstance(body, bytes) and entry.sha256 not in new and entry.sha256 not in held
            contents.append(body if is_new and isinstance(body, bytes) else None)
            if is_new:
                new[entry.sha256] = row
            size = body.stat().st_size if isinstance(body, Path) else len(body or b"")
            rows.append(
                (
                    *(arrival.partition, entry.walk, entry.page, entry.role, arrival.method, entry.url, entry.status),
                    *(entry.fetched_at, arrival.latency_ms, entry.sha256, size, entry.headers.get("content-type")),
                    *(arrival.all_headers, entry.error),
                )
            )
        span = max(1, len(rows) * _GROUP_BYTES // max(_GROUP_BYTES, sum(len(body or b"") for body in contents)))
        frame = pl.DataFrame(rows, _COLUMNS, orient="row").select(
            pl.lit(self._source).alias("source"), pl.all(), pl.Series("body", contents, pl.Binary)
        )
        with replacing(self._folder / file) as draft:
            frame.with_columns(instant(pl.col("fetched_at"))).write_parquet(
                draft, compression_level=1, statistics=False, row_group_size=span, metadata=bodies.FORMAT
            )
        self._new_places |= {sha256: (file, row, span) for sha256, row in new.items()}

    def _place(self, sha256: str) -> _Place | None:
        return self._places([sha256]).get(sha256)

    def _places(self, digests: Sequence[str]) -> dict[str, _Place]:
        """Of those bodies that are still there."""
        found = self._query_for_each(_PLACES, digests)
        there = {file for file in {place[1] for place in found} if (self._folder / file).exists()}
        return {sha256: (file, row, span) for sha256, file, row, span in found if file in there}

    def _locate(self, entries: Sequence[Entry]) -> Collection[str]:
        """Their bodies are likely to be asked for."""
        if len(self._located) > _MOST_LOCATED:
            self._located.clear()
        self._located |= (places := self._places([entry.sha256 for entry in entries]))
        return places

    def _read_group(self, file: str, first: int, span: int) -> pl.Series:
        rows = pl.scan_parquet(self._checked(self._folder / file), glob=False, hive_partitioning=False)
        return rows.select("body").slice(first, span).collect().to_series()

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
