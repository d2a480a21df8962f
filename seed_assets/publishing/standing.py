"""What is still to be done for a built dataset, and what holds it up: found without opening a table."""

from datetime import datetime
from pathlib import Path
from zoneinfo import ZoneInfo

from seed_assets.config.dataset import Dataset
from seed_assets.config.project import Project
from seed_assets.config.publishing import Export
from seed_assets.datasets.results import DatasetResult, read_result
from seed_assets.datasets.staleness import digest
from seed_assets.publishing import state, versions


def is_due(project: Project, dataset: Dataset, *, remote: bool = True) -> bool:
    """Whether `shipping.ship` has work to do, even if the dataset itself is up to date.

    Without `remote`, no Postgres server is asked whether it still has its table.
    """
    root, result = project.root, read_result(project.root, dataset.name)
    if result is None or result.status == "failed":
        return False
    return bool(
        failure_of(root, dataset.name)
        or due_exports(root, dataset, result, remote=remote)
        or (is_unoffered(root, dataset, result) and free_number(root, dataset.name, dataset.timezone))
    )


def is_unoffered(root: Path, dataset: Dataset, result: DatasetResult) -> bool:
    if not dataset.publish or result.status != "ok" or not result.columns:
        return False
    return state.mark(root, f"offered/{dataset.name}") != publishing_basis(dataset, result)


def publishing_basis(dataset: Dataset, result: DatasetResult) -> str:
    config = dataset.model_dump_json(include={"publish", "description", "tags", "use_cases", "key"})
    return digest(config, result.content, result.quality, result.fields)


def free_number(root: Path, dataset: str, timezone: str) -> str | None:
    return versions.next_version(versions.highest(root, dataset), datetime.now(ZoneInfo(timezone)).date())


def due_exports(root: Path, dataset: Dataset, result: DatasetResult, *, remote: bool = True) -> list[Export]:
    return [
        export
        for export in (dataset.export if result.columns else ())
        if state.mark(root, export_subject(dataset, export)) != export_basis(export, result)
        or ((remote or not export.postgres) and _is_gone(root, export, export.table or dataset.name))
    ]


def _is_gone(root: Path, export: Export, table: str) -> bool:
    from seed_assets.publishing.exports import postgres, sqlite

    if export.postgres:
        return postgres.lacks(export.postgres, table)
    file = file_at(root, export.address)
    return not file.exists() or bool(export.sqlite and sqlite.lacks(file, table))


def export_subject(dataset: Dataset, export: Export) -> str:
    return f"exported/{dataset.name}/{digest(export.kind, export.address, export.table)}"


def export_basis(export: Export, result: DatasetResult) -> str:
    return digest(export.rows, result.content)


def file_at(root: Path, path: str) -> Path:
    return (root / Path(path).expanduser()).resolve()


def failure_of(root: Path, dataset: str) -> str | None:
    """Why its last packaging or export failed, or its step died."""
    return state.mark(root, f"failure/{dataset}")


def record_failure(root: Path, dataset: str, error: str | None) -> None:
    state.set_mark(root, f"failure/{dataset}", error)


def status_of(project: Project, dataset: Dataset, result: DatasetResult) -> tuple[str, str | None]:
    """The status and the error that a run reports."""
    root, name = project.root, dataset.name
    if result.status != "failed" and (failure := failure_of(root, name)):
        return "failed", failure
    if result.status != "ok" or not dataset.publish:
        return result.status, result.error
    if (held := versions.held(root, name)) and held.findings:
        return "held", f"{'; '.join(held.findings.reasons)}. Review it, then run `seed publish {name}`"
    if is_unoffered(root, dataset, result) and not free_number(root, name, dataset.timezone):
        return "ok", f"its next version waits for the day after that of {versions.highest(root, name)}, the 99th"
    return "ok", None
