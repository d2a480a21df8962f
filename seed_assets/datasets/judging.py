"""A dataset's own rules: a whole and unique key, and its `checks`."""

import re
from dataclasses import replace

import duckdb

from seed_assets.config.dataset import Dataset
from seed_assets.config.secrets import redact
from seed_assets.datasets.tables import Table, complete, flag, listed
from seed_assets.datasets.workspace import Workspace, explaining
from seed_assets.errors import DatasetError
from seed_assets.storage import views
from seed_assets.storage.sql import name, text


def judge(work: Workspace, dataset: Dataset, table: Table) -> Table:
    """Adds `_findings`, and brings `_suspect` and `_issues` up to date with them."""
    findings: dict[str, str] = {}  # by the condition for each
    if key := table.find(dataset.key, "key"):
        fields = ", ".join(key)
        # What an input has already reported is not reported twice.
        findings["_repeated AND NOT _conflict"] = views.conflict(key)
        findings[f"NOT ({complete(key)}) AND NOT _suspect"] = _finding(
            text(fields), "key", views.key_text(key), text(f"the key ({fields}) has a missing value")
        )

    # The checks see null in place of a value that an input imputed; the value waits in a column of its own.
    imputed = [field for field, column in table.fields.items() if column.flagged]
    seen = [f"CASE WHEN NOT {name(flag(field))} THEN {name(field)} END AS {name(field)}" for field in imputed]
    aside = "".join(f", {name(field)} AS _held_{number}" for number, field in enumerate(imputed))
    rows = f"(SELECT * {_replacing(seen)} {aside} FROM {table.relation})"
    verdicts = ""
    for number, check in enumerate(dict.fromkeys(dataset.checks)):
        if _applies(work, check, rows, table.known):
            verdicts += f", NOT ({check}\n) AS _fails_{number}"
            findings[f"_fails_{number}"] = _failed_check(redact(check), table)

    each = ", ".join(f"CASE WHEN {condition} THEN {finding} END" for condition, finding in findings.items())
    found = f"CASE WHEN {' OR '.join(findings)} THEN list_filter([{each}], lambda f: f IS NOT NULL) END"
    held = {field: f"_held_{number}" for number, field in enumerate(imputed)}
    columns = [
        *(f"{held.get(column, name(column))} AS {name(column)}" for column in table.shown),
        "_suspect OR _repeated OR _findings IS NOT NULL AS _suspect",
        f"if(_findings IS NULL, _issues, list_concat(_issues, {views.messages('_findings')})) AS _issues",
        listed(["_findings", "_repeated", *table.links]),
    ]
    relation = f"""(
        SELECT {", ".join(columns)}
        FROM (SELECT *, ({found if findings else "NULL"})::{views.FINDINGS} AS _findings
              FROM (SELECT * {verdicts} FROM {rows})))"""
    return replace(table, relation=relation, steady=table.steady and not verdicts)


def _applies(work: Workspace, check: str, rows: str, known: bool) -> bool:
    with explaining(f"the check `{check}`"):
        if len(work.db.extract_statements(f"SELECT {check}\n")) != 1:
            raise DatasetError(f"the check `{check}` must be one condition")
        try:
            # QUALIFY takes a window function but refuses an `unnest`, which would multiply the rows.
            probe = f"SELECT _suspect, ({check}\n) FROM {rows} QUALIFY ({check}\n) IS NULL OR row_number() OVER () = 0"
            kinds = work.db.sql(probe).types[1:]
        except duckdb.BinderException as error:
            if "aggregate" in str(error):
                raise DatasetError(f"the check `{check}` is about one row; give its aggregate an `OVER ()`") from None
            if known:
                raise
            return False  # it names a field of an input that has stored nothing, and a null would pass
    if (given := ", ".join(map(str, kinds))) != "BOOLEAN":
        raise DatasetError(f"the check `{check}` gives {given}, not true or false; make it one comparison")
    return True


def _failed_check(check: str, table: Table) -> str:
    named = [field for field in table.fields if re.search(rf"(?<!\w){re.escape(field)}(?!\w)", check, re.IGNORECASE)]
    shown = ", ".join(f"{text(f'{field} = ')} || {views.key_text([field])}" for field in named)
    values = f"concat_ws(', ', {shown})" if named else "NULL"
    return _finding("NULL", check, values, f"concat_ws(': ', {text(f'the check `{check}` is false')}, {values})")


def _finding(field: str, rule: str, value: str, message: str) -> str:
    return f"{{'field': {field}::VARCHAR, 'rule': {text(rule)}, 'value': {value}::VARCHAR, 'message': {message}}}"


def _replacing(columns: list[str]) -> str:
    return f"REPLACE ({', '.join(columns)})" if columns else ""
