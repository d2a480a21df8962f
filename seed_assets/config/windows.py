"""The windows of a date partition: where each begins and ends in a time zone. Instants are in UTC."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta
from functools import lru_cache
from typing import Literal
from zoneinfo import ZoneInfo

Period = Literal["hour", "day", "week", "month", "year"]

SHORTEST = {"hour": 1, "day": 24, "week": 7 * 24, "month": 28 * 24, "year": 365 * 24}  # hours
_HOUR_KEY = "%Y-%m-%d-%H:%M"


@lru_cache(maxsize=8)  # a partitioning's own start is asked for again with every key
def span_of(text: str, zone: ZoneInfo) -> tuple[datetime, datetime]:
    """The first and last instant of a year, month or day, or an instant twice. Raises ValueError."""
    parts = text.split("-")
    if len(parts) <= 3 and len(parts[0]) == 4 and all(part.isdigit() for part in parts):
        year, month, day = map(int, [*parts, "1", "1"][:3])
        first = date(year, month, day)
        if not 1 < year < 9999:
            raise ValueError(text)
        after = _following(first, ("year", "month", "day")[len(parts) - 1])
        return midnight(first, zone), midnight(after, zone) - timedelta(seconds=1)
    if ":" not in text:
        return span_of(date.fromisoformat(text).isoformat(), zone)
    moment = datetime.fromisoformat(text)
    instant = (moment if moment.tzinfo else moment.replace(tzinfo=zone)).astimezone(UTC)
    return instant, instant


def midnight(day: date, zone: ZoneInfo) -> datetime:
    """The day's first instant, also where the clock skips midnight."""
    return datetime.combine(day, time(), zone).astimezone(UTC)


def _following(day: date, by: str) -> date:
    if by == "year":
        return date(day.year + 1, 1, 1)
    if by == "month":
        return date(day.year + day.month // 12, day.month % 12 + 1, 1)
    return day + timedelta(days=7 if by == "week" else 1)


@dataclass(frozen=True)
class Windows:
    by: Period
    zone: ZoneInfo
    origin: datetime  # weeks begin on its weekday

    def containing(self, instant: datetime) -> datetime:
        if self.by == "hour":
            return instant.astimezone(self.zone).replace(minute=0, second=0, microsecond=0).astimezone(UTC)
        return midnight(self._first_day(instant), self.zone)

    def _first_day(self, instant: datetime) -> date:
        day = instant.astimezone(self.zone).date()
        if self.by == "week":
            return day - timedelta(days=(day.weekday() - self.origin.astimezone(self.zone).weekday()) % 7)
        return day if self.by == "day" else day.replace(month=1 if self.by == "year" else day.month, day=1)

    def after(self, start: datetime) -> datetime:
        if self.by != "hour":
            return midnight(_following(self._first_day(start), self.by), self.zone)
        later = start + timedelta(hours=1)
        local = later.astimezone(self.zone)
        # Where the clock moves by part of an hour, the window lasts until the next full one.
        return later + timedelta(seconds=-(local.minute * 60 + local.second) % 3600)

    def starts(self, last: datetime) -> Iterator[datetime]:
        start = self.containing(self.origin)
        while start <= last:
            yield start
            start = self.after(start)

    def key(self, start: datetime) -> str:
        local = start.astimezone(self.zone)
        if self.by != "hour":
            return local.date().isoformat()
        return local.strftime(_HOUR_KEY + "%z" if local.fold else _HOUR_KEY)
