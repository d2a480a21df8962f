"""The sensors that keep a project up to date while `seed ui` runs."""

import time
from collections.abc import Callable, Iterator
from datetime import UTC, datetime

import dagster as dg
import msgspec

from seed_assets.config.project import Project
from seed_assets.config.schedules import next_due
from seed_assets.config.source import Source
from seed_assets.errors import SeedError
from seed_assets.orchestration import capacity, deliveries, naming, orders, outcomes, selecting
from seed_assets.orchestration.instance import open_runs
from seed_assets.sources.supplied import supplier_of
from seed_assets.storage.status import read_status

_INTERVAL = 5
# How long before the same work is tried again, and the longest that a dataset waits for its inputs to come to rest.
_PATIENCE = 600


class Mark(msgspec.Struct, frozen=True, array_like=True):
    """When a sensor last acted for one source or dataset, and on what."""

    at: float
    subject: str = ""

    def is_recent(self, subject: str) -> bool:
        return subject == self.subject and time.time() - self.at < _PATIENCE


Marks = dict[str, Mark]
_NEVER = Mark(0)


def sensors_of(project: Project) -> list[dg.SensorDefinition]:
    looks = (due_sources, inbox, stale_datasets) if project.sources else ()
    return [_sensor(project, look) for look in (*looks, outbox)]


def due_sources(project: Project, busy: set[dg.AssetKey], marks: Marks) -> Iterator[dg.RunRequest]:
    """Runs each source when its `schedule` says so: once, however many times were missed."""
    now, due, instants = datetime.now(UTC), [], {}
    for source in project.sources.values():
        if not source.schedule:
            marks.pop(source.id, None)
            continue
        if source.id not in marks:
            status = read_status(project.root, source.id)
            marks[source.id] = Mark((status.ran_at if status and status.ran_at else now).timestamp())
        instant = instants[source.id] = next_due(source, datetime.fromtimestamp(marks[source.id].at, UTC))
        if instant and instant <= now and naming.source_key(source.id) not in busy:
            due.append(source)
    coming = busy | {naming.source_key(source.id) for source in due}
    for source in sorted(due, key=lambda source: -source.priority):
        if not ((supplier := supplier_of(source)) and naming.source_key(supplier.source) in coming):
            marks[source.id] = Mark(now.timestamp())
            # A daemon that dies between starting a run and storing the marks leaves its successor the same instant.
            yield from _collect(project, source, once=f"{source.id} {instants[source.id]}")


def inbox(project: Project, busy: set[dg.AssetKey], marks: Marks) -> Iterator[dg.RunRequest]:
    """Collects a file that was dropped into `data/inbox/<source>/`, once it has finished arriving."""
    from seed_assets.datasets.staleness import digest
    from seed_assets.sources.inbox import arrived, dropped

    for source in project.sources.values():
        if naming.source_key(source.id) not in busy and arrived(project, source):
            files = digest(dropped(project.root, source))
            if not marks.get(source.id, _NEVER).is_recent(files):
                marks[source.id] = Mark(time.time(), files)
                yield from _collect(project, source)


def stale_datasets(project: Project, busy: set[dg.AssetKey], marks: Marks) -> Iterator[dg.RunRequest]:
    """Builds each dataset whose inputs or config have changed, whether or not their runs succeeded."""
    from seed_assets.datasets.staleness import is_stale, upstream_of
    from seed_assets.publishing.standing import is_due

    chosen: list[str] = []
    for name, dataset in project.datasets.items():
        if naming.dataset_key(name) in busy:
            continue
        behind = is_stale(project, dataset) or is_due(project, dataset, remote=False)
        if not (behind or set(chosen).intersection(dataset.dataset_inputs)):
            marks.pop(name, None)
            continue
        upstream, mark = upstream_of(project, dataset), marks.get(name, _NEVER)
        if not any(upstream.sources.values()) or mark.is_recent(upstream.basis):
            continue
        if busy.intersection([*map(naming.source_key, upstream.sources), *map(naming.dataset_key, upstream.datasets)]):
            if mark.subject != "waiting":
                mark = marks[name] = Mark(time.time(), "waiting")
            if mark.is_recent("waiting"):
                continue
        marks[name] = Mark(time.time(), upstream.basis)
        chosen.append(name)
    if chosen:
        config = orders.run_config("due", steps=capacity.builders(project))
        yield dg.RunRequest(asset_selection=naming.built_keys(chosen), run_config=config)


def outbox(project: Project, busy: set[dg.AssetKey], marks: Marks) -> Iterator[dg.RunRequest]:
    """Sends the events and alerts that wait for a retry, or for their hour. It starts no run."""
    deliveries.deliver(project)
    yield from ()


def _collect(project: Project, source: Source, once: str | None = None) -> Iterator[dg.RunRequest]:
    try:
        keys = selecting.work_of(project, source, selecting.Request())
    except Exception as error:  # it must not keep the other sources from their runs
        outcomes.record_failure(project.root, source.id, outcomes.explain(error))
        return
    if keys is not None:
        yield dg.RunRequest(
            run_key=once,
            asset_selection=[naming.source_key(source.id)],
            run_config=orders.run_config("due", keys if source.partition else None),
            tags={"dagster/priority": str(source.priority)},
        )


def _sensor(
    project: Project, look: Callable[[Project, set[dg.AssetKey], Marks], Iterator[dg.RunRequest]]
) -> dg.SensorDefinition:
    @dg.sensor(
        name=look.__name__,
        description=look.__doc__,
        asset_selection=dg.AssetSelection.all() if project.sources else None,
        minimum_interval_seconds=_INTERVAL,
        default_status=dg.DefaultSensorStatus.RUNNING,
    )
    def sensor(context: dg.SensorEvaluationContext) -> dg.SensorResult:
        marks = msgspec.json.decode(context.cursor or "{}", type=Marks)
        busy = {asset for run in open_runs(context.instance) for asset in run.asset_selection or ()}
        try:
            return dg.SensorResult(list(look(project, busy, marks)), cursor=msgspec.json.encode(marks).decode())
        except Exception as error:
            failure = SeedError(outcomes.explain(error))
        # Outside the handler, or Dagster would store the first error, with any secret in it, as its context.
        raise failure

    return sensor
