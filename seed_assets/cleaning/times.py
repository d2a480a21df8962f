"""Dates and instants: by `format` or in any spelling, in the source's zone unless they name their own."""

import re

import polars as pl

from seed_assets.cleaning import calendar
from seed_assets.cleaning.parsed import Lean, Parsed, kept, patched
from seed_assets.config.rule import Field
from seed_assets.errors import SourceError

INSTANT = pl.Datetime("us", "UTC")
_WALL = pl.Datetime("us")
_MICROS = {"epoch": 1_000_000, "epoch_ms": 1_000}
_SERIAL_OF_1970 = 25_569
_FIRST_SERIAL = 61  # Spreadsheets disagree on the days before March 1900.
_FIRST_MICRO, _LAST_MICRO = -30_610_224_000_000_000, 253_402_300_799_999_999  # the years 1000 to 9999
_ISO = re.compile(r"\d{4}-\d\d-\d\d([T ])\d\d:\d\d(:\d\d)?(\.\d+)?(Z|[+-]\d\d:?\d\d)?")
_FORMATS_FOR_NUMBERS = {
    r"^[0-9]{4}$": '"%Y"',
    r"^(?:19|20)[0-9]{2}(?:0[1-9]|1[0-2])$": '"%Y%m"',
    r"^[0-9]{5}(?:\.[0-9]+)?$": "excel",
    r"^[0-9]{6}$": '"%y%m%d"',
    r"^[0-9]{8}$": '"%d%m%Y" or "%m%d%Y"',
    r"^(?:19|20)[0-9]{2}(?:0[1-9]|1[0-2])[0-3][0-9][0-2][0-9]$": '"%Y%m%d%H" or epoch',
    r"^(?:19|20)[0-9]{2}(?:0[1-9]|1[0-2])[0-9]{6}$": '"%Y%m%d%H%M"',
    r"^-?[0-9]{12,}(?:\.[0-9]+)?$": "epoch_ms",
    r"^-?[0-9]+(?:\.[0-9]+)?$": "epoch",
}


def plain(text: pl.Series, field: Field, timezone: str) -> Parsed:
    """The values that fit `format`, or else the ISO spelling of the column's first value; null for the others."""
    patterns = field.format or ("%Y-%m-%d" if field.type == "date" else _iso_pattern(text),)
    values = _formatted(text, patterns[0], field, timezone)
    for pattern in patterns[1:]:
        values = values.fill_null(_formatted(text, pattern, field, timezone))
    return Parsed(values)


def spelled(text: pl.Series, field: Field, timezone: str, order: str | None) -> Parsed:
    """Any spelling, in the given order of day and month or else in the one that fits."""
    if field.format:
        return _by_format(text, field, timezone)
    dmy, mdy = pl.col("dmy"), pl.col("mdy")
    parts = calendar.take_apart(text, timezone).with_columns(
        day=pl.coalesce(mdy, dmy) if order == "mdy" else pl.coalesce(dmy, mdy),
        lean=pl.when(pl.col("reason").is_not_null())
        .then(None)
        .when(mdy.is_null())
        .then(Lean.FIRST.lit)
        .when(dmy.is_null())
        .then(Lean.SECOND.lit)
        .when(dmy != mdy)
        .then(Lean.OPEN.lit),
    )
    read = _days(parts, timezone) if field.type == "date" else _instants(parts, timezone)
    reasons = pl.select(pl.coalesce(parts["reason"], read["reason"])).to_series()
    if parts["reason"].is_not_null().any():
        hints = [pl.when(text.str.contains(shape)).then(pl.lit(hint)) for shape, hint in _FORMATS_FOR_NUMBERS.items()]
        hint = pl.format("is a bare number; to read it as a date, set `format` to {}", pl.coalesce(hints))
        unknown = reasons.str.contains("known spelling")
        reasons = pl.select(pl.coalesce(pl.when(unknown).then(hint), reasons)).to_series()
    return Parsed(kept(read["value"], reasons.is_null()), reasons, parts["lean"])


