"""Bodies too large to hold in memory, archived as a folder of one-row Parquet files."""

import hashlib
import uuid
from collections import deque
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path

import polars as pl

from seed_assets.config.secrets import redact_body
from seed_assets.errors import SourceError
from seed_assets.storage import formats, paths
from seed_assets.storage.files import replacing

FORMAT = {"format": str(formats.FORMAT)}  # of every Parquet file in the archive
_PART_BYTES = 3 * 2**20  # The allocator reuses memory of this size, and asks the system anew for more.
_WRITERS = 2  # The body's records are not cleaned until it is archived.


def without_secrets(root: Path, body: Path) -> tuple[Path, str]:
    """The file, or a redacted copy if it holds a secret, and the SHA-256 of that."""
    digest, differs = hashlib.sha256(), False
    for part in _parts(body):
        redacted = redact_body(part)
        differs |= redacted is not part
        digest.update(redacted)
    if not differs:
        return body, digest.hexdigest()
    return _spooled(root, map(redact_body, _parts(body))), digest.hexdigest()


def write(folder: Path, body: Path, sha256: str) -> None:
    digest, writing = hashlib.sha256(), deque[Future[None]]()
    with ThreadPoolExecutor(_WRITERS) as threads:
        for number, part in enumerate(_parts(body)):
            writing.append(threads.submit(_write_part, folder / f"{number:06}.parquet", part))
            digest.update(part)
            if len(writing) > _WRITERS:
                writing.popleft().result()
    for last in writing:
        last.result()
    if digest.hexdigest() != sha256:
        for part_file in folder.glob("*.parquet"):
            part_file.unlink()
        raise SourceError(f"{body.name} changed while it was being read; run again when it has finished arriving")


def restore(root: Path, folder: Path) -> Path:
    """A temporary file, which the caller deletes."""
    parts = (pl.read_parquet(checked(part), glob=False).item() for part in sorted(folder.glob("*.parquet")))
    return _spooled(root, parts)


def checked(file: Path) -> Path:
    """A file of the archive, unless a later release wrote it."""
    with file.open("rb") as opened:
        formats.refuse_newer(int(pl.read_parquet_metadata(opened).get("format", 0)), file)
    return file


def _write_part(file: Path, part: bytes) -> None:
    with replacing(file) as draft:
        pl.DataFrame({"body": [part]}).write_parquet(draft, compression_level=1, statistics=False, metadata=FORMAT)


def _parts(body: Path) -> Iterator[bytes]:
    """Cut after a quote or a line end where there is one, so that no secret is split between two parts."""
    with body.open("rb") as file:
        while part := file.read(_PART_BYTES):
            cut = max(part.rfind(b'"'), part.rfind(b"\n")) + 1
            if cut and len(part) == _PART_BYTES:
                file.seek(cut - len(part), 1)
                part = part[:cut]
            yield part


def _spooled(root: Path, parts: Iterator[bytes]) -> Path:
    target = paths.spool_dir(root) / uuid.uuid4().hex
    with replacing(target) as draft, draft.open("wb") as file:
        file.writelines(parts)
    return target
