"""`schedule`: when a source is next due."""

import re
from datetime import UTC, datetime, timedelta
from typing import TYPE_CHECKING, Annotated
from zoneinfo import ZoneInfo

from cronsim import CronSim, CronSimError
from pydantic import AfterValidator

from seed_assets.config.values import parse_duration

if TYPE_CHECKING:
    from seed_assets.config.source import Source

_WORDS = {"hourly": "0 * * * *", "daily": "0 0 * * *", "weekly": "0 0 * * 1", "monthly": "0 0 1 * *"}
_A_MONDAY = datetime(2001, 1, 1, tzinfo=UTC)


def next_due(source: "Source", after: datetime) -> datetime | None:
    """The first scheduled instant later than `after`, in UTC."""
    return _next(source.schedule, ZoneInfo(source.timezone), after.astimezone(UTC)) if source.schedule else None


def _next(schedule: str, zone: ZoneInfo, after: datetime) -> datetime | None:
    words = " ".join(schedule.lower().split())
    if words.startswith("every "):
        return _next_interval(parse_duration(words.removeprefix("every ")), zone, after)
    if clock := re.fullmatch(r"daily (\d\d?):(\d\d)", words):
        words = f"{int(clock[2])} {int(clock[1])} * * *"
    cron = _WORDS.get(words, words)
    if len(cron.split()) != 5:
        raise ValueError(schedule)
    # In a repeated hour the first match may already have passed.
    instants = (local.astimezone(UTC) for local in CronSim(cron, after.astimezone(zone)))
    return next((instant for instant in instants if instant > after), None)


def _next_interval(interval: timedelta, zone: ZoneInfo, after: datetime) -> datetime:
    """Up to an hour, intervals are elapsed time; longer ones keep to the clock, so `every 6h` stays at 0, 6, 12, 18."""
    if interval < timedelta(seconds=1):
        raise ValueError(interval)
    clock = after.astimezone(zone).replace(tzinfo=UTC)
    wait = interval - (clock - _A_MONDAY) % interval
    if interval <= timedelta(hours=1):
        return after + wait
    while (due := (clock + wait).replace(tzinfo=zone).astimezone(UTC)) <= after:
        wait += interval
    return due


def _schedule(text: str) -> str:
    forms = 'daily 08:30, hourly, every 15m, or five cron fields such as "30 8 * * 1-5"'
    try:
        first = _next(text, ZoneInfo("UTC"), _A_MONDAY)
    except (ValueError, CronSimError) as error:
        reason = f" ({str(error).lower()})" if isinstance(error, CronSimError) else ""
        raise ValueError(f'"{text}" is not a schedule{reason}; write {forms}') from None
    if first is None:
        raise ValueError(f'"{text}" never comes')
    return text


Schedule = Annotated[str, AfterValidator(_schedule)]
