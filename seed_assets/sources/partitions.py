"""A source's partitions: their keys, what each covers, and the values of its placeholders."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from urllib.parse import unquote
from zoneinfo import ZoneInfo

from seed_assets.config.partition import MAX_PARTITIONS
from seed_assets.config.source import Source
from seed_assets.config.windows import Windows, midnight, span_of
from seed_assets.errors import ConfigError, SourceError
from seed_assets.sources.placeholders import Moment

# What Dagster refuses in a key, and whatever would be mistaken for an escape.
_UNSAFE = r"[\x00-\x1f]|\.(?=\.\.)|%(?=[0-9A-Fa-f]{2})"
_UNSAFE_ALONE = re.compile(_UNSAFE)
_UNSAFE_BESIDE_A_DATE = re.compile(_UNSAFE + r"|[|,\[\]]")
_SECOND = timedelta(seconds=1)


@dataclass(frozen=True)
class Partition:
    """Its instants are in UTC."""

    key: str
    value: str | None = None
    start: datetime | None = None
    next: datetime | None = None
    ids: tuple[int, int] | None = None
    closes_at: datetime | None = None


def keys(source: Source, now: datetime, values: Sequence[str] | None = None) -> list[str]:
    """All keys in order, up to the window that is open now. `values` are those of `values: {from}`."""
    rule = source.partition
    if rule is None:
        return [""]
    if rule.ids:
        first, last = rule.ids
        return [f"{start}-{min(start + rule.size - 1, last)}" for start in range(first, last + 1, rule.size)]
    if rule.values is None:
        return window_keys(source, now)
    names = value_keys(source, values)
    windows = window_keys(source, now) if rule.by else [""]
    if (count := len(windows) * len(names)) > MAX_PARTITIONS:
        raise SourceError(f"partition: {count:,} partitions are more than the limit of {MAX_PARTITIONS:,}")
    return [f"{window}|{name}" for window in windows for name in names] if rule.by else names


def window_keys(source: Source, now: datetime) -> list[str]:
    """The date part of the keys."""
    assert source.partition
    windows, end = windows_of(source), source.partition.end
    last = min(now, span_of(end, windows.zone)[1]) if end else now
    return [windows.key(start) for start in windows.starts(last)]


def value_keys(source: Source, values: Sequence[str] | None = None) -> list[str]:
    """The value part of the keys."""
    rule = source.partition
    assert rule
    unsafe = _UNSAFE_BESIDE_A_DATE if rule.by else _UNSAFE_ALONE
    given = rule.values if isinstance(rule.values, tuple) else values or ()
    return [unsafe.sub(lambda match: f"%{ord(match[0]):02X}", value) for value in dict.fromkeys(given)]


def windows_of(source: Source) -> Windows:
    rule, zone = source.partition, ZoneInfo(source.timezone)
    assert rule and rule.by and rule.start
    return Windows(rule.by, zone, span_of(rule.start, zone)[0])


def partition(source: Source, key: str) -> Partition:
    rule = source.partition
    if rule is None:
        return Partition(key)
    if not (rule.by or rule.ids):
        return Partition(key, value=unquote(key))
    try:
        if rule.ids:
            first, last = key.split("-")
            return Partition(key, ids=(int(first), int(last)))
        window, bar, value = key.partition("|")
        windows = windows_of(source)
        start = windows.containing(span_of(window, windows.zone)[0])
        if windows.key(start) != window or bool(bar) != (rule.values is not None):
            raise ValueError(key)
    except ValueError:
        raise ConfigError(f'"{key}" is not a partition of {source.id}') from None
    following = windows.after(start)
    lookback = timedelta(days=1 if rule.by == "hour" else 7) if rule.lookback is None else rule.lookback
    return Partition(key, unquote(value) if bar else None, start, following, closes_at=following + lookback)


def between(source: Source, keys: Sequence[str], first: str | None, last: str | None) -> list[str]:
    """The keys whose dates or ids reach into `first` to `last`. A source that has neither keeps all of its keys."""
    rule = source.partition
    if rule is None or not (rule.by or rule.ids) or (first is None and last is None):
        return list(keys)
    low = -float("inf") if first is None else _bound(source, "--from", first)[0]
    high = float("inf") if last is None else _bound(source, "--to", last)[1]
    if low > high:
        raise ConfigError(f"--from {first} is after --to {last}")
    extents = ((key, _extent(partition(source, key))) for key in keys)
    return [key for key, (begin, end) in extents if begin <= high and end >= low]


def _extent(part: Partition) -> tuple[float, float]:
    if part.ids:
        return part.ids
    assert part.start and part.next
    return part.start.timestamp(), part.next.timestamp() - 1


def _bound(source: Source, option: str, text: str) -> tuple[float, float]:
    by_ids = source.partition is not None and source.partition.ids is not None
    try:
        if by_ids:
            numbers = [int(number) for number in text.split("-", 1)]
            return numbers[0], numbers[-1]
        first, last = span_of(text.partition("|")[0], ZoneInfo(source.timezone))
    except ValueError:
        expected = "an id such as 500" if by_ids else "a date such as 2024-01-31"
        raise ConfigError(f'{option} "{text}": the partitions of {source.id} need {expected}') from None
    return first.timestamp(), last.timestamp()


def placeholders(
    source: Source, partition: Partition, now: datetime, row: Mapping[str, str] | None = None
) -> dict[str, object]:
    values: dict[str, object] = {f"value.{name}": text for name, text in (row or {}).items()}
    if partition.value is not None:
        values["value"] = partition.value
    if partition.ids:
        first, last = partition.ids
        values |= {"start": first, "end": last, "next": last + 1}
    if partition.start and partition.next and source.partition:
        zone = ZoneInfo(source.timezone)
        tomorrow = midnight(now.astimezone(zone).date() + timedelta(days=1), zone)
        end = max(partition.start, min(partition.next, tomorrow) - _SECOND)
        instants = {"start": partition.start, "end": end, "next": partition.next}
        values |= {name: Moment(at.astimezone(zone), source.partition.by != "hour") for name, at in instants.items()}
    return values
