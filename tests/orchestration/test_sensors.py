import time

import pytest

from seed_assets.orchestration import naming, sensors
from seed_assets.sources import inbox

DAY = 86400


def launched(look, folder, marks, busy=()):
    requests = look(folder.load(), {naming.source_key(id) for id in busy}, marks)
    return [key.to_user_string() for request in requests for key in request.asset_selection]


def test_a_schedule_that_was_missed_many_times_runs_once(folder):
    folder.csv("daily", "id\n1\n", schedule="daily 08:30")
    folder.csv("by_hand", "id\n1\n")
    marks = {}
    assert launched(sensors.due_sources, folder, marks) == []
    marks["daily"] = sensors.Mark(time.time() - 9 * DAY)
    assert launched(sensors.due_sources, folder, marks) == ["sources/daily"]
    assert launched(sensors.due_sources, folder, marks) == []


def test_runs_of_a_busy_source_do_not_pile_up(folder):
    folder.csv("slow", "id\n1\n", schedule="every 15m")
    marks = {"slow": sensors.Mark(time.time() - DAY)}
    assert launched(sensors.due_sources, folder, marks, busy=["slow"]) == []
    assert launched(sensors.due_sources, folder, marks) == ["sources/slow"]


def test_a_scheduled_source_runs_after_its_supplier(folder):
    folder.csv("cities", "city\nOslo\n", schedule="hourly")
    supplied = {"values": {"from": "cities", "key": "city"}}
    folder.source("air", "file", "{value}.csv", partition=supplied, schedule="hourly")
    marks = dict.fromkeys(("cities", "air"), sensors.Mark(time.time() - DAY))
    assert launched(sensors.due_sources, folder, marks) == ["sources/cities"]
    folder.collect("cities")
    [request] = sensors.due_sources(folder.load(), set(), marks)
    assert request.run_config == {"execution": {"config": {"mode": "due", "keys": ["Oslo"]}}}


def test_a_dropped_file_starts_one_run_when_it_has_arrived(folder, monkeypatch):
    folder.csv("rows", "id\n1\n")
    folder.write("data/inbox/rows/more.csv", "id\n2\n")
    marks = {}
    monkeypatch.setattr(inbox, "QUIET_SECONDS", 600)
    assert launched(sensors.inbox, folder, marks) == []
    monkeypatch.setattr(inbox, "QUIET_SECONDS", 0)
    assert launched(sensors.inbox, folder, marks) == ["sources/rows"]
    assert launched(sensors.inbox, folder, marks) == []


@pytest.mark.parametrize("url", ["input/rows.csv", "input/missing.csv"])
def test_a_dataset_is_built_after_a_run_whether_or_not_it_succeeded(folder, url):
    folder.write("input/rows.csv", "id\n1\n")
    folder.source("rows", "file", url, target_dataset="things")
    marks = {}
    assert launched(sensors.stale_datasets, folder, marks) == []
    folder.collect("rows")
    assert launched(sensors.stale_datasets, folder, marks, busy=["rows"]) == []
    assert launched(sensors.stale_datasets, folder, marks) == ["datasets/things", "summaries/things"]
    assert launched(sensors.stale_datasets, folder, marks) == []
    folder.build("things")
    assert launched(sensors.stale_datasets, folder, {}) == []


def test_a_source_that_is_always_busy_does_not_starve_its_dataset(folder):
    folder.csv("rows", "id\n1\n", target_dataset="things")
    folder.collect("rows")
    marks = {"things": sensors.Mark(time.time() - DAY, "waiting")}
    assert "datasets/things" in launched(sensors.stale_datasets, folder, marks, busy=["rows"])
