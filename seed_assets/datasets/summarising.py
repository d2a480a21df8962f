"""The summary: figures for each numeric field, over all rows and by group, from observed and sound values alone."""

from collections.abc import Sequence
from dataclasses import dataclass

from seed_assets.datasets.tables import Table, flag, is_number, scale
from seed_assets.datasets.workspace import Workspace
from seed_assets.storage import views
from seed_assets.storage.sql import name, text

EXACT = ("sum", "median", "min", "max")  # each also as text with every digit, in a column that starts with `_`
_CELLS = 8_000_000  # a median holds its values in memory, so one query takes only so many
_FIELDS = 50


@dataclass(frozen=True)
class Summary:
    relation: str
    groups: dict[str, str]  # the name of each `group_by` column here, and its type
    fields: list[str]


def summarise(work: Workspace, table: Table, key: Sequence[str], by: Sequence[str], rows: int) -> Summary:
    fields = [field for field, column in table.fields.items() if is_number(column.type) and field not in key]
    taken = {"scope", "field", *views.FIGURES}
    groups = {f"group_{field}" if field.lower() in taken else field: field for field in by}
    types = {shown: table.fields[field].type for shown, field in groups.items()}
    columns = {"scope": "VARCHAR", **types, "field": "VARCHAR", **views.FIGURES}
    columns |= {f"_{figure}": "VARCHAR" for figure in EXACT} | {"_quartiles": "DOUBLE[]", "_number": "INTEGER"}
    figures = work.table("figures", views.empty(columns))
    size = max(1, min(_FIELDS, _CELLS // max(1, rows)))
    for start in range(0, len(fields), size):
        batch = dict(enumerate(fields[start : start + size], start))
        scopes = {"all": {}, **({"group": groups} if groups else {})}
        queries = (_figures(table, batch, scope, grouped) for scope, grouped in scopes.items())
        work.run(f"INSERT INTO {figures} BY NAME {' UNION ALL BY NAME '.join(queries)}")
    order = "".join(f"{name(group)}, " for group in groups)
    exact = f"_sum::{_type_of_sums(work, table, fields)} AS sum"
    relation = work.table(
        "summary", f"SELECT * EXCLUDE (_number) REPLACE ({exact}) FROM {figures} ORDER BY scope, {order} _number"
    )
    return Summary(relation, types, fields)


def _figures(table: Table, fields: dict[int, str], scope: str, groups: dict[str, str]) -> str:
    values = [f"{name(field)} AS {name(shown)}" for shown, field in groups.items()]
    structs = []
    for number, field in fields.items():
        column, seen = table.fields[field], f"_seen_{number}"
        values += [
            f"CASE WHEN NOT _suspect THEN {table.observed(field)} END AS {seen}",
            f"{f'{name(flag(field))} AND NOT _suspect' if column.flagged else 'false'} AS _imputed_{number}",
        ]
        if column.type == "DOUBLE":
            quartiles = f"quantile_cont({seen}, [0.25, 0.5, 0.75])"
            total, median = f"fsum({seen})::VARCHAR", f"{quartiles}[2]::VARCHAR"
        else:
            # The last is the upper of the two middle values: a call of its own would hold every value again.
            quantiles = f"quantile_disc({seen}, [0.25, 0.5, 0.75, 0.500000000001])"
            quartiles, middle = f"{quantiles}[:3]", (f"{quantiles}[2]", f"{quantiles}[4]")
            total, median = f"sum({seen})::VARCHAR", _midpoint(*middle, column.type)
        structs.append(f"""{{
            'field': {text(field)}, '_number': {number}, 'count': count({seen}),
            'missing': count(_sound) - count({seen}), 'imputed': coalesce(count_if(_imputed_{number}), 0),
            'stddev': stddev_samp({seen}), '_sum': {total}, '_median': {median}, '_quartiles': {quartiles}::DOUBLE[],
            '_min': min({seen})::VARCHAR, '_max': max({seen})::VARCHAR}}""")
    by = ", ".join(map(name, groups))
    return f"""
        SELECT {text(scope)} AS scope, *, _sum::DOUBLE / count AS mean,
               {", ".join(f"_{figure}::DOUBLE AS {figure}" for figure in EXACT)}
        FROM (SELECT {by}{"," * bool(by)} unnest([{", ".join(structs)}], max_depth := 2)
              FROM (SELECT {", ".join(values)}, nullif(_suspect, true) AS _sound FROM {table.relation})
              {f"GROUP BY {by}" if by else ""})"""


def _midpoint(lower: str, upper: str, kind: str) -> str:
    """DuckDB's own median of exact numbers passes through a float, or drops the half."""
    mean = f"(({lower}::DECIMAL(38, {scale(kind)}) + {upper}) * 0.5)::VARCHAR"
    return f"CASE WHEN {lower} = {upper} THEN {lower}::VARCHAR ELSE regexp_replace({mean}, '\\.?0$', '') END"


def _type_of_sums(work: Workspace, table: Table, fields: Sequence[str]) -> str:
    """A column has one type for all fields: a float, unless that would change the sum of an exact field."""
    scales = {field: scale(table.fields[field].type) for field in fields}
    exact = ", ".join(text(field) for field, places in scales.items() if places is not None)
    if not exact:
        return "DOUBLE"
    kind = f"DECIMAL(38, {max(12 if places is None else places for places in scales.values())})"
    changed, unfit = work.row(f"""
        SELECT bool_or(field IN ({exact}) AND TRY_CAST(sum::VARCHAR AS {kind}) <> TRY_CAST(_sum AS {kind})),
               bool_or(_sum IS NOT NULL AND TRY_CAST(_sum AS {kind}) IS NULL)
        FROM work.figures""")
    return kind if changed and not unfit else "DOUBLE"
