"""The fields, rows and cells in which two states of a stored table differ, in words."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from seed_assets.datasets.tables import alike, is_number, listed
from seed_assets.datasets.widening import type_name
from seed_assets.datasets.workspace import Workspace
from seed_assets.storage import views
from seed_assets.storage.sql import name, text
from seed_assets.storage.warehouse import fields_in
from seed_assets.wording import counted

_EXAMPLES, _FIELDS, _CHARACTERS = 5, 8, 80
_RECORD = ("_walk", "_page", "_record")


@dataclass(frozen=True)
class _State:
    rows: str  # _id, _suspect, _issues, the place, and each field as text
    types: dict[str, str]
    place: list[str]  # the columns that name the records behind a row

    def shown(self, field: str, of: str) -> str:
        if field not in self.types:
            return "'null'"
        value = f"left({of}.{name(field)}, {_CHARACTERS})"
        quoted = f"""'"' || {value} || '"'""" if self.types[field] == "VARCHAR" else value
        return f"coalesce({quoted}, 'null')"

    def label(self, fields: Sequence[str], of: str) -> str:
        parts = (f"{text(f'{field}=')} || {self.shown(field, of)}" for field in fields[:_FIELDS])
        return f"concat_ws(', ', {', '.join([*parts, 'NULL'])})"


def differences(work: Workspace, before: str, after: str, key: Sequence[str]) -> Iterator[str]:
    old, new = _state(work, "old", before, key), _state(work, "new", after, key)
    _pair(work, old, new, key)
    yield from (f"field {field} would be removed" for field in old.types if field not in new.types)
    for verb, state, side in (("removed", old, "_old"), ("added", new, "_new")):
        lone = f"{state.rows} AS n WHERE _id NOT IN (SELECT {side} FROM work.pairs)"
        yield from _told(work, lone, f"{{}} would be {verb}", "row", state.label(list(state.types), "n"))

    pairs = f"work.pairs JOIN {old.rows} AS o ON o._id = _old JOIN {new.rows} AS n ON n._id = _new"
    label = new.label([field for field in key if field in new.types] or list(new.types)[:1], "n")
    for field, kind in new.types.items():
        if field not in old.types:
            yield f"field {field} would be added"
        elif type_name(old.types[field]) != type_name(kind):
            yield f"field {field} would turn from {type_name(old.types[field])} to {type_name(kind)}"
        cells = f"{pairs} WHERE n.{name(field)} IS DISTINCT FROM {f'o.{name(field)}' if field in old.types else 'NULL'}"
        change = f"{label} || ': ' || {old.shown(field, 'o')} || ' -> ' || {new.shown(field, 'n')}"
        yield from _told(work, cells, f"{field}: {{}} would change", "cell", change)
    reasons = f"concat_ws(': ', {label}, array_to_string(n._issues, '; '))"
    yield from _told(work, f"{pairs} WHERE n._suspect > o._suspect", "{} would turn suspect", "row", reasons)
    yield from _told(work, f"{pairs} WHERE n._suspect < o._suspect", "{} would turn sound", "row", label)


def _state(work: Workspace, title: str, scan: str, key: Sequence[str]) -> _State:
    columns = work.types(scan)
    types, place = fields_in(columns), [c for c in columns if c in _RECORD or c.startswith("_from_")]
    if "_duplicate" in columns:
        issues = views.messages(views.source_findings([field for field in key if field in types]))
        scan = f"""(SELECT *, _invalid OR _conflict AS _suspect, {issues} AS _issues
                    FROM {scan} WHERE NOT _duplicate ORDER BY {listed(place)})"""
    # 2, 2.0 and 2.00 are one value.
    unpadded = r"regexp_replace({}::VARCHAR, '\.0*$|(\.\d*[1-9])0+$', '\1')"
    values = (
        f"{unpadded.format(name(field)) if is_number(kind) else f'{name(field)}::VARCHAR'} AS {name(field)}"
        for field, kind in types.items()
    )
    rows = f"SELECT row_number() OVER () AS _id, {', '.join([*values, listed([*place, '_suspect', '_issues'])])}"
    return _State(work.table(title, f"{rows} FROM {scan}"), types, place)


def _pair(work: Workspace, old: _State, new: _State, key: Sequence[str]) -> None:
    """Equal rows first. Records may have moved up their page, so the key pairs the rest better than their place."""
    common = [field for field in new.types if field in old.types]
    place = new.place if new.place == old.place else []
    work.run("CREATE TABLE work.pairs (_old BIGINT, _new BIGINT)")
    for by in filter(None, ([*common, *place], common, key if set(key) <= set(common) else (), place)):
        left = [
            f"""(SELECT _id, {listed(by)}, row_number() OVER (PARTITION BY {listed(by)} ORDER BY _id) AS _nth
                 FROM {state.rows} ANTI JOIN work.pairs ON _id = {side})"""
            for state, side in ((old, "_old"), (new, "_new"))
        ]
        same = alike([*by, "_nth"], "o", "n", "IS NOT DISTINCT FROM")
        work.run(f"INSERT INTO work.pairs SELECT o._id, n._id FROM {left[0]} AS o JOIN {left[1]} AS n ON {same}")


def _told(work: Workspace, rows: str, heading: str, noun: str, example: str) -> list[str]:
    count, examples = work.row(f"SELECT count(*), arg_min({example}, n._id, {_EXAMPLES}) FROM {rows}")
    if not count:
        return []
    before, _, after = heading.rpartition("{}")
    return [f"{before}{counted(count, noun)}{after}", *(f"  {line}" for line in examples)]
