"""Dagster runs side by side in this process, each on a thread of its own."""

import logging
import queue
import sqlite3
import sys
import threading
from collections import deque
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import dagster as dg
import sqlalchemy
from dagster._core import code_pointer
from dagster._core.code_pointer import ModuleCodePointer
from dagster._core.definitions.assets.job.asset_job import IMPLICIT_ASSET_JOB_NAME
from dagster._core.definitions.reconstruct import ReconstructableJob, ReconstructableRepository
from dagster._core.execution.api import execute_run_iterator

from seed_assets.config.project import Project
from seed_assets.errors import SeedError
from seed_assets.orchestration import capacity, events, factory, naming, orders, outcomes
from seed_assets.orchestration.cluster.setting import cluster_of
from seed_assets.orchestration.instance import open_instance, open_runs, process_tag
from seed_assets.orchestration.outcomes import Outcome, SourceOutcome
from seed_assets.orchestration.workers import pool
from seed_assets.sources.results import Mode

# A message for the console, or the name of a source or dataset that has ended, with its outcome.
News = str | tuple[str, Outcome]


@dataclass
class _Launch:
    kind: str
    unfinished: dict[str, int]  # with the number of workers that each can use
    assets: frozenset[dg.AssetKey]
    config: dict[str, Any]
    id: str | None = None


def _steady_the_import_path(project: Project) -> None:
    """A thread that is importing skips an entry of `sys.path` when another takes one out, and so misses a library.

    Dagster does that each time that it loads the definitions, and Celery unless the current folder is there already.
    """
    code_pointer.load_python_module = cache(code_pointer.load_python_module)
    if project.settings.cluster:
        sys.path.append(str(Path.cwd()))


