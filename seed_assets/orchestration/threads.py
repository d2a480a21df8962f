"""The steps of sources and datasets as threads of their run, where Dagster's executor would start a process for each.

All that such a step does is to wait for a worker and tell Dagster the result. A process would load Dagster and plan
the whole run again for that.
"""

import threading
from collections import deque
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

import dagster as dg
from dagster._core.execution.context.system import PlanExecutionContext, StepExecutionContext
from dagster._core.execution.plan.execute_plan import _trigger_hook, dagster_event_sequence_for_step
from dagster._core.executor import multiprocess

from seed_assets.orchestration.workers.watchdog import Watchdog

_TICK = 0.1
_in_a_process = multiprocess.execute_step_out_of_process


@dataclass(frozen=True)
class _Run:
    context: PlanExecutionContext
    steps: Collection[str]
    watchdog: Watchdog
    threads: set["StepThread"] = field(default_factory=set)
    bell: threading.Event = field(default_factory=threading.Event)


_runs: dict[str, _Run] = {}


class StepThread(threading.Thread):
    def __init__(self, run: _Run, context: StepExecutionContext, stop: threading.Event) -> None:
        super().__init__(daemon=True)
        self._run, self._context, self.stop, self.watchdog = run, context, stop, run.watchdog
        self.news: deque[dg.DagsterEvent | BaseException | None] = deque()  # None is the end

    def run(self) -> None:
        events = []
        try:
            for event in dagster_event_sequence_for_step(self._context):
                events.append(event)
                self._tell(event)
            for event in _trigger_hook(self._context, events):
                self._tell(event)
        except BaseException as error:
            self._tell(error)
        self._tell(None)

    def _tell(self, news: dg.DagsterEvent | BaseException | None) -> None:
        self.news.append(news)
        self._run.bell.set()


@contextmanager
def using(context: PlanExecutionContext, steps: Collection[str], watchdog: Watchdog) -> Iterator[None]:
    """These steps of the run become threads. None outlives the run, which holds their locks."""
    run = _runs[context.run_id] = _Run(context, steps, watchdog)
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
    thread = processes[step.key] = StepThread(run, run.context.for_step(step, known_state), stops[step.key])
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
