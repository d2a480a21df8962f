"""Judges rows by pandera schemas that are generated from a source's rules."""

import re
import traceback
from collections.abc import Iterator
from functools import cache
from typing import TYPE_CHECKING, Any

import polars as pl

from seed_assets.checks.rules import Rule, require_key, row_rules
from seed_assets.cleaning.casts import literal
from seed_assets.cleaning.expressions import evaluate
from seed_assets.cleaning.findings import add_findings
from seed_assets.cleaning.text import is_null_word
from seed_assets.config.rule import Field
from seed_assets.config.secrets import redact
from seed_assets.config.source import Source
from seed_assets.errors import SourceError
from seed_assets.wording import gist

if TYPE_CHECKING:
    from pandera.polars import DataFrameSchema

# A schema sees one subject at a time, always under this name: a field, a list's elements, or a check's outcome.
VALUE = pl.col("value")
PRESENCE = ("required", "key")
SHOWN_CHARACTERS = 80
SHOWN_CHOICES = 10

_INSTANT = pl.Datetime("us", "UTC")
_TYPES = {pl.Int64: "decimal", pl.Float64: "float", pl.Decimal: "decimal", pl.Boolean: "bool", pl.Date: "date"}


def judge(rows: pl.DataFrame, source: Source) -> pl.DataFrame:
    """The rows, with each failure added to `_findings`, and `_invalid` true where there is one."""
    found = [] if rows.is_empty() else [*_failures(rows, source)]
    invalid = pl.repeat(False, rows.height, eager=True).alias("_invalid")
    if not found:
        return add_findings(rows, pl.DataFrame()).with_columns(invalid)
    failures = pl.concat(found)
    return add_findings(rows, failures).with_columns(invalid.scatter(failures["_row"].unique().sort(), True))


def not_unique(keys: pl.Series) -> pl.Series:
    """True for each of the keys that occurs more than once."""
    return _failing(_unique_schema(), pl.DataFrame({"value": keys}))


def _failures(rows: pl.DataFrame, source: Source) -> Iterator[pl.DataFrame]:
    require_key(source, rows.columns)
    declared = {field.name: field for field in source.fields}
    for rule in row_rules(source):
        if rule.field is None:
            yield from _judge_check(rows, rule, source)
        else:
            field = declared.get(rule.field) or Field(name=rule.field)
            yield from _judge_field(rows, field, rule, source.timezone)


def _judge_field(rows: pl.DataFrame, field: Field, rule: Rule, timezone: str) -> Iterator[pl.DataFrame]:
    subject = pl.DataFrame({"value": rows[field.name], "_fetched_at": rows["_fetched_at"]}).with_row_index("_row")
    if isinstance(subject["value"].dtype, pl.List):
        if rule.rule in PRESENCE:
            subject = subject.with_columns(VALUE.list.drop_nulls().list.first())
        else:
            subject = subject.explode("value")
    dtype = subject["value"].dtype
    failed = _failing(_field_schema(field, rule.rule, dtype, timezone), subject)
    if failed.any():
        text = _text(VALUE, dtype, timezone)
        reason = redact(_reason(field, rule.rule))
        if rule.rule in PRESENCE:
            message = pl.lit(f"{field.name} {reason}")
        else:
            shown = _short(text)
            shown = pl.lit('"') + shown + pl.lit('"') if dtype == pl.String else shown
            message = pl.concat_str(pl.lit(f"{field.name}: "), shown, pl.lit(f" {reason}"))
        yield _findings(subject.filter(failed), rule, text, message)


def _outcome(rows: pl.DataFrame, rule: Rule, source: Source) -> pl.Series:
    try:
        return evaluate(rows, [rule.rule], source.timezone)[0]
    except SourceError:
        # An inferred column of nothing but nulls and "NA" is text only until its first number or date turns up.
        declared = {field.name for field in source.fields if field.expr is None}
        texts = [name for name in rule.mentions(rows.columns) if name not in declared and rows[name].dtype == pl.String]
        untyped = [pl.lit(None).alias(name) for name in texts if is_null_word(rows[name]).all()]
        if not untyped:
            raise
    return evaluate(rows.with_columns(untyped), [rule.rule], source.timezone)[0]


def _judge_check(rows: pl.DataFrame, rule: Rule, source: Source) -> Iterator[pl.DataFrame]:
    outcome, timezone = _outcome(rows, rule, source), source.timezone
    if outcome.dtype != pl.Boolean and outcome.count():
        raise SourceError(f"the check `{rule.rule}` gives values such as {outcome.drop_nulls()[0]}, not true or false")
    failed = _failing(_check_schema(), pl.DataFrame({"value": outcome.cast(pl.Boolean)}))
    if failed.any():
        parts = [
            pl.lit(f"{name} = ") + _short(_text(pl.nth(rows.columns.index(name)), rows[name].dtype, timezone))
            for name in rule.mentions(rows.columns)
        ]
        values = pl.concat_str(parts, separator=", ") if parts else pl.lit(None, pl.String)
        message = pl.concat_str(
            pl.lit(f"the check `{redact(rule.rule)}` is false"), values, separator=": ", ignore_nulls=True
        )
        yield _findings(rows.with_columns(_row=pl.int_range(pl.len())).filter(failed), rule, values, message)


def _findings(failed: pl.DataFrame, rule: Rule, value: pl.Expr, message: pl.Expr) -> pl.DataFrame:
    return failed.select(
        pl.col("_row").cast(pl.UInt32),
        field=pl.lit(rule.field, pl.String),
        rule=pl.lit(redact(rule.rule)),
        value=value,
        message=message,
    )


