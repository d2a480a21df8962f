"""Sources that share a `target_dataset`, one below the other and matched by column name."""

from collections.abc import Sequence
from dataclasses import replace

import msgspec

from seed_assets.config.dataset import Dataset
from seed_assets.datasets.repeats import marked, split_repeats
from seed_assets.datasets.results import Column
from seed_assets.datasets.tables import Table, listed, with_stand_ins
from seed_assets.datasets.widening import Holder, cast, stacked_type
from seed_assets.datasets.workspace import Workspace
from seed_assets.storage.sql import name, text


def stack(work: Workspace, dataset: Dataset, parts: Sequence[Table]) -> Table:
    holders: dict[str, list[Holder]] = {}
    for part in parts:
        for field in part.fields:
            holders.setdefault(field.lower(), []).append((part, field))
    fields = {held[0][1]: merged_column(held, stacked_type(work, held)) for held in holders.values()}
    selects = []
    for part in parts:
        values = [
            f"{cast(name(own), part.fields[own].type, column.type) if own else f'NULL::{column.type}'} AS {name(field)}"
            for field, column in fields.items()
            for own in [part.spelling(field)]
        ]
        issues = attributed(part.name) if len(parts) > 1 else "_issues"
        columns = ", ".join([*values, "_suspect", "_conflict", f"{issues} AS _issues", listed(part.links)])
        selects.append(f"SELECT {columns} FROM {part.relation}")
    lineage = {input: links for part in parts for input, links in part.lineage.items()}
    relation = f"({' UNION ALL BY NAME '.join(selects)})"
    table = with_stand_ins(Table(dataset.name, relation, fields, lineage, all(p.known for p in parts)), dataset)

    key = table.find(dataset.key, "key")
    among = parts[0].may_repeat({field: table.fields[field] for field in key}) if len(parts) == 1 else "true"
    single, repeats = split_repeats(work, table.relation, key, "stack", among)
    if repeats:
        # Equal rows collapse into one, which is suspect if any of them was.
        first = f"row_number() OVER (PARTITION BY {listed(table.fields)} ORDER BY _suspect DESC, {listed(table.links)})"
        repeats = f"(FROM {repeats} QUALIFY {first} = 1)"
    relation = marked(single, repeats, f"count(*) OVER (PARTITION BY {listed(key)}) > 1")
    return replace(table, relation=relation, steady=len(parts) == 1 and parts[0].steady and not repeats)


def merged_column(holders: Sequence[Holder], kind: str) -> Column:
    columns = [table.fields[field] for table, field in holders]
    return msgspec.structs.replace(
        columns[0],
        type=kind,
        flagged=False,
        origins=tuple(origin for column in columns for origin in column.origins),
        optional=all(column.optional for column in columns),
    )


def attributed(input: str) -> str:
    """SQL for the `_issues` of a row, each saying which input it is from."""
    return f"list_transform(_issues, lambda issue: {text(f'{input}: ')} || issue)"
