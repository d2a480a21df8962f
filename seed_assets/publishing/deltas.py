"""What turns one version's rows into the next one's: finding it, writing it, and applying it."""

import shutil
from dataclasses import dataclass
from pathlib import Path

import msgspec

from seed_assets.datasets.outputs import json_object, portable
from seed_assets.datasets.tables import alike, listed, scale
from seed_assets.datasets.workspace import Workspace
from seed_assets.publishing.formats import cast_to, read_data, write_array
from seed_assets.publishing.meta import Changes, Meta
from seed_assets.storage.formats import checked, numbered
from seed_assets.storage.sql import name, text

_SAME = "IS NOT DISTINCT FROM"


@dataclass(frozen=True)
class Side:
    meta: Meta
    rows: str  # SQL for the sound rows
    suspect: str | None = None

    @property
    def identity(self) -> dict[str, str]:
        """The key's fields with their types, or without a key all of them."""
        types = self.meta.types
        return {field: types[field] for field in self.meta.key or types}


class _Delta(msgspec.Struct):
    added: msgspec.Raw
    deleted: msgspec.Raw
    withheld: msgspec.Raw
    changed: msgspec.Raw


def write_delta(work: Workspace, old: Side, new: Side) -> tuple[Path, Changes]:
    head: dict[str, object] = {"version": new.meta.version, "previous_version": old.meta.version}
    if removed := [field for field in old.meta.types if field not in new.meta.types]:
        head["removed_fields"] = removed
    counts, delta = {}, work.folder / "delta.json"
    with delta.open("wb") as file:
        file.write(numbered(head)[:-1])
        for part, (value, rows, order) in _parts(work, old, new).items():
            (counts[part],) = work.row(f"SELECT count(*) FROM {rows}")
            file.write(f',"{part}":'.encode())
            with write_array(work, f"SELECT {value} FROM {rows} ORDER BY {order}", "part.json").open("rb") as entries:
                shutil.copyfileobj(entries, file)
        file.write(b"}\n")
    return delta, Changes(**counts)


def apply_delta(work: Workspace, old: Side, delta: Path, meta: Meta) -> str:
    """SQL for the rows of the version that `meta` describes."""
    lists = msgspec.json.decode(checked(delta.read_bytes(), f"the delta of {meta.version}"), type=_Delta)

    def read(part: str, types: dict[str, str]) -> str:
        (file := work.folder / f"{part}.json").write_bytes(getattr(lists, part))
        return read_data(work, file, "json", types)

    types, identity = meta.types, old.identity
    added = read("added", types)
    gone = f"(FROM {read('deleted', identity)} UNION ALL FROM {read('withheld', identity)})"
    if not can_match(old, Side(meta, "")):
        return added
    if not meta.key:
        return f"(SELECT {cast_to(types)} FROM (FROM {old.rows} EXCEPT ALL FROM {gone}) UNION ALL FROM {added})"
    changed = read("changed", {"key": _struct(identity), "fields": _struct(types)})
    named = read("changed", {"key": _struct(identity), "fields": "MAP(VARCHAR, JSON)"})
    values = (
        f"CASE WHEN map_contains(n.fields, {text(field)}) THEN c.fields.{name(field)} "
        f"ELSE TRY_CAST({listed([field], 'o') if field in old.meta.types else 'NULL'} AS {kind}) END AS {name(field)}"
        for field, kind in types.items()
    )
    return f"""(
        SELECT {", ".join(values)} FROM {old.rows} o ANTI JOIN {gone} g ON {alike(identity, "o", "g", _SAME)}
        LEFT JOIN {changed} c ON {alike(identity, "o", "c.key", _SAME)}
        LEFT JOIN {named} n ON {alike(identity, "o", "n.key", _SAME)}
        UNION ALL FROM {added})"""


