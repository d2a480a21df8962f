"""Takes secrets out of a compressed body, where a search of its bytes would not find them."""

import bz2
import gzip
import lzma
import re
import shutil
import tempfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from io import BytesIO
from pathlib import Path
from typing import IO, Any

import polars as pl

from seed_assets.config.secrets import credentials, redact_body
from seed_assets.errors import SourceError
from seed_assets.storage import paths

_HEAD = 8  # bytes, which tell the format
_BLOCK, _OVERLAP = 2**22, 2**16
_DEEPEST = 4  # as many wrappings as are read, and a workbook's own
_STREAMS: dict[bytes, Callable[[IO[bytes], str], Any]] = {
    b"\x1f\x8b\x08": lambda file, mode: gzip.GzipFile("", mode, 1, file, mtime=0),
    b"BZh": bz2.open,
    b"\xfd7z": lzma.open,
}
_PACKED = re.compile(rb"\x1f\x8b\x08|BZh\d1AY|\xfd7zXZ|PK\x03\x04|PAR1\x15|7z\xbc\xaf|Rar!\x1a|\x28\xb5\x2f\xfd")
_DAMAGE = (EOFError, zlib.error, lzma.LZMAError, gzip.BadGzipFile, zipfile.BadZipFile, pl.exceptions.PolarsError)


def repacked(root: Path, body: bytes | Path, most_bytes: int, complaint: str) -> bytes | Path:
    """The body itself if it is not packed or holds no secret. A large one gives a temporary file otherwise.

    Of what is damaged or cannot be opened, and so cannot be searched, only the first bytes are left.
    """
    if not credentials():
        return body
    with BytesIO(body) if isinstance(body, bytes) else body.open("rb") as file:
        if not _PACKED.match(file.read(_HEAD)):
            return body
        (spool := paths.spool_dir(root)).mkdir(parents=True, exist_ok=True)
        with _Repacker(spool, most_bytes, complaint).cleaned(file, 0) as clean:
            if clean is file:
                return body
            if isinstance(body, bytes):
                return clean.read()
            with tempfile.NamedTemporaryFile(dir=spool, delete=False) as copy:
                shutil.copyfileobj(clean, copy)
            return Path(copy.name)


class _Repacker:
    """Its scratch files have no names, so that a kill leaves none."""

    def __init__(self, spool: Path, most_bytes: int, complaint: str) -> None:
        self._spool, self._room, self._complaint = spool, most_bytes, complaint

    @contextmanager
    def cleaned(self, file: IO[bytes], depth: int) -> Iterator[IO[bytes]]:
        """Gives `file` itself if it holds no secret. Either way it is at its start."""
        file.seek(0)
        head = file.read(_HEAD)
        file.seek(0)
        with tempfile.TemporaryFile(dir=self._spool) as target:
            try:
                differs = self._rewrite(head, file, target, depth)
            except _DAMAGE:
                target.seek(0)
                target.truncate(target.write(head))
                differs = True
            (result := target if differs else file).seek(0)
            yield result

    def _rewrite(self, head: bytes, file: IO[bytes], target: IO[bytes], depth: int) -> bool:
        """Gives False, and need not write, where nothing would change."""
        if not _PACKED.match(head):
            return _rewrite_plain(file, target)
        if head.startswith(b"PAR1"):
            return _rewrite_parquet(file, target)
        if depth < _DEEPEST and head.startswith(b"PK"):
            with zipfile.ZipFile(file) as archive:
                return self._rewrite_zip(archive, target, depth)
        if depth == _DEEPEST or not (opened := _STREAMS.get(head[:3])):
            raise EOFError
        with self._unpacked(opened(file, "rb"), depth) as (content, differs):
            if differs:
                with opened(target, "wb") as packed:
                    shutil.copyfileobj(content, packed)
            return differs

    def _rewrite_zip(self, archive: zipfile.ZipFile, target: IO[bytes], depth: int) -> bool:
        def differs(member: zipfile.ZipInfo) -> bool:
            with self._unpacked(_opened(archive, member), depth) as (_, changed):
                return changed

        members, room = archive.infolist(), self._room
        labels = b"\n".join([archive.comment, *(each.filename.encode() + b"\n" + each.comment for each in members)])
        if redact_body(labels) is labels and not any(map(differs, members)):
            return False
        self._room = room
        with zipfile.ZipFile(target, "w") as packed:
            for member in members:
                copy = zipfile.ZipInfo(redact_body(member.filename.encode()).decode())
                copy.compress_type = zipfile.ZIP_DEFLATED
                with (
                    self._unpacked(_opened(archive, member), depth) as (content, _),
                    packed.open(copy, "w", force_zip64=member.file_size > 2**30) as written,
                ):
                    shutil.copyfileobj(content, written)
        return True

    @contextmanager
    def _unpacked(self, stream: IO[bytes], depth: int) -> Iterator[tuple[IO[bytes], bool]]:
        """Its content without secrets, and whether it had any."""
        with stream, tempfile.TemporaryFile(dir=self._spool) as content:
            while block := _next_block(stream):
                self._room -= len(block)
                if self._room < 0:
                    raise SourceError(f"once unpacked, {self._complaint}")
                content.write(block)
            with self.cleaned(content, depth + 1) as clean:
                yield clean, clean is not content


def _next_block(stream: IO[bytes]) -> bytes:
    try:
        return stream.read(_BLOCK)
    except OSError as error:  # as bz2 reports damage
        raise EOFError from error


def _opened(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> IO[bytes]:
    """A member that needs a password, or an unknown method, counts as empty."""
    try:
        return archive.open(member)
    except RuntimeError:
        return BytesIO()


def _rewrite_plain(file: IO[bytes], target: IO[bytes]) -> bool:
    def blocks() -> Iterator[tuple[bytes, bool]]:
        file.seek(0)
        rest = b""
        while block := file.read(_BLOCK):
            clean = redact_body(text := rest + block)
            yield clean[:-_OVERLAP], clean is not text
            rest = clean[-_OVERLAP:]
        yield rest, False

    if not any(differs for _, differs in blocks()):
        return False
    target.writelines(block for block, _ in blocks())
    return True


def _rewrite_parquet(file: IO[bytes], target: IO[bytes]) -> bool:
    table = pl.scan_parquet(file)
    clean = {name: _redacted(pl.nth(at), kind) for at, (name, kind) in enumerate(table.collect_schema().items())}
    changes = (values.ne_missing(pl.nth(at)).any().alias(str(at)) for at, values in enumerate(clean.values()))
    if not any(table.select(changes).collect(engine="streaming").row(0)):
        return False
    table.select(**clean).sink_parquet(target)
    return True


def _redacted(values: pl.Expr, kind: Any) -> pl.Expr:
    if isinstance(kind, pl.List):
        return values.list.eval(_redacted(pl.element(), kind.inner))
    if isinstance(kind, pl.Struct):
        members = (_redacted(values.struct.field(each.name), each.dtype).alias(each.name) for each in kind.fields)
        return pl.when(values.is_not_null()).then(pl.struct(members))
    if kind in (pl.String, pl.Categorical):
        markers = {spelling.decode(): redact_body(spelling).decode() for spelling in credentials()}
        return values.cast(pl.String).str.replace_many(markers, leftmost=True).cast(kind)
    return values