def _failing(schema: "DataFrameSchema", subject: pl.DataFrame) -> pl.Series:
    """True for each row that fails the schema, which holds one rule."""
    from pandera.config import ValidationDepth, config_context
    from pandera.errors import SchemaError

    try:
        # PANDERA_* variables, set for some other program, could otherwise pass every row.
        with config_context(validation_enabled=True, validation_depth=ValidationDepth.SCHEMA_AND_DATA):
            schema.validate(subject)
    except SchemaError as error:
        # Or pandera's frames and the error would hold each other, and so the whole batch, until a collection.
        traceback.clear_frames(error.__traceback__)
        if error.check_output is None:
            raise SourceError(f"a rule could not be judged: {str(error).splitlines()[0]}") from None
        passed: pl.Series = error.check_output["check_output"]
        return ~passed
    return pl.repeat(False, subject.height, eager=True)


def _schema(passes: pl.Expr | None = None, **column: Any) -> "DataFrameSchema":
    import pandera.polars as pa

    checks = [] if passes is None else [pa.Check(lambda data: data.lazyframe.select(passes))]
    return pa.DataFrameSchema({"value": pa.Column(checks=checks, **column)})


@cache
def _unique_schema() -> "DataFrameSchema":
    return _schema(unique=True)


@cache
def _check_schema() -> "DataFrameSchema":
    return _schema(VALUE, nullable=True)


@cache
def _field_schema(field: Field, rule: str, dtype: pl.DataType, timezone: str) -> "DataFrameSchema":
    if rule in PRESENCE:
        return _schema(nullable=False)
    try:
        passes = _condition(field, rule, dtype, timezone)
        # pandera would report a check that cannot run without naming its field.
        pl.DataFrame({"value": [None], "_fetched_at": [None]}, {"value": dtype, "_fetched_at": _INSTANT}).select(passes)
    except (ValueError, re.error, pl.exceptions.PolarsError) as error:
        reason = gist(error)
        raise SourceError(f'field "{field.name}": its `{rule}` cannot be applied: {reason}') from None
    return _schema(passes, nullable=True)


def _condition(field: Field, rule: str, dtype: pl.DataType, timezone: str) -> pl.Expr:
    if rule == "pattern":
        return _matches(_text(VALUE, dtype, timezone), field.pattern or "")
    if "type" not in field.model_fields_set:
        # An `expr` has the type that its SQL gives, and a whole number may still be held to `max: 9.5`.
        kind = "datetime" if dtype == _INSTANT else _TYPES.get(dtype.base_type(), "string")
        field = field.model_copy(update={"type": kind})
    if rule == "allowed":
        choices = pl.Series([literal(text, field, timezone) for text in field.allowed or ()])
        # A choice with more decimals than the column has can equal none of its values, even if it rounds to one.
        held = choices.cast(dtype, strict=False)
        return VALUE.is_in(held.filter(held.cast(choices.dtype) == choices).implode())
    text = getattr(field, rule)
    if text == "now" and dtype.is_temporal():
        limit = pl.col("_fetched_at")
        limit = limit.dt.convert_time_zone(timezone).dt.date() if dtype == pl.Date else limit
    else:
        limit = pl.lit(literal(text, field, timezone))
    return VALUE.ge(limit) if rule == "min" else VALUE.le(limit)


def _matches(text: pl.Expr, pattern: str) -> pl.Expr:
    whole = rf"\A(?:{pattern})\z"
    if pl.Series([""]).str.contains(whole, strict=False).count():
        return text.str.contains(whole)
    # Polars has no look-around and no back-references.
    compiled = re.compile(pattern)

    def matched(texts: pl.Series) -> pl.Series:
        good = pl.Series([one for one in texts.drop_nulls().unique() if compiled.fullmatch(one)], dtype=pl.String)
        return texts.is_in(good.implode())

    return text.map_batches(matched, pl.Boolean)


def _reason(field: Field, rule: str) -> str:
    # No message holds the fetch time itself: it would make an unchanged row look changed.
    if rule in ("min", "max"):
        limit = getattr(field, rule)
        if limit == "now":
            return f"is {'before' if rule == 'min' else 'after'} the time of the fetch ({rule}: now)"
        return f"is {'below' if rule == 'min' else 'above'} the {rule} of {limit}"
    if rule == "allowed":
        choices = field.allowed or ()
        more = f" and {len(choices) - SHOWN_CHOICES} more" if len(choices) > SHOWN_CHOICES else ""
        return f"is not among the allowed values ({', '.join(choices[:SHOWN_CHOICES])}{more})"
    if rule == "pattern":
        return f"does not match the pattern {field.pattern}"
    return "is required, but has no value" if rule == "required" else "is part of the key, but has no value"


def _text(value: pl.Expr, dtype: pl.DataType, timezone: str) -> pl.Expr:
    if isinstance(dtype, pl.List):
        return pl.lit("[") + value.cast(pl.List(pl.String)).list.join(", ") + pl.lit("]")
    if dtype == _INSTANT:
        return value.dt.convert_time_zone(timezone).dt.to_string("%Y-%m-%dT%H:%M:%S%.f%:z")
    if dtype.is_decimal():
        # The zeros that pad a decimal depend on the other values of its batch.
        return value.cast(pl.String).str.replace(r"(\.\d*[1-9])0+$|\.0+$", "$1")
    return value.cast(pl.String)


def _short(text: pl.Expr) -> pl.Expr:
    cut = text.str.head(SHOWN_CHARACTERS) + pl.lit("…")
    return pl.when(text.str.len_chars() > SHOWN_CHARACTERS).then(cut).otherwise(text).fill_null("null")
