"""What a replay would change: it is run on a shadow of the project, and the two tables are compared."""

import dataclasses
import sqlite3
import tempfile
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path

import polars as pl

from seed_assets.config.project import Project
from seed_assets.config.source import Source
from seed_assets.sources.running import run_source
from seed_assets.sources.supplied import supplier_of
from seed_assets.storage import paths

_PLACE = ["_walk", "_page", "_record"]
_EXAMPLES = 5


def changes(project: Project, source: Source, keys: Sequence[str]) -> str:
    stored = paths.source_table(project.root, source.id)
    if not stored.exists():
        return f"{source.id}: nothing is stored yet"
    with tempfile.TemporaryDirectory(prefix="seed-") as folder:
        shadow = _shadow(project, source, Path(folder))
        result = run_source(shadow, source, keys, "replay")
        lines = _differences(source, _visible(stored), _visible(paths.source_table(shadow.root, source.id)))
    lines = [*([f"would fail: {result.error}"] if result.error else []), *result.warnings, *lines]
    return "\n  ".join([f"{source.id}:", *lines]) if lines else f"{source.id}: nothing would change"


def _shadow(project: Project, source: Source, root: Path) -> Project:
    """Links to the files that a replay reads or replaces by rename, and copies of those that it writes in place."""
    supplier = supplier_of(source)
    linked = [paths.raw_dir(project.root, source.id), *paths.staging_dir(project.root, source.id).glob("*")]
    linked += [paths.source_table(project.root, id) for id in (source.id, *([supplier.source] if supplier else []))]
    for path in linked:
        link = root / path.relative_to(project.root)
        link.parent.mkdir(parents=True, exist_ok=True)
        link.symlink_to(path)
    paths.state_dir(root).mkdir(parents=True, exist_ok=True)
    for name in ("walks.db", "archive.db"):
        original, copy = (sqlite3.connect(paths.state_dir(folder) / name) for folder in (project.root, root))
        with closing(original), closing(copy):
            original.backup(copy)
    return dataclasses.replace(project, root=root, datasets={})


def _visible(table: Path) -> pl.DataFrame:
    rows = pl.scan_parquet(table, glob=False).filter(~pl.col("_duplicate"))
    return rows.select(pl.col("^[^_].*$"), *_PLACE, _suspect=pl.col("_invalid") | pl.col("_conflict")).collect()


def _differences(source: Source, old: pl.DataFrame, new: pl.DataFrame) -> list[str]:
    old_fields, new_fields = ([name for name in rows.columns if name not in _PLACE] for rows in (old, new))
    key = [name for name in source.key if name in old.columns and old.schema[name] == new.schema.get(name)]
    old, new = (rows.sort(_PLACE) for rows in (old, new))
    if key and len(key) == len(source.key) and not old.select(_PLACE).equals(new.select(_PLACE)):
        # Records may have moved up their page, so the key pairs them better than their place does.
        old, new = (
            rows.with_columns(_id=pl.struct(*key, pl.int_range(pl.len()).over(key).alias("_nth")))
            for rows in (old, new)
        )
    else:
        old, new = (rows.with_columns(_id=pl.struct(_PLACE)) for rows in (old, new))
    lines = [f"field {name} would be removed" for name in old_fields if name not in new_fields]
    for verb, rows, others, fields in (("removed", old, new, old_fields), ("added", new, old, new_fields)):
        if (lone := rows.join(others, "_id", "anti", maintain_order="left")).height:
            lines.append(f"{_count(lone.height, 'row')} would be {verb}")
            lines += [f"  {_shown(row)}" for row in lone.select(fields).drop("_suspect").head(_EXAMPLES).to_dicts()]
    pairs = new.join(old.rename({name: f"_old_{name}" for name in old_fields}), "_id", maintain_order="left")
    for name in new_fields:
        before = pl.col(f"_old_{name}") if name in old_fields else pl.lit(None, new.schema[name])
        retyped = name in old_fields and old.schema[name] != new.schema[name]
        if name not in old_fields or retyped:
            lines.append(f"field {name} would be {'of another type' if retyped else 'added'}")
        differs = before.is_not_null() | pl.col(name).is_not_null() if retyped else before.ne_missing(pl.col(name))
        if (cells := pairs.filter(differs)).height:
            lines.append(f"{name}: {_count(cells.height, 'cell')} would change")
            for row in cells.head(_EXAMPLES).with_columns(_before=before).to_dicts():
                label = {field: row[field] for field in source.key or new_fields[:1]}
                lines.append(f"  {_shown(label)}: {_value(row['_before'])} -> {_value(row[name])}")
    return lines


def _count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def _shown(row: dict[str, object]) -> str:
    return ", ".join(f"{name}={_value(value)}" for name, value in list(row.items())[:8])


def _value(value: object) -> str:
    return "null" if value is None else f'"{value[:80]}"' if isinstance(value, str) else str(value)
