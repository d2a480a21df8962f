"""The raw archive: every response in Parquet files, equal bodies once."""

import functools
from collections.abc import Collection, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Self

import msgspec
import polars as pl

from seed_assets.errors import SourceError
from seed_assets.storage import bodies, paths
from seed_assets.storage.archive_index import Entry, Index, Place
from seed_assets.storage.files import replacing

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


class Archive(Index):
    """One source's. One thread may add while another reads."""

    def __init__(self, root: Path, source: str) -> None:
        super().__init__(root, source)
        self._root, self._folder = root, paths.raw_dir(root, source)
        self._located: dict[str, Place] = {}
        self._last_file = ""
        self._new_entries: list[Entry] = []
        self._new_places: dict[str, Place] = {}
        self._reader, self._checked = ThreadPoolExecutor(1, "archive"), functools.lru_cache(32)(bodies.checked)
        self._group = functools.lru_cache(32)(lambda *place: self._reader.submit(self._read_group, *place))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._reader.shutdown(cancel_futures=True)
        self._group.cache_clear()
        self._close()

    def add(self, name: str, arrivals: Sequence[Arrival]) -> None:
        """Writes a file. None of it can be looked up before `index`, which so never names what is not there."""
        if fetched := [arrival for arrival in arrivals if arrival.body is not None]:
            self._write(f"{name}.parquet", fetched)
        self._new_entries += [arrival.entry for arrival in arrivals]

    def index(self) -> None:
        entries, places, self._new_entries, self._new_places = self._new_entries, self._new_places, [], {}
        if entries:
            self._put(entries, places)

    def add_large(self, body: Path, sha256: str) -> None:
        """Comes before the `add` of its entry."""
        if not self.has(sha256):
            bodies.write(self._folder / "large" / sha256, body, sha256)
            self._put([], {sha256: (f"large/{sha256}", 0, 0)})

    def latest(self, requests: Sequence[bytes]) -> dict[bytes, Entry]:
        """The last reply to each that records were read from, if its body is still there."""
        there = self._locate(entries := self._latest(requests))
        return {entry.request: entry for entry in entries if entry.sha256 in there}

    def within(self, walk: int, requests: Sequence[bytes]) -> dict[bytes, list[Entry]]:
        found: dict[bytes, list[Entry]] = {request: [] for request in requests}
        self._locate(entries := self._within(walk, list(found)))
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

    def file_of(self, entry: Entry) -> Path | None:
        return self._folder / place[0] if (place := self._place(entry.sha256)) else None

    def unneeded(self, walks: Collection[int]) -> list[Path]:
        """The files, and folders of large bodies, that hold neither a response nor a body of these walks."""
        needed = {self._folder / file for file in self._files_of(walks)}
        wanted = pl.col("walk").is_in(list(walks)).any()
        return [
            path
            for path in sorted([*self._folder.glob("*.parquet"), *self._folder.glob("large/*")])
            if path not in needed
            and (path.is_dir() or not pl.scan_parquet(path, glob=False).select(wanted).collect().item())
        ]

    def forget(self, files: Collection[Path], but_walks: Collection[int]) -> None:
        """Comes before the files are deleted."""
        self._forget([file.relative_to(self._folder).as_posix() for file in files], but_walks)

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

    def _place(self, sha256: str) -> Place | None:
        return self._places([sha256]).get(sha256)

    def _places(self, digests: Sequence[str]) -> dict[str, Place]:
        """Of those bodies that are still there."""
        found = self._listed(digests)
        there = {file for file in {place[0] for place in found.values()} if (self._folder / file).exists()}
        return {sha256: place for sha256, place in found.items() if place[0] in there}

    def _locate(self, entries: Sequence[Entry]) -> Collection[str]:
        """Their bodies are likely to be asked for."""
        if len(self._located) > _MOST_LOCATED:
            self._located.clear()
        self._located |= (places := self._places([entry.sha256 for entry in entries]))
        return places

    def _read_group(self, file: str, first: int, span: int) -> pl.Series:
        rows = pl.scan_parquet(self._checked(self._folder / file), glob=False, hive_partitioning=False)
        return rows.select("body").slice(first, span).collect().to_series()
