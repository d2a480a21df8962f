"""A dataset that is the answer to a query."""

import re
from dataclasses import replace

import duckdb

from seed_assets.config.dataset import Dataset
from seed_assets.datasets.inputs import Inputs
from seed_assets.datasets.repeats import marked, split_repeats
from seed_assets.datasets.results import Column
from seed_assets.datasets.tables import Table, distinct_names, flag, listed, with_stand_ins
from seed_assets.datasets.workspace import Workspace, explaining
from seed_assets.errors import DatasetError
from seed_assets.storage.sql import name

_BOOKKEEPING = ("_suspect", "_issues", "_url", "_fetched_at", "_partition")
_PLAIN_TYPES = {
    r"U?(TINYINT|SMALLINT|INTEGER)": "BIGINT",
    r"FLOAT": "DOUBLE",
    r"TIMESTAMP_\w+": "TIMESTAMP",
    r'"?NULL"?|UUID|ENUM\(.*\)|BIGNUM|BIT': "VARCHAR",
}


def query(work: Workspace, dataset: Dataset, statement: str, inputs: Inputs) -> Table:
    bare = [inputs.datasets[input].table for input in dataset.dataset_inputs]
    bare += [inputs.sources[id].table for id in dataset.source_inputs if id not in dataset.dataset_inputs]
    known = all(table.known for table in bare)
    with explaining("`sql`"):
        if len(work.db.extract_statements(statement)) != 1:
            raise DatasetError("`sql` must be one SELECT statement")
        work.run("CREATE SCHEMA IF NOT EXISTS sources")
        views = {
            f"sources.{name(id)}": (inputs.sources[id].view, inputs.sources[id].table) for id in dataset.source_inputs
        }
        for table in bare:
            sound = f"SELECT {listed(table.shown or ['_suspect'])} FROM {table.relation} WHERE NOT _suspect"
            views[f"main.{name(table.name)}"] = sound, table
        statement = _bound(work, statement, views)
        answer = work.table("answer", statement)
        _check_names(work.db.sql(statement).columns, known)
        types = work.types(answer)
        plain = {field: _plain(work, answer, field, kind) for field, kind in types.items() if field not in _BOOKKEEPING}
        suspect = "coalesce(_suspect::BOOLEAN, false)" if "_suspect" in types else "false"
        issues = "nullif(_issues::VARCHAR[], [])" if "_issues" in types else "NULL::VARCHAR[]"
        answer_table = with_stand_ins(Table(dataset.name, answer, _described(plain, bare), {}, known), dataset)
        flags = answer_table.shown[len(answer_table.fields) :]
        values = [
            *(f"{name(field)}::{column.type} AS {name(field)}" for field, column in answer_table.fields.items()),
            *(f"coalesce({name(column)}, false) AS {name(column)}" for column in flags),
        ]
        rows = f"""(
            SELECT {", ".join([*values, suspect])} AS _suspect, {issues} AS _issues, false AS _conflict
            FROM {answer_table.relation})"""
        key = answer_table.find(dataset.key, "key")
        return replace(answer_table, relation=marked(*split_repeats(work, rows, key, "answer")))


def _bound(work: Workspace, statement: str, views: dict[str, tuple[str, Table]]) -> str:
    """Makes the views, and gives the statement to run.

    An input whose fields are not known yet gets a null column for each name that is missed. If that does not help,
    the answer is empty.
    """
    missed: list[str] = []
    while True:
        for view, (rows, table) in views.items():
            nulls = [f", NULL AS {name(field)}" for field in missed if not (table.known or table.spelling(field))]
            work.run(f"CREATE OR REPLACE VIEW {view} AS SELECT *{''.join(nulls)} FROM ({rows})")
        try:
            work.db.sql(statement)
        except duckdb.BinderException as error:
            if all(table.known for _, table in views.values()):
                raise
            if (
                not (column := re.search(r'column (?:named )?"([^"]+)"', str(error), re.IGNORECASE))
                or column[1] in missed
            ):
                return "SELECT false AS _suspect WHERE false"
            missed.append(column[1])
        else:
            return statement


def _check_names(columns: list[str], known: bool) -> None:
    fields = [column for column in columns if column not in _BOOKKEEPING]
    distinct_names(columns, "in `sql`, leave one out or rename it with AS")
    if hidden := [field for field in fields if field.startswith("_")]:
        raise DatasetError(f'`sql` gives the column "{hidden[0]}", but no field may start with "_"; name it with AS')
    if known and not fields:
        raise DatasetError("`sql` gives no field")


def _plain(work: Workspace, answer: str, field: str, kind: str) -> str:
    """A type of the kinds that sources have. Parquet would store a 128-bit sum as a float, and lose its digits."""
    if wide := re.fullmatch(r"(?:U?HUGEINT|UBIGINT)((?:\[\])*)", kind):
        changed = f"TRY_CAST({name(field)} AS BIGINT{wide[1]}) IS DISTINCT FROM {name(field)}"
        return ("DECIMAL(38,0)" if work.rows(f"SELECT 1 FROM {answer} WHERE {changed} LIMIT 1") else "BIGINT") + wide[1]
    return next((plain for pattern, plain in _PLAIN_TYPES.items() if re.fullmatch(pattern, kind)), kind)


def _described(types: dict[str, str], inputs: list[Table]) -> dict[str, Column]:
    """A column that keeps an input's name stays optional, and keeps its `_imputed` flag if that is selected too."""
    known = {field: column for table in inputs for field, column in table.fields.items()}
    imputing = any(column.flagged for column in known.values())
    flags = {flag(field) for field in types if imputing and types.get(flag(field)) == "BOOLEAN"}
    return {
        field: Column(kind, (), flag(field) in flags, like.optional, like.structured)
        for field, kind in types.items()
        for like in [known.get(field, Column(kind))]
        if field not in flags
    }