def can_match(old: Side, new: Side) -> bool:
    """Whether a row of one can be found in the other. If not, every row is deleted and added again."""
    before, after = old.identity, new.identity
    return (
        bool(old.meta.key) == bool(new.meta.key)
        and before.keys() == after.keys()
        and all(_comparable(before[field], after[field]) for field in before)
    )


def _parts(work: Workspace, old: Side, new: Side) -> dict[str, tuple[str, str, str]]:
    """For each list of the delta: its entry, its rows and their order."""
    key, identity = new.meta.key, old.identity
    added, deleted, withheld = new.rows, old.rows, f"(FROM {old.rows} LIMIT 0)"
    changed = ("NULL", withheld, listed(identity))
    if can_match(old, new):
        suspect = f"(SELECT {listed(identity)} FROM {new.suspect or f'{new.rows} LIMIT 0'})"
        if key:
            pairs = _differing_pairs(work, old, new)
            added = f"(FROM {pairs} WHERE _is_new)"
            changed = (_change(old, new), f"(FROM {pairs} WHERE NOT _is_new)", listed(key))
            gone = f"SELECT {listed(key, 'o')} FROM {old.rows} o ANTI JOIN {new.rows} n ON {alike(key, 'o', 'n')}"
        else:
            before, after = (f"SELECT {listed(identity)} FROM {side.rows}" for side in (old, new))
            added, gone = work.table("added", f"{after} EXCEPT ALL {before}"), f"{before} EXCEPT ALL {after}"
        gone = work.table("gone", gone)
        withheld = work.table("withheld", f"FROM {gone} INTERSECT ALL FROM {suspect}")
        deleted = work.table("deleted", f"FROM {gone} EXCEPT ALL FROM {withheld}")
    return {
        "added": (json_object(new.meta.types), added, listed(new.identity)),
        "deleted": (json_object(identity), deleted, listed(identity)),
        "withheld": (json_object(identity), withheld, listed(identity)),
        "changed": changed,
    }


def _differing_pairs(work: Workspace, old: Side, new: Side) -> str:
    """The new and the changed rows, with a flag for each field that differs."""
    key, before = new.meta.key, old.meta.types
    flags = {f"_differs_{n}": _differs(field, before.get(field), kind) for n, (field, kind) in _values(new.meta)}
    return work.table(
        "pairs",
        f"""SELECT n.*, {listed(key[:1], "o")} IS NULL AS _is_new {"".join(f", {d} AS {f}" for f, d in flags.items())}
        FROM {new.rows} n LEFT JOIN {old.rows} o ON {alike(key, "o", "n")} WHERE {" OR ".join(["_is_new", *flags])}""",
    )


def _change(old: Side, new: Side) -> str:
    members = (
        f"CASE WHEN _differs_{n} THEN {text(msgspec.json.encode(field).decode() + ':')} "
        f"|| coalesce(to_json({portable(name(field), kind)})::VARCHAR, 'null') END"
        for n, (field, kind) in _values(new.meta)
    )
    fields = f"concat_ws(',', {', '.join(['NULL', *members])})"
    return f"""'{{"key":' || {json_object(new.identity)} || ',"fields":{{' || {fields} || '}}}}'"""


def _values(meta: Meta) -> list[tuple[int, tuple[str, str]]]:
    return list(enumerate(item for item in meta.types.items() if item[0] not in meta.key))


def _differs(field: str, before: str | None, after: str) -> str:
    old, new = listed([field], "o"), listed([field], "n")
    if before is None:
        return "true"
    if not _comparable(before, after):
        old, new = f"to_json({portable(old, before)})::VARCHAR", f"to_json({portable(new, after)})::VARCHAR"
    return f"({old} IS DISTINCT FROM {new})"


def _comparable(before: str, after: str) -> bool:
    return before == after or (scale(before) is not None and scale(after) is not None)


def _struct(types: dict[str, str]) -> str:
    return f"STRUCT({', '.join(f'{name(field)} {kind}' for field, kind in types.items())})"
