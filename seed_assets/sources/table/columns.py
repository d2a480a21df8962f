"""Brings rows that were cleaned at different times to the columns of one table, losing nothing."""

from collections.abc import Mapping, Sequence

import polars as pl

from seed_assets.cleaning.casts import dtype as dtype_of
from seed_assets.cleaning.duplicates import Schema
from seed_assets.cleaning.findings import FINDINGS
from seed_assets.cleaning.knowledge import MAX_DIGITS
from seed_assets.errors import SourceError

ORIGIN: Schema = {
    "_partition": pl.String(),
    "_walk": pl.Int64(),
    "_page": pl.Int32(),
    "_record": pl.Int32(),
    "_url": pl.String(),
    "_fetched_at": pl.Datetime("us", "UTC"),
    "_findings": FINDINGS,
    "_invalid": pl.Boolean(),
}


def field_schema(types: Mapping[str, str], pieces: Sequence[pl.LazyFrame]) -> dict[str, pl.DataType]:
    """The fields' types, each decimal at the widest scale of the pieces that leaves room for their whole parts."""
    schema = {}
    for name, kind in types.items():
        dtype = pl.Series(dtype=dtype_of(kind)).dtype
        if _element(dtype).is_decimal():
            scales = {_scale(piece, name) for piece in pieces} or {0}
            whole = max(_whole_digits(piece, name) for piece in pieces) if len(scales) > 1 else 0
            decimal = pl.Decimal(MAX_DIGITS, min(max(scales), MAX_DIGITS - whole))
            dtype = pl.List(decimal) if isinstance(dtype, pl.List) else decimal
        schema[name] = dtype
    return schema


def conform(piece: pl.LazyFrame, fields: Schema, timezone: str) -> pl.LazyFrame:
    """Exactly these fields, then the `_` columns of a table. A value that would change is a SourceError."""
    held = piece.collect_schema()
    columns = []
    for name, dtype in {**fields, **ORIGIN}.items():
        if name not in held:
            columns.append(pl.lit(None, dtype).alias(name))
        elif name in ORIGIN or held[name] == dtype:
            columns.append(pl.col(name).cast(dtype))
        else:
            columns.append(_lossless(piece, name, held[name], dtype, timezone).alias(name))
    return piece.with_columns(columns).select(*fields, *ORIGIN)


def _lossless(piece: pl.LazyFrame, name: str, old: pl.DataType, new: pl.DataType, timezone: str) -> pl.Expr:
    column = pl.col(name)
    converted = _convert(column, old, new, timezone)
    back = _convert(converted, new, old, timezone)
    # Anything can be written as text, though not everything reads back from it.
    lost = converted.is_null() if new == pl.String else back.ne_missing(column)
    example = piece.filter(column.is_not_null() & lost).select(column).head(1).collect()
    if example.height and _element(old).is_decimal() and _element(new).is_decimal():
        raise SourceError(
            f'field "{name}": {example[name].to_list()[0]} does not fit beside its largest value in the {MAX_DIGITS} '
            "digits that a decimal column has, so the stored rows stay as they were; use `type: float` or `string`"
        )
    if example.height:
        raise SourceError(
            f'field "{name}" holds values such as {example[name].to_list()[0]!r} that would change in its new type, so '
            "the stored rows stay as they were; restore its `type`, or rebuild them with `seed run --replay`"
        )
    return converted


def _convert(value: pl.Expr, old: pl.DataType, new: pl.DataType, timezone: str) -> pl.Expr:
    """Null where the value has no one counterpart: a number is no date, and the text 1.250 may be a thousand."""
    if isinstance(old, pl.List) and isinstance(new, pl.List):
        return value.list.eval(_convert(pl.element(), _element(old), _element(new), timezone))
    if isinstance(old, pl.List):
        return pl.when(value.list.len() == 1).then(_convert(value.list.first(), _element(old), new, timezone))
    if isinstance(new, pl.List):
        element = _convert(value, old, _element(new), timezone)
        return pl.when(element.is_not_null()).then(pl.concat_list(element))
    if old == pl.Date and new == pl.Datetime:
        midnight = value.cast(pl.Datetime("us")).dt.replace_time_zone(
            timezone, ambiguous="earliest", non_existent="null"
        )
        return midnight.dt.convert_time_zone("UTC")
    if old == pl.Datetime and new == pl.Date:
        return value.dt.convert_time_zone(timezone).dt.date()
    if old == pl.String and new == pl.Date:
        return value.str.to_date("%Y-%m-%d", strict=False)
    numbers = old.is_numeric() and new.is_numeric()
    if old == new or numbers or new == pl.String or (old == pl.String and new.is_integer()):
        return value.cast(new, strict=False)
    return pl.when(value.is_null() & value.is_not_null()).then(pl.lit(None, new))


def _scale(piece: pl.LazyFrame, name: str) -> int:
    dtype = piece.collect_schema().get(name, pl.Null())
    if isinstance(element := _element(dtype), pl.Decimal):
        return element.scale
    if not element.is_float():
        return 0
    text = (pl.col(name).explode() if isinstance(dtype, pl.List) else pl.col(name)).cast(pl.String)
    digits = text.str.extract(r"\.(\d*[1-9])").str.len_bytes().fill_null(0)
    exponent = text.str.extract(r"e([-+]?\d+)").cast(pl.Int64).fill_null(0)
    return int(piece.select((digits - exponent).max().clip(0, MAX_DIGITS)).collect().item() or 0)


def _whole_digits(piece: pl.LazyFrame, name: str) -> int:
    dtype = piece.collect_schema().get(name, pl.Null())
    if not _element(dtype).is_numeric():
        return 0
    values = pl.col(name).explode() if isinstance(dtype, pl.List) else pl.col(name)
    ends = piece.select(low=values.min(), high=values.max()).collect().row(0)
    return min(MAX_DIGITS, max(len(str(abs(int(end or 0))).lstrip("0")) for end in ends))


def _element(dtype: pl.DataType) -> pl.DataType:
    return pl.Series(dtype=dtype.inner).dtype if isinstance(dtype, pl.List) else dtype
