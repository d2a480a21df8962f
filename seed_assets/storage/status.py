"""What a source's last run did, and what its table holds."""

from datetime import datetime
from pathlib import Path
from typing import Literal

import msgspec

from seed_assets.storage import paths
from seed_assets.storage.files import write_whole
from seed_assets.storage.formats import numbered, read

Status = Literal["ok", "partial", "unavailable", "failed"]


class Counts(msgspec.Struct, frozen=True):
    """The account of records: each is in exactly one of the four."""

    sound: int = 0
    suspect: int = 0
    duplicates: int = 0
    filtered: int = 0

    @property
    def records(self) -> int:
        return self.sound + self.suspect + self.duplicates + self.filtered

    def __add__(self, other: "Counts") -> "Counts":
        return Counts(*map(sum, zip(msgspec.structs.astuple(self), msgspec.structs.astuple(other), strict=True)))


class SourceStatus(msgspec.Struct, frozen=True):
    status: Status
    error: str | None = None
    failed_partitions: tuple[str, ...] = ()  # all that stand failed, whichever run tried them
    ran_at: datetime | None = None
    succeeded_at: datetime | None = None
    stored: Counts = Counts()  # of the walks that the table holds
    repeats: int = 0  # of the stored records, those that repeat a key within their own walk
    content: str = ""  # a digest of the table that ignores row order and fetch times
    types: dict[str, str] = {}  # each field's type, in order
    collected_from: datetime | None = None
    collected_to: datetime | None = None
    warnings: tuple[str, ...] = ()  # new fields, swings in the row count, skipped lines


def read_status(root: Path, source: str) -> SourceStatus | None:
    """None for a source that has never run."""
    try:
        return read(_path(root, source), SourceStatus)
    except FileNotFoundError:
        return None


def write_status(root: Path, source: str, status: SourceStatus) -> None:
    write_whole(_path(root, source), numbered(status))


def _path(root: Path, source: str) -> Path:
    return paths.source_dir(root, source) / "status.json"
