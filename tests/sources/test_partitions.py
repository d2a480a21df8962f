"""Partitions cover their range once, under the keys that Dagster gives them."""

from datetime import UTC, date, datetime, timedelta
from itertools import pairwise
from zoneinfo import ZoneInfo

import dagster as dg
import pytest
from hypothesis import given
from hypothesis import strategies as st

from seed_assets.config.source import Source
from seed_assets.errors import ConfigError, SourceError
from seed_assets.sources.partitions import between, keys, partition, placeholders, value_keys
from seed_assets.sources.placeholders import fill

NOW = datetime(2025, 6, 15, 12, 30, tzinfo=UTC)
CHANGES = [
    ("America/New_York", date(2024, 3, 10)),
    ("America/New_York", date(2024, 11, 3)),
    ("Asia/Kathmandu", date(2024, 1, 1)),
    ("America/St_Johns", date(2024, 11, 3)),
    ("America/Sao_Paulo", date(2018, 11, 4)),  # no midnight
    ("America/Havana", date(2024, 11, 3)),  # two midnights
    ("Australia/Lord_Howe", date(2024, 4, 7)),  # the clock moves by half an hour
    ("Australia/Lord_Howe", date(2024, 10, 6)),
    ("Pacific/Chatham", date(2024, 4, 7)),  # and here at a quarter to the hour
    ("Pacific/Chatham", date(2024, 9, 29)),
    ("Pacific/Apia", date(2011, 12, 30)),  # a day that never was
]


def source(zone="UTC", **rule):
    return Source(task_id="x", source_type="api", url="a.json", timezone=zone, partition=rule or None)


def filled(template, source, key, now=NOW):
    return fill(template, placeholders(source, partition(source, key), now), "text")


@pytest.mark.parametrize(
    ("rule", "expected"),
    [
        ({}, [""]),
        ({"by": "day", "start": "2025-06-14"}, ["2025-06-14", "2025-06-15"]),
        ({"by": "day", "start": "2025-06-15", "end": "2030-01-01"}, ["2025-06-15"]),
        ({"by": "day", "start": "2026-01-01"}, []),
        ({"by": "hour", "start": "2025-06-15T11:20"}, ["2025-06-15-11:00", "2025-06-15-12:00"]),
        ({"by": "week", "start": "2024-01-03", "end": "2024-01-10"}, ["2024-01-03", "2024-01-10"]),
        ({"by": "month", "start": "2023-12-15", "end": "2024-01"}, ["2023-12-01", "2024-01-01"]),
        ({"by": "year", "start": "2024"}, ["2024-01-01", "2025-01-01"]),
        ({"values": ["Beijing", "a, b"]}, ["Beijing", "a, b"]),
        ({"by": "year", "start": "2025", "values": ["a", "b,c"]}, ["2025-01-01|a", "2025-01-01|b%2Cc"]),
        ({"ids": [1, 250]}, ["1-100", "101-200", "201-250"]),
    ],
)
def test_keys_run_up_to_the_open_window(rule, expected):
    assert keys(source(**rule), NOW) == expected


def test_days_have_23_to_25_hours_and_a_repeated_hour_adds_its_offset():
    spring, autumn = (
        keys(source("America/New_York", by="hour", start=day, end=day), NOW) for day in ("2024-03-10", "2024-11-03")
    )
    assert (len(spring), len(autumn), autumn[1:3]) == (23, 25, ["2024-11-03-01:00", "2024-11-03-01:00-0500"])


@pytest.mark.parametrize(("zone", "day"), CHANGES)
@given(by=st.sampled_from(["hour", "day", "week", "month", "year"]), before=st.integers(1, 3), after=st.integers(1, 3))
def test_windows_tile_time_with_no_gap_or_overlap(zone, day, by, before, after):
    stretch = timedelta(days={"hour": 1, "day": 1, "week": 7, "month": 30, "year": 100}[by])
    first, last = day - before * stretch, day + after * stretch
    rule = source(zone, by=by, start=str(first), end=str(last))
    windows = [partition(rule, key) for key in keys(rule, NOW + timedelta(days=900))]
    assert all(window.start < window.next for window in windows)
    assert all(one.next == other.start for one, other in pairwise(windows))
    assert windows[0].start <= datetime(*first.timetuple()[:3], tzinfo=ZoneInfo(zone)) < windows[0].next
    assert windows[-1].start <= datetime(*last.timetuple()[:3], 23, 59, tzinfo=ZoneInfo(zone)) < windows[-1].next


