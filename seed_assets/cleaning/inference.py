"""The type of a column that was not declared: the narrowest that loses nothing, judged on every value."""

import re

import polars as pl

from seed_assets.cleaning import casts, numbers
from seed_assets.cleaning.columns import Column, open_column, parse_column
from seed_assets.cleaning.knowledge import BLANK, EMPTY, FLOAT_DIGITS, Shape, widen
from seed_assets.cleaning.parsed import Parsed
from seed_assets.cleaning.text import is_null_word, narrow, trim
from seed_assets.config.rule import Field, FieldType

# Narrower than what a declared field takes, since a sign, a leading zero or a symbol may be the point of a text.
_DIGITS = r"(?:0|[1-9][0-9.,'’ \u00a0\u202f\u2009]*[0-9]|[1-9]|0?[.,][0-9]+)(?:[eE][+-]?[0-9]+)?"
_AMOUNT = r"(?:0|[1-9][0-9]*)(?:[.,][0-9]+)+"  # Without a mark, `(212)` may be an area code and `65-` an age group.
_NUMBER = rf"^(?:[-−]?{_DIGITS}|\({_AMOUNT}\)|{_AMOUNT}-)$"
_BOOL = r"^(?i:true|false)$"
_WORD = r"[A-Za-zÀ-ü]{3,}"
_DATE = (
    r"^(?:[A-Za-z]+\.?,? +)?(?:[0-9]{4} ?[-/.年년] ?[0-9]{1,2} ?[-/.月월] ?[0-9]"
    r"|[0-9]{1,2}[-/.] ?[0-9]{1,2}[-/.] ?[0-9]{4}|[0-9]{1,2}/[0-9]{1,2}/[0-9]{2}|[0-9]{8}T[0-9]"
    rf"|[0-9]{{1,2}}[a-z]{{0,2}}[ ./-]*(?:of |de )?{_WORD}[ ./,-]*(?:de )?[0-9]{{2}}"
    rf"|{_WORD}[ ./-]+[0-9]{{1,2}}[a-z]{{0,2}}[ ,/-]+[0-9]{{2}}|[0-9]{{4}}[ /-]{_WORD}[ /-][0-9])"
)
_SPELLINGS: dict[FieldType, str] = {"decimal": _NUMBER, "bool": _BOOL, "date": _DATE}
_FAMILIES = {"int": "decimal", "float": "decimal", "datetime": "date"}
_IP_ADDRESS = r"^(?:1[0-9]{2}|2[0-5][0-9]|[1-9][0-9]?)(?:\.(?:1[0-9]{2}|2[0-5][0-9])){3}$"
_NANOSECONDS = r":[0-9]{2}[.,][0-9]{6}0*[1-9]"


def attempt(raw: pl.Series, known: Shape, timezone: str, native: pl.Series | None) -> Column:
    """The column as numbers, bools or dates, if every value is one and its known type allows; otherwise as text."""
    for kind in _candidates(raw, known):
        if not _all_match(raw, _SPELLINGS[kind]):
            continue
        if kind == "date" and (known.type == "datetime" or _has_times(raw)):
            kind = "datetime"
        column = parse_column(open_column(raw, Field(name=raw.name, type=kind)), timezone, native)
        if not _loses(column):
            return column
    return open_column(raw, Field(name=raw.name))


def conclude(column: Column, known: Shape) -> tuple[pl.Series, Shape]:
    """The values in the type that holds both them and the earlier ones. Its readings are settled by now."""
    kind, values = column.field.type, column.parsed.values
    if kind == "string":
        own = Shape("string" if known.type == "string" or _first_value(values) else _unsettled(values))
    else:
        own = Shape("string") if _failed(column.parsed) else _number_shape(values) if kind == "decimal" else Shape(kind)
    shape = widen(known, own)
    if shape.type in ("string", EMPTY, BLANK):
        values = values if kind == "string" else open_column(column.raw, Field(name=column.field.name)).text
    elif kind == "string":
        values = pl.Series(dtype=casts.dtype(shape.type)).clear(len(values))
    else:
        values = numbers.to_decimal(values).values if shape.type == "decimal" else values.cast(casts.dtype(shape.type))
    return values.alias(column.field.name), shape


def _candidates(raw: pl.Series, known: Shape) -> list[FieldType]:
    if known.type not in (EMPTY, BLANK):
        return [kind for kind in _SPELLINGS if kind == _FAMILIES.get(known.type, known.type)]
    first = _first_value(raw)
    return [kind for kind, spelling in _SPELLINGS.items() if first and re.search(spelling, first)]


def _unsettled(text: pl.Series) -> str:
    return EMPTY if text.null_count() == len(text) else BLANK


def _first_value(raw: pl.Series) -> str | None:
    """The first that is no null word, tidied."""
    for part in (raw.head(20), raw):
        text = narrow(trim(part.drop_nulls()))
        if len(values := text.filter(~is_null_word(text))):
            return str(values[0])
    return None


def _all_match(raw: pl.Series, spelling: str) -> bool:
    others = raw.filter(~raw.str.contains(spelling))
    if others.is_empty():
        return True
    others = narrow(trim(others.unique()))
    return (others.str.contains(spelling) | is_null_word(others)).all()


def _has_times(raw: pl.Series) -> bool:
    """A midnight without a zone is how spreadsheets and databases write a date."""
    text = raw.filter(raw.str.contains(r"[:：时時点]|[0-9] ?[AaPp]\.?[Mm]|[0-9]{8}T"))
    return not text.str.contains(r"[T ](?:0?0:00(?::00(?:\.0+)?)?|12:00(?::00)? ?[Aa][Mm])\s*$").all()


def _failed(parsed: Parsed) -> bool:
    return parsed.reasons is not None and parsed.reasons.null_count() < len(parsed.reasons)


def _loses(column: Column) -> bool:
    if _failed(column.parsed):
        return True
    if column.field.type == "decimal":
        long = column.raw.filter(column.raw.str.len_bytes() >= 13)
        return not long.is_empty() and trim(long).str.contains(_IP_ADDRESS).any()
    return column.field.type == "datetime" and column.raw.str.contains(_NANOSECONDS).any()


def _number_shape(digits: pl.Series) -> Shape:
    sizes = numbers.widths(digits)
    whole, scale, pointed = pl.col("whole"), pl.col("scale"), pl.col("scale").is_not_null()
    of_ints, of_others, widest = sizes.select_seq(
        ints=whole.filter(~pointed).max().fill_null(0), others=whole.filter(pointed).max(), scale=scale.max()
    ).row(0)
    if of_ints > FLOAT_DIGITS:
        ints = digits.filter(sizes["scale"].is_null())
        if ints.cast(pl.Int64, strict=False).null_count() > ints.null_count():
            return Shape("string")
    if widest is None:
        return Shape("int", of_ints)
    fit = of_others + widest <= FLOAT_DIGITS or _survive_as_floats(
        digits.filter(sizes["whole"] + sizes["scale"] > FLOAT_DIGITS)
    )
    return widen(Shape("int", of_ints), Shape("float" if fit else "decimal", of_others, widest))


def _survive_as_floats(digits: pl.Series) -> bool:
    """Whether each is printed with the same digits once it has been a float."""
    printed = digits.cast(pl.Float64).cast(pl.String)
    changed = printed != digits

    def significant(text: pl.Series) -> pl.Series:
        return text.filter(changed).str.replace_all(r"e.*|[.-]", "").str.strip_chars("0")

    return (significant(printed) == significant(digits)).all()
