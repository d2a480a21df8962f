"""What a run came to for each source and dataset, as `seed run` reports it."""

import sqlite3
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path

import msgspec

from seed_assets.config.dataset import Dataset
from seed_assets.config.project import Project
from seed_assets.config.secrets import redact
from seed_assets.datasets.results import DatasetResult, read_result
from seed_assets.errors import SeedError
from seed_assets.publishing import standing
from seed_assets.sources.results import SourceResult
from seed_assets.storage.status import SourceStatus, Status, read_status, write_status


class SourceOutcome(msgspec.Struct, frozen=True, tag=True):
    status: Status = "ok"
    error: str | None = None
    requests: int = 0
    failed_partitions: tuple[str, ...] = ()
    records: int = 0
    sound: int = 0
    suspect: int = 0
    duplicates: int = 0
    filtered: int = 0
    warnings: tuple[str, ...] = ()
    ran: bool = True  # false when nothing was due


class DatasetOutcome(msgspec.Struct, frozen=True, tag=True):
    status: str
    error: str | None = None
    rows: int = 0
    suspect: int = 0
    quality: float = 0.0
    published: str | None = None
    files: dict[str, str] = {}


Outcome = SourceOutcome | DatasetOutcome


class Report(msgspec.Struct, frozen=True):
    sources: dict[str, SourceOutcome]
    datasets: dict[str, DatasetOutcome]
    error: str | None = None  # that belongs to none of them
    undelivered: tuple[str, ...] = ()  # a line for each subscriber or alert that waits; no failure of the run

    @property
    def ok(self) -> bool:
        outcomes: list[Outcome] = [*self.sources.values(), *self.datasets.values()]
        return not self.error and all(outcome.status == "ok" for outcome in outcomes)


def of_source(result: SourceResult) -> SourceOutcome:
    return SourceOutcome(
        status=result.status,
        error=result.error and redact(result.error),
        requests=result.requests,
        failed_partitions=tuple(result.failed_partitions),
        records=result.counts.records,
        warnings=tuple(map(redact, result.warnings)),
        **msgspec.structs.asdict(result.counts),
    )


def of_dataset(
    project: Project, dataset: Dataset, result: DatasetResult, published: str | None = None
) -> DatasetOutcome:
    status, error = standing.status_of(project, dataset, result)
    error = error and redact(error)
    return DatasetOutcome(status, error, result.rows, result.suspect, result.quality, published, result.files)


def of_failed_dataset(root: Path, name: str, error: str) -> DatasetOutcome:
    """Its files are still those of the last build that ended."""
    stored = read_result(root, name) or DatasetResult("failed")
    return DatasetOutcome("failed", redact(error), stored.rows, stored.suspect, stored.quality, files=stored.files)


def record_dataset_failure(root: Path, name: str, error: str) -> None:
    """For a step that ended before it could say so itself: it is alerted of, and the next run tries it again."""
    with suppress(OSError, sqlite3.Error):  # the cause may be a full disk
        standing.record_failure(root, name, redact(error))


def record_failure(root: Path, id: str, error: str) -> None:
    """For a source whose run ended before it could say so itself: its datasets must not pass for up to date."""
    with suppress(OSError):  # the cause may be a full disk
        stored = read_status(root, id) or SourceStatus("failed")
        write_status(root, id, msgspec.structs.replace(stored, status="failed", error=error, ran_at=datetime.now(UTC)))


def explain(error: BaseException) -> str:
    if isinstance(error, SeedError):
        return redact(str(error))
    text = str(error).strip().partition("\n")[0]
    if "No space left on device" in text or "disk is full" in text:
        return redact(f"the disk is full; free some space and run again ({text})")
    return redact(f"unexpected {type(error).__name__}: {text}")
