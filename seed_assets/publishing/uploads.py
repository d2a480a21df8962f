"""Publishes a package that was made elsewhere, once every part of it has been checked."""

from collections.abc import Iterable
from pathlib import Path

import duckdb
from msgspec.structs import replace

from seed_assets.config.project import Project
from seed_assets.datasets.tables import INSTANT, complete, listed
from seed_assets.datasets.widening import type_name
from seed_assets.datasets.workspace import Workspace, explaining
from seed_assets.publishing import access, audit, formats, packages, snapshots, versions
from seed_assets.publishing.describing import shape_tags
from seed_assets.publishing.errors import Conflict, Forbidden, Invalid, TooLarge
from seed_assets.publishing.meta import Field, Meta
from seed_assets.publishing.releasing import place
from seed_assets.publishing.versions import Version
from seed_assets.storage import locks, views

_SQL_TYPES = {"string": "VARCHAR", "int": "BIGINT", "float": "DOUBLE", "bool": "BOOLEAN", "date": "DATE"} | {
    "datetime": INSTANT
}


def inbox_file(root: Path, file_path: str) -> Path:
    """A posted `file_path`: absolute, or relative to the project or to its inbox. Raises Invalid if it leads out."""
    inbox = (root / "data" / "inbox").resolve()
    try:
        found = [(start / file_path).resolve() for start in (root, inbox) if ".." not in Path(file_path).parts]
        return next(file for file in found if file.is_relative_to(inbox) and file.is_file())
    except (StopIteration, OSError, ValueError, RuntimeError):
        raise Invalid("file_path must name a package in data/inbox/, with no .. in it") from None


def accept_package(
    project: Project,
    dataset: str,
    version: str,
    package: Path,
    *,
    team: str,
    admin: bool = False,
    visible_scope: Iterable[str] | None = None,
    by: audit.Actor | None = None,
) -> Version:
    """Publishes the zip as that version, past the gate, and leaves the file where it is.

    A name that is new becomes a dataset without YAML, owned by `team`. Raises Invalid, TooLarge, Conflict (the version
    is not above the last) or Forbidden (`team` is not the owner).
    """
    root, limits, number = project.root, project.settings.limits, versions.parse_version(version)
    scope = None if visible_scope is None else access.checked_teams(visible_scope)
    if (size := package.stat().st_size) > limits.upload_bytes:
        raise TooLarge(f"the package has {size:,} bytes, which is past limits.upload_bytes ({limits.upload_bytes:,})")
    with locks.holding(root, lock := versions.lock_of(dataset)), snapshots.scratch(project, lock) as work:
        is_new = _is_new(project, dataset)
        if not (is_new or admin or access.access_of(project, dataset).owner == team):
            raise Forbidden(f"only the team that owns {dataset} may publish it")
        if (last := versions.highest(root, dataset)) and number <= last:
            raise Conflict(f"version {number} is not above {last}, the last version of {dataset}")
        meta, data = packages.unpack(package, work.folder, limits.package_bytes)
        meta = replace(meta, resource_id=dataset, name=meta.name or dataset, version=number)
        try:
            meta, table = _examined(work, project, meta, data)
        except duckdb.Error as error:
            reason = " ".join(str(error).split("\n\n")[0].replace(f"{work.folder}/", "").split())[:300]
            raise Invalid(f"{data.name} cannot be read as the rows that meta.json describes: {reason}") from None
        if is_new or scope is not None:
            # First, so that the version is never open to a team that it was not meant for.
            access.set_access(project, dataset, owner=team if is_new else None, visible_scope=scope or ())
        shared = {} if scope is None else {"visible_scope": scope}
        with explaining("packaging"):
            return place(work, project, meta, data, table, by, via="upload", **shared)


def _is_new(project: Project, dataset: str) -> bool:
    known = [*project.datasets, *versions.dataset_names(project.root)]
    # A dataset whose file has a mistake just now is not free to be taken.
    known += [file.stem for file in (project.root / "config" / "datasets").rglob("*.y*ml")]
    if dataset not in known and dataset.lower() in map(str.lower, known):
        raise Conflict(f'"{dataset}" differs from the name of another dataset only in case')
    return dataset not in known


def _examined(work: Workspace, project: Project, meta: Meta, data: Path) -> tuple[Meta, Path]:
    """The fields and row count are those of the data itself. A stated type stands if it alters no value."""
    stated = {field.name: field for field in meta.fields}
    found = {} if _is_empty(data) else formats.columns_in(work, data, meta.format)
    types = dict(found or dict.fromkeys(stated, "VARCHAR"))
    if meta.format != "parquet":
        types |= {n: f.sql_type or _SQL_TYPES.get(f.type, types[n]) for n, f in stated.items() if n in types}
        if found and types != found:
            types |= {name: found[name] for name in formats.altered_by(work, data, meta.format, types)}
    fields = [replace(stated.get(n, Field(n)), type=type_name(kind), sql_type=kind) for n, kind in types.items()]
    if not fields or any(f.name in ("_suspect", "_is_new") or f.name.startswith("_differs_") for f in fields):
        raise Invalid(f"{data.name} must have fields, and none named _suspect, _is_new or _differs_…")
    meta = replace(meta, fields=tuple(fields), key=tuple(dict.fromkeys(meta.key)))
    if not meta.key and (latest := versions.latest(project.root, meta.resource_id)):
        meta = replace(meta, key=latest.meta.key if set(latest.meta.key) <= meta.types.keys() else ())
    if absent := [field for field in meta.key if field not in meta.types]:
        raise Invalid(f"the key names {', '.join(absent)}, which {data.name} does not have")
    table = snapshots.from_data(work, data, meta)
    (rows,) = work.row(f"SELECT count(*) FROM {views.scan(table)}")
    keys = f"SELECT DISTINCT {listed(meta.key)} FROM {views.scan(table)} WHERE {complete(meta.key)}"
    if meta.key and work.row(f"SELECT count(*) FROM ({keys})") != (rows,):
        raise Invalid(f"the key ({', '.join(meta.key)}) is missing or repeated in some rows of {data.name}")
    meta = replace(meta, rows=rows)
    return replace(meta, technical_tags=tuple(shape_tags(meta))), table


def _is_empty(data: Path) -> bool:
    return data.stat().st_size < 100 and b"".join(data.read_bytes().split()) in (b"", b"[]")
