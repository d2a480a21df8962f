"""The steps of sources and datasets as threads of their run, where Dagster's executor would start a process for each.

All that such a step does is to wait for a worker and tell Dagster the result. A process would load Dagster and plan
the whole run again for that.
"""

import threading
from collections import deque
from collections.abc import Collection, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass, field
from typing import Any

import dagster as dg
from dagster._core.execution.context.system import PlanExecutionContext, PlanOrchestrationContext
from dagster._core.execution.plan.execute_plan import _trigger_hook, dagster_event_sequence_for_step
from dagster._core.execution.plan.plan import ExecutionPlan
from dagster._core.execution.plan.state import KnownExecutionState
from dagster._core.execution.plan.step import ExecutionStep
from dagster._core.executor import multiprocess

from seed_assets.orchestration import instance, plans

_TICK = 0.1
_in_a_process = multiprocess.execute_step_out_of_process


@dataclass(frozen=True)
class _Run:
    context: PlanOrchestrationContext
    plan: ExecutionPlan
    steps: Collection[str]
    shared: PlanExecutionContext | None
    threads: set["StepThread"] = field(default_factory=set)
    bell: threading.Event = field(default_factory=threading.Event)


_runs: dict[str, _Run] = {}


class StepThread(threading.Thread):
    def __init__(self, run: _Run, step: ExecutionStep, state: KnownExecutionState, stop: threading.Event) -> None:
        super().__init__(daemon=True)
        self._run, self._step, self._state, self.stop = run, step, state, stop
        self._events: list[dg.DagsterEvent] = []
        self.news: deque[dg.DagsterEvent | BaseException | None] = deque()  # None is the end

    def run(self) -> None:
        try:
            with self._resources() as resources:
                context = resources.for_step(self._step, self._state)
                for event in dagster_event_sequence_for_step(context):
                    self._note(event)
                for event in _trigger_hook(context, list(self._events)):
                    self._note(event)
        except BaseException as error:
            if not any(event.is_resource_init_failure for event in self._events):  # for which the executor fails it
                self._tell(error)
        self._tell(None)

    def _resources(self) -> AbstractContextManager[PlanExecutionContext]:
        run = self._run
        if run.shared:
            return nullcontext(run.shared)
        return plans.with_resources(run.context, plans.subset(run.context, run.plan, {self._step.key}), self._note)

    def _note(self, event: dg.DagsterEvent) -> None:
        self._events.append(event)
        self._tell(event)

    def _tell(self, news: dg.DagsterEvent | BaseException | None) -> None:
        self.news.append(news)
        self._run.bell.set()


@contextmanager
def using(context: PlanOrchestrationContext, plan: ExecutionPlan, steps: Collection[str]) -> Iterator[None]:
    """These steps of the run become threads. None outlives the run, which holds their locks."""
    instance.set_up_logging_once(context.instance)
    # A project's resource may belong to the thread that made it, or keep other steps out for as long as it is open.
    is_shared = not plans.has_own_resources(context)
    with plans.with_resources(context, plans.subset(context, plan, steps)) if is_shared else nullcontext() as shared:
        run = _runs[context.run_id] = _Run(context, plan, steps, shared)
        try:
            yield
        finally:
            del _runs[context.run_id]
            for thread in run.threads:
                thread.stop.set()
            for thread in run.threads:
                thread.join()


def _execute(*arguments: Any) -> Iterator[dg.DagsterEvent | None]:
    """As `execute_step_out_of_process`, which still serves a project's own steps and any other executor's runs."""
    _, _, context, step, _, processes, stops, _, known_state, _ = arguments
    if not (run := _runs.get(context.run_id)) or step.key not in run.steps:
        yield from _in_a_process(*arguments)
        return
    thread = processes[step.key] = StepThread(run, step, known_state, stops[step.key])
    run.threads.add(thread)
    thread.start()
    while True:
        if not thread.news:
            # The executor asks each step in turn, so none may wait while another has something to say.
            run.bell.clear()
            if not any(other.news for other in run.threads):
                run.bell.wait(_TICK / len(run.threads))
            yield None
        elif isinstance(news := thread.news.popleft(), BaseException):
            raise news
        elif news:
            yield news
        else:
            run.threads.remove(thread)
            return


multiprocess.execute_step_out_of_process = _execute  # type: ignore[assignment]
