"""Runs each export whose target is behind the dataset."""

from seed_assets.config.dataset import Dataset
from seed_assets.config.project import Project
from seed_assets.config.publishing import Export
from seed_assets.datasets.tables import listed
from seed_assets.datasets.workspace import explaining, move
from seed_assets.errors import DatasetError
from seed_assets.publishing import formats, snapshots, state
from seed_assets.publishing.exports import postgres, sqlite
from seed_assets.publishing.exports.rows import Rows
from seed_assets.publishing.standing import due_exports, export_basis, export_subject, file_at
from seed_assets.storage import locks, views


def run_exports(project: Project, dataset: Dataset) -> list[str]:
    """Gives the error of each that failed. That one has changed nothing, and stays due."""
    root, job, errors = project.root, f"exports-{dataset.name}", []
    with locks.holding(root, job), snapshots.scratch(project, job) as work:
        if not (built := snapshots.take_built(work, root, dataset.name)):
            return []
        result, table = built
        for export in due_exports(root, dataset, result):
            types, relation = result.columns, views.scan(table)
            if export.rows == "all":
                types = types | views.FLAGS
                relation = f"(SELECT * REPLACE (coalesce(_issues, []) AS _issues) FROM {relation})"
            else:
                relation = f"(SELECT {listed(types)} FROM {relation} WHERE NOT _suspect)"
            # A run that is killed from here on leaves the target as it may, and the export due.
            state.set_mark(root, subject := export_subject(dataset, export), None)
            try:
                with explaining("writing"):
                    _export(project, export, Rows(work, dataset.name, relation, types))
            except DatasetError as error:
                errors.append(f"the export to {'Postgres' if export.postgres else export.address} failed: {error}")
            else:
                state.set_mark(root, subject, export_basis(export, result))
    return errors


def _export(project: Project, export: Export, rows: Rows) -> None:
    table = export.table or rows.dataset
    if export.postgres:
        postgres.export(rows, export.postgres, table)
    elif export.sqlite:
        sqlite.export(rows, file_at(project.root, export.sqlite), table)
    else:
        lines = formats.write_lines(rows.work, rows.relation, rows.types, "rows.jsonl")
        move(lines, file_at(project.root, export.address))
