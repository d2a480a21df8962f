import gc
import subprocess
import sys
import weakref
from datetime import UTC, date, datetime
from decimal import Decimal

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pandera.config import config_context

from seed_assets.checks.schema import judge, not_unique
from seed_assets.cleaning.findings import add_findings
from seed_assets.config.source import Source
from seed_assets.errors import SourceError

FETCHED = datetime(2024, 3, 1, 20, tzinfo=UTC)


def source(*fields, **config):
    return Source(task_id="s", source_type="file", url="s.csv", parse_rule={"fields": fields}, **config)


def rows(**columns):
    return pl.DataFrame(columns).with_columns(_fetched_at=FETCHED)


def messages(judged):
    return [[finding["message"] for finding in found or ()] for found in judged["_findings"].to_list()]


def invalid(values, timezone="UTC", **field):
    return judge(rows(x=values), source({"name": "x", **field}, timezone=timezone))["_invalid"].to_list()


@pytest.mark.parametrize(
    ("field", "good", "bad"),
    [
        ({"type": "int", "min": "0"}, 0, -1),
        ({"type": "int", "max": "9007199254740992"}, 2**53, 2**53 + 1),
        ({"type": "float", "max": "0.3"}, 0.3, 0.30001),
        ({"type": "decimal", "max": "1.255"}, Decimal("1.25"), Decimal("1.26")),
        ({"type": "decimal", "min": "1"}, Decimal("1.00"), Decimal("0.99")),
        ({"type": "date", "min": "2024-01-01"}, date(2024, 1, 1), date(2023, 12, 31)),
        ({"type": "datetime", "max": "now"}, FETCHED, FETCHED.replace(second=1)),
        ({"type": "datetime", "min": "now"}, FETCHED, FETCHED.replace(hour=19)),
        ({"type": "datetime", "max": "2024-03-01 20:00"}, FETCHED, FETCHED.replace(second=1)),
        ({"allowed": ["NO", "SE"]}, "NO", "no"),
        ({"type": "int", "allowed": ["1", "2"]}, 2, 3),
        ({"type": "float", "allowed": ["1", "2.5"]}, 1.0, 2.0),
        ({"type": "bool", "allowed": ["true"]}, True, False),
        ({"type": "decimal", "allowed": ["1.5", "2.125"]}, Decimal("1.50"), Decimal("2.12")),
        ({"type": "decimal", "allowed": ["1.5", "2.125"]}, Decimal("1.50"), Decimal("2.13")),
        ({"type": "date", "allowed": ["2024-01-01"]}, date(2024, 1, 1), date(2024, 1, 2)),
        ({"pattern": r"\d{3}"}, "123", "1234"),
        ({"pattern": "a|b"}, "b", "ab"),
        ({"pattern": "^a$"}, "a", "a\n"),
        ({"pattern": "(?i)ab"}, "AB", "ABC"),
        ({"type": "int", "pattern": r"\d{4}"}, 2024, 24),
        ({"pattern": r"(?!00)\d+"}, "012", "001"),
        ({"pattern": r"(.)\1"}, "aa", "aab"),
        ({"expr": "1", "max": "9.5"}, 9, 10),
        ({"expr": "1", "allowed": ["1", "2.4"]}, 1, 2),
        ({"expr": "1", "max": "9"}, 2.5, 10.5),
    ],
)
def test_a_rule_fails_the_value_past_its_limit_and_passes_a_null(field, good, bad):
    assert invalid([good, bad, None], **field) == [False, True, False]


def test_now_is_the_day_of_the_fetch_in_the_zone_of_the_source():
    days = [date(2024, 3, 1), date(2024, 3, 2), date(2024, 3, 3)]
    assert invalid(days, type="date", max="now") == [False, True, True]
    assert invalid(days, "Asia/Shanghai", type="date", max="now") == [False, False, True]


def test_now_is_each_rows_own_fetch():
    fetched = pl.DataFrame({"x": [FETCHED] * 2, "_fetched_at": [FETCHED.replace(day=2), FETCHED.replace(hour=1)]})
    assert judge(fetched, source({"name": "x", "type": "datetime", "max": "now"}))["_invalid"].to_list() == [0, 1]


def test_a_list_is_judged_element_by_element():
    field = {"name": "x", "type": "int", "all": True, "max": "5", "required": True}
    assert messages(judge(rows(x=[[1, 7, 8], [None, 2], [], None, [None]]), source(field))) == [
        ["x: 7 is above the max of 5", "x: 8 is above the max of 5"],
        [],
        *[["x is required, but has no value"]] * 3,
    ]


