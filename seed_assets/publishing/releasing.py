"""Makes, holds, releases, rejects and retracts versions. None of it sends anything: `delivery.drain` does."""

from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime
from pathlib import Path

from msgspec.structs import replace

from seed_assets.config.dataset import Dataset
from seed_assets.config.project import Project
from seed_assets.datasets.workspace import Workspace, explaining, move
from seed_assets.publishing import audit, events, formats, gate, packages, snapshots, state, versions
from seed_assets.publishing.deltas import Side, write_delta
from seed_assets.publishing.describing import meta_of
from seed_assets.publishing.errors import Conflict, NotFound
from seed_assets.publishing.meta import Meta
from seed_assets.publishing.standing import free_number, publishing_basis
from seed_assets.publishing.versions import Findings, Hold, Retraction, Version
from seed_assets.storage import fencing, locks, views
from seed_assets.storage.files import write_whole
from seed_assets.storage.formats import numbered


def publish(project: Project, dataset: Dataset) -> Version | None:
    """Offers the last build as a version. Gives it, published or held; None if there is nothing new to offer."""
    root, name = project.root, dataset.name
    with (
        locks.holding(root, versions.lock_of(name)),
        explaining("packaging"),
        snapshots.scratch(project, versions.lock_of(name)) as work,
    ):
        built, number = snapshots.take_built(work, root, name), free_number(root, name, dataset.timezone)
        if not dataset.publish or not built or not number:
            return None
        result, table = built
        basis = publishing_basis(dataset, result)
        if result.status != "ok" or not result.columns or state.mark(root, f"offered/{name}") == basis:
            return None
        state.set_mark(root, f"offered/{name}", None)  # if it is killed from here on, any rows are offered again
        table = snapshots.with_withheld(work, table)
        meta, data = _with_data(work, replace(meta_of(project, dataset, result), version=number), table)
        latest, hold, last = versions.latest(root, name), versions.hold_of(root, name), versions.highest(root, name)
        retracted = [v.meta for v in [versions.find(root, name, last)] if v.retraction] if last else []
        refused = [*retracted, *([hold.meta] if hold and hold.rejected else [])]
        reasons = tuple(gate.objections(dataset.publish, meta, latest.meta if latest else None))
        made = None
        if any(meta.substance == other.substance for other in refused):
            if not (hold and hold.rejected):
                _end_hold(root, name)
        elif reasons:
            made = _hold(work, project, meta, table, gate.findings_of(root, result, reasons))
        elif latest and latest.meta.substance == meta.substance:
            _end_hold(root, name)
        else:
            made = place(work, project, meta, data, table, None, via="run")
        events.announce(project, name)
        state.set_mark(root, f"offered/{name}", basis)
        return made


def release(project: Project, dataset: str, sha256: str | None = None, by: audit.Actor | None = None) -> Version:
    """Publishes the held version under the next free number. Raises NotFound if none is held.

    `sha256` is that of the version which was reviewed: Conflict is raised if a later run has replaced it.
    """
    root = project.root
    with (
        locks.holding(root, versions.lock_of(dataset)),
        explaining("packaging"),
        snapshots.scratch(project, versions.lock_of(dataset)) as work,
    ):
        hold = _reviewed(root, dataset, sha256)
        zone = project.datasets[dataset].timezone if dataset in project.datasets else project.settings.timezone
        if not (number := free_number(root, dataset, zone)):
            raise Conflict(f"{dataset} has had 99 versions today; release this one tomorrow")
        table = snapshots.copy_held(work, root, hold.meta)
        meta, data = _with_data(work, replace(hold.meta, version=number), table)
        return place(work, project, meta, data, table, by, via="review")


def reject(project: Project, dataset: str, sha256: str | None = None, by: audit.Actor | None = None) -> Meta:
    """Drops the held version; the same rows are not offered again. Raises as `release` does."""
    with locks.holding(project.root, versions.lock_of(dataset)):
        hold = _reviewed(project.root, dataset, sha256)
        with audit.recording(project.root, by, "reject", dataset, sha256=hold.meta.sha256):
            write_whole(versions.hold_path(project.root, dataset), numbered(replace(hold, rejected=True)))
        snapshots.remove_held(project.root, dataset)
    return hold.meta


