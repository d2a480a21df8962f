"""Missing values filled from the observed, sound values of their group, and the holes that are too long to fill."""

from collections.abc import Sequence
from dataclasses import replace

import msgspec

from seed_assets.config.dataset import Dataset, Impute
from seed_assets.datasets.tables import Table, alike, distinct_names, flag, is_number, listed, scale
from seed_assets.datasets.timeline import Timeline, holes, timeline
from seed_assets.datasets.widening import type_name
from seed_assets.datasets.workspace import Workspace
from seed_assets.errors import DatasetError
from seed_assets.storage.sql import name, text

_PLACES_OF_A_FLOAT, _PLACES_OF_A_DECIMAL = 18, 6  # to which a filled int, and a filled decimal, are worked out


def impute(work: Workspace, dataset: Dataset, rule: Impute, table: Table) -> tuple[Table, str | None]:
    """Gives the filled table, and a table of the holes if the dataset has a `time`."""
    key, groups = table.find(dataset.key, "key"), table.find(dataset.group_by, "group_by")
    time = table.find([dataset.time], "time")[0] if dataset.time else None
    if rule.numeric == "linear" and not time:
        raise DatasetError("`impute.numeric: linear` draws its line along a time; name that field in `time`")
    chosen = _chosen(rule, table, key, groups, time)
    fields = {f: msgspec.structs.replace(c, flagged=True) if f in chosen else c for f, c in table.fields.items()}
    distinct_names(replace(table, fields=fields).shown, "rename the field, or leave it out of `impute.fields`")

    table = replace(
        table, relation=work.table("judged", f"SELECT *, row_number() OVER () AS _id FROM {table.relation}")
    )
    numbers = [field for field in chosen if is_number(table.fields[field].type)]
    line = None
    if time and numbers:
        # Rows whose keys differ in more than the time are different series, whatever their group.
        by = [field for field in dict.fromkeys([*groups, *(key if time in key else ())]) if field != time]
        line = timeline(work, table, time, by, numbers)
    work.run("""CREATE TABLE work.fills (_id BIGINT, number INTEGER, value VARCHAR);
                CREATE TABLE work.holes (field VARCHAR, _series BIGINT, _after BIGINT, _before BIGINT)""")
    filled = {}
    for number, field in enumerate(numbers):
        runs = _runs(work, line, field, rule.max_gap) if line else None
        if line and runs and rule.numeric == "linear":
            values = _along_lines(line, runs, table.fields[field].type, rule.max_gap)
        else:
            values = _from_groups(table, field, groups, rule, _in_holes(line, runs, rule.max_gap))
        (count,) = work.row(f"""
            INSERT INTO work.fills SELECT _id, {number}, _value::VARCHAR FROM ({values})
            WHERE _value IS NOT NULL AND _id IN (SELECT _id FROM {table.relation} WHERE {_wanting(field)})""")
        if count:
            filled[field] = number
            fields[field] = msgspec.structs.replace(fields[field], type=_type_with_fills(work, table, field, number))
    relation = _applied(table, {field: fields[field].type for field in chosen}, filled)
    found = work.table("listed_holes", holes(line, dataset.name, "work.holes")) if line else None
    return replace(table, relation=relation, fields=fields, steady=False), found


def _chosen(rule: Impute, table: Table, key: Sequence[str], groups: Sequence[str], time: str | None) -> list[str]:
    def obstacle(field: str) -> str | None:
        column = table.fields[field]
        if field in key or field == time:
            return "is part of the key" if field in key else "is the `time`"
        if is_number(column.type):
            return "is in `group_by`" if field in groups else None
        if column.type != "VARCHAR" or column.structured:
            return f"is {'a URL or JSON' if column.structured else type_name(column.type)}, not a number or a text"
        return None

    named = table.find(rule.fields, "impute.fields")
    for field in named:
        if reason := obstacle(field):
            raise DatasetError(f'`impute.fields` names "{field}", which {reason} and so is never imputed')
    return named or [field for field in table.fields if not obstacle(field)]


def _wanting(field: str) -> str:
    return f"{name(field)} IS NULL AND NOT _suspect"


def _runs(work: Workspace, line: Timeline, field: str, max_gap: int) -> str:
    """The stretches without a value, each between two observed rows `a` and `b` or an end of its series."""
    pairs = ", ".join(f"_{part} AS a_{part}, lead(_{part}) OVER w AS b_{part}" for part in ("n", "slot", "at", "value"))
    runs = work.table(
        "runs",
        f"""SELECT _series, {pairs}, b_slot - a_slot - 1 AS points
            FROM (SELECT _series, _n, _slot, _at, {name(field)} AS _value FROM {line.rows} WHERE _value IS NOT NULL
                  UNION ALL SELECT _series, unnest([0, max(_n) + 1]), unnest([0, max(_slot) + 1]), NULL, NULL
                            FROM {line.rows} GROUP BY _series)
            WINDOW w AS (PARTITION BY _series ORDER BY _n)
            QUALIFY b_n - a_n > 1 OR points > {max_gap}""",
    )
    work.run(
        f"INSERT INTO work.holes SELECT {text(field)}, _series, a_slot, b_slot FROM {runs} WHERE points > {max_gap}"
    )
    return runs


