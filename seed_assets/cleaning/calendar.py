"""Dates and times as people write them, taken apart into a day, a time of day and an offset."""

from datetime import datetime
from functools import cache
from zoneinfo import ZoneInfo

import polars as pl

# English, German, French, Spanish, Italian, Portuguese and Dutch. Three letters or more of a name stand for it.
_MONTH_NAMES = (
    "january januar jänner janvier enero gennaio janeiro januari",
    "february februar février fevrier febrero febbraio fevereiro februari",
    "march märz maerz mrz mars marzo março maart mrt",
    "april avril abril aprile",
    "may mai mayo maggio maio mei",
    "june juni juin junio giugno junho",
    "july juli juillet julio luglio julho",
    "august août aout agosto augustus",
    "september septembre septiembre settembre setembro",
    "october oktober octobre octubre ottobre outubro",
    "november novembre noviembre novembro",
    "december dezember décembre decembre diciembre dicembre dezembro",
)
_MONTHS = {
    name[:length]: month
    for month, names in enumerate(_MONTH_NAMES, 1)
    for name in names.split()
    for length in range(3, len(name) + 1)
    if name[:length] != "jui"
}
_ZONE_NAMES = {
    -10: "hst", -9: "akst", -8: "pst akdt", -7: "mst pdt", -6: "cst mdt", -5: "est cdt", -4: "edt",
    0: "z ut utc gmt wet", 1: "cet mez bst west", 2: "cest mesz eet sast", 3: "eest msk", 8: "hkt sgt awst",
    9: "jst kst", 10: "aest", 11: "aedt", 12: "nzst", 13: "nzdt",
}  # fmt: skip

_WEEKDAY = (
    r"\(?(?-u:\b)(?:(?:mon|tues|wednes|thurs|fri|satur|sun)day|mon|tues?|wed|thu(?:rs?)?|fri|sat|sun)(?-u:\b)\.?\)?,?"
    r"|\(?(?:星期|周|週)[一二三四五六日天]\)?|\([月火水木金土日]\)|[月火水木金土日]曜日?"
)
# In order, these turn the rarer spellings into commoner ones.
_REWRITES = (
    (r"[\s--[ ]]", " "),
    (_WEEKDAY, " "),
    (r"^ +| +$", ""),
    (r"^[a-zà-ü]+\.?, *([0-9]{1,2}\.? [a-zà-ü])", "${1}"),  # a weekday in another language
    (r"^\[?([0-9]{1,2}/[a-z]{3}/[0-9]{4}):([^\]]+)\]?$", "${1} ${2}"),  # a web server's log
    (r"^([0-9]{4}) *[年년] *([0-9]{1,2}) *[月월] *(?:([0-9]{1,2}) *[日号일]?)?", "${1}-${2}-${3} "),
    (r"([0-9]{1,2})[时時点]$", "${1}:00"),
    (r"([0-9]{1,2})[时時点]([0-9]{1,2})分?$", "${1}:${2}"),
    (r"([0-9]{1,2})[时時点]([0-9]{1,2})分([0-9]{1,2})秒?", "${1}:${2}:${3}"),
    (r"(?:上午|午前) *([0-9:]+)", " ${1}am"),
    (r"(?:下午|午後) *([0-9:]+)", " ${1}pm"),
    (r"([0-9]) *([ap])\.? ?m(?-u:\b)\.?", "${1}${2}m"),
    (r" ([0-9]{1,2})([ap]m)", " ${1}:00${2}"),
    (r"^([0-9]{8})[t _]?([0-9]{2})([0-9]{2})([0-9]{2})(?-u:\b)", "${1} ${2}:${3}:${4}"),
    (r"^([0-9]{8})[t _]([0-9]{2})([0-9]{2})([0-9]{2})?(z|[+-][0-9:]+)?$", "${1} ${2}:${3}:0${4}${5}"),
    (r"^((?:1[6-9]|2[01])[0-9]{2})([0-9]{2})([0-9]{2})([t ]|$)", "${1}-${2}-${3}${4}"),
    (r"^([0-9]{1,2}:[0-9:]+(?:[ap]m)?)[ ,]+([0-9].*)$", "${2} ${1}"),
    (r"  +", " "),
)
_TIME_RANGE = r"[ ,][0-9]{1,2}:[0-9]{2}(?:[ap]m)?-[0-9]{1,2}(?::[0-9]{2})?$"
_DAY_AND_TIME = (
    r"^(?<day>[^:]+?)(?:(?:t|_|[ ,]+(?:at |um |- )?)"
    r"(?<hour>[0-9]{1,2}):(?<minute>[0-9]{1,2})(?::(?<second>0?[0-9]{1,2})(?:[.,](?<fraction>[0-9]+))?)?(?<half>[ap]m)?"
    r"(?: uhr)? ?(?<zone>[a-z]{1,4})? ?(?:(?<sign>[+-])(?<hours>[0-9]{1,2}):?(?<minutes>[0-5][0-9])?)?"
    r"(?: [a-z]{3,4}| ?\([a-z ]+\)|\[[a-z_/-]+\])?(?<year> [0-9]{4})?)?$"
)


