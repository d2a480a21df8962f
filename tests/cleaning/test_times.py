from datetime import UTC, date, datetime, timedelta, timezone

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support.cleaning import read, refusal

DAYS = [
    "2024-03-25", "2024/3/25", "2024.03.25", "2024年3月25日", "２０２４年３月２５日（月）",
    "2024년 3월 25일", "20240325",
    "25.03.2024", "25. 3. 2024", "3/25/2024", "25/3/24", "03-25-2024", "25 Mar 2024", "25-Mar-24", "25MAR2024",
    "March 25th, 2024", "Mar. 25, 2024", "Monday, 25 March 2024", "Mon Mar 25 2024", "25th of March 2024",
    "25. März 2024", "25 de marzo de 2024", "2024-Mar-25", "2024-03-25T00:00:00.000", "2024-03-25T00:00:00Z",
    "3/25/2024 12:00:00 AM", "2024-03-25 00:00:00+08:00", " 2024-03-25 ", "2024年3月25日 星期一",
]  # fmt: skip
INSTANTS = [
    "2024-03-25T14:05:00Z", "2024-03-25T14:05Z", "2024-03-25 14:05", "2024-03-25t14:05:00z", "20240325T140500Z",
    "2024-03-25T22:05:00+08:00", "2024-03-25 09:05:00-05", "2024-03-25T19:35:00.000+0530", "20240325140500",
    "25/Mar/2024:15:05:00 +0100", "[25/Mar/2024:14:05:00 +0000]",
    "20240325T1405", "Mon, 25 Mar 2024 14:05:00 GMT", "Mon, 25 Mar 2024 09:05:00 EST", "25 Mar 24 15:05 +0100",
    "3/25/2024 2:05 PM", "March 25, 2024 at 2:05 p.m.", "25.03.2024, 14:05 Uhr", "2024年3月25日 14时05分",
    "2024年3月25日14:05", "2024/3/25 下午 2:05:00", "Mon Mar 25 14:05:00 +0000 2024", "Mon Mar 25 14:05:00 2024",
    "Mon Mar 25 2024 22:05:00 GMT+0800 (China Standard Time)", "2024-03-25T15:05+01:00[Europe/Paris]",
    "2024-03-25 14:05:00 UTC", "2024-03-25 14:05:00 +0000 UTC", "lun, 25 mar 2024 14:05:00 +0000", "14:05 25/03/2024",
    "3/25/2024 2:05\u202fPM", "Mon Mar 25 10:05:00 EDT 2024",
]  # fmt: skip


def utc(*parts):
    return datetime(*parts, tzinfo=UTC)


@pytest.mark.parametrize("text", DAYS)
def test_a_date_is_read_however_it_is_written(text):
    assert read([text], "date") == [date(2024, 3, 25)]


@pytest.mark.parametrize("text", INSTANTS)
def test_an_instant_is_read_however_it_is_written(text):
    assert read([text], "datetime") == [utc(2024, 3, 25, 14, 5)]


def test_one_column_may_mix_spellings():
    assert set(read(DAYS, "date")) == {date(2024, 3, 25)}
    assert set(read(INSTANTS, "datetime")) == {utc(2024, 3, 25, 14, 5)}


def test_the_edges_of_the_clock():
    texts = ["2024-03-25 12:30 AM", "2024-03-25 12 PM", "2024-03-25 24:00", "2024-03-25 01:02:03.123456789"]
    assert read(texts, "datetime") == [
        utc(2024, 3, 25, 0, 30), utc(2024, 3, 25, 12), utc(2024, 3, 26), utc(2024, 3, 25, 1, 2, 3, 123456)]  # fmt: skip


def test_a_short_year_is_from_1970_to_2069():
    assert read(["1/1/14", "1/1/69", "1/1/70"], "date") == [date(2014, 1, 1), date(2069, 1, 1), date(1970, 1, 1)]


def test_a_month_is_its_first_day():
    assert set(read(["2024-03", "03/2024", "March 2024", "2024年3月"], "date")) == {date(2024, 3, 1)}


@pytest.mark.parametrize(
    ("text", "reason"),
    [("2023-02-29", "calendar"), ("31/04/2024", "calendar"), ("13/13/2024", "calendar"), ("0000-00-00", "calendar"),
     ("20241301", "calendar"), ("soon", "spelling"), ("25 Foo 2024", "spelling"), ("12:30", "spelling"),
     ("March 25", "spelling"), ("2024-03-25 25:00", "time of day"), ("2024-03-25 10:61", "time of day"),
     ("2024-03-25 10:00 XYZ", "zone"), ("24-03-25", "%y-%m-%d"), ("1711375500", "epoch"),
     ("1711375500000", "epoch_ms"), ("2024", '"%Y"'), ("202403", '"%Y%m"'), ("25032024", "%d%m%Y"),
     ("45376", "excel"), ("45376.5", "excel"), ("2024-03-25 10:00-11:00", "range"), ("25.03.2024 9:00-17", "range"),
     ("2024-03-25 10:00:00-18:00:00", "spelling"), ("2024-03-25 10:00 -18:00", "time of day")],
)  # fmt: skip
@pytest.mark.parametrize("kind", ["date", "datetime"])
def test_what_is_no_date_is_a_finding_that_says_why(text, reason, kind):
    assert reason in refusal(text, kind)


def test_a_date_does_not_drop_a_time_of_day_unless_told():
    assert "datetime" in refusal("2024-03-25 14:05", "date")
    assert read(["2024-03-25 14:05"], "date", format="%Y-%m-%d %H:%M") == [date(2024, 3, 25)]
    assert read(["2024-03-24T16:00:00Z"], "date", timezone="Asia/Shanghai") == [date(2024, 3, 25)]