def test_findings_name_field_value_and_limit_and_follow_earlier_ones():
    earlier = pl.DataFrame({"_row": [0], "field": ["y"], "rule": ["type"], "value": ["?"], "message": ["earlier"]})
    judged = judge(add_findings(rows(x=["DK", "NO"]), earlier), source({"name": "x", "allowed": ["NO", "SE"]}))
    assert judged["_findings"][0][1] == {
        "field": "x",
        "rule": "allowed",
        "value": "DK",
        "message": 'x: "DK" is not among the allowed values (NO, SE)',
    }
    assert messages(judged)[0][0] == "earlier"
    assert judged["_findings"][1] is None


def test_a_failed_cast_alone_makes_no_row_invalid():
    earlier = pl.DataFrame({"_row": [0], "field": ["x"], "rule": ["type"], "value": ["?"], "message": ["bad"]})
    assert not judge(add_findings(rows(x=[None, 1]), earlier), source({"name": "x", "type": "int"}))["_invalid"].any()


def test_a_long_value_is_cut_in_the_message_and_whole_in_the_finding():
    (finding,) = judge(rows(x=["z" * 500]), source({"name": "x", "pattern": "a"}))["_findings"][0]
    assert (len(finding["value"]), len(finding["message"]) < 150) == (500, True)


def test_checks_and_keys_apply_to_inferred_fields():
    inferred = source(key=["id"], checks=["high >= low"])
    judged = judge(rows(id=[1, 2, 3, None], low=[1, 5, None, 1], high=[2, 4, 1, 1]), inferred)
    assert messages(judged) == [
        [],
        ["the check `high >= low` is false: low = 5, high = 4"],
        [],
        ["id is part of the key, but has no value"],
    ]


def test_a_check_passes_an_inferred_column_that_has_no_value_yet():
    empty = rows(low=[None, "NA"], high=[1, 2])
    assert judge(empty, source(checks=["low <> 'NA'"]))["_invalid"].to_list() == [False, True]
    assert not judge(empty, source(checks=["high >= low", "low + 1 > 0"]))["_invalid"].any()


def test_a_check_that_names_no_field_or_is_always_null_is_judged():
    assert messages(judge(rows(x=[1]), source(checks=["1 = 2", "NULL"]))) == [["the check `1 = 2` is false"]]


@pytest.mark.parametrize(
    ("faulty", "words"),
    [
        (source(key=["Citty"]), 'did you mean "city"'),
        (source(key=["zzz"]), "the columns are city, n"),
        (source(checks=["n + 1"]), "not true or false"),
        (source(checks=["m > 1"]), "m > 1"),
        (source(checks=["city > n"]), "city > n"),
        (source({"name": "n", "type": "int", "max": "ten"}), 'field "n": its `max`'),
    ],
)
def test_a_rule_that_cannot_be_judged_is_an_error(faulty, words):
    with pytest.raises(SourceError, match=words):
        judge(rows(city=["a"], n=[1]), faulty)


def test_switching_pandera_off_elsewhere_passes_no_row():
    with config_context(validation_enabled=False):
        assert invalid([1], type="int", max="0") == [True]


def test_no_rows_need_no_columns():
    assert judge(pl.DataFrame({"_walk": []}), source(key=["id"])).shape == (0, 3)


def test_a_source_without_rules_does_not_load_pandera():
    script = """
import sys, polars
from seed_assets.checks.schema import judge
from seed_assets.config.source import Source
judged = judge(polars.DataFrame({"x": [1]}), Source(task_id="s", source_type="file", url="s.csv"))
sys.exit(judged["_invalid"].any() or "pandera" in sys.modules)
"""
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0


@given(st.lists(st.none() | st.integers(-3, 3), min_size=1), st.integers(-2, 2), st.integers(-2, 2), st.booleans())
def test_the_failed_rules_are_those_that_plain_comparisons_give(values, low, high, required):
    field = {"name": "x", "type": "int", "min": str(low), "max": str(high), "required": required}
    judged = judge(rows(x=pl.Series(values, dtype=pl.Int64)), source(field))
    expected = [["required"] * required if x is None else ["min"] * (x < low) + ["max"] * (x > high) for x in values]
    assert [[finding["rule"] for finding in found or ()] for found in judged["_findings"].to_list()] == expected
    assert judged["_invalid"].to_list() == [bool(rules) for rules in expected]


@given(st.lists(st.integers(0, 5)))
def test_every_copy_of_a_key_is_not_unique(keys):
    assert not_unique(pl.Series(keys, dtype=pl.UInt32)).to_list() == [keys.count(key) > 1 for key in keys]


def test_a_batch_with_failures_is_freed_without_a_collection():
    rules = source({"name": "x", "type": "int", "max": "3"})
    judge(rows(x=[9]), rules)  # The first call imports pandera.
    gc.disable()
    try:
        batch = rows(x=[1, 9])
        held = weakref.ref(batch)
        assert judge(batch, rules)["_invalid"].to_list() == [False, True]
        del batch
        assert held() is None
    finally:
        gc.enable()
