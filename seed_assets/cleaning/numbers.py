"""Numbers as people write them. A decimal stays a text of digits until its column's scale is known."""

import polars as pl

from seed_assets.cleaning.knowledge import MAX_DIGITS
from seed_assets.cleaning.parsed import Lean, Parsed, kept, patched, revised

_CODES = "USD|EUR|GBP|JPY|CNY|RMB|CHF|CAD|AUD|NZD|HKD|SGD|TWD|KRW|INR|BRL|MXN|RUB|SEK|NOK|DKK|PLN|CZK|ZAR"
_CURRENCY = rf"(?:[A-Z]{{0,3}}\p{{Sc}}|{_CODES}|Rs\.?|kr\.?|zł|Kč|元|円|원)"
_EXPONENT = r"(?:[eE][+-]?[0-9]{1,3})?"
_OPEN = r"^[+-]?[1-9][0-9]{0,2}[.,][0-9]{3}$"


def _spelling(mark: str, thousands: str, *others: str) -> str:
    groups = [rf"[1-9][0-9]{{0,2}}(?:{gap}[0-9]{{3}})+" for gap in (thousands, " ", "'")]
    grouped = rf"(?:{'|'.join([*groups, *others])})(?:{mark}[0-9]+)?"
    return rf"^[+-]?(?:{grouped}|(?:[0-9]+(?:{mark}[0-9]+)?|{mark}[0-9]+){_EXPONENT})$"


_WITH_DOT = _spelling(r"\.", ",", r"[1-9][0-9]?(?:,[0-9]{2})+,[0-9]{3}", r"[0-9]+\.$")
_WITH_COMMA = _spelling(",", r"\.")


def plain(text: pl.Series, kind: str, mark: str | None) -> Parsed:
    """The values that are written as a program would write them; null for the others."""
    if kind == "int":
        return Parsed(text.cast(pl.Int64, strict=False))
    if kind == "float":
        values = text.cast(pl.Float64, strict=False)
        values = kept(values, values.is_finite())
        # Too small a number comes out as zero.
        zeros = (values == 0).arg_true()
        if len(zeros) and len(lost := zeros.filter(text.gather(zeros).str.contains(r"^[^eE]*[1-9]"))):
            values = patched(values, lost, values.clear(len(lost)))
    else:
        values = kept(text, text.str.contains(r"^-?(?:0|[1-9][0-9]*)(?:\.[0-9]+)?$"))
    if mark == ".":
        return Parsed(values)
    dotted = text.str.contains(".", literal=True) & values.is_not_null()
    if mark == "," or not dotted.any():
        return Parsed(kept(values, ~dotted))
    leans = text.str.contains(_OPEN).cast(pl.UInt8) * Lean.OPEN.value  # or else FIRST, which is 0
    return Parsed(values, leans=kept(leans, dotted))


def spelled(text: pl.Series, kind: str, mark: str | None) -> Parsed:
    """Any spelling, read with the given decimal mark or else with the one that fits."""
    bare, dot, comma = pl.col("bare"), pl.col("dot"), pl.col("comma")
    table = _undressed(text).to_frame("bare")
    table = table.with_columns(
        dot=bare.str.contains(_WITH_DOT) & (mark != ","), comma=bare.str.contains(_WITH_COMMA) & (mark != ".")
    )
    both = dot & comma & bare.str.contains("[.,]")
    lean = pl.when(dot & ~comma).then(Lean.FIRST.lit).when(comma & ~dot).then(Lean.SECOND.lit)
    takes_dot = dot
    if kind == "int":
        # Of 1.000, a one with three decimals is as credible as a thousand. Nobody writes a whole one as 1,000.
        thousands = both & bare.str.contains(".", literal=True) & ~bare.str.ends_with(".000")
        lean = lean.when(thousands).then(Lean.LIKELY_SECOND.lit)
        lean = lean.when(both & bare.str.contains(",")).then(Lean.LIKELY_FIRST.lit)
        takes_dot = dot & ~thousands
    table = table.select(
        lean=lean.when(both).then(Lean.OPEN.lit),
        digits=pl.coalesce(
            pl.when(takes_dot).then(bare).str.replace_all(",", "", literal=True),
            pl.when(comma & ~takes_dot).then(bare).str.replace_many([".", ","], ["", "."]),
        ),
    )
    digits = revised(table["digits"], table["digits"].str.contains(r"^\+|^-?0[0-9]|[ ']"), _unpadded)
    digits = revised(digits, digits.str.contains("[eE]"), _without_exponent)
    problems = {"is not a number" + (f' with the decimal mark "{mark}"' if mark else ""): digits.is_null()}
    if kind == "int":
        whole = revised(digits, digits.str.contains(".", literal=True), _without_zero_fraction)
        values = whole.cast(pl.Int64, strict=False)
        problems["is not a whole number"] = whole.str.contains(".", literal=True)
        problems["does not fit in 64 bits; use `type: decimal`"] = values.is_null()
    elif kind == "float":
        values = plain(digits, kind, ".").values
        problems["is out of the range of a float"] = values.is_null()
    else:
        values = digits
    reason = pl.coalesce(pl.when(found).then(pl.lit(words)) for words, found in problems.items())
    return Parsed(values, pl.select(reason).to_series(), None if mark else table["lean"])


