"""Inputs side by side, matched on a key.

Every join is an outer one, of which `inner` and `left` keep a part: so the order of the inputs changes nothing, and
the keys that found no partner can be counted.
"""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from seed_assets.config.dataset import Dataset, Join
from seed_assets.datasets.repeats import marked, split_repeats
from seed_assets.datasets.results import Column
from seed_assets.datasets.stacking import attributed, merged_column
from seed_assets.datasets.tables import Table, alike, complete, distinct_names, flag, listed, with_stand_ins
from seed_assets.datasets.widening import cast, key_type
from seed_assets.datasets.workspace import Workspace
from seed_assets.errors import DatasetError
from seed_assets.storage import views
from seed_assets.storage.sql import name

_EXAMPLES = 10
_MARKS = ("_suspect", "_conflict", "_repeated", "_issues")


@dataclass(frozen=True)
class Unmatched:
    """The keys that other inputs have and this one lacks."""

    missing_from: str
    key: list[str]
    keys: int
    rows: int
    examples: list[str]


FindUnmatched = Callable[[str], list[Unmatched]]  # given the rows as they were stored


@dataclass(frozen=True)
class _Part:
    """An input, with its columns under the names that they have in the join."""

    table: Table
    alias: str
    key: list[str]  # the part of the key that it has
    fields: dict[str, Column]  # the others
    carried: list[str]  # those, their flags, and the lineage
    firsts: str  # one row for each key
    extras: str | None  # the further rows of a key that is repeated

    @property
    def present(self) -> str:
        return f"{name(self.table.links[0])} IS NOT NULL"

    def marks(self, of: str) -> list[str]:
        return [f"{of}.{mark} AS {mark}{self.alias}" for mark in _MARKS]


def join(work: Workspace, dataset: Dataset, rule: Join, tables: Sequence[Table]) -> tuple[Table, FindUnmatched]:
    key = _key_columns(work, rule, tables)
    holders = Counter(field.lower() for table in tables for field in table.fields)
    shared = {field for field, count in holders.items() if count > 1}
    parts = [_part(work, table, f"_{number}", key, shared) for number, table in enumerate(tables)]
    carried = [column for part in parts for column in part.carried]
    distinct_names([*key, *carried], "rename one of the fields in its source")

    joined, counted = f"({_outer_join(parts, list(key))})", None
    # A join of which every row is stored, and no other, is read only once and needs no table of its own.
    if rule.how != "outer" or any(part.extras for part in parts):
        joined = work.table("joined", joined)
        counted = _unmatched(work, joined, parts)
    extras = [_with_extras(joined, part, parts, list(key)) for part in parts if part.extras]
    if extras:
        work.run(f"INSERT INTO {joined} BY NAME {' UNION ALL BY NAME '.join(extras)}")

    needed = {"inner": parts, "left": parts[:1], "outer": []}[rule.how]
    marks = [
        f"coalesce({' OR '.join(mark + part.alias for part in parts)}, false) AS {mark}"
        for mark in _MARKS
        if mark != "_issues"
    ]
    issues = [f"_issues{part.alias}" for part in parts]
    relation = f"""(
        SELECT {listed([*key, *carried])}, {", ".join(marks)},
               CASE WHEN {" OR ".join(f"{each} IS NOT NULL" for each in issues)}
                    THEN list_concat({", ".join(issues)}) END AS _issues
        FROM {joined} WHERE {" AND ".join(part.present for part in needed) or "true"})"""
    fields = key | {field: column for part in parts for field, column in part.fields.items()}
    lineage = {input: links for table in tables for input, links in table.lineage.items()}
    table = Table(dataset.name, relation, fields, lineage, all(table.known for table in tables))
    return with_stand_ins(table, dataset), lambda rows: _unmatched(work, rows, parts) if counted is None else counted


def _key_columns(work: Workspace, rule: Join, tables: Sequence[Table]) -> dict[str, Column]:
    key = {}
    for field in rule.key:
        if holders := [(table, own) for table in tables if (own := table.spelling(field))]:
            key[holders[0][1]] = merged_column(holders, key_type(work, holders))
        elif all(table.known for table in tables):
            have = "; ".join(f"{table.name} has {', '.join(table.fields)}" for table in tables)
            raise DatasetError(f'`join.key` names "{field}", which none of the inputs has: {have}')
        else:
            key[field] = Column("VARCHAR")
    return key


