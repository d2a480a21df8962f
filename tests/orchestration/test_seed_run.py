"""The whole command, through Dagster's processes."""

import json
import os
import shutil
import signal
import sys
import threading
from contextlib import suppress

import duckdb
import psutil
import pytest

from seed_assets.orchestration import capacity, partitioning
from seed_assets.storage import heartbeats, locks
from tests.support.folder import Folder
from tests.support.site import Answer

QUIET = {"DAGSTER_DISABLE_TELEMETRY": "1"}
TWO_MONTHS = {"by": "day", "start": "2024-01-01", "end": "2024-02-29"}


@pytest.fixture
def gate(folder, site):
    """A source of 60 days, whose server holds its replies until the gate is opened."""
    opened = threading.Event()
    url = site.page("/day", lambda visit: opened.wait(120) and [{"day": visit.query["d"]}])
    folder.source("days", "api", url + "?d={start}", partition=TWO_MONTHS, timeout={"read": 120, "total": 120})
    folder.write("config/settings.yaml", "workers: 2\n")
    yield opened
    opened.set()


def fetching(folder):
    beats = [beat for beat in heartbeats.read_all(folder.root) if beat.waiting]
    return len(beats) == 2 and beats


def workers_of(instance, run):
    return [entry.user_message for entry in instance.all_logs(run) if entry.user_message.startswith("Worker: ")]


def is_under_way(instance):
    return any(workers_of(instance, run) for run in instance.get_run_ids())


def have_ended(processes):
    def has_ended(process):
        try:
            return process.status() == psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return True

    return all(map(has_ended, processes))


def test_many_sources_share_a_worker_and_have_their_views_while_a_slow_one_goes_on(
    folder, site, start, eventually, instance
):
    opened, ids = threading.Event(), [f"s{number:02}" for number in range(18)]
    for id in ids:
        folder.csv(id, f"id\n{id}\n")
    url = site.page("/slow", lambda _: opened.wait(120) and [{"id": "slow"}])
    folder.source("slow", "api", url, timeout={"read": 120, "total": 120})
    run = start("run", "--workers", "2")
    every_id = " UNION ALL ".join(f"SELECT id FROM sources.{id}" for id in ids)

    def are_in_the_warehouse():
        with suppress(duckdb.Error):
            return sorted(folder.values(every_id)) == ids

    try:
        eventually(are_in_the_warehouse)
    finally:
        opened.set()
    assert run.wait(120) == 0
    assert folder.values("SELECT id FROM sources.slow") == ["slow"]
    workers = workers_of(instance, instance.get_run_ids()[0])
    assert (len(workers), len(set(workers))) == (19, 2)


def test_bad_days_and_a_dead_source_cost_only_themselves(folder, site, other_site, instance, colours):
    bad = {"2024-01-05", "2024-02-20"}
    url = site.page("/day", lambda v: Answer(b"[{", 200) if v.query["d"] in bad else [{"day": v.query["d"]}])
    folder.source("days", "api", url + "?d={start}", partition=TWO_MONTHS, key="day", target_dataset="calendar")
    folder.source("down", "api", other_site.page("/", Answer("", 503)))
    scheme = partitioning.definition(folder.load().sources["days"])

    done = folder.seed("run", "--json", status=1)
    result = json.loads(done.stdout)
    assert result["sources"]["days"] | {"error": ""} == {
        "status": "partial",
        "error": "",
        "requests": 60,
        "failed_partitions": sorted(bad),
        "records": 58,
        "sound": 58,
        "suspect": 0,
        "duplicates": 0,
        "filtered": 0,
    }
    assert result["sources"]["down"]["status"] == "unavailable"
    assert (result["datasets"]["calendar"]["status"], result["datasets"]["calendar"]["rows"]) == ("degraded", 58)
    assert all(line.startswith(("sources/", "datasets/")) for line in done.stderr.splitlines())
    green, red = colours("days", scheme)
    assert (len(green), red) == (58, sorted(bad))

    bad.clear()
    assert "data/output/calendar/result_" in folder.seed("run", "days").stdout
    assert len(site.visits) == 62
    assert colours("days", scheme) == (scheme.get_partition_keys(), [])

    runs = instance.get_runs_count()
    assert folder.run("days")["sources"]["days"]["records"] == 0
    assert instance.get_runs_count() == runs
    state = json.loads(folder.seed("status", "--json").stdout)
    assert [(s["status"], s["rows"]) for s in state["sources"].values()] == [("ok", 60), ("unavailable", 0)]


