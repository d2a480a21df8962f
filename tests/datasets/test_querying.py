from datetime import date

import pytest
import yaml

from seed_assets.config.dataset import Dataset
from seed_assets.datasets.building import build_dataset
from tests.support.datasets import built, result_of, store
from tests.support.folder import fields


@pytest.fixture
def hours(folder):
    folder.write("config/settings.yaml", "timezone: Asia/Shanghai\n")
    rule = {"fields": fields(seen="datetime", v={"type": "int", "max": 500})}
    store(folder, "hours", "seen,v\n2024-01-02 01:00,10\n2024-01-02 23:00,20\n2024-01-02 12:00,999\n", parse_rule=rule)
    return folder


def test_a_query_sees_sound_rows_in_the_datasets_zone(hours):
    result = built(hours, "daily", sql="SELECT seen::DATE AS day, sum(v) AS v FROM hours GROUP BY ALL;", key=["day"])
    assert hours.rows("SELECT day, v FROM daily") == [(date(2024, 1, 2), 30)]
    assert result.columns == {"day": "DATE", "v": "BIGINT"}
    assert result.shares["validity"] == pytest.approx(2 / 3)


def test_the_qualified_name_shows_suspect_rows_and_they_stay_suspect(hours):
    built(hours, "every", sql="FROM sources.hours -- all of it", key=["seen"])
    assert hours.rows("SELECT v, _suspect, len(_issues) FROM every") == [(10, False, 0), (999, True, 1), (20, False, 0)]


def test_a_sum_too_large_for_an_int_keeps_its_digits(folder):
    store(folder, "big", f"n\n{2**63 - 1}\n{2**63 - 2}\n")
    built(folder, "total", sql="SELECT 1 AS k, sum(n) AS n FROM big", key=["k"])
    assert folder.values("SELECT n FROM total") == [2**64 - 3]


def test_a_key_that_repeats_or_is_missing_makes_its_rows_suspect(hours):
    result = built(hours, "odd", sql="SELECT unnest([1, 1, 2, NULL]) AS k FROM hours WHERE v = 10", key=["k"])
    assert hours.rows("SELECT k, _suspect FROM odd") == [(1, True), (1, True), (2, False), (None, True)]
    assert result.rules == {"key": 1, "unique": 2}


def test_without_a_key_the_rows_keep_the_order_that_the_query_asks_for(hours):
    built(hours, "top", sql="SELECT v FROM hours ORDER BY v DESC")
    assert hours.values("SELECT v FROM top") == [20, 10]


@pytest.mark.parametrize(
    ("sql", "key", "rows"),
    [
        ("SELECT v, late.w FROM hours LEFT JOIN late USING (v)", ["v"], 2),
        ("SELECT v, sum(w) AS w FROM hours LEFT JOIN sources.late AS l ON v = l.k GROUP BY ALL", ["v"], 2),
        ("SELECT * FROM late", ["k"], 0),
        ("SELECT * FROM late", [], 0),
        ("SELECT k, year(day) AS year, upper(w).a AS w FROM late", ["k"], 0),
    ],
)
def test_a_query_degrades_while_a_source_without_fields_has_stored_nothing(hours, sql, key, rows):
    hours.source("late", "file", "input/absent.csv")
    hours.collect("late")
    result = built(hours, "some", sql=sql, key=key)
    assert (result.status, result.rows, result.error) == ("degraded", rows, "source late failed")


def test_a_query_that_reads_the_clock_is_run_by_every_build(hours):
    built(hours, "timed", sql="SELECT v, now() AS asked FROM hours", key=["v"])
    assert hours.build("timed").changed
    built(hours, "past", sql="SELECT v FROM hours WHERE seen < current_date", key=["v"])
    assert not hours.build("past").changed


def test_any_type_that_a_query_gives_is_valid_json(hours):
    columns = (
        "v, v / 0 AS f, [seen] AS l, {'t': seen, 'f': v / 0} AS s, seen - seen AS i, NULL AS n, seen::TIMESTAMP AS t"
    )
    result = built(hours, "odd", sql=f"SELECT {columns} FROM hours", key=["v"])
    instant = "2024-01-01T17:00:00Z"
    assert list(result_of(hours, result)["records"][0].values()) == [
        *(10, None, [instant], {"t": instant, "f": None}, "00:00:00", None, "2024-01-02T01:00:00", False, [])
    ]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"sql": "SELECT v, 1 AS w FROM hours, read_text('ROOT/config/settings.yaml')"}, "no file or address"),
        ({"sql": "SELECT v FROM hours, 'ROOT/data/clean/sources/hours/rows.parquet'"}, "no file or address"),
        ({"checks": ["v < (SELECT count(*) FROM glob('ROOT/*'))"]}, "no file or address"),
        ({"sql": "SELECT v FROM hours; SELECT 1"}, "one SELECT"),
        ({"sql": "SELECT v, v FROM hours"}, 'two columns would be named "v"'),
        ({"sql": "SELECT v, 1 AS _own FROM hours"}, '"_own"'),
        ({"sql": "SELECT value FROM hours"}, "value"),
        ({"key": ("vv",)}, "did you mean v?"),
        ({"checks": ["v + 1"]}, "not true or false"),
        ({"checks": ["unnest([v > 1, v > 2])"]}, "UNNEST"),
        ({"checks": ["v < max(v)"]}, "OVER ()"),
        ({"checks": ["w > 1"]}, "the check `w > 1`"),
        ({"checks": ["(v || 'x')::INT > 1"]}, "(v || 'x')::INT > 1"),
    ],
)
def test_bad_sql_fails_the_dataset_and_leaves_what_it_held(hours, change, message):
    good = built(hours, "some", sql="SELECT v FROM hours", key=["v"])
    project = hours.load()
    change = yaml.safe_load(yaml.safe_dump(change).replace("ROOT", str(hours.root)))
    result = build_dataset(project, Dataset.model_validate(project.datasets["some"].model_dump() | change))
    assert (result.status, result.files) == ("failed", good.files)
    assert message in result.error
    assert hours.values('SELECT v FROM "some"') == [10, 20]
    assert not hours.build("some").changed