def _rows_within(line: Timeline, runs: str, condition: str) -> str:
    return f"""(SELECT *, unnest(range(a_n + 1, b_n)) AS _n FROM {runs} WHERE {condition})
               JOIN (SELECT _id, _series, _n, _slot, _at FROM {line.rows}) USING (_series, _n)"""


def _in_holes(line: Timeline | None, runs: str | None, max_gap: int) -> str:
    if not line or not runs:
        return "false"
    within = _rows_within(line, runs, f"points > {max_gap}")
    return f"_id IN (SELECT _id FROM {within} WHERE _slot > a_slot AND _slot < b_slot)"


def _along_lines(line: Timeline, runs: str, kind: str, max_gap: int) -> str:
    rise = _difference(kind, "b_value", "a_value")
    distance = f"if(a_at = b_at, {rise} / 2, {rise} * (_at - a_at)::DOUBLE / (b_at - a_at)::DOUBLE)"
    value = _offset(kind, "a_value", distance)
    return f"SELECT _id, {value} AS _value FROM {_rows_within(line, runs, f'points <= {max_gap}')}"


def _from_groups(table: Table, field: str, groups: Sequence[str], rule: Impute, in_holes: str) -> str:
    kind, by = table.fields[field].type, "".join(f"{name(group)}, " for group in groups)
    if kind == "DOUBLE":
        value = "median(_seen)" if rule.numeric == "median" else "favg(_seen)"
    elif rule.numeric == "median":
        lower, upper = "quantile_disc(_seen, 0.5)", "quantile_disc(_seen, -0.5)"
        value = _offset(kind, lower, f"{_difference(kind, upper, lower)} / 2")
    else:
        value = _offset(
            kind,
            "min(_seen)",
            f"{_difference(kind, 'sum(_seen)', 'min(_seen) * count(_seen)::HUGEINT')} / count(_seen)",
        )
    return f"""
        SELECT _id, _value
        FROM (SELECT {by} _id FROM {table.relation} WHERE {_wanting(field)} AND NOT ({in_holes})) AS r
        JOIN (SELECT {by} {value} AS _value
              FROM (SELECT {by} {table.observed(field)} AS _seen FROM {table.relation} WHERE NOT _suspect)
              GROUP BY ALL) AS g
          ON {alike(groups, "r", "g", "IS NOT DISTINCT FROM")}"""


def _difference(kind: str, high: str, low: str) -> str:
    return f"({high}{'::HUGEINT' * (kind == 'BIGINT')} - {low})::DOUBLE"


def _offset(kind: str, start: str, distance: str) -> str:
    """Of an exact number only the distance is a float, so a large value keeps its last digits."""
    if kind == "DOUBLE":
        return f"{start} + {distance}"
    places = _PLACES_OF_A_FLOAT if kind == "BIGINT" else max(scale(kind) or 0, _PLACES_OF_A_DECIMAL)
    return f"{start} + ({distance})::VARCHAR::DECIMAL(38, {places})"


def _type_with_fills(work: Workspace, table: Table, field: str, number: int) -> str:
    """The field's own type, unless that would round a filled value."""
    kind = table.fields[field].type
    if (own := scale(kind)) is None:
        return kind
    places, large = work.row(f"""
        SELECT max(length(rtrim(split_part(value, '.', 2), '0'))),
               (SELECT max(abs({name(field)}::DOUBLE)) >= 1e15 FROM {table.relation})
        FROM work.fills WHERE number = {number}""")
    return kind if places <= own else "DOUBLE" if kind == "BIGINT" and not large else f"DECIMAL(38,{places})"


def _applied(table: Table, chosen: dict[str, str], filled: dict[str, int]) -> str:
    """`chosen` has each field's type, and `filled` its number in `work.fills`."""
    values = {column: name(column) for column in table.shown}
    for field, kind in chosen.items():
        column = table.fields[field]
        fill = f"_fill_{filled[field]}::{kind}" if field in filled else f"NULL::{kind}"
        if kind == "VARCHAR":
            fill = f"CASE WHEN r.{_wanting(field)} THEN 'unknown' END"
        values[field] = f"coalesce({name(field)}::{kind}, {fill})"
        values[flag(field)] = f"({fill}) IS NOT NULL" + f" OR {name(flag(field))}" * column.flagged
    fills = "".join(f", max(CASE WHEN number = {n} THEN value END) AS _fill_{n}" for n in filled.values())
    columns = "".join(f"{value} AS {name(column)}, " for column, value in values.items())
    return f"""(
        SELECT {columns} {listed(["_suspect", "_issues", "_findings", "_repeated", *table.links])}
        FROM {table.relation} AS r LEFT JOIN (SELECT _id {fills} FROM work.fills GROUP BY _id) USING (_id))"""
