"""The rows that a dataset lacks only because rows of its inputs are suspect: a delta must not call them deleted."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from seed_assets.config.dataset import Dataset
from seed_assets.config.project import Project
from seed_assets.datasets.assembling import Assembly, combine
from seed_assets.datasets.inputs import Input, Inputs
from seed_assets.datasets.querying import query
from seed_assets.datasets.tables import Table, alike, listed
from seed_assets.datasets.unfiltering import unfiltered
from seed_assets.datasets.workspace import Workspace, explaining
from seed_assets.errors import DatasetError
from seed_assets.storage.sql import name
from seed_assets.storage.warehouse import dataset_table


def write_withheld(work: Workspace, project: Project, dataset: Dataset, inputs: Inputs, built: Assembly) -> Path | None:
    """Makes the dataset again, which replaces the working tables. None if there are no such rows."""
    if not (built.table.fields and _is_published(project, dataset)):
        return None
    passed_on = {
        input: work.snapshot(dataset_table(project.root, input, "withheld"), f"withheld-{input}")
        for input in dataset.dataset_inputs
    }
    # A join or a stack keeps suspect rows, so it lacks only what its inputs lack.
    if not (dataset.sql or any(passed_on.values())):
        return None
    whole = Inputs(
        {id: inputs.sources[id] for id in dataset.source_inputs},
        {input: _with(inputs.datasets[input], rows) for input, rows in passed_on.items()},
    )
    tables = [input.table for input in (*whole.sources.values(), *whole.datasets.values())]
    if not any(work.rows(f"SELECT 1 FROM {table.relation} WHERE _suspect LIMIT 1") for table in tables):
        return None
    table, found = built.table, []
    trusted = Inputs(*({n: _trusted(input) for n, input in some.items()} for some in (whole.sources, whole.datasets)))
    with suppress(DatasetError), explaining("`sql`"):  # It need not be able to work with the values of suspect rows.
        found.append(work.table("trusted", _as_rows_of(table, combine(work, dataset, trusted)[0])))
    # The very value that makes a row suspect may also fail a WHERE, so a key that is one input's counts as well.
    holders = [input for input in tables if built.key and all(map(input.spelling, built.key))]
    if len(holders) == 1:
        found.append(f"({_as_rows_of(table, holders[0])} WHERE _suspect)")
    elif built.key and dataset.sql:
        with suppress(DatasetError), explaining("`sql`"):
            found += _keys_of_suspects(work, dataset, dataset.sql, built, whole, trusted)
    if not found:
        return None
    rows = " UNION ALL ".join(f"FROM {part}" for part in found)
    lacking = work.table(
        "lacking",
        f"FROM ({rows}) w ANTI JOIN {table.relation} t ON {alike(built.key, 'w', 't')}"
        if built.key
        else f"{rows} EXCEPT ALL SELECT {listed(table.shown)} FROM {table.relation}",
    )
    if not work.rows(f"FROM {lacking} LIMIT 1"):
        return None
    return work.write(f"SELECT *, true AS _suspect FROM {lacking}", "withheld.parquet", "FORMAT parquet")


def _keys_of_suspects(
    work: Workspace, dataset: Dataset, statement: str, built: Assembly, inputs: Inputs, trusted: Inputs
) -> Iterator[str]:
    """A table of the keys that the query, if it filtered nothing, would owe to suspect rows alone."""
    if rows := unfiltered(work, statement):
        keys = f"SELECT DISTINCT {listed(built.key)} FROM ({rows})"
        of_all = work.table("of_all", _as_rows_of(built.table, query(work, dataset, keys, trusted)))
        of_sound = _as_rows_of(built.table, query(work, dataset, keys, inputs))
        yield work.table("of_suspects", f"FROM {of_all} EXCEPT {of_sound}")


def _is_published(project: Project, dataset: Dataset) -> bool:
    """Itself, or through a dataset that reads it."""
    readers = (other for other in project.datasets.values() if dataset.name in other.dataset_inputs)
    return dataset.publish is not None or any(_is_published(project, reader) for reader in readers)


def _with(input: Input, withheld: str | None) -> Input:
    if not withheld:
        return input
    table = input.table
    more = f"SELECT {listed(table.shown)}, _suspect, false AS _conflict, -1 AS {listed(table.links)} FROM {withheld}"
    return replace(input, table=replace(table, relation=f"(FROM {table.relation} UNION ALL BY NAME {more})"))


def _trusted(input: Input) -> Input:
    sound = "SELECT * REPLACE (false AS _suspect) FROM"
    table = replace(input.table, relation=f"({sound} {input.table.relation})")
    return replace(input, table=table, view=f"{sound} ({input.view})")


def _as_rows_of(table: Table, other: Table) -> str:
    types = dict.fromkeys(table.shown, "BOOLEAN") | {field: column.type for field, column in table.fields.items()}
    values = (
        f"TRY_CAST({name(field) if other.spelling(field) else 'NULL'} AS {kind}) AS {name(field)}"
        for field, kind in types.items()
    )
    return f"SELECT {', '.join(values)} FROM {other.relation}"