def test_one_worker_takes_sources_by_priority_and_each_after_its_supplier(folder, site):
    for id, priority in (("low", 1), ("high", 9), ("cities", 5)):
        folder.source(id, "api", site.page(f"/{id}", [{"city": "Oslo"}]), priority=priority)
    supplied = {"values": {"from": "cities", "key": "city"}}
    site.page("/Oslo", [{"n": 1}])
    folder.source("air", "api", site.url + "/{value}", partition=supplied, priority=99)
    folder.run("--workers", "1")
    paths = [visit.path for visit in site.visits]
    assert paths[:2] == ["/high", "/cities"] and sorted(paths[2:]) == ["/Oslo", "/low"]


def test_a_moved_project_keeps_its_history_and_dagsters_own_command_shares_it(tmp_path):
    old, new = Folder(tmp_path / "old"), Folder(tmp_path / "new place")
    old.csv("rows", "id\n1\n", target_dataset="things")
    old.run()
    shutil.move(old.root, new.root)
    new.write("input/rows.csv", "id\n1\n2\n")
    new.write(".env", f"DAGSTER_HOME='{new.root}/data/state/dagster'\n")
    new.command("dagster", "asset", "materialize", "-m", "seed_assets.definitions", "--select", "*")
    assert new.values("SELECT count(*) FROM things") == [2]
    assert new.command("dagster", "run", "list").stdout.count("Run: ") == 3
    assert not old.root.exists()


def test_an_unexpected_error_is_that_sources_and_degrades_its_dataset(folder):
    folder.csv("good", "id\n1\n", target_dataset="things")
    folder.csv("blocked", "id\n2\n", target_dataset="things")
    folder.write("data/raw/blocked", "a file where a folder belongs")
    folder.dataset("wrong", sql="SELECT nothing FROM good", key="id")
    folder.dataset("after_wrong", join={"sources": ["good", "wrong"], "key": "id"})
    result = folder.run(status=1)
    assert [source["status"] for source in result["sources"].values()] == ["failed", "ok"]
    assert "data/raw/blocked" in result["sources"]["blocked"]["error"]
    assert result["datasets"]["things"]["status"] == "degraded"
    assert "nothing" in result["datasets"]["wrong"]["error"]
    assert result["datasets"]["after_wrong"]["status"] == "degraded"


def test_the_work_of_a_killed_and_of_a_frozen_worker_is_redone(folder, gate, start, eventually):
    run = start("run", SEED_SILENCE_SECONDS="8")
    killed, frozen = (psutil.Process(beat.pid) for beat in eventually(lambda: fetching(folder)))
    assert "sources/days" in folder.seed("status").stdout
    assert capacity.is_running(folder.root, "days")
    killed.kill()
    frozen.suspend()
    eventually(lambda: have_ended([frozen]))
    gate.set()
    _, said = run.communicate()
    assert run.returncode == 0, said
    assert said.count("silent for 8 s") == 1
    assert folder.rows("SELECT count(*), count(DISTINCT day) FROM sources.days") == [(60, 60)]


def test_ctrl_c_ends_every_worker_and_cancels_the_run(folder, gate, start, eventually, instance):
    run = start("run")
    eventually(lambda: fetching(folder) and is_under_way(instance))
    family = run.children(recursive=True)
    os.killpg(run.pid, signal.SIGINT)
    _, said = run.communicate()
    lines = [line for line in said.splitlines() if not line.startswith("sources/")]
    assert (run.returncode, lines) == (130, ["Interrupted."])
    eventually(lambda: have_ended(family))
    assert [run.status.value for run in instance.get_runs()] == ["CANCELED"]


