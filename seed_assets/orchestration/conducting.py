"""The whole of `seed run`: starts a Dagster run for what is due, and gathers what came of each."""

import gc
import importlib
import time
import uuid
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple, Protocol

from seed_assets.config.dataset import Dataset
from seed_assets.config.project import Project
from seed_assets.config.source import Source
from seed_assets.orchestration import capacity, deliveries, outcomes, refreshing, selecting
from seed_assets.orchestration.outcomes import DatasetOutcome, Outcome, Report, SourceOutcome
from seed_assets.orchestration.selecting import Request
from seed_assets.orchestration.workers import head_start, pool
from seed_assets.orchestration.workers.jobs import Commission
from seed_assets.sources.results import Mode
from seed_assets.sources.supplied import supplier_of
from seed_assets.storage import heartbeats

if TYPE_CHECKING:
    from seed_assets.orchestration.launching import Launcher

_POLL_SECONDS = 0.1
_SOURCES_PER_RUN = 64  # a run holds the lock of each, which is an open file


class Audience(Protocol):
    """Assets are named as in `sources/<id>`."""

    def began(self, asset: str, partitions: int) -> None: ...
    def beat(self, beats: Sequence[heartbeats.Heartbeat]) -> None: ...
    def notice(self, message: str) -> None: ...
    def ended(self, asset: str, outcome: Outcome) -> None: ...


@dataclass(frozen=True)
class _Batch:
    """What the sources of one Dagster run have in common."""

    priority: int
    scheme: str
    mode: Mode
    keys: tuple[str, ...]
    alone: str  # the id of a source that has to wait for another run, and must hold up no other


class _Run(NamedTuple):
    id: str
    batch: _Batch
    seats: dict[str, int]  # how many workers each of its sources can use


def conduct(project: Project, request: Request, audience: Audience, verbose: bool = False) -> Report:
    began = time.time()
    sources, datasets = selecting.select(project, request.names)
    selecting.check(project, sources, request)
    with _Conductor(project, request, audience, verbose) as conductor:
        conductor.collect(sources)
        conductor.build(datasets)
        # Even when nothing ran: the project may have been moved, or a source taken out of it.
        error = refreshing.refresh(project)
    return Report(
        {source.id: conductor.sources[source.id] for source in sources},
        {dataset.name: conductor.datasets[dataset.name] for dataset in datasets},
        error,
        deliveries.deliver(project, retry_before=began),
    )


class _Conductor(ExitStack):
    def __init__(self, project: Project, request: Request, audience: Audience, verbose: bool) -> None:
        super().__init__()
        self._project, self._request, self._audience, self._verbose = project, request, audience, verbose
        self.sources: dict[str, SourceOutcome] = {}
        self.datasets: dict[str, DatasetOutcome] = {}
        self.enter_context(pool.kept())

    @cached_property
    def _launcher(self) -> "Launcher":
        """Dagster is not imported until there is something to run."""
        gc.disable()
        from seed_assets.orchestration.launching import Launcher

        launcher = self.enter_context(Launcher(self._project, self._verbose))
        gc.freeze()
        gc.enable()
        return launcher

    def collect(self, sources: Sequence[Source]) -> None:
        waiting = list(sources)
        while unfinished := {source.id for source in sources} - self.sources.keys():
            ready = [s for s in waiting if not (supplier := supplier_of(s)) or supplier.source not in unfinished]
            if ready:
                waiting = [source for source in waiting if source not in ready]
                self._start(ready)
            else:
                self._listen()

    def build(self, datasets: Sequence[Dataset]) -> None:
        stale = self._stale(datasets)
        if stale:
            for name in stale:
                self._audience.began(f"datasets/{name}", 1)
            self._launcher.build(stale)
            while any(name not in self.datasets for name in stale):
                self._listen()

    def _stale(self, datasets: Sequence[Dataset]) -> list[str]:
        if not datasets:
            return []
        from seed_assets.datasets.results import read_result
        from seed_assets.datasets.staleness import is_stale
        from seed_assets.publishing.standing import is_due

        stale: list[str] = []
        for dataset in datasets:
            result = read_result(self._project.root, dataset.name)
            behind = is_stale(self._project, dataset) or is_due(self._project, dataset)
            if not result or behind or set(stale).intersection(dataset.dataset_inputs):
                stale.append(dataset.name)
            else:
                self.datasets[dataset.name] = outcomes.of_dataset(self._project, dataset, result)
        return stale

    def _start(self, sources: Sequence[Source]) -> None:
        batches: dict[_Batch, list[Source]] = {}
        for source in sources:
            try:
                batch = self._batch_of(source)
            except Exception as error:
                outcomes.record_failure(self._project.root, source.id, outcomes.explain(error))
                self._end(source.id, SourceOutcome("failed", outcomes.explain(error)))
                continue
            if batch:
                batches.setdefault(batch, []).append(source)
                self._audience.began(f"sources/{source.id}", len(batch.keys))
            else:
                self.sources[source.id] = SourceOutcome(ran=False)
        runs = [
            _Run(str(uuid.uuid4()), batch, {s.id: self._seats(s, batch) for s in members[at : at + _SOURCES_PER_RUN]})
            for batch, members in batches.items()
            for at in range(0, len(members), _SOURCES_PER_RUN)
        ]
        if "_launcher" not in vars(self) and not self._project.settings.cluster:
            self._give_a_head_start(runs)
        for run, batch, seats in runs:
            self._launcher.collect(run, seats, batch.mode, batch.keys if batch.scheme else None)

    def _seats(self, source: Source, batch: _Batch) -> int:
        return 0 if batch.alone else capacity.shares(self._project, source, batch.keys) or 1

    def _give_a_head_start(self, runs: Sequence[_Run]) -> None:
        room = capacity.workers(self._project)
        for run, batch, seats in runs:
            if room > 0 and not batch.alone:
                shares = {Commission(run, id, batch.keys, batch.mode): count for id, count in seats.items()}
                self.enter_context(head_start.given(self._project, shares, room))
                room -= sum(seats.values())

    def _batch_of(self, source: Source) -> _Batch | None:
        keys = selecting.work_of(self._project, source, self._request)
        if keys is None:
            return None
        mode, busy = selecting.mode_of(source, self._request), capacity.is_running(self._project.root, source.id)
        scheme = repr((source.partition, source.timezone)) if source.partition else ""
        return _Batch(source.priority, scheme, mode, tuple(keys), source.id if busy else "")

    def _listen(self) -> None:
        match self._launcher.next_news(_POLL_SECONDS):
            case str(message):
                self._audience.notice(message)
            case (name, outcome):
                self._end(name, outcome)
            case None:
                importlib.import_module("seed_assets.storage.warehouse")  # now, while there is only waiting to do
                beats = heartbeats.read_all(self._project.root)
                self._audience.beat([beat for beat in beats if beat.run in self._launcher.run_ids])

    def _end(self, name: str, outcome: Outcome) -> None:
        if isinstance(outcome, SourceOutcome):
            self.sources[name] = outcome
            self._audience.ended(f"sources/{name}", outcome)
        else:
            self.datasets[name] = outcome
            self._audience.ended(f"datasets/{name}", outcome)
