"""Cleaning a batch: exact text in, typed rows and their findings out."""

from collections.abc import Collection
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from itertools import repeat

import msgspec
import polars as pl

from seed_assets.cleaning import inference
from seed_assets.cleaning.columns import Column, close_column, open_column, parse_column, tidy_column
from seed_assets.cleaning.derived import derive
from seed_assets.cleaning.expressions import evaluate
from seed_assets.cleaning.findings import add_findings
from seed_assets.cleaning.knowledge import EMPTY, Knowledge, with_shapes
from seed_assets.cleaning.readings import settle
from seed_assets.config.rule import Field
from seed_assets.config.source import Source
from seed_assets.errors import SourceError

_ROWS_FOR_THREADS = 2000  # With fewer, the threads do little but wait for the GIL.


@dataclass(frozen=True)
class Cleaned:
    """`filtered` and `undecided` are by walk. The rows of an undecided walk must not be stored."""

    rows: pl.DataFrame
    filtered: dict[int, int]
    known: Knowledge
    undecided: dict[int, str]


def clean(text: pl.DataFrame, source: Source, known: Knowledge) -> Cleaned:
    carried = [name for name in text.columns if name.startswith("_") and not _is_hint(name)]
    if source.fields:
        rows, found, known, undecided = _declared(text, source, known, text.select(carried))
    else:
        rows, known, undecided = _inferred(text, source, known)
        found = []
    rows = add_findings(rows.hstack(text.select(carried)), pl.concat(found) if found else pl.DataFrame())
    if not source.where:
        return Cleaned(rows, {}, known, undecided)
    passes = _passes(rows, source, known)
    filtered = dict(rows["_walk"].filter(~passes).value_counts().iter_rows())
    return Cleaned(rows.filter(passes), filtered, known, undecided)


def tidy(text: pl.DataFrame, source: Source, names: Collection[str]) -> pl.DataFrame:
    """The named fields with all done to them but the cast."""
    declared = {field.name: field for field in source.fields}
    fields = [declared.get(name) or Field(name=name) for name in names]
    return pl.DataFrame([tidy_column(_open(text, source, field, tidy=True)) for field in fields])


def _is_hint(name: str) -> bool:
    return name in ("_scope", "_mark", "_base") or name.startswith(("_base_", "_number_"))


def _original(text: pl.DataFrame, name: str, is_list: bool = False) -> pl.Series:
    if name in text.columns and text[name].dtype != pl.Null:
        return text[name]
    return pl.Series(name, dtype=pl.List(pl.String) if is_list else pl.String).clear(text.height)


def _open(text: pl.DataFrame, source: Source, field: Field, tidy: bool = False) -> Column:
    return open_column(_original(text, field.name, field.all), field, _bases(text, source, field), tidy)


def _bases(text: pl.DataFrame, source: Source, field: Field) -> pl.Series | None:
    if field.type != "url":
        return None
    level = next(level for level, rule in enumerate(source.parse_rule.levels) if field in rule.fields)
    return _original(text, f"_base_{level}" if level else "_base")


def _native(text: pl.DataFrame, name: str) -> pl.Series | None:
    return text[f"_number_{name}"] if f"_number_{name}" in text.columns else None


def _declared(
    text: pl.DataFrame, source: Source, known: Knowledge, carried: pl.DataFrame
) -> tuple[pl.DataFrame, list[pl.DataFrame], Knowledge, dict[int, str]]:
    zone = source.timezone
    columns = [parse_column(_open(text, source, f), zone, _native(text, f.name)) for f in source.fields if not f.expr]
    columns, known, undecided = settle(columns, text, known, zone, declared=True)
    by_name = {column.field.name: column for column in columns}
    typed: list[pl.Series] = []
    found: list[pl.DataFrame] = []
    for field in source.fields:
        if field.expr:
            result = derive(carried.hstack(typed), field, zone, _bases(text, source, field))
            (column,), known, doubts = settle([result], text, known, zone, declared=True)
            kind = column.field.type if column.rows is None else f"list<{column.field.type}>"
            known = msgspec.structs.replace(known, types={**known.types, field.name: kind})
            undecided = doubts | undecided
        else:
            column = by_name[field.name]
        values, findings = close_column(column, zone)
        typed.append(values)
        found += findings
    return pl.DataFrame(typed), found, known, undecided


def _inferred(text: pl.DataFrame, source: Source, known: Knowledge) -> tuple[pl.DataFrame, Knowledge, dict[int, str]]:
    names = list(dict.fromkeys([*known.types, *(name for name in text.columns if not name.startswith("_"))]))
    if not names:
        raise SourceError("the records are empty: none of them has a field")
    zone, shapes = source.timezone, [known.shape(name) for name in names]
    texts, natives = [_original(text, name) for name in names], [_native(text, name) for name in names]
    # Polars gives one column one thread. Python's part of the work leaves little to gain from many more.
    with ThreadPoolExecutor(min(pl.thread_pool_size(), 4)) as threads:
        each = threads.map if text.height >= _ROWS_FOR_THREADS else map
        columns = list(each(inference.attempt, texts, shapes, repeat(zone), natives))
        columns, known, undecided = settle(columns, text, known, zone, declared=False)
        results = dict(zip(names, each(inference.conclude, columns, shapes), strict=True))
    rows = pl.DataFrame([values for values, _ in results.values()], height=text.height)
    return rows, with_shapes(known, {name: shape for name, (_, shape) in results.items()}), undecided


def _passes(rows: pl.DataFrame, source: Source, known: Knowledge) -> pl.Series:
    """As in SQL, a row for which the condition is null does not pass."""
    # A column with no type yet must be comparable with anything.
    untyped = [pl.lit(None).alias(name) for name, kind in known.types.items() if kind == EMPTY]
    try:
        (result,) = evaluate(rows.with_columns(untyped), [source.where or ""], source.timezone)
    except SourceError as error:
        raise SourceError(f"in `where`, {error}") from None
    if result.dtype not in (pl.Boolean, pl.Null):
        raise SourceError(f"`where` must be a condition, true or false for each row, which `{source.where}` is not")
    return result.cast(pl.Boolean).fill_null(False)
