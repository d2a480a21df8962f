"""The state of a project, from the files that its runs leave: no Dagster, and no table, is opened."""

from datetime import UTC, datetime
from typing import Any
from zoneinfo import ZoneInfo

from seed_assets.config.dataset import Dataset
from seed_assets.config.project import Project
from seed_assets.config.schedules import next_due
from seed_assets.config.source import Source
from seed_assets.datasets.results import DatasetResult, read_result
from seed_assets.datasets.staleness import is_stale
from seed_assets.orchestration.cluster.setting import cluster_of
from seed_assets.publishing.standing import status_of
from seed_assets.storage import heartbeats
from seed_assets.storage.status import SourceStatus, read_status


def overview(project: Project) -> dict[str, Any]:
    return {
        "cluster": _cluster(project),
        "workers": heartbeats.read_all(project.root),
        "sources": {id: _source(project, source) for id, source in project.sources.items()},
        "datasets": {name: _dataset(project, dataset) for name, dataset in project.datasets.items()},
        "config_errors": [str(error) for error in project.errors],
    }


def _cluster(project: Project) -> object:
    if not (place := cluster_of(project)):
        return None
    from seed_assets.orchestration.cluster.standing import standing

    return standing(place)


def _source(project: Project, source: Source) -> dict[str, Any]:
    found = read_status(project.root, source.id)
    status = found or SourceStatus("ok")
    return {
        "status": found and found.status,
        "error": status.error,
        "failed_partitions": status.failed_partitions,
        "rows": status.stored.sound + status.stored.suspect,
        "suspect": status.stored.suspect,
        "ran_at": _local(status.ran_at, source.timezone),
        "succeeded_at": _local(status.succeeded_at, source.timezone),
        "next_run": _local(next_due(source, datetime.now(UTC)), source.timezone),
    }


def _dataset(project: Project, dataset: Dataset) -> dict[str, Any]:
    found = read_result(project.root, dataset.name)
    result = found or DatasetResult("ok")
    status, error = status_of(project, dataset, result)
    return {
        "status": found and status,
        "error": error,
        "rows": result.rows,
        "suspect": result.suspect,
        "quality": result.quality,
        "built_at": _local(result.generated_at, dataset.timezone),
        "stale": is_stale(project, dataset),
        "files": result.files,
    }


def _local(instant: datetime | None, timezone: str) -> datetime | None:
    return instant and instant.astimezone(ZoneInfo(timezone))