def test_a_time_without_a_zone_is_in_the_sources():
    texts = ["2024-03-25 08:00", "25 Mar 2024 8:00 CST", "2024-03-25T00:00Z", "2024-03-25"]
    assert read(texts, "datetime", timezone="Asia/Shanghai") == [*[utc(2024, 3, 25)] * 3, utc(2024, 3, 24, 16)]


@pytest.mark.parametrize("keys", [{}, {"format": "%Y-%m-%d %H:%M"}])
def test_an_hour_that_the_clocks_repeat_or_skip_is_not_guessed(keys):
    assert "twice" in refusal("2024-11-03 01:30", "datetime", timezone="America/New_York", **keys)
    assert "never" in refusal("2024-03-10 02:30", "datetime", timezone="America/New_York", **keys)


def test_a_day_whose_midnight_was_skipped_starts_at_one():
    assert read(["2018-11-04"], "datetime", timezone="America/Sao_Paulo") == [utc(2018, 11, 4, 3)]


@pytest.mark.parametrize(
    ("text", "pattern", "expected"),
    [("03/04/2024", "%m/%d/%Y", utc(2024, 3, 4)), ("2024", "%Y", utc(2024, 1, 1)),
     ("2024032514", "%Y%m%d%H", utc(2024, 3, 25, 14)), ("1711375500", "epoch", utc(2024, 3, 25, 14, 5)),
     ("1711375500.25", "epoch", utc(2024, 3, 25, 14, 5, 0, 250000)), ("-1", "epoch", utc(1969, 12, 31, 23, 59, 59)),
     ("1711375500001", "epoch_ms", utc(2024, 3, 25, 14, 5, 0, 1000)),
     ("4.3.24 1:02:03.5", "%d.%m.%y %H:%M:%S.%f", utc(2024, 3, 4, 1, 2, 3, 500000)),
     ("4/3/2024 09:00 EST", "%d/%m/%Y %H:%M %Z", utc(2024, 3, 4, 14)),
     ("4/3/2024 09:00 +01:00", "%d/%m/%Y %H:%M %z", utc(2024, 3, 4, 8)),
     ("45376", "excel", utc(2024, 3, 25)), ("45376,586805556", "excel", utc(2024, 3, 25, 14, 5)),
     ("2024-03-25 10:00-11:00", "%Y-%m-%d %H:%M%z", utc(2024, 3, 25, 21)),
     (" 4|3|2024 ", ["%Y", "%d|%m|%Y"], utc(2024, 3, 4)), ("2024-03-04", "%d/%m/%Y", utc(2024, 3, 4))],
)  # fmt: skip
def test_format_reads_what_it_describes(text, pattern, expected):
    assert read([text], "datetime", format=pattern) == [expected]
    assert read([text], "date", format=pattern) == [expected.date()]


@pytest.mark.parametrize(
    ("text", "pattern"),
    [("3/25/2024", "%d/%m/%Y"), ("24/02/30", "%y/%m/%d"), ("1711375500000", "epoch"), ("inf", "epoch")],
)
def test_what_does_not_fit_the_format_is_a_finding(text, pattern):
    assert pattern in refusal(text, "date", format=pattern)


def test_format_also_settles_the_other_spellings_in_its_column():
    texts = ["03/04/2024", "3.4.24", "03/04/2024 00:00:00", "3 Apr 2024", "2024-04-03"]
    assert set(read(texts, "date", format="%d/%m/%Y")) == {date(2024, 4, 3)}


def test_a_date_with_an_offset_is_the_day_as_written():
    assert read(["2024-03-04 23:06 -0500"], "date", format="%Y-%m-%d %H:%M %z") == [date(2024, 3, 4)]


def test_a_fraction_may_follow_a_comma():
    assert read(["4.3.24 1:02:03,5"], "datetime", format="%d.%m.%y %H:%M:%S,%f") == [utc(2024, 3, 4, 1, 2, 3, 500000)]


MOMENTS = st.datetimes(datetime.fromisoformat("1970-01-02"), datetime.fromisoformat("2069-12-30"))


@given(
    st.lists(MOMENTS, min_size=1, max_size=5),
    st.sampled_from(["%Y-%m-%d", "%Y%m%d", "%d.%m.%Y", "%m/%d/%y", "%d-%b-%y", "%A, %B %d, %Y", "%Y年%m月%d日"]),
)
def test_dates_survive_every_spelling(moments, pattern):
    days = [date(2024, 3, 25), *(moment.date() for moment in moments)]
    assert read([day.strftime(pattern) for day in days], "date") == days


@given(
    st.lists(MOMENTS, min_size=1, max_size=5),
    st.integers(-48, 56),
    st.sampled_from(["%Y-%m-%dT%H:%M:%S.%f%z", "%a, %d %b %Y %H:%M:%S.%f %z", "%b %d, %Y %I:%M:%S.%f %p GMT%z"]),
)
def test_instants_survive_every_spelling(moments, quarters, pattern):
    instants = [moment.replace(tzinfo=timezone(timedelta(minutes=15 * quarters))) for moment in moments]
    assert read([instant.strftime(pattern) for instant in instants], "datetime", timezone="Asia/Tokyo") == instants


def test_an_offset_that_cannot_be_a_range_is_read():
    texts = ["2024-03-25 10:00+01:00", "2024-03-25T10:00-11:00", "2024-03-25 10:00:00-11:00", "2024-03-25 10:00-1100"]
    assert read(texts, "datetime") == [utc(2024, 3, 25, 9), *[utc(2024, 3, 25, 21)] * 3]


def test_a_spreadsheet_serial_is_a_time_in_the_sources_zone():
    assert read(["45376.5"], "datetime", format="excel", timezone="Asia/Shanghai") == [utc(2024, 3, 25, 4)]
