import shutil
from datetime import UTC, datetime, timedelta

import pytest

from seed_assets.sources.collecting import collect
from seed_assets.sources.committing import commit
from seed_assets.sources.planning import all_keys, due_keys
from seed_assets.sources.progress import Progress
from seed_assets.storage.status import read_status
from tests.support.folder import fields
from tests.support.site import Answer

TEN_DAYS = {"by": "day", "start": "2024-01-01", "end": "2024-01-10"}


def day_reply(visit):
    return [{"day": visit.query["d"], "name": " Ab "}]


def days(folder, site, page=day_reply, partition=TEN_DAYS, url="/d?d={start}", **config):
    site.page("/d", page)
    config = {"parse_rule": {"fields": fields(day="date", name="string")}} | config
    folder.source("s", "api", site.url + url, partition=partition, **config)


def asked(site):
    seen = sorted(visit.query["d"] for visit in site.visits)
    site.visits.clear()
    return seen


def due(folder):
    project = folder.load()
    return due_keys(project, project.sources["s"], all_keys(project, project.sources["s"]), "due")


def test_closed_windows_are_fetched_once_unless_asked_for(folder, site):
    days(folder, site)
    assert folder.collect("s").counts.sound == len(asked(site)) == 10
    assert due(folder) == []
    again = folder.collect("s")
    assert (again.status, again.counts.records, again.rows, asked(site)) == ("ok", 0, 10, [])
    assert again.partitions["2024-01-03"].counts.sound == 1
    folder.collect("s", ["2024-01-03"], "fetch")
    assert asked(site) == ["2024-01-03"]
    assert folder.values("SELECT count(*) FROM sources.s") == [10]


def test_windows_within_the_lookback_are_fetched_again(folder, site):
    today = datetime.now(UTC).date()
    days(folder, site, partition={"by": "day", "start": str(today - timedelta(6)), "lookback": "2d"})
    folder.collect("s")
    assert due(folder) == [str(today - timedelta(back)) for back in (2, 1, 0)]


def test_a_changed_rule_rebuilds_from_the_archive_and_a_changed_request_fetches(folder, site):
    days(folder, site)
    folder.collect("s")
    asked(site)
    rule = {"fields": fields(day="date", name={"case": "upper"})}
    days(folder, site, parse_rule=rule, description="Words change nothing", concurrency=2)
    assert {result.state for result in folder.collect("s").partitions.values()} == {"rebuilt"}
    assert (folder.values("SELECT DISTINCT name FROM sources.s"), asked(site)) == (["AB"], [])
    days(folder, site, parse_rule=rule, params={"units": "metric"})
    folder.collect("s")
    assert len(asked(site)) == 10


def test_a_run_of_one_partition_brings_the_others_under_the_new_rules_too(folder, site):
    days(folder, site)
    folder.collect("s")
    days(folder, site, parse_rule={"fields": fields(day="date", label={"selector": "name"})})
    folder.collect("s", ["2024-01-02"], "fetch")
    assert folder.values("SELECT count(label) FROM sources.s") == [10]


def test_a_mistyped_selector_loses_nothing_and_mending_it_fetches_nothing(folder, site):
    days(folder, site)
    folder.collect("s")
    asked(site)
    days(folder, site, parse_rule={"fields": fields(day="date", name={"selector": "nmae"})})
    result = folder.collect("s")
    assert result.status == "failed"
    assert 'did you mean "name"' in result.error.lower()
    assert folder.values("SELECT count(name) FROM sources.s") == [10]
    days(folder, site)
    assert (folder.collect("s").status, read_status(folder.root, "s").status, asked(site)) == ("ok", "ok", [])


def test_a_renewed_key_fetches_nothing_again(folder, site):
    days(folder, site, params={"key": "${API_KEY}"})
    for key in ("a1b2c3d4e5f6a7b8c9", "9c8b7a6f5e4d3c2b1a"):
        folder.write(".env", f"API_KEY={key}")
        folder.collect("s")
    assert len(site.visits) == 10


def test_a_bad_partition_costs_only_itself_and_is_tried_again(folder, site):
    bad = {"2024-01-04"}
    days(folder, site, lambda v: Answer(b'[{"day": "20') if v.query["d"] in bad else day_reply(v))
    result = folder.collect("s")
    assert (result.status, result.failed_partitions, result.rows) == ("partial", ["2024-01-04"], 9)
    assert "2024-01-04" in result.error
    folder.collect("s", ["2024-01-01"], "fetch")
    assert read_status(folder.root, "s").failed_partitions == ("2024-01-04",)
    asked(site)
    bad.clear()
    assert (folder.collect("s").rows, asked(site)) == (10, ["2024-01-04"])
    assert read_status(folder.root, "s").status == "ok"


def test_a_fault_in_cleaning_one_partition_spares_the_rest_of_its_batch(folder, site):
    rule = {"fields": fields(day="string", n={"expr": "CASE WHEN day = '2024-01-04' THEN day::INT END"})}
    days(folder, site, parse_rule=rule)
    assert folder.collect("s").failed_partitions == ["2024-01-04"]


