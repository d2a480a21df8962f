"""A cluster's workers, queues and leader, read without Dagster or Celery."""

import msgspec

from seed_assets.errors import ClusterError
from seed_assets.orchestration.cluster import board, queues
from seed_assets.storage import heartbeats
from seed_assets.storage.cluster import postgres
from seed_assets.storage.cluster.places import Place

# The session that holds the leader's lock, for the schema {}.
LEADER = """
SELECT pid, application_name FROM pg_locks JOIN pg_stat_activity USING (pid)
WHERE locktype = 'advisory' AND granted AND (classid, objid, objsubid) = (hashtext({})::oid, 1, 2)"""


class Standing(msgspec.Struct, frozen=True):
    workers: list[heartbeats.Worker]
    lost: list[str]  # the names of those among them that have missed their heartbeat
    queues: dict[str, int] | None  # None while Redis is away
    leader: str | None


def standing(place: Place) -> Standing:
    workers = sorted(heartbeats.read_workers(place.root), key=lambda worker: worker.name)
    lost = [worker.name for worker in workers if worker.silent > place.heartbeat]
    try:
        lengths = {queue: len(board.wanted(place, ids)) for queue, ids in queues.waiting(place).items()}
    except ClusterError:
        lengths = None
    leader = next((name for _, name in postgres.ask(place, LEADER.format("$1"), place.schema)), None)
    return Standing(workers, lost, lengths, leader)
