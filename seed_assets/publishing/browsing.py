"""A look at a version's rows, and at one record through all versions."""

from collections.abc import Mapping
from dataclasses import dataclass
from decimal import Decimal
from typing import Any, Literal

import duckdb
import msgspec

from seed_assets.config.project import Project
from seed_assets.datasets.outputs import json_object
from seed_assets.datasets.tables import listed
from seed_assets.publishing import snapshots, versions
from seed_assets.publishing.errors import Invalid
from seed_assets.publishing.versions import Version
from seed_assets.storage import sql, views

Row = dict[str, Any]  # as in the package's JSON, with Decimal for a number that has a fraction

_DECODER = msgspec.json.Decoder(Row, float_hook=Decimal)


@dataclass(frozen=True)
class Moment:
    """A version in which a record appeared, changed or left."""

    version: Version
    change: Literal["added", "changed", "deleted", "withheld"]
    row: Row | None
    fields: dict[str, tuple[Any, Any]]  # of a change: each field's value before and after


def preview(project: Project, version: Version, limit: int = 20, offset: int = 0) -> list[Row]:
    """Of a version in any state, held too."""
    meta = version.meta
    rows = snapshots.rows_in(views.scan(snapshots.snapshot_of(project, version)), meta.types)
    with sql.connect() as db:
        query = f"SELECT {json_object(meta.types)} FROM (FROM {rows} LIMIT ? OFFSET ?)"
        return [_DECODER.decode(row) for (row,) in db.execute(query, [max(0, limit), max(0, offset)]).fetchall()]


def history(project: Project, dataset: str, key: Mapping[str, str]) -> list[Moment]:
    """Oldest first. `key` has a text for each field of the key; raises Invalid if it has not."""
    found = versions.released(project.root, dataset)
    keyed = [version for version in found if key and set(version.meta.key) == key.keys()]
    if found and not keyed:
        names = ", ".join(found[-1].meta.key)
        raise Invalid(f"name a record by its key: {names}" if names else f"{dataset} has no key to follow a record by")
    moments: list[Moment] = []
    before: Row | None = None
    with sql.connect() as db:
        for version in keyed:
            row, suspect = _record(db, project, version, key)
            if row is not None and before is not None:
                if fields := {f: (before.get(f), row.get(f)) for f in before | row if before.get(f) != row.get(f)}:
                    moments.append(Moment(version, "changed", row, fields))
            elif row is not None:
                moments.append(Moment(version, "added", row, {}))
            elif before is not None:
                moments.append(Moment(version, "withheld" if suspect else "deleted", None, {}))
            before = row
    return moments


def _record(
    db: duckdb.DuckDBPyConnection, project: Project, version: Version, key: Mapping[str, str]
) -> tuple[Row | None, bool]:
    types, table = version.meta.types, views.scan(snapshots.snapshot_of(project, version))
    # A cast to a whole number would round 1.4 to the record 1.
    exact = {field for field in key if types[field] == "BIGINT" and not key[field].strip().lstrip("-").isdigit()}
    where = " AND ".join(f"{listed([field])} = TRY_CAST(? AS {types[field]})" for field in key)
    query = f"SELECT {json_object(types)}, _suspect FROM {table} WHERE {where} LIMIT 1"
    found = None if exact else db.execute(query, list(key.values())).fetchone()
    return (_DECODER.decode(found[0]) if found and not found[1] else None), bool(found and found[1])