def test_a_run_that_dagster_terminates_ends_its_steps(folder, gate, start, eventually):
    words = ("asset", "materialize", "-m", "seed_assets.definitions", "--select", "sources/days")
    run = start(*words, "--partition-range", "2024-01-01...2024-02-29", program="dagster", **QUIET)
    workers = [psutil.Process(beat.pid) for beat in eventually(lambda: fetching(folder))]
    run.send_signal(signal.SIGTERM)
    assert "interrupted" in run.communicate(timeout=60)[1].lower()
    eventually(lambda: have_ended(workers))


def test_a_worker_that_met_an_unexpected_error_takes_no_other_step(folder, instance):
    folder.csv("bad", "id\n1\n", priority=2)
    folder.write("data/raw/bad", "a file where a folder belongs")
    folder.csv("good", "id\n1\n", priority=1)
    folder.seed("run", "--workers", "1", status=1)
    (good,), (bad,) = (workers_of(instance, run) for run in instance.get_run_ids())
    assert bad != good


WATCHING_THE_PATH = """
import sys, threading

def note(frame, event, callee):
    if event == "c_call" and getattr(callee, "__self__", None) is sys.path and callee.__name__ == "remove":
        print("taken out by", frame.f_code.co_name)

threading.setprofile(note)
from seed_assets.cli.main import main
main()
"""


def test_runs_side_by_side_take_nothing_out_of_the_import_path(folder):
    for priority in range(3):
        folder.csv(f"s{priority}", "id\n1\n", priority=priority)
    assert "taken out" not in folder.command(sys.executable, "-c", WATCHING_THE_PATH, "run").stdout


def test_a_killed_run_leaves_no_process_and_is_closed_by_the_next(folder, gate, start, eventually, instance):
    run = start("run")
    eventually(lambda: fetching(folder) and is_under_way(instance))
    family = run.children(recursive=True)
    run.kill()
    eventually(lambda: have_ended(family))
    gate.set()
    assert folder.run()["sources"]["days"]["records"] == 60
    assert [run.status.value for run in instance.get_runs()] == ["SUCCESS", "FAILURE"]


def test_two_first_runs_wait_for_a_locked_source_and_collect_the_others_meanwhile(folder, site, start, eventually):
    folder.source("locked", "api", site.page("/locked", [{"n": 1}]))
    folder.source("free", "api", site.page("/free", [{"n": 1}]))
    with locks.holding(folder.root, capacity.source_lock("locked")):
        runs = [start("run"), start("run")]
        for run in runs:
            assert any("locked: waiting for another run" in line for line in run.stderr)
        eventually(lambda: site.visits_to("/free"))
        assert not site.visits_to("/locked")
    assert [run.wait() for run in runs] == [0, 0]
    assert folder.values("SELECT n FROM sources.locked") == [1]


@pytest.mark.parametrize("words", [["--dry-run"], ["--refresh", "--replay"], ["--workers", "0"], ["nobody"]])
def test_bad_usage_runs_nothing(folder, words):
    folder.csv("rows", "id\n1\n")
    done = folder.seed("run", *words, status=2)
    assert "Traceback" not in done.stderr and not (folder.root / "data").exists()


def test_status_imports_no_dagster(folder):
    folder.csv("rows", "id\n1\n", target_dataset="things")
    done = folder.command("python", "-X", "importtime", "-c", "from seed_assets.cli.main import main; main(['status'])")
    assert "never run" in done.stdout and " dagster" not in done.stderr


def test_dagsters_settings_hold_in_a_folder_whose_name_looks_like_a_glob(tmp_path):
    folder = Folder(tmp_path / "data [2]")
    folder.csv("rows", "id\n1\n")
    assert "Telemetry" not in folder.seed("run").stderr
    assert not (folder.root / "data/state/dagster/.telemetry").exists()
