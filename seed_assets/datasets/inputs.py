"""The stored sources and datasets that a build reads, each as a table of one shape."""

from dataclasses import dataclass

import msgspec
from msgspec.structs import replace

from seed_assets.config.project import Project
from seed_assets.config.rule import Field
from seed_assets.config.source import Source
from seed_assets.datasets.results import Column, DatasetResult, Origin
from seed_assets.datasets.staleness import Upstream
from seed_assets.datasets.tables import Table, flag
from seed_assets.datasets.workspace import Workspace, explaining
from seed_assets.storage import paths, views
from seed_assets.storage.sql import name
from seed_assets.storage.status import SourceStatus
from seed_assets.storage.warehouse import dataset_table, fields_in


@dataclass(frozen=True)
class Input:
    table: Table
    view: str  # as the warehouse shows it
    issues: list[str]  # its parts of `quality.issues`


@dataclass(frozen=True)
class Inputs:
    sources: dict[str, Input]
    datasets: dict[str, Input]


def open_inputs(work: Workspace, project: Project, upstream: Upstream) -> Inputs:
    sources, datasets = {}, {}
    for id, status in upstream.sources.items():
        with explaining(f"reading the stored table of source {id}"):
            sources[id] = _source(work, project, project.sources[id], status)
    for dataset, result in upstream.datasets.items():
        with explaining(f"reading the stored table of dataset {dataset}"):
            datasets[dataset] = _dataset(work, project, dataset, result)
    return Inputs(sources, datasets)


def _source(work: Workspace, project: Project, source: Source, status: SourceStatus | None) -> Input:
    id, snapshot = source.id, f"source-{source.id}"
    stored = work.snapshot(paths.source_table(project.root, id), snapshot)
    types = fields_in(work.types(stored)) if stored else views.declared_types(source)
    rows, key = stored or views.unstored(types), [field for field in source.key if field in types]
    declared = {field.name: field for field in source.fields}
    fields = {}
    for field, kind in types.items():
        rule = declared.get(field) or Field(name=field)
        structured = (status.types.get(field, rule.type) if status else rule.type) in ("url", "json")
        fields[field] = Column(
            kind, (Origin(id, field),), False, rule.optional, structured, rule.unit, rule.description
        )
    lineage = {f"_from_{id}{part}": part for part in ("_walk", "_page", "_record")}
    relation = f"""(
        SELECT {"".join(f"{name(field)}, " for field in fields)} _invalid OR _conflict AS _suspect, _conflict,
               {views.messages(views.source_findings(key))} AS _issues,
               {", ".join(f"{part} AS {name(column)}" for column, part in lineage.items())}
        FROM {rows} WHERE NOT _duplicate)"""
    compared_by = _compared_by(work.metadata(snapshot, "key"), types) if stored else ()
    notes = work.snapshot(paths.source_notes(project.root, id), f"notes-{id}")
    return Input(
        Table(id, relation, fields, {id: tuple(lineage)}, bool(fields), compared_by, steady=True),
        views.source_view(rows, fields, key),
        [views.source_issues(id, rows, key), *([views.source_notes(id, notes)] if notes else [])],
    )


def _compared_by(noted: bytes | None, types: dict[str, str]) -> tuple[str, ...]:
    """The key that the table was stored under, which the config may since have changed."""
    key = msgspec.json.decode(noted, type=tuple[str, ...]) if noted else ()
    # To a source an empty list is no key, but to SQL it is one.
    return () if any(types.get(field, "[]").endswith("[]") for field in key) else key


def _dataset(work: Workspace, project: Project, dataset: str, result: DatasetResult | None) -> Input:
    stored = work.snapshot(dataset_table(project.root, dataset), f"dataset-{dataset}")
    types = fields_in(work.types(stored)) if stored else {}
    described = result.fields if result else {}
    flags = {flag(field) for field, column in described.items() if column.flagged}
    fields = {
        field: replace(
            described.get(field, Column(kind)),
            type=kind,
            origins=(Origin(dataset, field),),
            flagged=flag(field) in flags and flag(field) in types,
        )
        for field, kind in types.items()
        if field not in flags
    }
    rows = stored or f"({views.empty(views.FLAGS | {'_findings': views.FINDINGS, 'file_row_number': 'BIGINT'})})"
    link = f"_from_{dataset}_row"
    relation = f"""(
        SELECT {"".join(f"{name(column)}, " for column in types)} _suspect, false AS _conflict, _issues,
               file_row_number AS {name(link)}
        FROM {rows})"""
    key = [field for field in project.datasets[dataset].key if field in types]
    known = bool(result and stored and result.known)
    return Input(
        Table(dataset, relation, fields, {dataset: (link,)}, known=known, steady=True),
        views.dataset_view(rows, types),
        [views.dataset_issues(dataset, rows, key)],
    )
