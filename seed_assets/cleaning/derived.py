"""`expr` fields: the result of their SQL, as one of the field types."""

import polars as pl

from seed_assets.cleaning import casts
from seed_assets.cleaning.columns import Column, open_column, parse_column
from seed_assets.cleaning.expressions import evaluate
from seed_assets.config.rule import Field, FieldType
from seed_assets.errors import SourceError


def derive(rows: pl.DataFrame, field: Field, timezone: str, bases: pl.Series | None) -> Column:
    """The result as a column of the declared type, or else of its own."""
    try:
        (result,) = evaluate(rows, [field.expr or ""], timezone)
    except SourceError as error:
        raise SourceError(f'field "{field.name}": in `expr`, {error}') from None
    is_list = isinstance(result.dtype, pl.List)
    own = _type_of(result.dtype.inner if isinstance(result.dtype, pl.List) else result.dtype)
    kind = field.type if "type" in field.model_fields_set else own
    if not is_list and own == "datetime" and kind == "date":
        result = result.dt.date()
    elif not is_list and own == "bool" and kind in casts.NUMBERS:
        result = result.cast(pl.Int64)
    # Going through text gives a result the very checks, findings and options that any other field has.
    mark = "." if own in casts.NUMBERS or not field.decimal_mark else field.decimal_mark
    typed = field.model_copy(update={"type": kind, "decimal_mark": mark if kind in casts.NUMBERS else None})
    return parse_column(open_column(result, typed, bases), timezone)


def _type_of(dtype: object) -> FieldType:
    assert isinstance(dtype, pl.DataType)
    kinds: dict[FieldType, bool] = {
        "int": dtype.is_integer(),
        "float": dtype.is_float(),
        "decimal": dtype.is_decimal(),
        "bool": dtype == pl.Boolean,
        "date": dtype == pl.Date,
        "datetime": dtype == pl.Datetime,
    }
    return next((kind for kind, matches in kinds.items() if matches), "string")
