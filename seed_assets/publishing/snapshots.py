"""Each version's rows as Parquet, for deltas, previews and topics. One that is missing is made from its package."""

import shutil
import uuid
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from seed_assets.config.project import Project
from seed_assets.datasets.results import DatasetResult, read_result
from seed_assets.datasets.workspace import Workspace, move, workspace_in
from seed_assets.publishing import formats, packages, versions
from seed_assets.publishing.meta import Meta
from seed_assets.publishing.versions import Version
from seed_assets.storage import locks, paths, views
from seed_assets.storage.sql import name
from seed_assets.storage.warehouse import dataset_table


@contextmanager
def scratch(project: Project, job: str | None = None) -> Iterator[Workspace]:
    """A job that is named, by the holder of its lock, clears away what a killed one left."""
    folder = paths.state_dir(project.root) / "packing" / (job or uuid.uuid4().hex)
    with workspace_in(folder, project.settings, "UTC") as work:
        yield work


def take_built(work: Workspace, root: Path, dataset: str) -> tuple[DatasetResult, Path] | None:
    """The table of the last build and the figures that belong to it, safe from later builds."""
    with locks.holding(root, f"dataset-{dataset}"):
        result = read_result(root, dataset)
        if result and result.basis and work.snapshot(dataset_table(root, dataset), "built"):
            work.snapshot(dataset_table(root, dataset, "withheld"), "lacking")
            return result, work.folder / "built.parquet"
    return None


def with_withheld(work: Workspace, built: Path) -> Path:
    """What `take_built` gave, and as suspect rows those that its query left out for being so."""
    if not (lacking := work.folder / "lacking.parquet").exists():
        return built
    return work.write(
        f"FROM {views.scan(built)} UNION ALL BY NAME FROM {views.scan(lacking)}", "whole.parquet", "FORMAT parquet"
    )


def rows_in(table: str, types: Mapping[str, str], suspect: bool = False) -> str:
    """SQL for the sound rows, as a package holds them: with only those floats that JSON can spell."""
    values = (
        f"CASE WHEN {name(c)} = 0 THEN 0::{kind} WHEN isfinite({name(c)}) THEN {name(c)} END AS {name(c)}"
        if kind in ("DOUBLE", "FLOAT")
        else name(c)
        for c, kind in types.items()
    )
    return f"(SELECT {', '.join(values)} FROM {table} WHERE {'' if suspect else 'NOT '}_suspect)"


def open_rows(work: Workspace, project: Project, version: Version) -> str:
    table = work.snapshot(snapshot_of(project, version), uuid.uuid4().hex)
    return rows_in(str(table), version.meta.types)


def snapshot_path(root: Path, meta: Meta, held: bool = False) -> Path:
    return versions.private_dir(root, meta.resource_id) / f"{f'held_{meta.sha256}' if held else meta.version}.parquet"


def snapshot_of(project: Project, version: Version) -> Path:
    path = snapshot_path(project.root, version.meta, version.state == "held")
    if not path.exists() and version.state != "held":
        with scratch(project) as work:
            meta, data = packages.unpack(versions.package_path(project.root, version.meta), work.folder)
            move(from_data(work, data, meta), path)
    return path


def from_data(work: Workspace, data: Path, meta: Meta) -> Path:
    rows = formats.read_data(work, data, meta.format, meta.types)
    return work.write(f"SELECT *, false AS _suspect FROM {rows}", "unpacked.parquet", "FORMAT parquet")


def remove_held(root: Path, dataset: str, but: Path | None = None) -> None:
    for file in versions.private_dir(root, dataset).glob("held_*.parquet"):
        if file != but:
            file.unlink()


def copy_held(work: Workspace, root: Path, meta: Meta) -> Path:
    return Path(shutil.copyfile(snapshot_path(root, meta, held=True), work.folder / "held.parquet"))
