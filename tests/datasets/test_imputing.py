import itertools
import math
import statistics
import tempfile
from datetime import UTC, date, datetime
from decimal import Decimal
from pathlib import Path

import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

from tests.support.datasets import built, store, summary_of
from tests.support.folder import Folder, fields


def series(folder, points, time="date", value="float", timezone="UTC", **impute):
    lines = "".join(f"{at},{'' if seen is None else seen}\n" for at, seen in points.items())
    rule = {"fields": fields(t=time, v=value)}
    store(folder, "seen", f"t,v\n{lines}", parse_rule=rule, key=["t"], target_dataset="line", timezone=timezone)
    result = built(folder, "line", time="t", impute=impute, timezone=timezone)
    assert result.status == "ok", result.error
    return folder.values("SELECT v FROM line")


def holes(folder):
    return folder.rows("SELECT first, last, points FROM quality.holes")


def test_a_line_is_drawn_by_real_time_and_never_past_the_ends(folder):
    points = {"2023-12-01": None, "2024-01-01": 0, "2024-02-01": None, "2024-03-01": 60, "2024-04-01": None}
    assert series(folder, points, numeric="linear") == [None, 0, 31, 60, None]


def test_absent_rows_count_towards_a_gap(folder):
    points = {"2024-01-01": 1, "2024-01-02": 1, "2024-01-03": None, "2024-01-07": 1, "2024-01-08": 1, "2024-01-20": 1}
    assert series(folder, points, numeric="mean") == [1, 1, None, 1, 1, 1]
    assert holes(folder) == [(date(2024, 1, 3), date(2024, 1, 6), 4), (date(2024, 1, 9), date(2024, 1, 19), 11)]


@pytest.mark.parametrize(
    ("time", "times", "hole"),
    [
        ("date", ["2020-01-01", "2020-02-01", "2030-01-01"], (date(2020, 3, 1), date(2029, 12, 1), 118)),
        ("date", ["2024-01-31", "2024-02-29", "2024-07-31"], (date(2024, 3, 31), date(2024, 6, 30), 4)),
        ("date", ["2024-01-01", "2024-04-01", "2025-07-01"], (date(2024, 7, 1), date(2025, 4, 1), 4)),
        ("date", ["2024-01-01", "2024-01-08", "2024-02-12"], (date(2024, 1, 15), date(2024, 2, 5), 4)),
        ("int", [2000, 2005, 2030], (2010, 2025, 4)),
        (
            "datetime",
            ["2024-03-09 00:00", "2024-03-10 00:00", "2024-03-11 00:00", "2024-04-20 00:00"],
            (datetime(2024, 3, 12, 4, tzinfo=UTC), datetime(2024, 4, 19, 4, tzinfo=UTC), 39),
        ),
        (
            "datetime",
            ["2024-03-09 22:00", "2024-03-09 23:00", "2024-03-10 05:00"],
            (datetime(2024, 3, 10, 5, tzinfo=UTC), datetime(2024, 3, 10, 8, tzinfo=UTC), 4),
        ),
    ],
)
def test_a_series_is_counted_by_its_own_step(folder, time, times, hole):
    series(folder, dict.fromkeys(times, 1), time, timezone="America/New_York")
    assert holes(folder) == [hole]


def test_a_group_too_sparse_to_have_a_step_takes_that_of_the_others(folder):
    days = {"daily": range(1, 9), "sparse": (1, 10, 20), "weekly": (1, 8, 15)}
    lines = "".join(f"{g},2024-01-{d:02},{'' if d in (8, 10) else d}\n" for g in days for d in days[g])
    store(folder, "a", f"g,t,v\n{lines}", key=["g", "t"], target_dataset="d")
    built(folder, "d", time="t", group_by=["g"], impute={"numeric": "linear"})
    assert folder.rows("SELECT g, v FROM d WHERE v_imputed") == [("weekly", 8)]
    assert holes(folder) == [(date(2024, 1, 2), date(2024, 1, 19), 18)]


