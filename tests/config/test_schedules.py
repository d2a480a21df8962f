"""When a schedule is next due, also on the days when clocks change."""

from datetime import UTC, datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from seed_assets.config.schedules import next_due
from seed_assets.config.source import Source


def source(schedule, zone):
    return Source(task_id="x", source_type="api", url="a.json", schedule=schedule, timezone=zone)


@pytest.mark.parametrize(
    ("schedule", "zone", "after", "due"),
    [
        ("daily 08:30", "Asia/Shanghai", "2024-01-01T08:30+08", "2024-01-02T08:30+08"),
        ("hourly", "Asia/Kolkata", "2024-01-01T08:10+05:30", "2024-01-01T09:00+05:30"),
        ("every 15m", "UTC", "2024-01-01T08:14:59Z", "2024-01-01T08:15Z"),
        ("30 8 * * mon-fri", "UTC", "2024-01-06T00:00Z", "2024-01-08T08:30Z"),
        ("daily 02:30", "America/New_York", "2024-03-10T00:00-05", "2024-03-10T03:00-04"),
        ("daily 01:30", "America/New_York", "2024-11-03T01:30-04", "2024-11-04T01:30-05"),
        ("daily 01:30", "America/New_York", "2024-11-03T01:15-05", "2024-11-04T01:30-05"),
        ("hourly", "America/New_York", "2024-11-03T01:00-04", "2024-11-03T01:00-05"),
        ("every 15m", "America/New_York", "2024-11-03T01:45-04", "2024-11-03T01:00-05"),
        ("every 6h", "America/New_York", "2024-11-03T00:00-04", "2024-11-03T06:00-05"),
    ],
)
def test_the_next_instant_keeps_to_the_sources_clock(schedule, zone, after, due):
    assert next_due(source(schedule, zone), datetime.fromisoformat(after)) == datetime.fromisoformat(due)


def test_a_source_with_no_schedule_is_never_due():
    assert next_due(source(None, "UTC"), datetime.now(UTC)) is None


@given(st.sampled_from(["daily 01:30", "hourly", "every 7m", "every 90m", "every 1d"]), st.integers(0, 86_400))
def test_the_next_instant_is_later_and_within_a_long_day(schedule, seconds):
    after = datetime.fromtimestamp(datetime(2024, 11, 3, tzinfo=UTC).timestamp() + seconds, UTC)
    assert 0 < (next_due(source(schedule, "America/New_York"), after) - after).total_seconds() <= 25 * 3600