def test_a_source_that_is_down_is_given_up_early(folder, site):
    days(folder, site, Answer(status=503), {"by": "day", "start": "2024-01-01", "end": "2024-12-31"})
    result = folder.collect("s")
    assert (result.status, len(result.failed_partitions)) == ("unavailable", 366)
    assert "503" in result.error
    assert len(site.visits) < 30


def test_scattered_dead_partitions_do_not_make_a_source_unavailable(folder, site):
    days(folder, site, lambda v: Answer(status=500) if v.query["d"][-1] in "2468" else day_reply(v))
    result = folder.collect("s")
    assert (result.status, result.rows) == ("partial", 6)


def test_dead_partitions_at_the_start_do_not_hide_the_rest_for_ever(folder, site):
    year = {"by": "day", "start": "2024-01-01", "end": "2024-03-31"}
    days(folder, site, lambda v: Answer(status=500) if v.query["d"] < "2024-01-04" else day_reply(v), year)
    folder.collect("s")
    assert folder.collect("s").rows == 88


def test_id_ranges_are_final_once_a_higher_one_has_records(folder, site):
    url = site.page("/r", lambda v: [{"id": n} for n in range(int(v.query["d"]), int(v.query["to"]) + 1) if n <= 25])
    folder.source("s", "api", url + "?d={start}&to={end}", partition={"ids": [1, 40], "size": 10})
    assert folder.collect("s").rows == 25
    assert due(folder) == ["21-30", "31-40"]


def test_another_kind_of_partition_replaces_the_rows_of_the_old_kind(folder, site):
    def span(visit):
        return [
            {"day": f"2024-01-{n:02}", "name": "x"}
            for n in range(1, 11)
            if visit.query["d"] <= f"2024-01-{n:02}" <= visit.query["to"]
        ]

    for by in ("day", "month"):
        days(folder, site, span, TEN_DAYS | {"by": by}, "/d?d={start}&to={end}")
        assert folder.collect("s").rows == 10


def test_rows_of_the_old_kind_stay_until_every_new_partition_is_collected(folder, site):
    days(folder, site, partition=TEN_DAYS | {"by": "month"})
    folder.collect("s")
    days(folder, site, lambda visit: Answer(status=400) if visit.query["d"] == "2024-01-05" else day_reply(visit))
    result = folder.collect("s")
    assert result.status == "failed" and "1 to go (2024-01-05: " in result.error
    assert folder.values("SELECT count(*) FROM sources.s") == [1]
    days(folder, site)
    asked(site)
    assert (folder.collect("s").rows, asked(site), read_status(folder.root, "s").status) == (10, ["2024-01-05"], "ok")


def test_the_sound_rows_of_one_source_are_the_partitions_of_another(folder, site):
    folder.csv("towns", "town,lat\nOslo,59.9\nNowhere,999\nLima,-12.1\n", checks="lat < 90")
    rule = {"fields": fields(town={"value": "{value}"}, lat="float")}
    url = site.page("/at", lambda v: [v.query])
    folder.source(
        "s",
        "api",
        url,
        params={"lat": "{value.lat}"},
        partition={"values": {"from": "towns", "key": "town"}},
        parse_rule=rule,
    )
    folder.collect("towns")
    for mode in ("due", "replay"):
        folder.collect("s", mode=mode)
        assert folder.rows("SELECT town, lat FROM sources.s ORDER BY 1") == [("Lima", -12.1), ("Oslo", 59.9)]


@pytest.mark.parametrize("lost", ["data/clean", "data/raw"])
def test_a_deleted_folder_is_made_good_from_what_is_left(folder, site, lost):
    days(folder, site)
    folder.collect("s")
    shutil.rmtree(folder.root / lost)
    days(folder, site, where="day > '2024-01-01'")
    folder.collect("s")
    assert folder.collect("s").status == "ok"
    assert folder.values("SELECT count(*) FROM sources.s") == [9]


@pytest.mark.parametrize("partition", [None, {"values": ["a", "b"]}])
def test_a_replay_leaves_an_unavailable_source_unavailable(folder, site, partition):
    url = site.page("/r", [{"n": 1}])
    folder.source("s", "api", url + "?v={value}" * bool(partition), partition=partition)
    folder.collect("s")
    site.page("/r", Answer(status=503))
    for mode in ("due", "replay", "replay"):
        folder.collect("s", mode=mode)
        status = read_status(folder.root, "s")
        assert (status.status, "503" in status.error) == ("unavailable", True)
    site.page("/r", [{"n": 1}])
    assert (folder.collect("s").status, read_status(folder.root, "s").status) == ("ok", "ok")


@pytest.mark.parametrize("mode", ["due", "replay"])
def test_rules_that_are_edited_between_a_runs_steps_hold_for_all_of_its_rows(folder, site, mode):
    url = site.page("/r", [{"id": 1, "n": 2}])
    folder.source("s", "api", url, parse_rule={"fields": fields(id="int")})
    folder.collect("s")
    for step, declared in ((collect, fields(id="int")), (commit, fields(id="int", n="int"))):
        folder.source("s", "api", url, parse_rule={"fields": declared})
        project = folder.load()
        step(project, project.sources["s"], [""], mode, "run", Progress())
    assert folder.rows("SELECT id, n FROM sources.s") == [(1, 2)]
    assert len(site.visits) == (2 if mode == "due" else 1)