def to_utc(wall: pl.Expr, timezone: str) -> pl.Expr:
    """Null in the hour that the clocks repeat, and in the one that they skip."""
    return wall.dt.replace_time_zone(timezone, ambiguous="null", non_existent="null").dt.convert_time_zone("UTC")


def _days(parts: pl.DataFrame, timezone: str) -> pl.DataFrame:
    clock = pl.col("clock")
    instant = (pl.col("day").cast(_WALL) + clock - pl.col("offset")).dt.replace_time_zone("UTC")
    local = instant.dt.convert_time_zone(timezone)
    value = (
        pl.when(clock.dt.total_microseconds().fill_null(0) == 0)
        .then("day")
        .when(local.dt.time().cast(pl.Int64) == 0)
        .then(local.dt.date())
    )
    reason = pl.lit("has a time of day, which a date would lose; use `type: datetime`, or cut it off with `regex`")
    return parts.select(value=value, reason=pl.when(value.is_null()).then(reason))


def _instants(parts: pl.DataFrame, timezone: str) -> pl.DataFrame:
    def earliest(wall: pl.Expr) -> pl.Expr:
        return wall.dt.replace_time_zone(timezone, ambiguous="earliest", non_existent="null").dt.convert_time_zone(
            "UTC"
        )

    midnight, clock, offset = pl.col("day").cast(_WALL), pl.col("clock"), pl.col("offset")
    value = (
        pl.when(clock.is_null())
        .then(pl.coalesce(earliest(midnight), earliest(midnight + pl.duration(hours=1))))
        .when(offset.is_null())
        .then(to_utc(midnight + clock, timezone))
        .otherwise((midnight + clock - offset).dt.replace_time_zone("UTC"))
    )
    failed = pl.col("value").is_null()
    return parts.with_columns(value=value).select(
        "value", reason=pl.when(failed).then(_clock_change(midnight + clock, timezone))
    )


def _clock_change(wall: pl.Expr, timezone: str) -> pl.Expr:
    skipped = wall.dt.replace_time_zone(timezone, ambiguous="earliest", non_existent="null").is_null()
    return (
        pl.when(skipped)
        .then(pl.lit(f"never happened in {timezone}, where the clocks went forward; check the source's `timezone`"))
        .otherwise(pl.lit(f"happened twice in {timezone}, where the clocks went back, and has no offset to say which"))
    )


def _by_format(text: pl.Series, field: Field, timezone: str) -> Parsed:
    values = plain(text, field, timezone).values
    places = values.is_null().arg_true()
    values = patched(values, places, _near_format(text.gather(places), field, timezone))
    wall = pl.lit(plain(text, field.model_copy(update={"type": "datetime"}), "UTC").values.cast(_WALL))
    reason = (
        pl.when(values.is_not_null())
        .then(None)
        .when(wall.is_not_null())
        .then(_clock_change(wall, timezone))
        .otherwise(pl.lit(f"is not a date in the format {' or '.join(field.format)}"))
    )
    return Parsed(values, pl.select(reason).to_series())


def _near_format(text: pl.Series, field: Field, timezone: str) -> pl.Series:
    """What `format` missed but cannot have meant otherwise: ISO, or any spelling with its order of day and month."""
    orders = {_order_of(pattern) for pattern in field.format}
    order = orders.pop() if len(orders) == 1 else None
    parsed = spelled(text, field.model_copy(update={"format": ()}), timezone, order)
    if order and parsed.leans is not None:
        return kept(parsed.values, parsed.leans.ne_missing(Lean.SECOND.value if order == "dmy" else Lean.FIRST.value))
    # A workbook's own dates are ISO, whatever `format` says of the texts beside them.
    swapped = any(pattern.startswith("%Y-%d") for pattern in field.format)
    return kept(parsed.values, text.str.contains(r"^[0-9]{4}-[0-9]{2}-[0-9]{2}(?:[T ]|$)") & (not swapped))


