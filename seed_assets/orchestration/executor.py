"""Dagster's multiprocess executor, or a cluster's, inside the locks of the run's sources and under a watchdog."""

import time
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, suppress
from functools import partial

import dagster as dg
from dagster._core.errors import raise_execution_interrupts
from dagster._core.events import EngineEventData
from dagster._core.execution.context.system import PlanOrchestrationContext
from dagster._core.execution.plan.plan import ExecutionPlan
from dagster._core.execution.plan.step import IExecutionStep
from dagster._core.execution.retries import RetryMode
from dagster._core.executor.multiprocess import MultiprocessExecutor

from seed_assets.config.project import Project
from seed_assets.errors import SeedError
from seed_assets.orchestration import (
    capacity,
    deliveries,
    events,
    home,
    instance,
    orders,
    outcomes,
    plans,
    threads,
)
from seed_assets.orchestration.cluster.setting import cluster_of
from seed_assets.orchestration.refreshing import Refresher, is_left_to_the_run
from seed_assets.orchestration.workers import head_start, pool
from seed_assets.orchestration.workers.watchdog import Watchdog
from seed_assets.storage import locks
from seed_assets.storage.cluster.places import Place

NAME = "seed"


def executor_of(project: Project) -> dg.ExecutorDefinition:
    @dg.executor(
        name=NAME, config_schema=orders.EXECUTOR_CONFIG, requirements=dg.multiple_process_executor_requirements()
    )
    def executor(context: dg.InitExecutorContext) -> dg.Executor:
        steps = context.executor_config.get("steps")
        at_once = steps if isinstance(steps, int) else capacity.workers(project)
        return Supervised(project, MultiprocessExecutor(RetryMode.ENABLED, at_once))

    return executor


def is_supervised(context: dg.OpExecutionContext) -> bool:
    """Under any other executor, as in `dagster.materialize`, nothing holds locks between steps or delivers events."""
    return context.job_def.executor_def.name == NAME


class Supervised(dg.Executor):
    def __init__(self, project: Project, inner: dg.Executor) -> None:
        self._project, self._inner = project, inner

    @property
    def retries(self) -> RetryMode:
        return self._inner.retries

    def execute(
        self, plan_context: PlanOrchestrationContext, execution_plan: ExecutionPlan
    ) -> Iterator[dg.DagsterEvent]:
        context, root = plan_context, self._project.root
        began, conducted = time.time(), instance.PROCESS_TAG in context.dagster_run.tags
        steps = {key: execution_plan.get_step_by_key(key) for key in execution_plan.step_keys_to_execute}
        sources = {key: id for key, step in steps.items() if (id := (step.tags or {}).get(events.SOURCE_TAG))}
        ours = {key for key, step in steps.items() if key in sources or events.DATASET_TAG in (step.tags or {})}
        notify = partial(_notify, context)
        inner, tokens = self._inner, dict[str, str]()
        with ExitStack() as stack:
            if place := cluster_of(self._project):
                if others := steps.keys() - ours:
                    raise SeedError(f"a cluster's workers run only sources and datasets, and not {min(others)}")
                from seed_assets.orchestration.cluster import dispatching, runs

                stack.enter_context(runs.alive(root, _shared_history(place, context), context.run_id))
                inner = dispatching.ClusterExecutor(self._project, place, tokens, notify)
            elif not conducted:
                context.instance.add_run_tags(context.run_id, instance.process_tag())
            held = {id: stack.enter_context(ExitStack()) for id in sources.values()}
            # Every run takes its locks in the same order, so no two can wait for each other.
            with raise_execution_interrupts():
                for id in sorted(held):
                    if lock := head_start.lock_of(context.run_id, id):
                        held[id].enter_context(lock)
                        held[id].callback(head_start.end, context.run_id, id)
                        continue
                    waiting = partial(notify, f"sources/{id}: waiting for another run of it to end")
                    tokens[id] = held[id].enter_context(locks.holding(root, capacity.source_lock(id), waiting))
            if idle := self._idle_shares(context, steps):
                for key in idle:
                    yield dg.DagsterEvent.step_skipped_event(
                        context.for_step(execution_plan.get_executable_step_by_key(key))
                    )
                execution_plan = plans.subset(context, execution_plan, steps.keys() - idle)
            stack.enter_context(Watchdog(root, context.run_id, context.log.info, notify))
            if ours and not place:
                stack.enter_context(pool.kept())
                stack.enter_context(threads.using(context, execution_plan, ours))
            refresher, reported = stack.enter_context(Refresher(self._project, context.log.warning)), set()
            for event in inner.execute(context, execution_plan):
                step = event.step_key or ""
                if step not in ours:
                    yield event
                    continue
                if event.is_step_up_for_retry:
                    notify(f"{events.asset_of(steps[step])}: {events.retry_in(event)}")
                elif events.outcome_in(event):
                    reported.add(step)
                    if step in sources and is_left_to_the_run(self._project, context.dagster_run.asset_selection):
                        refresher.ask()
                elif step in sources and (event.is_step_success or event.is_step_failure):
                    if event.is_step_failure and step not in reported:
                        outcomes.record_failure(root, sources[step], events.failure_in(event))
                    if events.SHARE_TAG not in (steps[step].tags or {}):
                        held[sources[step]].close()
                elif event.is_step_failure and step not in reported:
                    name = events.asset_of(steps[step]).partition("/")[2]
                    outcomes.record_dataset_failure(root, name, events.failure_in(event))
                yield event
        if not conducted:  # `seed run` delivers after the last of its runs, so that no subscriber holds one up
            for problem in deliveries.deliver(self._project, retry_before=began):
                context.log.warning(problem)

    def _idle_shares(self, context: PlanOrchestrationContext, steps: Mapping[str, IExecutionStep]) -> list[str]:
        """The `collect` steps that this run has no work for. Starting one costs more than a small source does."""
        needed: dict[str, int] = {}
        idle = []
        for key, step in steps.items():
            tags = step.tags or {}
            if events.SHARE_TAG in tags:
                source = self._project.sources[tags[events.SOURCE_TAG]]
                if source.id not in needed:
                    needed[source.id] = 0
                    with suppress(Exception):  # `commit` will meet the same error, and report it
                        order = orders.order_of(self._project, source, context.dagster_run, context.instance)
                        needed[source.id] = capacity.shares(self._project, source, order.keys)
                if int(tags[events.SHARE_TAG]) >= needed[source.id]:
                    idle.append(key)
        return idle


def _shared_history(place: Place, context: PlanOrchestrationContext) -> dg.DagsterInstance:
    from seed_assets.orchestration.cluster import runs

    if instance.is_shared(context.instance):
        return context.instance
    shared = instance.open_shared(place, home.own_home(place.root).resolve())
    runs.copy(context.dagster_run, context.instance, shared)
    return shared


def _notify(context: PlanOrchestrationContext, message: str) -> None:
    dg.DagsterEvent.engine_event(context, message, EngineEventData(metadata={events.NOTICE: True}))
