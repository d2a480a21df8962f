"""The quality score: the product of four shares."""

import math
from dataclasses import astuple, dataclass
from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

from seed_assets.config.source import Source
from seed_assets.config.windows import span_of

_LEAST_GRACE = timedelta(minutes=5)


@dataclass(frozen=True)
class Shares:
    completeness: float
    validity: float
    uniqueness: float
    freshness: float

    @property
    def score(self) -> float:
        return rounded(math.prod(astuple(self)))


def share(faulty: float, of: float) -> float:
    """The part that is not at fault; of nothing, that is all."""
    return max(0.0, 1 - faulty / of) if of else 1.0


def rounded(value: float) -> float:
    """To six places, but only what is perfect scores 1."""
    return min(round(value, 6), 0.999999) if value < 1 else 1.0


def freshness(source: Source, succeeded_at: datetime | None, now: datetime) -> float:
    """1 until a scheduled run is half a period late, and from then on the age allowed over the true age."""
    from seed_assets.config.schedules import next_due

    if not source.schedule:
        return 1.0
    if succeeded_at is None:
        return 0.0
    end = source.partition and source.partition.end
    has_ended = end and span_of(end, ZoneInfo(source.timezone))[1] < succeeded_at  # so runs find nothing to do
    if has_ended or (due := next_due(source, succeeded_at)) is None:
        return 1.0
    period = (next_due(source, due) or due).timestamp() - due.timestamp()
    allowed = due.timestamp() - succeeded_at.timestamp() + max(period / 2, _LEAST_GRACE.total_seconds())
    return allowed / max(allowed, now.timestamp() - succeeded_at.timestamp())