def _order_of(pattern: str) -> str | None:
    match = re.match(r"%-?([dm])[^%]+%-?([dm])[^%]+%[Yy]", pattern)
    return f"{match[1]}{match[2]}y" if match else None


def _iso_pattern(text: pl.Series) -> str:
    match = _ISO.fullmatch(str(text.first(ignore_nulls=True)))
    # After a space and without seconds, what looks like an offset may be the end of a range.
    if not match or (match[1] == " " and match[4] and not match[2]):
        return "%Y-%m-%dT%H:%M:%SZ"
    gap, seconds, fraction, zone = match.groups("")
    # Polars is several times faster with a fraction of known width.
    fraction = {0: "", 4: "%.3f", 7: "%.6f"}.get(len(fraction), "%.f")
    return f"%Y-%m-%d{gap}%H:%M{seconds and ':%S'}{fraction}{zone if zone in ('', 'Z') else '%z'}"


def _formatted(text: pl.Series, pattern: str, field: Field, timezone: str) -> pl.Series:
    if pattern in _MICROS:
        micros = (text.cast(pl.Float64, strict=False) * _MICROS[pattern]).round().cast(pl.Int64, strict=False)
        moments = micros.cast(INSTANT)
    elif pattern == "excel":
        days = text.str.replace(",", ".").cast(pl.Float64, strict=False)
        seconds = ((kept(days, days >= _FIRST_SERIAL) - _SERIAL_OF_1970) * 86_400).round()
        moments = (seconds * 1_000_000).cast(pl.Int64, strict=False).cast(_WALL)
    else:
        moments = _strptime(text, pattern, field, timezone)
    # %Y takes "24" for the year 24.
    moments = kept(moments, moments.to_physical().is_between(_FIRST_MICRO, _LAST_MICRO))
    if moments.dtype == _WALL:
        return (
            moments.cast(pl.Date) if field.type == "date" else pl.select(to_utc(pl.lit(moments), timezone)).to_series()
        )
    return moments.dt.convert_time_zone(timezone).dt.date() if field.type == "date" else moments


def _strptime(text: pl.Series, pattern: str, field: Field, timezone: str) -> pl.Series:
    """Python's patterns, in the dialect of polars."""
    given = pattern
    if re.search("%[HI]", pattern) and "%M" not in pattern:
        text, pattern = text + " 00", pattern + " %M"
    if "%Z" in pattern and "%z" not in pattern:
        # Polars skips a zone's name, and would take the time for a local one.
        offsets = {
            name.upper(): f"{'-' if seconds < 0 else '+'}{abs(seconds) // 3600:02}{abs(seconds) // 60 % 60:02}"
            for name, seconds in calendar.zone_offsets(timezone).items()
        }
        name = text.str.extract(rf"(?:^|[^A-Z])({'|'.join(offsets)})(?:$|[^A-Za-z])")
        text = pl.select(pl.concat_str(text, name.replace_strict(offsets, default=None), separator=" ")).to_series()
        pattern += " %z"
    utc = re.search("[^%]Z$", pattern) is not None
    if ",%f" in pattern:
        text = text.str.replace(r"(:[0-9]{2}),([0-9])", "${1}.${2}")
    pattern = re.sub("[.,]%f", "%.f", pattern).replace("%f", "%6f").replace("%z", "%#z")
    try:
        if field.type == "date":
            # The day as it is written, whatever the offset.
            return text.str.to_date(pattern, strict=False).cast(_WALL)
        moments = text.str.to_datetime(pattern, time_unit="us", strict=False, cache=False)
    except pl.exceptions.PolarsError as error:
        reason = str(error).splitlines()[0]
        raise SourceError(f'field "{field.name}": the `format` {given} cannot be used: {reason}') from None
    return moments.dt.replace_time_zone("UTC") if utc else moments