def deprecate(project: Project, dataset: str, version: str, reason: str = "", by: audit.Actor | None = None) -> Version:
    """Keeps the files, moves `latest` back and queues a retraction. A second time it changes nothing."""
    root = project.root
    with locks.holding(root, versions.lock_of(dataset)):
        found = versions.find(root, dataset, version)
        if not found.retraction:
            marker = versions.folder_of(root, dataset) / versions.file_name(found.meta, "deprecated.json")
            with audit.recording(root, by, "deprecate", dataset, version=found.version, reason=reason):
                write_whole(marker, numbered(Retraction(datetime.now(UTC), reason)))
        events.announce(project, dataset)
        return versions.find(root, dataset, found.version)


def place(
    work: Workspace, project: Project, meta: Meta, data: Path, table: Path, by: audit.Actor | None, **how: object
) -> Version:
    """For the holder of the dataset's lock. The zip goes in last, so that a version is there whole or not at all."""
    root, package = project.root, work.folder / "package.zip"
    with ThreadPoolExecutor(1) as pool:
        packed = pool.submit(packages.start_package, data, package)
        meta, delta = _with_delta(work, project, meta, table)
        packed.result()
    meta = replace(meta, published_at=datetime.now(UTC).replace(microsecond=0))
    packages.finish_package(package, meta)
    _remove_leftovers(root, meta.resource_id)
    move(table, snapshots.snapshot_path(root, meta))
    if delta:
        move(delta, versions.delta_path(root, meta))
    with audit.recording(root, by, "publish", meta.resource_id, version=meta.version, **how):
        move(package, versions.package_path(root, meta))
    _end_hold(root, meta.resource_id)
    events.announce(project, meta.resource_id)
    return Version(meta)


def _with_data(work: Workspace, meta: Meta, table: Path) -> tuple[Meta, Path]:
    data = formats.write_data(work, snapshots.rows_in(views.scan(table), meta.types), meta)
    return replace(meta, sha256=formats.checksum(data)), data


def _with_delta(work: Workspace, project: Project, meta: Meta, table: Path) -> tuple[Meta, Path | None]:
    root, name = project.root, meta.resource_id
    if not (last := versions.highest(root, name)):
        return replace(meta, previous_version=None, changes=None), None
    previous = versions.latest(root, name) or versions.find(root, name, last)
    new = Side(meta, *(snapshots.rows_in(views.scan(table), meta.types, suspect) for suspect in (False, True)))
    delta, changes = write_delta(work, Side(previous.meta, snapshots.open_rows(work, project, previous)), new)
    return replace(meta, previous_version=previous.version, changes=changes), delta


def _hold(work: Workspace, project: Project, meta: Meta, table: Path, findings: Findings) -> Version:
    root, name = project.root, meta.resource_id
    meta, _ = _with_delta(work, project, meta, table)
    move(table, kept := snapshots.snapshot_path(root, meta, held=True))
    old = versions.hold_of(root, name)
    since = old.since if old and not old.rejected and old.meta.sha256 == meta.sha256 else datetime.now(UTC)
    hold = Hold(meta, findings, versions.highest(root, name), since=since)
    write_whole(versions.hold_path(root, name), numbered(hold))
    snapshots.remove_held(root, name, but=kept)
    return Version(meta, "held", findings=findings)


def _end_hold(root: Path, dataset: str) -> None:
    fencing.check()
    versions.hold_path(root, dataset).unlink(missing_ok=True)
    snapshots.remove_held(root, dataset)


def _reviewed(root: Path, dataset: str, sha256: str | None) -> Hold:
    hold = versions.hold_of(root, dataset)
    if not hold or hold.rejected:
        raise NotFound(f"{dataset} has no held version")
    if sha256 and sha256 != hold.meta.sha256:
        raise Conflict(f"a later run has replaced the held version of {dataset}; review it again")
    return hold


def _remove_leftovers(root: Path, dataset: str) -> None:
    """Of a publisher that was killed before its zip went in."""
    folder = versions.folder_of(root, dataset)
    numbers = set(versions.numbers_in(folder, dataset))
    deltas = [file for file in folder.glob(f"{dataset}_*.delta.json") if file.name.split(".")[0][-10:] not in numbers]
    last = max(numbers, default="")
    leftovers = [*folder.glob(".*.tmp"), *(file for file in deltas if file.name.split(".")[0][-10:] > last)]
    fencing.check()
    for file in leftovers:
        file.unlink()