@pytest.mark.parametrize(("zone", "day"), CHANGES[:6])
@pytest.mark.parametrize("by", ["hour", "day", "week", "month", "year"])
def test_keys_equal_dagsters_own(zone, day, by):
    start = day - timedelta(days=2)
    now = datetime(*day.timetuple()[:3], 7, 10, tzinfo=UTC) + timedelta(days=2 if by == "hour" else 400)
    ours = keys(source(zone, by=by, start=str(start)), now)
    crons = {"hour": "0 * * * *", "day": "0 0 * * *", "week": f"0 0 * * {start:%w}", "month": "0 0 1 * *"}
    theirs = dg.TimeWindowPartitionsDefinition(
        cron_schedule=crons.get(by, "0 0 1 1 *"),
        start=ours[0],
        fmt="%Y-%m-%d-%H:%M" if by == "hour" else "%Y-%m-%d",
        timezone=zone,
        end_offset=1,
    )
    assert ours == theirs.get_partition_keys(now)


@given(st.lists(st.text("a.|,[]%2C\n\t 北", min_size=1), unique=True, min_size=1), st.booleans())
def test_any_value_has_a_key_that_dagster_takes_and_that_gives_it_back(values, with_dates):
    rule = source(values={"from": "a", "key": "k"}, **({"by": "year", "start": "2025"} if with_dates else {}))
    assert [partition(rule, key).value for key in keys(rule, NOW, values)] == values
    static = dg.StaticPartitionsDefinition(value_keys(rule, values))
    if with_dates:
        dg.MultiPartitionsDefinition({"a": static, "b": dg.StaticPartitionsDefinition(["x"])})


def test_too_many_supplied_values_are_refused():
    with pytest.raises(SourceError, match="limit of 1,000,000"):
        keys(source(by="day", start="2020-01-01", values={"from": "a", "key": "k"}), NOW, list(map(str, range(1000))))


@pytest.mark.parametrize("key", ["2024-01-15", "2024", "soon", "2024-01-01|a", ""])
def test_a_key_that_begins_no_window_is_refused(key):
    with pytest.raises(ConfigError, match="not a partition of x"):
        partition(source(by="month", start="2024-01-01"), key)


def test_a_window_closes_its_lookback_after_its_end():
    closes = [
        partition(source(start="2024", **rule), key).closes_at.isoformat()[:13]
        for rule, key in [
            ({"by": "day"}, "2024-01-01"),
            ({"by": "hour"}, "2024-01-01-00:00"),
            ({"by": "day", "lookback": "0d"}, "2024-01-01"),
        ]
    ]
    assert closes == ["2024-01-09T00", "2024-01-02T01", "2024-01-02T00"]


def test_from_and_to_take_every_partition_that_they_touch():
    months, hours, ids = source(by="month", start="2024"), source(by="hour", start="2025-06"), source(ids=[1, 500])
    assert between(months, keys(months, NOW), "2024-02-29", "2024-03") == ["2024-02-01", "2024-03-01"]
    assert len(between(hours, keys(hours, NOW), "2025-06-01-22:00", "2025-06-02")) == 26
    assert between(ids, keys(ids, NOW), None, "101") == ["1-100", "101-200"]
    for first, last in [("soon", None), ("2024-03-01", "2024-02-01")]:
        with pytest.raises(ConfigError, match="--from"):
            between(months, [], first, last)


def test_placeholders_are_a_windows_edges_in_its_zone():
    months = source("Asia/Shanghai", by="month", start="2024")
    assert filled("{start} {end} {next} {start:%Y%m%d}", months, "2024-02-01") == (
        "2024-02-01 2024-02-29 2024-03-01 20240201"
    )
    assert filled("{start:epoch} {end:epoch} {end:epoch_ms}", months, "2024-02-01") == (
        "1706716800 1709222399 1709222399999"
    )
    hours = source(by="hour", start="2024")
    assert filled("{start} {end}", hours, "2024-01-01-08:00") == "2024-01-01T08:00:00Z 2024-01-01T08:59:59Z"
    assert filled("{start:04d} {end} {next}", source(ids=[1, 250]), "201-250") == "0201 250 251"


def test_end_is_never_after_today_in_the_sources_zone():
    months = source("Pacific/Auckland", by="month", start="2024")
    assert filled("{end} {next}", months, "2025-06-01") == "2025-06-16 2025-07-01"
