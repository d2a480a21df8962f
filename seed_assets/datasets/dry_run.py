"""What a replay would change: it is run on a shadow of the project, whose tables are compared with the real ones."""

import dataclasses
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from seed_assets.config.dataset import Dataset
from seed_assets.config.project import Project
from seed_assets.config.source import Source
from seed_assets.datasets.building import build_dataset
from seed_assets.datasets.differences import differences
from seed_assets.datasets.results import read_result
from seed_assets.datasets.staleness import upstream_of
from seed_assets.datasets.workspace import explaining, workspace_in
from seed_assets.sources.running import run_source
from seed_assets.storage import database, paths
from seed_assets.storage.warehouse import dataset_table


def changes(project: Project, keys: Mapping[str, Sequence[str]], datasets: Sequence[Dataset]) -> Iterator[str]:
    """Lines on each source that `keys` names, and then on each dataset."""
    with tempfile.TemporaryDirectory(prefix="seed-") as folder:
        shadow = _shadow(project, Path(folder))
        for id in keys:
            yield from _headed(f"source {id}", _of_source(project, shadow, project.sources[id], keys[id]))
        for dataset in datasets:
            yield from _headed(f"dataset {dataset.name}", _of_dataset(project, shadow, dataset))


def _shadow(project: Project, root: Path) -> Project:
    """Links to the files that a replay only reads, or replaces by rename."""
    folders = [place(project.root, id) for id in project.sources for place in (paths.source_dir, paths.staging_dir)]
    folders += [paths.dataset_dir(project.root, name) for name in project.datasets]
    files = [path for folder in folders for path in folder.glob("*") if path.is_file()]
    for path in (*files, *(paths.raw_dir(project.root, id) for id in project.sources)):
        link = root / path.relative_to(project.root)
        link.parent.mkdir(parents=True, exist_ok=True)
        link.symlink_to(path)
    return dataclasses.replace(project, root=root)


def _of_source(project: Project, shadow: Project, source: Source, keys: Sequence[str]) -> list[str]:
    if not (stored := paths.source_table(project.root, source.id)).exists():
        return ["nothing is stored yet"]
    database.copy(project.root, ("walks", "archive"), source.id, shadow.root)
    result = run_source(shadow, source, keys, "replay")
    lines = _compared(shadow, source, stored, paths.source_table(shadow.root, source.id))
    return [*([f"would fail: {result.error}"] if result.error else []), *result.warnings, *lines]


def _of_dataset(project: Project, shadow: Project, dataset: Dataset) -> list[str]:
    last = read_result(project.root, dataset.name)
    if last and last.status != "failed" and last.basis == upstream_of(shadow, dataset).basis:
        return []
    if (result := build_dataset(shadow, dataset)).status == "failed":
        return [f"would fail: {result.error}"]
    if not (stored := dataset_table(project.root, dataset.name)).exists():
        return [f"would be built for the first time: rows {result.rows:,}, suspect {result.suspect:,}"]
    return _compared(shadow, dataset, stored, dataset_table(shadow.root, dataset.name))


def _compared(shadow: Project, owner: Source | Dataset, old: Path, new: Path) -> list[str]:
    scratch = paths.state_dir(shadow.root) / "comparing"
    with explaining("comparing the rows"), workspace_in(scratch, shadow.settings, owner.timezone) as work:
        before, after = work.snapshot(old, "old"), work.snapshot(new, "new")
        return list(differences(work, before, after, owner.key)) if before and after else []


def _headed(title: str, lines: list[str]) -> list[str]:
    return [f"{title}:", *(f"  {line}" for line in lines)] if lines else [f"{title}: nothing would change"]
