"""What the steps have their workers do. A worker knows more secrets than the run, so it redacts what it gives back."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from msgspec.structs import replace

from seed_assets.config.project import Project
from seed_assets.config.secrets import redact
from seed_assets.datasets.results import DatasetResult
from seed_assets.orchestration import outcomes
from seed_assets.orchestration.workers.tasks import Task
from seed_assets.sources.progress import Progress
from seed_assets.sources.results import Mode, SourceResult
from seed_assets.storage import paths
from seed_assets.storage.status import read_status
from seed_assets.wording import shortened

Rows = list[dict[str, str]]

_ROWS, _SUMMARY_ROWS, _COLUMNS, _CHARACTERS = 5, 20, 40, 120


@dataclass(frozen=True)
class Commission:
    """What a run asks of a source."""

    run: str
    source: str
    keys: Sequence[str]
    mode: Mode


@dataclass(frozen=True)
class Committed:
    result: SourceResult
    outcome: outcomes.SourceOutcome
    types: Mapping[str, str]
    first_rows: Rows


@dataclass(frozen=True)
class Built:
    result: DatasetResult
    outcome: outcomes.DatasetOutcome
    first_rows: Rows
    summary: Rows  # its first rows
    summary_length: int


def share_task(of: Commission, index: int, shares: Iterable[tuple[int, int]]) -> Task[None]:
    """A step knows by its name that a head start has this very task."""
    return Task(of.run, f"sources/{of.source}", f"collect {index + 1}", partial(collect, of, shares))


def collect(of: Commission, shares: Iterable[tuple[int, int]], project: Project, progress: Progress) -> None:
    from seed_assets.sources import collecting

    for share in shares:
        collecting.collect(project, project.sources[of.source], of.keys, of.mode, of.run, progress, share)


def commit(of: Commission, refreshes: bool, project: Project, progress: Progress) -> Committed:
    from seed_assets.sources import committing

    source = project.sources[of.source]
    result = committing.commit(project, source, of.keys, of.mode, of.run, progress, refreshes)
    status = read_status(project.root, source.id)
    types = status.types if status else {}
    rows = _first_rows(paths.source_table(project.root, source.id), list(types), source.timezone)
    shown = {redact(name): type for name, type in types.items()}
    return Committed(_redacted(result), outcomes.of_source(result), shown, rows)


def build(name: str, project: Project, _: Progress) -> Built:
    from seed_assets.datasets.building import build_dataset, summary_of
    from seed_assets.publishing.shipping import ship
    from seed_assets.storage.warehouse import dataset_table

    dataset = project.datasets[name]
    result = build_dataset(project, dataset)
    made = ship(project, dataset, result)
    published = made.version if made and made.state == "published" else None
    outcome = outcomes.of_dataset(project, dataset, result, published)
    if result.status == "failed":
        return Built(result, outcome, [], [], 0)
    rows = _first_rows(dataset_table(project.root, name), list(result.columns), dataset.timezone)
    summary = summary_of(project, dataset)
    return Built(result, outcome, rows, _shown(summary[:_SUMMARY_ROWS]), len(summary))


def _redacted(result: SourceResult) -> SourceResult:
    """What Dagster is told of it besides its outcome."""
    failed = {key: replace(part, error=redact(part.error)) for key, part in result.partitions.items() if part.error}
    rules = {id: replace(rule, examples=tuple(map(redact, rule.examples))) for id, rule in result.rules.items()}
    return replace(result, partitions=result.partitions | failed, rules=rules)


def _first_rows(path: Path, columns: Sequence[str], timezone: str) -> Rows:
    from seed_assets.storage import sql, views

    if not (columns and path.exists()):
        return []
    with sql.borrow(timezone) as db:
        table = db.sql(f"FROM {views.scan(path)} LIMIT {20 * _ROWS}")
        names = [name for name in columns[:_COLUMNS] if name in table.columns and redact(name) == name]
        shown = table.filter("NOT _duplicate") if "_duplicate" in table.columns else table
        texts = ", ".join(f"{sql.name(name)}::VARCHAR" for name in names)
        first = shown.limit(_ROWS).project(texts).fetchall() if names else []
    return _shown(dict(zip(names, row, strict=True)) for row in first)


def _shown(rows: Iterable[Mapping[str, object]]) -> Rows:
    return [
        {name: "" if value is None else shortened(redact(str(value)), _CHARACTERS) for name, value in row.items()}
        for row in rows
    ]