@cache
def zone_offsets(timezone: str) -> dict[str, int]:
    """Seconds by abbreviation. The source's own zone has the last word: in Shanghai, CST is not Chicago's."""
    offsets = {name: hours * 3600 for hours, names in _ZONE_NAMES.items() for name in names.split()}
    for month in (1, 7):
        moment = datetime(2024, month, 15, tzinfo=ZoneInfo(timezone))
        name, offset = moment.tzname(), moment.utcoffset()
        if name and name.isalpha() and offset is not None:
            offsets[name.lower()] = int(offset.total_seconds())
    return offsets


def take_apart(text: pl.Series, timezone: str) -> pl.DataFrame:
    """`dmy` and `mdy` (the day under each order), `clock` (null without a time), `offset` and `reason`."""
    spelling = text.str.to_lowercase()
    for pattern, replacement in _REWRITES:
        # Searching is several times cheaper than replacing, and most columns need one rewrite or none.
        if spelling.str.contains(pattern).any():
            spelling = spelling.str.replace_all(pattern, replacement)
    parts = spelling.str.strip_chars(" ,").str.extract_groups(_DAY_AND_TIME).struct.unnest()
    spelled_days = (parts["day"] + parts["year"].fill_null("")).alias("text")
    days = spelled_days.to_frame().join(
        _days(spelled_days.unique()), on="text", nulls_equal=True, maintain_order="left"
    )
    clocks = _clocks(parts, timezone)
    doubt = 'may end in a range of times or in an offset; cut it with `regex`, or set a `format` that ends in "%z"'
    reason = pl.coalesce(days["reason"], pl.when(spelling.str.contains(_TIME_RANGE)).then(pl.lit(doubt)), "reason")
    return days.select("dmy", "mdy").hstack(clocks.with_columns(reason=reason))