class Launcher:
    def __init__(self, project: Project, verbose: bool) -> None:
        self._project = factory.planned = project
        _steady_the_import_path(project)
        if not verbose:
            logging.getLogger("dagster").setLevel(logging.ERROR)
        self._loggers = {"loggers": {"console": {"config": {"log_level": "DEBUG" if verbose else "CRITICAL"}}}}
        self._repository = ReconstructableRepository(ModuleCodePointer("seed_assets.definitions", "defs", None))
        self._job = ReconstructableJob(self._repository, IMPLICIT_ASSET_JOB_NAME)
        self._job.get_definition()
        try:
            self._instance = open_instance(project.root)
            open_runs(self._instance)
        except (OSError, sqlite3.Error, sqlalchemy.exc.DBAPIError) as error:
            raise SeedError(f"Dagster's history cannot be opened: {outcomes.explain(error)}") from None
        self._queued: deque[_Launch] = deque()
        self._threads: list[threading.Thread] = []
        self._news: queue.SimpleQueue[News] = queue.SimpleQueue()
        self._cancelled = threading.Event()
        self._started: list[_Launch] = []
        self.run_ids: set[str] = set()

    def __enter__(self) -> "Launcher":
        return self

    def __exit__(self, error: type[BaseException] | None, *_: object) -> None:
        try:
            for thread in self._threads if not error else ():
                thread.join()
        finally:
            if error or any(thread.is_alive() for thread in self._threads):
                self._cancel()

    def collect(self, id: str, seats: dict[str, int], mode: Mode, keys: Sequence[str] | None) -> None:
        assets = frozenset(map(naming.source_key, seats))
        self._queued.append(_Launch(naming.SOURCES, seats, assets, orders.run_config(mode, keys), id))

    def build(self, names: Sequence[str]) -> None:
        assets = frozenset(naming.built_keys(names))
        config = orders.run_config("due", steps=capacity.builders(self._project))
        self._queued.append(_Launch(naming.DATASETS, dict.fromkeys(names, 1), assets, config))

    def next_news(self, timeout: float) -> News | None:
        while self._queued and self._has_room():
            self._started.append(self._queued.popleft())
            self._start(self._started[-1])
        try:
            return self._news.get(timeout=timeout)
        except queue.Empty:
            return None

    def _has_room(self) -> bool:
        """A worker that waits for a seat takes memory all the same, and has no regard for priority."""
        wanted = sum(sum(launch.unfinished.values()) for launch in self._started)
        return wanted < capacity.workers(self._project)

    def _start(self, launch: _Launch) -> None:
        job = self._job.get_subset(asset_selection=launch.assets)
        try:
            run = self._instance.create_run_for_job(
                self._job.get_definition(),
                run_id=launch.id,
                run_config=launch.config | self._loggers,
                tags=process_tag(),
                asset_selection=launch.assets,
                job_code_origin=job.get_python_origin(),
            )
        except Exception as error:
            self._give_up(launch, outcomes.explain(error))
            return
        self.run_ids.add(run.run_id)
        self._instance.add_event_listener(run.run_id, self._pass_on_notice)
        self._threads.append(threading.Thread(target=self._follow, args=(launch, job, run), daemon=True))
        self._threads[-1].start()

    def _follow(self, launch: _Launch, job: ReconstructableJob, run: dg.DagsterRun) -> None:
        reason, passed_over = "its run ended before it did", False
        try:
            for event in execute_run_iterator(job, run, self._instance):
                if self._cancelled.is_set():
                    threading.Event().wait()  # to go on would replace the workers that were just ended
                if outcome := events.outcome_in(event):
                    self._end(launch, event.asset_observation_data.asset_observation.asset_key.path[-1], outcome)
                elif event.is_step_failure:
                    self._fail(launch, self._name_of(job, event), events.failure_in(event))
                    passed_over = launch.kind == naming.DATASETS
                elif event.is_job_failure and getattr(event.event_specific_data, "error", None):
                    reason = events.failure_in(event)
                elif event.event_type == dg.DagsterEventType.RUN_CANCELED:
                    reason, passed_over = "its run was cancelled", False
        except Exception as error:
            reason = outcomes.explain(error)
        if passed_over and launch.unfinished:
            # Dagster passes over what lies downstream of a failure, but that can be built from what is stored.
            rest, launch.unfinished = list(launch.unfinished), {}
            self.build(rest)
        self._give_up(launch, reason)

    def _name_of(self, job: ReconstructableJob, event: dg.DagsterEvent) -> str:
        assert event.node_handle
        tags = job.get_definition().get_node(event.node_handle).tags
        return tags.get(events.SOURCE_TAG) or tags[events.DATASET_TAG]

    def _pass_on_notice(self, entry: dg.EventLogEntry) -> None:
        if entry.dagster_event and (notice := events.notice_in(entry.dagster_event)):
            self._news.put(notice)

    def _give_up(self, launch: _Launch, reason: str) -> None:
        for name in list(launch.unfinished):
            if launch.kind == naming.SOURCES:
                outcomes.record_failure(self._project.root, name, reason)
            self._fail(launch, name, reason)

    def _fail(self, launch: _Launch, name: str, error: str) -> None:
        if launch.kind == naming.SOURCES:
            self._end(launch, name, SourceOutcome("failed", error))
        else:
            self._end(launch, name, outcomes.of_failed_dataset(self._project.root, name, error))

    def _end(self, launch: _Launch, name: str, outcome: Outcome) -> None:
        if name in launch.unfinished:
            del launch.unfinished[name]
            self._news.put((name, outcome))

    def _cancel(self) -> None:
        """The engine loses nothing to a kill, and a worker inside a long query would not heed anything gentler."""
        self._cancelled.set()
        if place := cluster_of(self._project):
            from seed_assets.orchestration.cluster import board

            for id in self.run_ids:
                board.close(place, id, patience=2)
        else:
            pool.end_tasks()
        with suppress(sqlalchemy.exc.DBAPIError):
            for run in self._instance.get_runs(dg.RunsFilter(run_ids=list(self.run_ids))) if self.run_ids else ():
                if not run.is_finished:
                    self._instance.report_run_canceled(run, "The run was interrupted. The next one carries on.")
