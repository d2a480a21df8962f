"""A body as it arrives: counted against its limit, and moved to disk once it is large."""

import contextlib
import os
import tempfile
import time
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import BinaryIO, NamedTuple

from seed_assets.config.settings import Limits
from seed_assets.config.source import Source
from seed_assets.fetching.messages import Response

IN_MEMORY = 16 * 2**20
_START = 64 * 2**10
_ABANDONED_AFTER = 3600


class SizeLimit(NamedTuple):
    size: int
    key: str | None  # the setting that raises it; with none, a longer body is cut there and is no failure
    only_html: bool = False  # any other body is cut at its start

    @property
    def complaint(self) -> str:
        return f"it is larger than {self.size:,} bytes; raise `limits.{self.key}` in settings.yaml"


def size_limit(source: Source, limits: Limits) -> SizeLimit:
    if source.source_type == "file":
        return SizeLimit(limits.file_bytes, "file_bytes")
    return SizeLimit(limits.reply_bytes, "reply_bytes")


def delete_spooled(response: Response | None) -> None:
    if response and response.temporary and isinstance(response.body, Path):
        response.body.unlink(missing_ok=True)
        response.body, response.temporary = b"", False


class Body:
    __slots__ = ("_chunks", "_file", "_limit", "_path", "_spool", "is_cut", "refusal", "size")

    def __init__(self, limit: SizeLimit, spool: Path) -> None:
        self._limit, self._spool = limit, spool
        self._chunks: list[bytes] = []
        self._file: BinaryIO | None = None
        self._path: Path | None = None
        self.size = 0
        self.is_cut = False
        self.refusal: str | None = None

    def write(self, chunk: bytes) -> int | None:
        """As libcurl wants it: 0 ends the transfer."""
        self.size += len(chunk)
        if self.size > self._limit.size:
            if self._limit.key:
                self.refusal = self._limit.complaint
            else:
                self.is_cut = True
            return 0
        try:
            if self._file:
                self._file.write(chunk)
            else:
                self._chunks.append(chunk)
                if self.size > IN_MEMORY:
                    self._spill()
        except OSError as error:
            self._cannot_write(error)
            return 0
        return None

    def write_html(self, headers: Callable[[], Mapping[str, str]], chunk: bytes) -> int | None:
        """A short body is read whatever it is, which costs less than a new connection."""
        if self.size <= _START < self.size + len(chunk):
            said = headers()
            kind, length = said.get("content-type", "html").lower(), said.get("content-length", "")
            is_long = length.isdecimal() and float(length) > self._limit.size
            self.is_cut = is_long or "html" not in kind
        if not self.is_cut and self.size + len(chunk) <= self._limit.size:
            return self.write(chunk)
        self._chunks.append(chunk)
        self._chunks, self.is_cut = [self.discard()], True
        self._file = self._path = None
        return 0

    def whole(self) -> bytes | Path:
        """Sets `refusal` if the last of it does not fit on the disk."""
        if self._file is None or self._path is None:
            return b"".join(self._chunks)
        try:
            self._file.close()
        except OSError as error:
            self._cannot_write(error)
            return self.discard()
        return self._path

    def discard(self) -> bytes:
        """Gives its start, which is enough to say what went wrong."""
        if self._file is not None:
            with contextlib.suppress(OSError):
                self._file.close()
        if self._path is not None:
            self._path.unlink(missing_ok=True)
        return b"".join(self._chunks)[:_START]

    def _spill(self) -> None:
        self._spool.mkdir(parents=True, exist_ok=True)
        _remove_abandoned(self._spool)
        descriptor, name = tempfile.mkstemp(prefix=f"{os.getpid()}-", suffix=".body", dir=self._spool)
        self._path, self._file = Path(name), os.fdopen(descriptor, "wb")
        self._file.writelines(self._chunks)
        self._chunks = [b"".join(self._chunks)[:_START]]

    def _cannot_write(self, error: OSError) -> None:
        self.refusal = f"it cannot be written to {self._spool}: {error.strerror}"


def _remove_abandoned(spool: Path) -> None:
    import psutil

    for path in spool.glob("[0-9]*-*.body"):
        with contextlib.suppress(FileNotFoundError, ValueError):
            is_old = time.time() - path.stat().st_mtime > _ABANDONED_AFTER
            if is_old and not psutil.pid_exists(int(path.name.partition("-")[0])):
                path.unlink()
