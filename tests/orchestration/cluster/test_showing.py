"""What people and Prometheus see of a cluster, and what deploy/ asks of it."""

import json
import re
from pathlib import Path

import pytest
import yaml

from tests.support.fleet import eventually
from tests.support.served import Served

DEPLOY = Path(__file__).parents[3] / "deploy"


@pytest.mark.drill
def test_any_server_shows_the_workers_and_has_every_metric_of_the_dashboard(fleet, jobs):
    job = jobs["shown"]
    fleet.workers("a")
    run = fleet.run(job.id)
    job.is_stuck_on("a")
    eventually(lambda: fleet.status()["workers"][0]["bytes"] and fleet.status()["workers"][0]["busy"])
    eventually(lambda: fleet.status()["queues"] == {"steps": 0, "helpers": 9})
    with Served(fleet.folder) as one, Served(fleet.folder) as other:
        admin = one.client("team", "admin")
        admin.url = other.url
        metrics = admin.get("/metrics").text
        assert admin.get("/api/status").json()["cluster"]["queues"] == {"steps": 0, "helpers": 9}
        assert "1 of 1" in one.visitor("team", "admin").get("/progress").text
        assert one.client("team").get("/api/status").json()["cluster"] is None
    status = json.loads(fleet.folder.seed("status", "--json").stdout)
    job.gate.set()
    run.result()

    assert [beat["worker"] for beat in status["workers"]] == ["a"]
    assert status["cluster"]["workers"][0]["memory"] > 2**20
    assert 'seed_cluster_worker_steps{worker="a"} 1.0' in metrics
    assert 'seed_cluster_queue_length{queue="helpers"} 9.0' in metrics
    panels = json.loads((DEPLOY / "grafana.json").read_text())["panels"]
    asked = {
        name for panel in panels for target in panel["targets"] for name in re.findall(r"seed_\w+", target["expr"])
    }
    assert len(asked) > 10
    assert asked <= set(re.findall(r"# TYPE (\w+)", metrics))


def test_the_compose_file_publishes_no_database_and_nothing_beyond_its_host():
    services = yaml.safe_load((DEPLOY / "compose.yaml").read_text())["services"]
    ports = {name: service["ports"] for name, service in services.items() if "ports" in service}
    assert ports.keys() == {"ui", "serve"}
    assert all(port.startswith("127.0.0.1:") for published in ports.values() for port in published)


def test_a_worker_outside_a_cluster_says_what_it_needs(folder):
    folder.csv("rows", "id\n1\n")
    assert "cluster: {redis: URL, postgres: URL}" in folder.seed("worker", status=2).stderr