def widths(digits: pl.Series) -> pl.DataFrame:
    """How many digits each decimal has before its point (`whole`) and after it (`scale`, null without a point)."""
    text, length, point = pl.col("digits"), pl.col("length"), pl.col("point")
    measured = digits.to_frame("digits").select_seq(
        length=text.str.len_bytes().cast(pl.Int32),
        point=text.str.find(".", literal=True).cast(pl.Int32),
        lead=text.str.starts_with("-").cast(pl.Int32) + (text.str.starts_with("0") | text.str.starts_with("-0")),
    )
    return measured.select_seq(whole=pl.coalesce(point, length) - pl.col("lead"), scale=length - point - 1)


def to_decimal(digits: pl.Series) -> Parsed:
    """One scale for the column: the widest, unless that would crowd out more values than it lets in."""
    sizes = widths(digits).with_columns(pl.col("scale").fill_null(0))
    scale, whole = sizes.select(pl.col("scale", "whole").max().fill_null(0)).row(0)
    if scale + whole <= MAX_DIGITS:
        return Parsed(digits.cast(pl.Decimal(MAX_DIGITS, scale)))
    needed = widths(digits.str.replace(r"(\.[0-9]*?)0+$", "${1}")).with_columns(pl.col("scale").fill_null(0))

    def fitting(scale: int) -> pl.Series:
        return (needed["scale"] <= scale) & (needed["whole"] <= MAX_DIGITS - scale)

    scale = max(range(MAX_DIGITS + 1), key=lambda scale: fitting(scale).sum())
    reason = pl.lit(f"does not fit in the {MAX_DIGITS} digits that a decimal column has; use `type: float` or `string`")
    values = kept(digits, fitting(scale)).cast(pl.Decimal(MAX_DIGITS, scale))
    return Parsed(values, pl.select(pl.when(~fitting(scale)).then(reason)).to_series())


def _undressed(text: pl.Series) -> pl.Series:
    """Without a currency or percent sign, and with one kind of minus, space and apostrophe."""

    def undress(dressed: pl.Series) -> pl.Series:
        return (
            dressed.str.replace_many(list("−–\u00a0\u202f\u2009’"), list("--   '"))
            .str.replace(rf"^([(+-]?) *{_CURRENCY} *", "${1}")
            .str.replace(rf" *(?:{_CURRENCY}|%)([)-]?)$", "${1}")
            .str.replace(r"^([0-9.,].*?) ?-$", "-${1}")
            .str.replace(r"^\( *(.*?) *\)$", "-${1}")
            .str.replace(r"^([+-]) +", "${1}")
        )

    return revised(text, text.str.contains(r"^[^0-9-]|^-[^0-9]|[^0-9.,-]|-$"), undress)


def _unpadded(digits: pl.Series) -> pl.Series:
    return digits.str.replace_all("[ ']", "").str.strip_prefix("+").str.replace(r"^(-?)0*([0-9])", "${1}${2}")


def _without_zero_fraction(digits: pl.Series) -> pl.Series:
    return digits.str.replace(r"^(-?)\.", "${1}0.").str.replace(r"\.0*$", "")


def _without_exponent(digits: pl.Series) -> pl.Series:
    """`1.5e3` as `1500.`: moving the point is exact, where going through a float is not."""
    pattern = r"^(?<sign>-?)(?<whole>[0-9]*)\.?(?<part>[0-9]*)[eE](?<power>.*)$"
    point = pl.col("whole").str.len_bytes().cast(pl.Int64) + pl.col("power").cast(pl.Int64)
    run = pl.col("whole") + pl.col("part")
    run = run.str.pad_start(run.str.len_bytes() + (1 - point).clip(0), "0").str.pad_end(point.clip(1), "0")
    moved = pl.concat_str("sign", run.str.head(point.clip(1)), pl.lit("."), run.str.slice(point.clip(1)))
    parts = digits.str.extract_groups(pattern).struct.unnest()
    return parts.select(moved.str.replace(r"^(-?)0*([0-9])", "${1}${2}")).to_series()
