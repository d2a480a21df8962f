"""A Parquet file's values as exact text, a batch at a time."""

import io
from collections.abc import Iterator

import polars as pl

from seed_assets.config.rule import ParseRule
from seed_assets.errors import SourceError
from seed_assets.extraction.page import Document
from seed_assets.extraction.tables.block import ITEMS, NUMBER, column_id
from seed_assets.extraction.tables.columns import Heading, find_columns

BATCH_CELLS = 1_000_000


def read_parquet(document: Document, rule: ParseRule) -> Iterator[tuple[pl.DataFrame, list[Heading]]]:
    """Each batch of records, and the headings of their columns."""
    try:
        body = io.BytesIO(document.body) if isinstance(document.body, bytes) else document.body
        table = pl.scan_parquet(body, glob=False, hive_partitioning=False)
        columns = [
            column
            for position, (name, dtype) in enumerate(table.collect_schema().items())
            for column in _flattened(name, pl.nth(position), dtype, whole=bool(rule.fields))
        ]
        headings: list[Heading] = [(name,) for name, _, _ in columns]
        needed = _needed(tuple(headings), rule)
        texts = [text for at in needed for text in _with_companions(at, *columns[at][1:])]
        for frame in table.select(texts).collect_batches(chunk_size=max(1, BATCH_CELLS // max(1, len(needed)))):
            yield frame, headings
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError) as error:
        cause = str(error).partition("\n")[0]
        raise SourceError(f"the Parquet file cannot be read: it is cut off or damaged ({cause})") from None


def _flattened(
    name: str, values: pl.Expr, dtype: pl.DataType, whole: bool
) -> Iterator[tuple[str, pl.Expr, pl.DataType]]:
    """A struct's members as `a.b`, and the struct itself too if `whole`."""
    if whole or not isinstance(dtype, pl.Struct):
        yield name, values, dtype
    if isinstance(dtype, pl.Struct):
        for position, (member, inner) in enumerate(pl.Schema(dtype.to_schema()).items()):
            yield from _flattened(f"{name}.{member}", values.struct[position], inner, whole)


def _needed(headings: tuple[Heading, ...], rule: ParseRule) -> list[int]:
    fields = [field for field in rule.fields if field.is_extracted]
    named = {position for field in fields for position in find_columns(headings, field)}
    if rule.unpivot or not named or any("." in field.selectors for field in fields):
        return list(range(len(headings)))
    return sorted(named)


def _with_companions(position: int, values: pl.Expr, dtype: pl.DataType) -> Iterator[pl.Expr]:
    yield _text(values, dtype).alias(column_id(position))
    if dtype.is_numeric():
        yield values.is_not_null().alias(column_id(position, NUMBER))
    if isinstance(dtype, pl.List | pl.Array):
        items = values.cast(pl.List(dtype.inner))
        yield items.list.eval(_text(pl.element(), pl.Series(dtype=dtype.inner).dtype)).alias(column_id(position, ITEMS))


def _text(values: pl.Expr, dtype: pl.DataType) -> pl.Expr:
    if dtype.is_nested():
        wrapped = pl.struct(v=_without_bytes(values, dtype)).struct.json_encode()
        return pl.when(values.is_not_null()).then(wrapped.str.strip_prefix('{"v":').str.strip_suffix("}"))
    if isinstance(dtype, pl.Datetime):
        return values.dt.to_string("%Y-%m-%dT%H:%M:%S%.f" + ("%:z" if dtype.time_zone else ""))
    if dtype == pl.Time:
        return values.dt.to_string("%H:%M:%S%.f")
    if dtype == pl.Duration:
        return values.dt.to_string("iso")
    if dtype == pl.Binary:
        return values.bin.encode("hex")
    return values.cast(pl.String)


def _without_bytes(values: pl.Expr, dtype: "pl.DataType | pl.datatypes.DataTypeClass") -> pl.Expr:
    """JSON has no form for them."""
    if isinstance(dtype, pl.List):
        return values.list.eval(_without_bytes(pl.element(), dtype.inner))
    if isinstance(dtype, pl.Struct):
        members = [_without_bytes(values.struct[at], f.dtype).alias(f.name) for at, f in enumerate(dtype.fields)]
        return pl.when(values.is_not_null()).then(pl.struct(members))
    return values.bin.encode("hex") if dtype == pl.Binary else values