def _days(text: pl.Series) -> pl.DataFrame:
    words = (
        pl.col("text")
        .str.replace(r"([0-9])(?:st|nd|rd|th|er|º)(?-u:\b)", "${1}")
        .str.replace(r"^([0-9]+)([a-z]{3})([0-9]+)$", "${1} ${2} ${3}")
        .str.replace(r"^([0-9]{4})[-/]([0-9]{1,2})-?$", "${1} ${2} 1")
        .str.replace(r"^([0-9]{1,2})[-/]([0-9]{4})$", "${2} ${1} 1")
        .str.replace(r"^([a-zà-ü]+)[ .,-]+([0-9]{4})$", "${2} ${1} 1")
        .str.replace_all(r"[ ./,'-]+(?:(?:of|del?) )?", " ")
        .str.strip_suffix(" ")
        .str.extract_groups(
            r"^(?<a>[0-9]{4}|[0-9]{1,2}|[a-zà-ü]+) (?<b>[0-9]{1,2}|[a-zà-ü]+) (?<c>[0-9]{4}|[0-9]{1,2})$"
        )
    )
    table = text.to_frame("text").with_columns(words.alias("words")).unnest("words")
    table = table.with_columns(
        *(pl.col(part).cast(pl.Int32, strict=False).alias(f"{part}_number") for part in "abc"),
        *(
            pl.col(part).replace_strict(_MONTHS, default=None, return_dtype=pl.Int32).alias(f"{part}_month")
            for part in "ab"
        ),
    )
    a, b, c, a_month, b_month = map(pl.col, ("a_number", "b_number", "c_number", "a_month", "b_month"))
    length = pl.col("c").str.len_bytes()
    year = pl.when(length == 4).then(c).when(length == 2).then(_century(c))
    year_first = a.is_not_null() & (pl.col("a").str.len_bytes() == 4)
    only = (
        pl.when(year_first)
        .then(_date(a, pl.coalesce(b_month, b), c))
        .otherwise(pl.coalesce(_date(year, a_month, b), _date(year, b_month, a)))
    )
    table = table.with_columns(only=only).with_columns(
        dmy=pl.coalesce("only", _date(year, b, a)), mdy=pl.coalesce("only", _date(year, a, b))
    )
    # With dashes, a short year is as often first as last.
    backwards = _date(_century(a), b, c)
    unsure = pl.col("text").str.contains(r"^[0-9]{2}-[0-9]{2}-[0-9]{2}$") & backwards.is_not_null()
    spelled = (
        pl.coalesce(a, a_month).is_not_null() & pl.coalesce(b, b_month).is_not_null() & (year_first | (length > 1))
    )
    reason = (
        pl.when(unsure)
        .then(pl.lit('may have its year first or last; set `format`, such as "%y-%m-%d" or "%d-%m-%y"'))
        .when(~spelled)
        .then(pl.lit("is not a date in a known spelling; if it is one, set `format`"))
        .when(pl.coalesce("dmy", "mdy").is_null())
        .then(pl.lit("is not a day of the calendar"))
    )
    return table.select("text", "dmy", "mdy", reason=reason)


def _century(year: pl.Expr) -> pl.Expr:
    return year + pl.when(year < 70).then(2000).otherwise(1900)


def _date(year: pl.Expr, month: pl.Expr, day: pl.Expr) -> pl.Expr:
    """Null for a day that does not exist, where `pl.date` raises."""
    first = pl.date(pl.when(year > 0).then(year), pl.when(month.is_between(1, 12)).then(month), 1)
    return pl.when(day.is_between(1, first.dt.days_in_month())).then(first + pl.duration(days=day - 1))


def _clocks(parts: pl.DataFrame, timezone: str) -> pl.DataFrame:
    hour, minute, second, hours, minutes = (
        pl.col(name).cast(pl.Int64) for name in ("hour", "minute", "second", "hours", "minutes")
    )
    half, zone = pl.col("half"), pl.col("zone")
    fraction = pl.col("fraction").str.head(6).str.pad_end(6, "0").cast(pl.Int64).fill_null(0)
    hour = pl.when(half.is_null() | (hour > 12)).then(hour).otherwise(hour % 12 + (half == "pm") * 12)
    micros = ((hour * 60 + minute) * 60 + second.fill_null(0)) * 1_000_000 + fraction
    named = zone.replace_strict(zone_offsets(timezone), default=None, return_dtype=pl.Int64)
    written = (hours * 3600 + minutes.fill_null(0) * 60) * pl.when(pl.col("sign") == "-").then(-1).otherwise(1)
    # 24:00 ends a day, and a leap second runs into the next minute.
    impossible = (minute > 59) | (second > 60) | ((hour > 23) & (micros != 86_400_000_000)) | (hours > 14)
    reason = (
        pl.when(impossible | ((half == "am") & (hour > 12)))
        .then(pl.lit("is not a time of day"))
        .when(zone.is_not_null() & named.is_null() & written.is_null())
        .then(pl.lit("names a zone that is not known; set the source's `timezone` to it"))
    )
    offset = pl.duration(seconds=pl.coalesce(written, named))
    return parts.select(clock=pl.duration(microseconds=micros), offset=offset, reason=reason)
