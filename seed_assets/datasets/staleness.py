"""What a dataset is built from, and whether any of it has changed: found without opening a table."""

import hashlib
import re
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from zoneinfo import ZoneInfo

import msgspec

from seed_assets.checks.quality import freshness
from seed_assets.config.dataset import Dataset
from seed_assets.config.project import Project
from seed_assets.datasets.results import DatasetResult, read_result
from seed_assets.storage import paths
from seed_assets.storage.status import SourceStatus, read_status

_UNDIGESTED = re.compile(
    r"\b((now|today|age|transaction_timestamp)\s*\(|(get_)?current_(date|time|local)|localtime"
    r"|_fetched_at|_url|_partition)",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Upstream:
    """The sources and datasets that one dataset reads, directly or through others. None has never run."""

    sources: dict[str, SourceStatus | None]
    datasets: dict[str, DatasetResult | None]
    freshness: dict[str, float]  # of the sources that have a schedule
    basis: str

    @property
    def unavailable(self) -> dict[str, SourceStatus | None]:
        return {id: status for id, status in self.sources.items() if not status or status.status != "ok"}

    @property
    def troubles(self) -> list[str]:
        """Why the dataset is degraded, if it is."""
        states = {"partial": "is partial", "unavailable": "is unavailable", "failed": "failed"}
        return [
            *(f"source {id} {states[s.status] if s else 'has not run'}" for id, s in self.unavailable.items()),
            *(
                f"dataset {name} {'failed' if result else 'has not been built'}"
                for name, result in self.datasets.items()
                if not result or result.status == "failed"
            ),
        ]


def upstream_of(project: Project, dataset: Dataset) -> Upstream:
    sources: dict[str, SourceStatus | None] = {}
    datasets: dict[str, DatasetResult | None] = {}
    readers = [dataset]
    for reader in readers:
        sources |= {id: read_status(project.root, id) for id in reader.source_inputs if id not in sources}
        for name in reader.dataset_inputs:
            if name not in datasets:
                datasets[name] = read_result(project.root, name)
                readers.append(project.datasets[name])
    now = datetime.now(UTC)
    fresh = {
        id: freshness(project.sources[id], status.succeeded_at if status else None, now)
        for id, status in sources.items()
        if project.sources[id].schedule
    }
    basis = digest(
        dataset.recipe,
        is_volatile(dataset) and now.astimezone(ZoneInfo(dataset.timezone)).date(),
        [(project.sources[id].model_dump_json(include={"key", "parse_rule"}), fresh.get(id, 1) < 1) for id in sources],
        [s and (s.status, s.failed_partitions, s.content, s.types, s.repeats) for s in sources.values()],
        [r and (r.status, r.content, r.fields) for r in datasets.values()],
    )
    return Upstream(sources, datasets, fresh, basis)


def is_stale(project: Project, dataset: Dataset) -> bool:
    """A failed dataset is stale only once its config or an input has changed, as it would fail again till then."""
    last = read_result(project.root, dataset.name)
    if last is None or last.basis != upstream_of(project, dataset).basis:
        return True
    return last.status != "failed" and not is_whole(project.root, dataset, last)


def is_volatile(dataset: Dataset) -> bool:
    """Whether its SQL reads the clock, or a row's origin: what the inputs' digests leave out."""
    return any(map(_UNDIGESTED.search, (dataset.sql or "", *dataset.checks)))


def is_whole(root: Path, dataset: Dataset, result: DatasetResult) -> bool:
    """Whether every file of the last build is still there."""
    stored = (paths.dataset_dir(root, dataset.name) / f"{table}.parquet" for table in ("rows", "summary"))
    return has_outputs(root, result) and all(file.exists() for file in stored)


def has_outputs(root: Path, result: DatasetResult) -> bool:
    return bool(result.files) and all((root / file).exists() for file in result.files.values())


def digest(*parts: object) -> str:
    return hashlib.sha256(msgspec.json.encode(parts)).hexdigest()[:32]
