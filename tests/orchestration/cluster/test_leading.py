"""Several `seed ui` processes, of which one leads."""

import re
import signal
import socket
from datetime import UTC, datetime, timedelta

import pytest
import requests
import yaml

from seed_assets.storage.status import SourceStatus, write_status
from tests.support.fleet import eventually

pytestmark = pytest.mark.drill

LEADS, STANDS_BY = "now the leader", "Standing by"
BACKFILL = """mutation($keys: [String!]) {
  launchPartitionBackfill(backfillParams: {assetSelection: [{path: ["sources", "backfilled"]}], partitionNames: $keys})
  { __typename }
}"""


def make_due(folder, id):
    now = datetime.now(UTC)
    write_status(folder.load().root, id, SourceStatus("ok", ran_at=now - timedelta(days=1)))
    path = folder.root / f"config/sources/{id}.yaml"
    folder.write_yaml(path, yaml.safe_load(path.read_text()) | {"schedule": f"daily {now - timedelta(hours=1):%H:%M}"})


def test_a_standby_follows_a_frozen_and_then_a_killed_leader_and_no_schedule_is_missed_or_doubled(fleet, jobs, history):
    def runs_of(job):
        return [
            status
            for (status,) in history("SELECT status FROM @runs WHERE run_body LIKE $1 ORDER BY id", f'%"{job.id}"%')
        ]

    def start_ui():
        return fleet.start("ui", "--port", "0", root=fleet.mount())

    interrupted, later, backfilled = jobs["scheduled"], jobs["later"], jobs["backfilled"]
    make_due(fleet.folder, interrupted.id)
    uis = [start_ui(), start_ui()]
    fleet.workers("a")
    eventually(lambda: any(LEADS in ui.said for ui in uis) and any(STANDS_BY in ui.said for ui in uis))
    first, second = sorted(uis, key=lambda ui: LEADS not in ui.said)
    assert fleet.status()["leader"] == f"{socket.gethostname()}:{first.process.pid}"
    interrupted.is_stuck_on("a")

    first.signal_all(signal.SIGSTOP)
    second.says(LEADS)
    eventually(lambda: runs_of(interrupted) == ["FAILURE", "STARTED"])
    first.signal_all(signal.SIGCONT)
    first.says("no longer the leader")
    address = re.search(r"http://\S+", first.said)[0]
    query = {"query": BACKFILL, "variables": {"keys": list(map(str, range(40)))}}
    assert "LaunchBackfillSuccess" in requests.post(f"{address}/graphql", json=query, timeout=60).text
    interrupted.gate.set()
    backfilled.is_stuck_on("a")
    eventually(lambda: runs_of(backfilled) == ["STARTED"])

    second.kill()
    make_due(fleet.folder, later.id)
    later.gate.set()
    backfilled.gate.set()
    first.says(LEADS, times=2)
    eventually(lambda: "SUCCESS" in runs_of(later) and "SUCCESS" in runs_of(backfilled))
    eventually(lambda: "SUCCESS" in runs_of(interrupted))
    assert runs_of(later) == ["SUCCESS"]
    assert len(later.visits) == 40
    for job in (interrupted, later, backfilled):
        assert runs_of(job).count("SUCCESS") == 1
        assert job.has_every_row_once()
    assert first.interrupt() == 0
    assert fleet.status()["leader"] is None
