"""Unpacks gzip and zip within the size limits, to a scratch file where the content is large."""

import gzip
import io
import tempfile
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from fnmatch import fnmatchcase
from pathlib import Path
from typing import IO

from seed_assets.errors import SourceError
from seed_assets.extraction.chunks import CHUNK_BYTES
from seed_assets.extraction.formats import suffix_of
from seed_assets.extraction.names import listing
from seed_assets.extraction.reading import Reading

_DATA = frozenset({"csv", "tsv", "tab", "json", "jsonl", "ndjson", "geojson", "xml", "xlsx", "xls", "parquet", "zip"})
_PERHAPS_DATA = frozenset({"txt", "dat", "html", "htm", "rss", "atom", ""})
_PAPERWORK = ("readme", "license", "licence", "copying", "changelog", "datapackage.json")


def is_workbook(body: bytes | Path) -> bool:
    with _zip(body) as archive:
        return any(name.startswith("xl/workbook.") or name == "content.xml" for name in archive.namelist())


def gunzip(body: bytes | Path, reading: Reading, scratch: Path | None) -> bytes | Path:
    with _damage("gzip"), gzip.open(_readable(body)) as stream:
        return _drained(stream, reading, scratch)


def choose_members(body: bytes | Path, reading: Reading) -> tuple[list[str], list[str]]:
    """The members to read, and those passed over."""
    with _zip(body) as archive:
        sizes = {member.filename: member.file_size for member in archive.infolist() if _is_content(member)}
    if patterns := reading.rule.members:
        for pattern in patterns:
            if not any(_fits(name, pattern) for name in sizes):
                raise SourceError(f'members: "{pattern}" matches nothing in the zip, which holds {listing(sizes)}')
        chosen, others = [name for name in sizes if any(_fits(name, pattern) for pattern in patterns)], []
    else:
        names = [name for name in sizes if not name.rpartition("/")[2].lower().startswith(_PAPERWORK)]
        chosen = [n for n in names if suffix_of(n) in _DATA] or [n for n in names if suffix_of(n) in _PERHAPS_DATA]
        if not chosen:
            raise SourceError(f"the zip holds no data file, only {listing(sizes)}; name one with `members`")
        others = sorted(sizes.keys() - set(chosen))
    _check_size(sum(sizes[name] for name in chosen), reading)
    return sorted(chosen), others


def unzip(
    body: bytes | Path, names: list[str], reading: Reading, scratch: Path | None
) -> Iterator[tuple[str, bytes | Path]]:
    with _zip(body) as archive:
        for name in names:
            with archive.open(name) as stream:
                content = _drained(stream, reading, scratch)
            yield name, content


def _is_content(member: zipfile.ZipInfo) -> bool:
    parts = member.filename.split("/")
    hidden = any(part.startswith((".", "~$", "__MACOSX")) and part not in (".", "..") for part in parts)
    return not (member.is_dir() or hidden or parts[-1].lower() in ("thumbs.db", "desktop.ini"))


def _fits(name: str, pattern: str) -> bool:
    candidates = (name.lower(), name.rpartition("/")[2].lower())
    return any(text == pattern.lower() or fnmatchcase(text, pattern.lower()) for text in candidates)


def _readable(body: bytes | Path) -> io.BytesIO | Path:
    return io.BytesIO(body) if isinstance(body, bytes) else body


@contextmanager
def _zip(body: bytes | Path) -> Iterator[zipfile.ZipFile]:
    with _damage("zip"), zipfile.ZipFile(_readable(body)) as archive:
        yield archive


@contextmanager
def _damage(kind: str) -> Iterator[None]:
    try:
        yield
    except (EOFError, zlib.error, gzip.BadGzipFile, zipfile.BadZipFile) as error:
        raise SourceError(f"the {kind} file is damaged or cut off: {error}") from None
    except RuntimeError as error:
        reason = "it needs a password" if "password" in str(error) else error
        raise SourceError(f"the {kind} file cannot be read: {reason}") from None


def _drained(stream: IO[bytes] | gzip.GzipFile, reading: Reading, scratch: Path | None) -> bytes | Path:
    block = stream.read(CHUNK_BYTES)
    _check_size(len(block), reading)
    if len(block) < CHUNK_BYTES:
        return block
    if scratch:
        scratch.mkdir(parents=True, exist_ok=True)
    with tempfile.NamedTemporaryFile(prefix="unpacked-", dir=scratch, delete=False) as file:
        try:
            while block:
                _check_size(file.tell() + len(block), reading)
                file.write(block)
                block = stream.read(CHUNK_BYTES)
        except BaseException:
            Path(file.name).unlink()
            raise
    return Path(file.name)


def _check_size(size: int, reading: Reading) -> None:
    key = "file_bytes" if reading.source.source_type == "file" else "reply_bytes"
    if size > (limit := getattr(reading.limits, key)):
        raise SourceError(f"the body unpacks to more than {limit:,} bytes (limits.{key})")
