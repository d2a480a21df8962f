"""Prometheus metrics, worked out from stored state each time, so that every server gives the same ones."""

import time
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, get_args

from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from seed_assets.publishing import outbox
from seed_assets.server import catalogue
from seed_assets.server.permissions import Caller
from seed_assets.server.status import status
from seed_assets.storage.status import Status, read_status

if TYPE_CHECKING:
    from seed_assets.orchestration.cluster.standing import Standing

_OF_MACHINES = {
    "steps": ("busy", "The steps that it is running."),
    "slots": ("slots", "The steps that it has room for."),
    "cpu_cores": ("load", "The cores that it and its steps keep busy."),
    "memory_bytes": ("memory", "Its memory, with that of its steps."),
    "pages_per_second": ("rate", "Its replies a second, of late."),
}
_OF_WORKERS = {
    "pages_per_second": ("rate", "Replies a second, over the last few seconds."),
    "queue_length": ("waiting", "Requests that are queued or in flight."),
    "running_requests": ("requests", "Requests so far, of the workers that are running."),
    "running_errors": ("failed_requests", "Failed requests so far, of the workers that are running."),
    "running_records": ("records", "Records so far, of the workers that are running."),
}
_OUTCOMES = ("sound", "suspect", "duplicates", "filtered")


@dataclass(frozen=True)
class Metrics(Collector):
    caller: Caller

    def collect(self) -> Iterator[Metric]:
        caller = self.caller
        now = status(caller)
        beats = now["workers"]
        yield _gauge("workers", "Worker processes at work.", "", [(sum(b.phase != "queued" for b in beats),)])
        yield _gauge("worker_memory_bytes", "The memory of all workers.", "", [(sum(b.memory for b in beats),)])
        for name, (attribute, about) in _OF_WORKERS.items():
            sums = [
                (id, sum(getattr(b, attribute) for b in beats if b.asset == f"sources/{id}")) for id in now["sources"]
            ]
            yield _gauge(name, about, "source", sums)
        yield from self._of_sources(now["sources"])
        if now["cluster"]:
            yield from _of_cluster(now["cluster"])
        built = {name: part for name, part in now["datasets"].items() if part["status"]}
        for name, key, about in (
            ("quality_ratio", "quality", "The quality score of the last build."),
            ("rows", "rows", "The rows of the last build."),
            ("suspect_rows", "suspect", "The suspect rows of the last build."),
            ("stale", "stale", "1 if its config or inputs have changed since the last build."),
        ):
            yield _gauge(f"dataset_{name}", about, "dataset", [(name, part[key]) for name, part in built.items()])
        failing = [(name, part["status"] in ("failed", "degraded")) for name, part in built.items()]
        yield _gauge("dataset_error", "1 if the last build failed or was degraded.", "dataset", failing)
        dates = [(m.resource_id, m.published_at.timestamp()) for m in catalogue.latest_metas(caller) if m.published_at]
        yield _gauge("dataset_published_timestamp_seconds", "When the latest version came out.", "dataset", dates)
        yield _gauge("held_versions", "Versions that wait for review.", "", [(len(catalogue.review_queue(caller)),)])
        if caller.is_admin:
            yield _gauge("outbox_events", "Events that are still to be delivered.", "", [(outbox.size(caller.root),)])
            yield _gauge("config_errors", "Mistakes in the config.", "", [(len(caller.project.errors),)])

    def _of_sources(self, ids: Iterable[str]) -> Iterator[Metric]:
        ran = [(id, found) for id in ids if (found := read_status(self.caller.root, id))]
        counts = [(id, outcome, getattr(s.stored, outcome)) for id, s in ran for outcome in _OUTCOMES]
        yield _gauge("source_records", "The stored records, by what became of them.", "source outcome", counts)
        shares = [(id, s.stored.duplicates / max(1, s.stored.records)) for id, s in ran]
        yield _gauge("source_duplicates_ratio", "The share of stored records that were duplicates.", "source", shares)
        states = [(id, state, s.status == state) for id, s in ran for state in get_args(Status)]
        yield _gauge("source_status", "1 for the status of the last run.", "source status", states)
        errors = [(id, len(s.failed_partitions) or s.status != "ok") for id, s in ran]
        yield _gauge("source_errors", "The partitions that stand failed; 1 for a failed whole.", "source", errors)
        times = [(id, s.succeeded_at.timestamp()) for id, s in ran if s.succeeded_at]
        yield _gauge("source_success_timestamp_seconds", "When a run last succeeded.", "source", times)


def _of_cluster(cluster: "Standing") -> Iterator[Metric]:
    up = [worker for worker in cluster.workers if worker.name not in cluster.lost]
    states = [(worker.name, worker in up) for worker in cluster.workers]
    yield _gauge("cluster_worker_up", "0 for a worker that has missed its heartbeat.", "worker", states)
    ages = [(worker.name, max(time.time() - worker.at, 0)) for worker in cluster.workers]
    yield _gauge("cluster_worker_heartbeat_age_seconds", "The time since its last beat.", "worker", ages)
    for name, (attribute, about) in _OF_MACHINES.items():
        yield _gauge(f"cluster_worker_{name}", about, "worker", [(w.name, getattr(w, attribute)) for w in up])
    for name, attribute in (("requests", "requests"), ("received_bytes", "bytes")):
        counter = CounterMetricFamily(f"seed_cluster_worker_{name}", "Since it joined.", labels=["worker"])
        for worker in up:
            counter.add_metric([worker.name], getattr(worker, attribute))
        yield counter
    yield _gauge("cluster_redis_up", "1 if Redis answers.", "", [(cluster.queues is not None,)])
    yield _gauge("cluster_queue_length", "Steps that wait for a worker.", "queue", (cluster.queues or {}).items())
    leaders = [(cluster.leader, 1)] if cluster.leader else []
    yield _gauge("cluster_leader", "1 for the `seed ui` whose daemon is active.", "process", leaders)


def _gauge(name: str, about: str, labels: str, samples: Iterable[tuple[str | float, ...]]) -> Metric:
    """A sample is its labels' values, and then its own."""
    gauge = GaugeMetricFamily(f"seed_{name}", about, labels=labels.split())
    for *values, value in samples:
        gauge.add_metric(list(map(str, values)), float(value))
    return gauge