def test_times_that_are_a_little_off_the_beat_make_no_holes(folder):
    points = {f"2024-01-01 {hour:02}:00:{hour * 7 % 11:02}": None if hour == 4 else 1 for hour in range(9)}
    assert series(folder, points, "datetime") == [1] * 9
    assert holes(folder) == []


@pytest.mark.parametrize("numeric", ["mean", "median", "linear"])
@pytest.mark.parametrize(
    ("kind", "ends", "middle"),
    [
        ("int", (2**62 + 1, 2**62 + 5), 2**62 + 3),
        ("int", (2**62, 2**62 + 1), 2**62 + Decimal("0.5")),
        ("int", (10, 14), 12),
        ("int", (10, 13), 11.5),
        ("decimal", ("0.10", "0.15"), Decimal("0.125")),
        ("decimal", ("0.10", "0.20"), Decimal("0.15")),
    ],
)
def test_an_exact_number_keeps_its_type_unless_that_would_round_it(folder, numeric, kind, ends, middle):
    filled = series(folder, {1: ends[0], 2: None, 3: ends[1]}, "int", kind, numeric=numeric)[1]
    assert (filled, type(filled)) == (middle, type(middle))


def test_suspect_rows_neither_give_nor_get_values(folder):
    rule = {"fields": fields(id="int", v={"type": "float", "max": 100}, w="float")}
    store(folder, "a", "id,v,w\n1,10,1\n2,999,\n3,,1\n", parse_rule=rule, key=["id"], target_dataset="d")
    built(folder, "d", impute={"numeric": "mean"})
    assert folder.rows("SELECT v, w, v_imputed, w_imputed FROM d") == [
        (10, 1, False, False),
        (999, None, False, False),
        (10, 1, True, False),
    ]


def test_only_numbers_and_plain_text_outside_the_key_are_filled(folder):
    rule = {"fields": fields(id="int", note="string", link="url", day="date", n="int")}
    store(folder, "a", "id,note,link,day,n\n1,,,,\n", parse_rule=rule, key=["id"], target_dataset="d")
    built(folder, "d", impute={"numeric": "mean"})
    assert folder.rows("FROM d") == [(1, "unknown", None, None, None, True, False, False, [])]
    assert list(built(folder, "d", impute={"fields": ["n"]}).columns) == ["id", "note", "link", "day", "n", "n_imputed"]
    assert "never imputed" in built(folder, "d", impute={"fields": ["day"]}).error


def test_a_line_never_crosses_from_one_series_of_the_key_to_another(folder):
    store(folder, "a", "city,t,v\nA,1,0\nA,2,\nA,3,2\nB,1,50\nB,2,50\nB,3,\n", key=["city", "t"], target_dataset="d")
    built(folder, "d", time="t", impute={"numeric": "linear"})
    assert folder.values("SELECT v FROM d") == [0, 1, 2, 50, 50, None]


def test_rows_that_share_a_time_are_filled_too(folder):
    store(folder, "a", "id,t,v\n1,1,4\n2,1,\n3,2,\n4,3,8\n5,,\n", key=["id"], target_dataset="d")
    built(folder, "d", time="t", impute={"numeric": "mean", "max_gap": 0})
    assert folder.values("SELECT v FROM d") == [4, 6, None, 8, 6]


def test_imputed_values_stay_marked_and_unjudged_in_the_datasets_built_on_them(folder):
    store(folder, "a", "k,v\n1,10\n2,\n3,30\n", key=["k"], target_dataset="filled")
    store(folder, "b", "k,v\n1,10\n2,99\n3,30\n", key=["k"])
    assert built(folder, "filled", impute={"numeric": "mean"}, checks=["v <> 20"]).suspect == 0
    pair = built(folder, "pair", join={"sources": ["filled", "b"], "key": ["k"]}, checks=["filled_v = b_v"])
    assert folder.rows("SELECT filled_v, filled_v_imputed, _suspect FROM pair WHERE k = 2") == [(20, True, False)]
    for result in (pair, built(folder, "again", sql="FROM filled", key=["k"])):
        assert [summary_of(folder, result)[0][name] for name in ("count", "missing", "imputed")] == ["2", "1", "1"]


