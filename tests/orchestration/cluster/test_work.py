"""Real workers, Redis and Postgres."""

import json
import re
import signal
import time

import psutil
import pytest

from tests.support.fleet import HEARTBEAT, PASSWORD, Cable, eventually

pytestmark = pytest.mark.drill

queues = pytest.importorskip("seed_assets.orchestration.cluster.queues", reason="the extra `cluster` is not installed")


def test_a_run_waits_for_a_worker_which_takes_the_highest_priority_first(fleet, jobs, website):
    order = {"middle": 3, "last": -50, "first": 1000, "usual": 0}
    for id, priority in order.items():
        url = website.page(f"/ranked/{id}", [{"id": id}])
        fleet.folder.source(id, "api", url, priority=priority, target_dataset="ranked")
    fleet.workers()
    run = fleet.run("ranked")
    run.says("No worker is up")
    eventually(lambda: fleet.status()["queues"] == {"steps": 4, "helpers": 0})
    assert "No worker is up" in fleet.folder.seed("status").stdout
    place = fleet.folder.place
    message = json.loads(queues.redis.ask(place, lambda client: client.lindex(f"{place.prefix}queue:steps", 0)))
    assert message["content-type"] == "application/json"

    fleet.folder.redis.restart(empty=True)
    eventually(lambda: len(queues.waiting(place)["steps"]) == 4)
    fleet.workers("a")
    assert run.result()["datasets"]["ranked"]["rows"] == 4
    assert [v.path for v in website.visits_to("/ranked/")] == [f"/ranked/{id}" for id in sorted(order, key=order.get)][
        ::-1
    ]


def test_a_late_worker_shares_a_source_and_a_long_step_is_not_run_twice(fleet, jobs, history):
    job = jobs["spread"]
    fleet.workers("a")
    run = fleet.run(job.id)
    job.is_stuck_on("a")
    began = time.monotonic()
    fleet.workers("a", "b")
    job.is_stuck_on("a", "b")
    eventually(lambda: [worker["busy"] for worker in fleet.status()["workers"]] == [1, 1])
    assert fleet.folder.seed("status").stdout.count("1 of 1") == 2
    time.sleep(max(0, began + 2 * HEARTBEAT - time.monotonic()))
    job.gate.set()
    assert run.result()["sources"][job.id]["requests"] == len(job.visits) == 40
    assert job.has_every_row_once()
    assert "carries on" not in run.said
    green = "SELECT count(DISTINCT partition) FROM @event_logs WHERE dagster_event_type = $1 AND asset_key LIKE $2"
    assert history(green, "ASSET_MATERIALIZATION", "%spread%") == [(40,)]
    assert not any(queues.waiting(fleet.folder.place).values())
    assert not list((fleet.folder.root / "data").rglob("*.db"))


def test_dagsters_own_command_runs_on_the_workers_and_into_the_shared_history(fleet, jobs, history):
    job = jobs["materialized"]
    job.gate.set()
    a, b = fleet.workers("a", "b")
    words = ("asset", "materialize", "-m", "seed_assets.definitions", "--select", f"sources/{job.id}")
    command = fleet.start(*words, "--partition-range", "0...39", program="dagster", DAGSTER_DISABLE_TELEMETRY="1")
    assert command.process.wait(120) == 0, command.said
    assert job.has_every_row_once()
    assert f"sources/{job.id}: began" in a.said + b.said
    assert history("SELECT status FROM @runs WHERE run_body LIKE $1", f"%{job.id}%") == [("SUCCESS",)]


def test_ctrl_c_of_a_run_ends_its_steps_and_the_next_run_carries_on(fleet, jobs):
    job = jobs["stopped"]
    a, b = fleet.workers("a", "b")
    run = fleet.run(job.id)
    job.is_stuck_on("a", "b")
    assert run.interrupt() == 130
    eventually(lambda: all(re.search(f"sources/{job.id}.*no longer wanted", worker.said) for worker in (a, b)))
    job.gate.set()
    fleet.run(job.id).result()
    assert job.has_every_row_once()


def test_a_frozen_worker_is_replaced_and_on_its_return_spoils_nothing_and_rejoins(fleet, jobs):
    job = jobs["frozen"]
    _, b = fleet.workers("a", "b")
    run = fleet.run(job.id)
    job.is_stuck_on("a", "b")
    b.signal_all(signal.SIGSTOP)
    job.gate.set()
    run.result()
    assert f"worker b was silent for {HEARTBEAT} s" in run.said
    eventually(lambda: fleet.status()["lost"] == ["b"])

    stored = sorted((fleet.folder.root / "data/clean").rglob("*"))
    # Its step wakes first, with its replies in hand and no worker to stop it.
    steps = [process for process in b.process.children(recursive=True) if process.ppid() != b.process.pid]
    for step in steps:
        step.resume()
    eventually(lambda: all(step.status() == psutil.STATUS_ZOMBIE for step in steps))
    b.signal_all(signal.SIGCONT)
    eventually(lambda: fleet.status()["lost"] == [])
    assert sorted((fleet.folder.root / "data/clean").rglob("*")) == stored
    assert job.has_every_row_once()


