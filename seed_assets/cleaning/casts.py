"""Text to a type: the plain cast for a whole column, then every other spelling for the values that it missed."""

import polars as pl

from seed_assets.cleaning import numbers, times
from seed_assets.cleaning.knowledge import MAX_DIGITS
from seed_assets.cleaning.parsed import Lean, Parsed, kept, sparingly
from seed_assets.cleaning.text import compose, is_null_word, narrow, prepare, trim
from seed_assets.config.rule import Field

NUMBERS = ("int", "float", "decimal")
TEXTS = ("string", "url", "json")

_DTYPES: dict[str, pl.DataType] = {
    **dict.fromkeys(TEXTS, pl.String()),
    "int": pl.Int64(),
    "float": pl.Float64(),
    "decimal": pl.Decimal(MAX_DIGITS, 0),
    "bool": pl.Boolean(),
    "date": pl.Date(),
    "datetime": times.INSTANT,
}
_TRUE = "true t yes y on 1 1.0 是 真 有 对 はい ja oui sí si sim wahr vrai ✓ ✔"
_FALSE = "false f no n off 0 0.0 否 假 无 不是 いいえ nein non não falsch faux ✗ ✘"
_BOOLS = dict.fromkeys(_TRUE.split(), True) | dict.fromkeys(_FALSE.split(), False)


def dtype(type: str) -> pl.DataType:
    """A decimal's scale comes from its values, so never cast one to this: it is for a column that has none."""
    return pl.List(dtype(type[5:-1])) if type.startswith("list<") else _DTYPES[type]


def parse(text: pl.Series, field: Field, timezone: str, reading: str | None = None) -> Parsed:
    """For any type but the texts. Without a reading, each value takes the first that fits and says how it leans."""
    reading = reading or field.decimal_mark

    def read(texts: pl.Series) -> Parsed:
        parsed = _plain(texts, field, timezone, reading)
        if parsed.values.null_count() == texts.null_count():
            return parsed
        missed = (parsed.values.is_null() & texts.is_not_null()).arg_true()
        rest = sparingly(texts.gather(missed), lambda others: _spelled(others, field, timezone, reading))
        return parsed.patch(missed, rest)

    # The plain cast of these is quicker than finding the distinct texts.
    return read(text) if field.type in ("int", "bool") else sparingly(text, read)


def finish(values: pl.Series, field: Field) -> Parsed:
    """What `parse` gave, in the field's dtype."""
    return numbers.to_decimal(values) if field.type == "decimal" else Parsed(values)


def check_json(text: pl.Series) -> Parsed:
    text = kept(text, ~is_null_word(text))
    broken = text.str.json_path_match("$").is_null() & text.is_not_null()
    return Parsed(kept(text, ~broken), pl.select(pl.when(broken).then(pl.lit("is not valid JSON"))).to_series())


def parse_literal(text: str, field: Field, timezone: str) -> pl.Series:
    """A value from the config as `parse` would give it. A number has a decimal point, if that fits."""
    column = pl.Series([text], dtype=pl.String)
    if field.type in TEXTS:
        return prepare(column, Field(name=field.name, type=field.type, case=field.case)).values.fill_null("")
    parsed = parse(column, field.model_copy(update={"decimal_mark": None}), timezone)
    if field.type in NUMBERS and "." in text and parsed.leans is not None and parsed.leans[0] == Lean.LIKELY_SECOND:
        parsed = parse(column, field, timezone, field.decimal_mark or ".")
    elif field.decimal_mark and "," in text:
        parsed = parse(column, field, timezone)
    elif field.format and parsed.values.has_nulls():
        parsed = parse(column, field.model_copy(update={"format": ()}), timezone)
    if parsed.reasons is not None and parsed.reasons[0]:
        raise ValueError(f'"{text}" {parsed.reasons[0]}')
    if field.type not in NUMBERS and parsed.leans is not None and parsed.leans[0] == Lean.OPEN:
        raise ValueError(f'"{text}" may have its day or its month first; write the year first, as in 2024-03-25')
    return parsed.values


def literal(text: str, field: Field, timezone: str) -> object:
    """A value from the config, such as `min`, as the field's type. ValueError if it is none."""
    value = finish(parse_literal(text, field, timezone), field).values[0]
    if value is None:
        raise ValueError(f'"{text}" is not a value of the type {field.type}')
    return value


def _plain(text: pl.Series, field: Field, timezone: str, reading: str | None) -> Parsed:
    if field.type in NUMBERS:
        return numbers.plain(text, field.type, reading)
    if field.type == "bool":
        true = text == "true"
        return Parsed(kept(true, true | (text == "false")))
    return times.plain(text, field, timezone)


def _spelled(text: pl.Series, field: Field, timezone: str, reading: str | None) -> Parsed:
    text = narrow(compose(trim(text)))
    parsed = _plain(text, field, timezone, reading)
    places = (parsed.values.is_null() & ~is_null_word(text)).arg_true()
    if places.is_empty():
        return parsed
    text = text.gather(places)
    if field.type in NUMBERS:
        return parsed.patch(places, numbers.spelled(text, field.type, reading))
    if field.type == "bool":
        values = text.str.to_lowercase().replace_strict(_BOOLS, default=None, return_dtype=pl.Boolean)
        reasons = pl.select(pl.when(values.is_null()).then(pl.lit("is neither true nor false"))).to_series()
        return parsed.patch(places, Parsed(values, reasons))
    return parsed.patch(places, times.spelled(text, field, timezone, reading))
