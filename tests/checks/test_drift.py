import pytest
from hypothesis import given
from hypothesis import strategies as st

from seed_assets.checks.drift import Fill, drifted, missing_fields, notices
from seed_assets.config.source import Source

DAYS = {"by": "day", "start": "2024-01-01"}


def source(*fields, **config):
    return Source(task_id="s", source_type="api", url="s.json", parse_rule={"fields": fields}, **config)


def fill(filled, records, present=True):
    return Fill(records, frozenset({"price"} if present else ()), {"price": filled})


SHOP = source({"name": "price", "selector": ".cost"})


def test_fills_add_up():
    total = Fill(2, frozenset("a"), {"a": 1}) + Fill(3, frozenset("b"), {"a": 2, "b": 0})
    assert total == Fill(5, frozenset("ab"), {"a": 3, "b": 0})


def test_a_field_that_no_record_has_is_named_with_the_nearest_unused_name():
    declared = source({"name": "temp"}, {"name": "wind", "selector": "temp_c"})
    error = missing_fields(declared, Fill(3, frozenset({"temp"})), ["temp", "TempC", "city"])
    assert 'none of the 3 records has the field "wind" (selector temp_c); did you mean "TempC"?' in error
    assert "`optional: true`" in error


@pytest.mark.parametrize(
    "field", [{"optional": True}, {"default": "0"}, {"expr": "1"}, {"value": "x"}, {"selector": "_url"}]
)
def test_a_field_that_need_not_be_in_the_records_is_neither_missing_nor_drifting(field):
    lenient = source({"name": "price", **field})
    assert missing_fields(lenient, fill(0, 30, present=False), []) is None
    assert drifted(lenient, fill(30, 30), fill(0, 30, present=False)) is None


def test_no_records_and_null_values_are_not_missing_fields():
    assert missing_fields(SHOP, Fill(), []) is None
    assert missing_fields(SHOP, fill(0, 30), []) is None


@pytest.mark.parametrize(
    ("before", "after", "alarm"),
    [
        ((30, 30), (0, 30), True),
        ((30, 30), (5, 30), True),
        ((10, 10), (0, 10), True),
        ((700_000, 10**6), (1000, 10**6), True),
        ((30, 30), (16, 30), False),
        ((3, 3), (0, 30), False),
        ((7, 10), (1, 10), False),
        ((10**6, 10**6), (0, 2), False),
        ((300, 1000), (0, 1000), False),
        ((0, 0), (0, 30), False),
        ((30, 30), (0, 0), False),
    ],
)
def test_only_a_steep_fall_that_chance_cannot_explain_is_drift(before, after, alarm):
    assert bool(drifted(SHOP, fill(*before), fill(*after))) == alarm


def test_drift_names_the_field_both_shares_and_the_way_out():
    error = drifted(SHOP, fill(30, 30), fill(6, 30))
    assert [part for part in ('"price"', ".cost", "100%", "20%", "`optional: true`") if part not in error] == []
    assert "parse_rule.fields" in drifted(source(), fill(30, 30), fill(0, 30))


@pytest.mark.parametrize("mode", ["replace", "merge"])
def test_an_outage_in_a_new_day_is_data_but_a_vanished_field_is_drift(mode):
    daily = source({"name": "price"}, partition=DAYS, mode=mode)
    assert drifted(daily, fill(2400, 2400), fill(0, 24), same_partition=False) is None
    assert drifted(daily, fill(2400, 2400), fill(0, 24, present=False), same_partition=False)
    assert drifted(daily, fill(24, 24), fill(0, 24))


def test_a_merged_source_drifts_on_nulls_only_if_it_hardly_ever_had_any():
    merged = source({"name": "price"}, mode="merge")
    assert drifted(merged, fill(30, 30), fill(5, 30), same_partition=False)
    assert drifted(merged, fill(900, 1000), fill(0, 30), same_partition=False) is None


@given(st.data(), st.integers(1, 10**7), st.integers(10, 10**7))
def test_an_emptier_walk_is_never_less_alarming(data, stored, records):
    before, filled = fill(data.draw(st.integers(0, stored)), stored), data.draw(st.integers(1, records))
    assert drifted(SHOP, before, fill(filled - 1, records)) or not drifted(SHOP, before, fill(filled, records))


def test_new_fields_and_large_swings_are_noticed():
    before = Fill(100, frozenset("a"))
    assert notices(before, Fill(20, frozenset("abc"))) == [
        "new fields: b, c",
        "the number of records fell from 100 to 20",
    ]
    assert notices(before, Fill(150, frozenset("a"))) == []
    assert notices(Fill(2), Fill(7)) == []
    assert notices(Fill(), before) == []