def test_redis_coming_back_empty_delays_a_run_and_loses_nothing(fleet, jobs):
    job = jobs["redis"]
    fleet.workers("a", "b")
    run = fleet.run(job.id)
    job.is_stuck_on("a", "b")
    fleet.folder.redis.stop()
    job.gate.set()
    run.says("waits for Redis")
    assert fleet.status()["queues"] is None
    time.sleep(HEARTBEAT)
    fleet.folder.redis.start(empty=True)
    run.result()
    assert job.has_every_row_once()
    assert "carries on" not in run.said


def test_postgres_crashing_delays_a_crawl_and_loses_nothing(fleet, jobs, history):
    job = jobs["postgres"]
    fleet.workers("a", "b")
    run = fleet.run(job.id)
    job.is_stuck_on("a", "b")
    fleet.folder.postgres.stop()
    job.gate.set()
    time.sleep(HEARTBEAT + 1)
    fleet.folder.postgres.start()
    run.result()
    assert job.has_every_row_once()
    assert "carries on" not in run.said
    assert history("SELECT status FROM @runs WHERE run_body LIKE $1", f'%"{job.id}"%') == [("SUCCESS",)]


def test_a_killed_step_and_then_its_killed_worker_leave_a_crawl_whole(fleet, jobs):
    job = jobs["killed_crawl"]
    a, b = fleet.workers("a", "b")
    run = fleet.run(job.id)
    job.is_stuck_on("a", "b")
    for step in (process for process in a.process.children(recursive=True) if process.ppid() != a.process.pid):
        step.kill()
    b.kill()
    run.says("its process on worker a died")
    run.says("worker b was silent")
    job.gate.set()
    run.result()
    assert job.has_every_row_once()


def test_a_worker_that_is_cut_off_is_replaced_and_rejoins_and_ctrl_c_hands_its_step_back(fleet, jobs):
    folder, crawl, job = fleet.folder, jobs["cut_off"], jobs["left"]
    with Cable(folder.postgres.port) as to_postgres, Cable(folder.redis.port) as to_redis:
        fleet.workers("a")
        _, c = fleet.workers(
            "a",
            "c",
            PG=folder.postgres.url.replace(str(folder.postgres.port), str(to_postgres.port)),
            REDIS=folder.redis.url.replace(str(folder.redis.port), str(to_redis.port)),
        )
        run = fleet.run(crawl.id)
        crawl.is_stuck_on("a", "c")
        for cable in (to_postgres, to_redis):
            cable.whole.clear()
        crawl.gate.set()
        run.result()
        assert "worker c was silent" in run.said
        for cable in (to_postgres, to_redis):
            cable.whole.set()

        run = fleet.run(job.id)
        job.is_stuck_on("a", "c")
        assert c.interrupt() == 0
    assert c.said.endswith("Left the cluster.\n")
    run.says("worker c left")
    job.gate.set()
    run.result()
    assert crawl.has_every_row_once()
    assert job.has_every_row_once()
    assert "c" not in [worker["name"] for worker in fleet.status()["workers"]]


def test_beside_a_long_crawl_a_worker_runs_edited_yaml_and_names_a_variable_that_it_lacks(fleet, jobs, other_site):
    """The crawl has all of its own host's budget, so the other source is on another."""
    folder, job = fleet.folder, jobs["long"]
    fleet.workers("wide", slots=4)
    run = fleet.run(job.id)
    job.is_stuck_on("wide")
    folder.source("edited", "api", other_site.page("/edited", [{"n": 1}]), headers={"X-Key": "${ONLY_HERE}"})
    failed = fleet.start("run", "--json", "edited", ONLY_HERE="yes").result(status=1)["sources"]["edited"]
    assert "worker wide cannot run it" in failed["error"]
    assert "ONLY_HERE" in failed["error"]
    folder.source("edited", "api", other_site.url + "/edited")
    assert fleet.run("edited").result()["sources"]["edited"]["sound"] == 1
    eventually(lambda: fleet.status()["queues"] == {"steps": 0, "helpers": 30})
    job.gate.set()
    run.result()
    assert job.has_every_row_once()
    assert "carries on" not in run.said


def test_the_password_is_in_no_file_log_or_history(fleet, history):
    written = [*(fleet.folder.root / "data").rglob("*"), *fleet.scratch.glob("*.*")]
    assert [path for path in written if path.is_file() and PASSWORD.encode() in path.read_bytes()] == []
    assert history("SELECT id FROM @event_logs WHERE event LIKE $1", f"%{PASSWORD}%") == []
