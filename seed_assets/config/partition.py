"""`partition`: how a source is cut into parts that are collected one by one."""

from typing import Annotated, Any
from zoneinfo import ZoneInfo

from pydantic import AfterValidator, BeforeValidator, Discriminator, Tag

from seed_assets.config.values import Count, Duration, Model, Names, Positive, Some, Text, about
from seed_assets.config.windows import Period, span_of

MAX_PARTITIONS = 1_000_000


def _date(text: str) -> str:
    try:
        span_of(text, ZoneInfo("UTC"))
    except (ValueError, OverflowError):
        raise ValueError(f'"{text}" is not a date such as 2024-01-31 or 2024-01-31T08:00') from None
    return text


def _pair(value: Any) -> Any:
    if not isinstance(value, list | tuple) or len(value) != 2:
        raise ValueError("give the first and the last id, as in [1, 5000]")
    return value


class ValuesFrom(Model):
    source: Text = about("The source whose sound rows each make a partition.", alias="from")
    key: Text = about("Its field that names the partition and fills `{value}`.")


Date = Annotated[str, AfterValidator(_date)]
Ids = Annotated[tuple[Count, Count], BeforeValidator(_pair)]
Values = Annotated[
    Annotated[Names, Some, Tag("<list>")] | Annotated[ValuesFrom, Tag("<from>")],
    Discriminator(lambda value: "<from>" if isinstance(value, dict | ValuesFrom) else "<list>"),
]


class Partitioning(Model):
    by: Period | None = about("The length of each date window.", None)
    start: Date | None = about("A date in the first window; weeks begin on its weekday.", None)
    end: Date | None = about("A date in the last window, with its whole day; by default now.", None)
    lookback: Duration | None = about("How long a past window is still fetched again: 7d, or 1d for hours.", None)
    values: Values | None = about("A partition for each of these texts, or for each row of another source.", None)
    ids: Ids | None = about("The first and last of a range of ids.", None)
    size: Positive = about("The number of ids in each partition.", 100)