def _part(work: Workspace, table: Table, alias: str, key: dict[str, Column], shared: set[str]) -> _Part:
    spellings = {field: table.spelling(field) for field in key}
    values = {
        field: cast(name(own), table.fields[own].type, key[field].type) if own else f"NULL::{key[field].type}"
        for field, own in spellings.items()
        if own or not table.fields
    }
    if not values:
        table.find(key, "join.key")
    own_key, fields = list(values), {}
    carried: list[str] = []
    for own, column in table.fields.items():
        if own not in spellings.values():
            field = f"{table.name}_{own}" if own.lower() in shared else own
            renamed = {field: name(own)} | ({flag(field): name(flag(own))} if column.flagged else {})
            fields[field] = column
            values |= renamed
            carried += renamed
    distinct_names([*own_key, *carried], "rename one of the fields in its source")
    rows = f"""(
        SELECT {", ".join(f"{value} AS {name(column)}" for column, value in values.items())}, {listed(table.links)},
               _suspect, _conflict, {attributed(table.name)} AS _issues
        FROM {table.relation})"""

    single, repeats = split_repeats(work, rows, own_key, f"input{alias}", table.may_repeat(key))
    firsts = extras = None
    if repeats:
        rank = f"row_number() OVER (PARTITION BY {listed(own_key)} ORDER BY {listed([*carried, *table.links])})"
        firsts = f"(FROM {repeats} QUALIFY {rank} = 1)"
        extras = f"(SELECT *, true AS _repeated FROM {repeats} QUALIFY {rank} > 1)"
    return _Part(table, alias, own_key, fields, [*carried, *table.links], marked(single, firsts), extras)


def _outer_join(parts: Sequence[_Part], key: Sequence[str]) -> str:
    """Inputs with more of the key go first, so that a look-up table meets the rows of all of them."""
    waiting = sorted(parts, key=lambda part: -len(part.key))
    done = [waiting.pop(0)]
    tables = f"{done[0].firsts} AS {done[0].alias}"
    while waiting:
        met = {field for part in done for field in part.key}
        if not (part := next((part for part in waiting if met.intersection(part.key)), None)):
            names = " and ".join(f"{part.table.name} ({', '.join(part.key)})" for part in (done[0], waiting[0]))
            raise DatasetError(f"{names} share no field of `join.key`, so nothing says which of their rows match")
        on = [field for field in part.key if field in met]
        matches = (f"{_joinable(done, field, on)} = {_joinable([part], field, on)}" for field in on)
        tables += f" FULL JOIN {part.firsts} AS {part.alias} ON {' AND '.join(matches)}"
        waiting.remove(part)
        done.append(part)
    columns = [
        f"coalesce({', '.join(f'{part.alias}.{name(field)}' for part in parts if field in part.key)}) AS {name(field)}"
        for field in key
    ]
    for part in parts:
        flags = {flag(field) for field, column in part.fields.items() if column.flagged}
        columns += [f"coalesce({listed([c], part.alias)}, false) AS {name(c)}" for c in part.carried if c in flags]
        columns += [listed((c for c in part.carried if c not in flags), part.alias), *part.marks(part.alias)]
    return f"SELECT {', '.join(columns)} FROM {tables}"


def _joinable(parts: Sequence[_Part], field: str, on: Sequence[str]) -> str:
    """A row with a null anywhere in its key joins on no part of it."""
    if len(parts) == 1 and set(parts[0].key) == set(on):
        return listed([field], parts[0].alias)
    values = (
        f"CASE WHEN {complete(part.key, part.alias)} THEN {part.alias}.{name(field)} END"
        for part in parts
        if field in part.key
    )
    return f"coalesce({', '.join(values)})"


def _with_extras(joined: str, part: _Part, parts: Sequence[_Part], key: Sequence[str]) -> str:
    """Each further row of a repeated key takes the partners of the first, once: a join never multiplies repeats."""
    matched = " + ".join(f"({other.present})::INT" for other in parts)
    return f"""
        SELECT j.* REPLACE ({", ".join([*(f"e.{name(c)} AS {name(c)}" for c in part.carried), *part.marks("e")])})
        FROM {part.extras} AS e JOIN (
            FROM {joined} WHERE _repeated{part.alias}
            QUALIFY row_number() OVER (PARTITION BY {listed(part.key)} ORDER BY {matched} DESC, {listed(key)}) = 1
        ) AS j ON {alike(part.key, "e", "j")}"""


def _unmatched(work: Workspace, joined: str, parts: Sequence[_Part]) -> list[Unmatched]:
    return [found for part in parts if (found := _missing_from(work, joined, part)).keys]


def _missing_from(work: Workspace, joined: str, part: _Part) -> Unmatched:
    keys, rows, examples = work.row(f"""
        SELECT count(*), sum(_rows), arg_min({views.key_text(part.key)}, ({listed(part.key)}, 0), {_EXAMPLES})
        FROM (SELECT {listed(part.key)}, count(*) AS _rows FROM {joined} WHERE NOT ({part.present}) GROUP BY ALL)""")
    return Unmatched(part.table.name, part.key, keys, rows, examples)
