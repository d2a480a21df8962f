"""Rows on their way through a build, and what is known of their columns."""

import difflib
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace

from seed_assets.config.dataset import Dataset
from seed_assets.datasets.results import Column
from seed_assets.errors import DatasetError
from seed_assets.storage.sql import name

INSTANT = "TIMESTAMP WITH TIME ZONE"
TIMES = ("DATE", "TIMESTAMP", INSTANT)


@dataclass(frozen=True)
class Table:
    """Beside the fields, their flags and the lineage, `relation` has `_suspect`, `_issues` (null for none) and
    `_conflict` (a source has reported the key as repeated). Once inputs are combined it has `_repeated` too."""

    name: str
    relation: str
    fields: dict[str, Column]
    lineage: dict[str, tuple[str, ...]]
    known: bool = True  # False: an input has stored nothing and declares no fields, so some may be missing here
    compared_by: tuple[str, ...] = ()  # any two rows that share these fields, none of them null, have `_conflict`
    steady: bool = False  # it is one file read straight through, so its rows always come in the same order

    @property
    def shown(self) -> list[str]:
        """The columns that users see, but for `_suspect` and `_issues`."""
        return [*self.fields, *(flag(field) for field, column in self.fields.items() if column.flagged)]

    @property
    def links(self) -> list[str]:
        return [column for columns in self.lineage.values() for column in columns]

    def spelling(self, field: str) -> str | None:
        """SQL ignores the case of a name, and so does a dataset."""
        return next((own for own in self.fields if own.lower() == field.lower()), None)

    def find(self, fields: Iterable[str], setting: str) -> list[str]:
        found = []
        for field in fields:
            if (own := self.spelling(field)) is None:
                near = difflib.get_close_matches(field, self.fields, 3)
                near = [own for own in self.fields if own.endswith(f"_{field}")] or near
                hint = f"did you mean {' or '.join(near)}?" if near else f"it has {', '.join(self.fields) or 'none'}"
                raise DatasetError(f'`{setting}` names "{field}", which is no field of {self.name}; {hint}')
            found.append(own)
        return list(dict.fromkeys(found))

    def may_repeat(self, key: Mapping[str, Column]) -> str:
        """SQL that is true of every row that shares this key with another, once its fields have these types."""
        uncast = {own for field in key if (own := self.spelling(field)) and self.fields[own].type == key[field].type}
        return "_conflict" if self.compared_by and uncast.issuperset(self.compared_by) else "true"

    def observed(self, field: str) -> str:
        """SQL for a field's value where it was seen: null where it was imputed or is no finite number."""
        column = self.fields[field]
        tests = [f"NOT {name(flag(field))}"] * column.flagged + [f"isfinite({name(field)})"] * (column.type == "DOUBLE")
        return f"(CASE WHEN {' AND '.join(tests)} THEN {name(field)} END)" if tests else name(field)


def flag(field: str) -> str:
    return f"{field}_imputed"


def listed(columns: Iterable[str], of: str = "") -> str:
    return ", ".join(f"{of}.{name(column)}" if of else name(column) for column in columns)


def complete(key: Iterable[str], of: str = "") -> str:
    return " AND ".join(f"{listed([field], of)} IS NOT NULL" for field in key) or "true"


def alike(columns: Iterable[str], left: str, right: str, operator: str = "=") -> str:
    return " AND ".join(f"{left}.{name(c)} {operator} {right}.{name(c)}" for c in columns) or "true"


def scale(kind: str) -> int | None:
    """The decimal places of an exact number, and None for any other type."""
    decimal = re.fullmatch(r"DECIMAL\(\d+,\s*(\d+)\)", kind)
    return int(decimal[1]) if decimal else 0 if kind == "BIGINT" else None


def is_number(kind: str) -> bool:
    return kind == "DOUBLE" or scale(kind) is not None


def distinct_names(columns: Iterable[str], advice: str) -> None:
    seen = set()
    for column in columns:
        if column.lower() in seen:
            raise DatasetError(f'two columns would be named "{column}"; {advice}')
        seen.add(column.lower())


def with_stand_ins(table: Table, dataset: Dataset) -> Table:
    """Adds null columns for the names in the config that may belong to an input whose fields are not known yet."""
    named = (*dataset.key, *dataset.group_by, *(dataset.impute.fields if dataset.impute else ()))
    wanted = dict.fromkeys(named, "VARCHAR") | ({dataset.time: "DATE"} if dataset.time else {})
    absent = {field: Column(kind) for field, kind in wanted.items() if not table.spelling(field)}
    if table.known or not absent:
        return table
    nulls = ", ".join(f"NULL::{column.type} AS {name(field)}" for field, column in absent.items())
    return replace(table, relation=f"(SELECT *, {nulls} FROM {table.relation})", fields=table.fields | absent)