def test_a_row_that_an_imputed_input_lacks_is_flagged_as_not_imputed(folder):
    store(folder, "a", "k,v\n1,10\n", key=["k"], target_dataset="filled")
    store(folder, "b", "k,w\n2,5\n", key=["k"])
    built(folder, "filled", impute={"numeric": "mean"})
    built(folder, "pair", join={"sources": ["filled", "b"], "key": ["k"]})
    assert folder.rows("SELECT v, v_imputed FROM pair") == [(10, False), (None, False)]


def sound_times(points):
    """`points` maps a time to a value, None, or a value over 100, which is suspect."""
    return sorted(t for t, v in points.items() if v is None or v <= 100)


def lower_quartile(values):
    return sorted(values)[math.ceil(len(values) / 4) - 1] if values else math.inf


def steps_of(groups):
    distances = [[b - a for a, b in itertools.pairwise(sound_times(points))] for points in groups]
    own = [(step := lower_quartile(each), each.count(step) > 1) for each in distances]
    usual = lower_quartile([step for step, recurs in own if recurs])
    return [step if recurs else min(step, usual) for step, recurs in own]


def modelled(points, step, numeric, max_gap):
    if not (times := sound_times(points)):
        return list(points.values()), []
    steps = (max(1, math.floor((b - a) / step + 0.5)) for a, b in itertools.pairwise(times))
    slots = dict(zip(times, itertools.accumulate(steps, initial=1), strict=True))
    seen = {t: v for t, v in points.items() if v is not None and v <= 100}
    values, gaps = dict(points), []
    for a, b in itertools.pairwise([-math.inf, *sorted(seen), math.inf]):
        if (gap := slots.get(b, slots[times[-1]] + 1) - slots.get(a, 0) - 1) > max_gap:
            gaps.append(gap)
            continue
        for t in (t for t in times if a < t < b and points[t] is None):
            if numeric != "linear" and seen:
                values[t] = getattr(statistics, numeric)(seen.values())
            elif a in seen and b in seen:
                values[t] = seen[a] + (seen[b] - seen[a]) * (t - a) / (b - a)
    return [values[t] for t in sorted(points)], gaps


POINTS = st.dictionaries(st.integers(0, 16), st.sampled_from([None, None, None, -3, 1, 8, 40, 500]), min_size=1)


@settings(max_examples=20, phases=[Phase.generate])  # shrinking would take minutes
@given(st.lists(POINTS, min_size=4, max_size=6), st.sampled_from(["mean", "median", "linear"]), st.integers(0, 4))
def test_imputation_agrees_with_a_plain_model(groups, numeric, max_gap):
    models = [modelled(points, step, numeric, max_gap) for points, step in zip(groups, steps_of(groups), strict=True)]
    lines = "".join(f"{g},{t},{v or ''}\n" for g, points in enumerate(groups) for t, v in points.items())
    with tempfile.TemporaryDirectory() as root:
        folder, rule = Folder(Path(root)), {"fields": fields(g="int", t="int", v={"type": "float", "max": 100})}
        store(folder, "a", f"g,t,v\n{lines}", parse_rule=rule, key=["g", "t"], target_dataset="d")
        built(folder, "d", time="t", group_by=["g"], impute={"numeric": numeric, "max_gap": max_gap})
        assert folder.values("SELECT v FROM d") == pytest.approx([value for values, _ in models for value in values])
        assert folder.values("SELECT points FROM quality.holes") == [gap for _, gaps in models for gap in gaps]
