"""Puts uploaded files into a source's inbox: whole, under a safe name, and only if the source can read them."""

import filecmp
import hashlib
import os
import re
import shutil
import time
import unicodedata
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

from seed_assets.config.source import Source
from seed_assets.errors import SourceError
from seed_assets.fetching.bodies import IN_MEMORY
from seed_assets.publishing.errors import Conflict, Invalid, NotFound
from seed_assets.server.permissions import Caller
from seed_assets.server.receiving import Upload
from seed_assets.sources import inbox
from seed_assets.storage import locks, paths
from seed_assets.storage.files import replacing

_NAME_BYTES = 200


@dataclass(frozen=True)
class Dropped:
    source: str
    name: str
    bytes: int
    uploaded_at: datetime


def receiver(caller: Caller, id: str) -> Source:
    source = caller.source_to_run(id)
    if not has_inbox(source):
        raise Conflict(f"{id} is a crawl or has a partition, so it reads no uploads")
    return source


def has_inbox(source: Source) -> bool:
    return not source.partition and str(source.source_type) != "crawl"


def files(caller: Caller, id: str) -> list[Dropped]:
    source = caller.source_to_run(id)
    return [_dropped(caller, id, caller.root / path) for path in inbox.dropped(caller.root, source)]


def accept(caller: Caller, id: str, upload: Upload) -> Dropped:
    source = receiver(caller, id)
    target = paths.inbox_dir(caller.root, id) / _safe(upload.name)
    with upload.file.open("rb") as file:
        digest = hashlib.file_digest(file, "sha256").hexdigest()
    if upload.field("sha256").lower() not in ("", digest):
        raise Invalid(f"wrong checksum: the file that arrived has the sha256 {digest}")
    _try_to_read(caller, source, upload.file, target.name)
    with locks.holding(caller.root, f"inbox-{id}"):
        if target.is_dir() or (target.exists() and not upload.flag("replace") and not _same(upload.file, target)):
            raise Conflict(f"{id} has another file named {target.name}; rename this one, or choose to replace that one")
        about = {"file": target.name, "bytes": upload.file.stat().st_size, "sha256": digest}
        with caller.doing("upload", id, **about), replacing(target) as draft:
            shutil.move(upload.file, draft)
    return _dropped(caller, id, target)


def remove(caller: Caller, id: str, name: str) -> None:
    if name not in [file.name for file in files(caller, id)]:
        raise NotFound(f'{id} has no uploaded file "{name}"')
    with caller.doing("delete_upload", id, file=name):
        (paths.inbox_dir(caller.root, id) / name).unlink(missing_ok=True)


def _dropped(caller: Caller, id: str, path: Path) -> Dropped:
    status, name = path.stat(), path.relative_to(paths.inbox_dir(caller.root, id)).as_posix()
    return Dropped(id, name, status.st_size, datetime.fromtimestamp(status.st_mtime, UTC))


def _same(one: Path, other: Path) -> bool:
    return filecmp.cmp(one, other, shallow=False)


def _safe(name: str) -> str:
    name = unicodedata.normalize("NFC", re.sub(r"[^\S\r\n\t]", " ", name)).strip(" ")
    if not name:
        raise Invalid("the file needs a name: send it in a form, or add ?filename=")
    if re.search(r"[/\\]|\.\.", name) or not name.isprintable() or len(os.fsencode(name)) > _NAME_BYTES:
        raise Invalid(f"a file's name takes up to {_NAME_BYTES} bytes on one line, with no / or \\ or .. in it")
    if name.lower().endswith((".py", ".pyc")):  # an inbox may be a link to a folder that functions are loaded from
        raise Invalid(f"{name} is named like a Python file; an inbox is for data alone")
    if not inbox.is_read(Path(name)):
        raise Invalid(f"{name} is named like a hidden or unfinished file, which no run would read; rename it")
    return name


def _try_to_read(caller: Caller, source: Source, file: Path, name: str) -> None:
    """A file that cannot be read would fail every run of the source until someone removed it."""
    from seed_assets.extraction.page import Document
    from seed_assets.extraction.reader import Reader

    limits, size = caller.project.settings.limits, file.stat().st_size
    most = min(limits.file_bytes, limits.package_bytes, max(2**25, 200 * size))
    limits = limits.model_copy(update={"file_bytes": most, "reply_bytes": min(most, limits.reply_bytes)})
    document = Document(name, file if size > IN_MEMORY else file.read_bytes(), fetched_at=time.time())
    present: set[str] = set()
    records = 0
    try:
        for chunk in Reader(source, source.parse_rule, limits, scratch=file.parent).open(document).chunks():
            present |= chunk.present
            records += chunk.count
    except SourceError as error:
        raise Invalid(f"{source.id} cannot read {name}: {error}") from None
    wanted = [field.name for field in source.parse_rule.fields if field.is_extracted]
    if not records and not source.allow_empty:
        raise Invalid(f"{source.id} finds no records in {name}")
    if records and wanted and present.isdisjoint(wanted):
        raise Invalid(f"{name} has none of the fields of {source.id}: {', '.join(wanted)}")
