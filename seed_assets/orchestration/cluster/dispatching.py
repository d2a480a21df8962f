"""dagster-celery's executor, with steps that are sent again when their message or their worker is lost."""

import time
import uuid
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from typing import Any

import dagster as dg
from celery import Celery
from dagster._core.execution.context.system import PlanOrchestrationContext
from dagster._core.execution.plan.plan import ExecutionPlan
from dagster._core.execution.plan.state import KnownExecutionState
from dagster._core.execution.plan.step import ExecutionStep
from dagster._core.execution.retries import RetryMode
from dagster._serdes import serialize_value
from dagster_celery import core_execution_loop
from dagster_celery.executor import CeleryExecutor
from kombu.exceptions import OperationalError
from redis import RedisError

from seed_assets.config.project import Project
from seed_assets.errors import ClusterError
from seed_assets.orchestration import events
from seed_assets.orchestration.cluster import board, endings, queues
from seed_assets.orchestration.cluster.board import Ending, Entry
from seed_assets.storage import fencing
from seed_assets.storage.cluster import outages
from seed_assets.storage.cluster.places import Place
from seed_assets.storage.heartbeats import live_workers

core_execution_loop.TICK_SECONDS = _TICK = 0.1  # type: ignore[assignment]
_LOOK_EVERY = 0.5
_REMIND_EVERY = 60.0

_said: dict[str, float] = {}  # by all of this process's runs


class ClusterExecutor(CeleryExecutor):
    def __init__(
        self, project: Project, place: Place, tokens: Mapping[str, str], notify: Callable[[str], None]
    ) -> None:
        """`tokens` are those of the sources' locks."""
        super().__init__(RetryMode.ENABLED)  # type: ignore[no-untyped-call]
        self._project, self._place, self._tokens, self._notify = project, place, tokens, notify
        self._attempts: dict[str, _Attempt] = {}
        self._mishaps = Counter[tuple[str, str]]()
        self._read_at = self._looked_at = 0.0
        self._redis_missed_at = float("-inf")

    def app_args(self) -> dict[str, Any]:
        return {"config_source": queues.celery_settings(self._place), "set_as_current": False, "fixups": []}

    def execute(
        self, plan_context: PlanOrchestrationContext, execution_plan: ExecutionPlan
    ) -> Iterator[dg.DagsterEvent]:
        outages.be_patient()
        self._context = PlanOrchestrationContext(plan_context.plan_data, plan_context.log, self, None)
        try:
            yield from core_execution_loop.core_celery_execution_loop(self._context, execution_plan, self._submit)  # type: ignore[no-untyped-call]
        finally:
            with suppress(ClusterError):
                board.close(self._place, plan_context.run_id, patience=5)
            queues.sweep(self._place)

    def _submit(
        self,
        app: Celery,
        context: PlanOrchestrationContext,
        step: ExecutionStep,
        _: str,
        __: int,
        known: KnownExecutionState,
    ) -> "_Attempt":
        tags = step.tags or {}
        source, share = tags.get(events.SOURCE_TAG), int(tags[events.SHARE_TAG]) if events.SHARE_TAG in tags else None
        under = self._tokens[source] if source else None
        task = board.Task(context.run_id, step.key, serialize_value(known), events.asset_of(step), share, under)
        route = {"queue": self._queue_of(task, source), "priority": queues.level(self._project, source)}
        attempt = _Attempt(app, step, task, route, self._poll)
        self._attempts[attempt.id] = attempt
        board.post(self._place, attempt.id, task)
        attempt.send()
        return attempt

    def _queue_of(self, task: board.Task, source: str | None) -> str:
        """Partitions that a dead worker had begun do not wait behind other helpers. A crawl's pages need no help."""
        if not (source and task.share):
            return queues.STEPS
        is_overdue = self._mishaps[task.step, "lost"] or self._mishaps[task.step, "died"]
        return queues.STEPS if is_overdue and not self._project.sources[source].crawls else queues.HELPERS

    def _poll(self) -> None:
        if time.monotonic() - self._read_at < _TICK:
            return
        is_time_to_look = time.monotonic() - self._looked_at >= _LOOK_EVERY
        # The queues first: a message that has left them since is then seen with its worker.
        queued = self._look() if is_time_to_look else None
        entries = board.read(self._place, self._context.run_id)
        for id, attempt in list(self._attempts.items()):
            if id not in self._attempts:
                continue
            if ending := self._ending(attempt, entries.get(id)):
                self._end(attempt, ending)
            elif queued is not None and not entries[id].worker:
                attempt.send_if_lost(id in queued)
        is_calm = queued is not None and time.monotonic() - self._redis_missed_at > self._place.heartbeat / 3
        if is_calm and not all(entry.worker for entry in entries.values()) and not live_workers(self._place):
            self._say("No worker is up, so the run waits. Start one with `seed worker`.")
        self._read_at = time.monotonic()

    def _look(self) -> set[str] | None:
        self._looked_at = time.monotonic()
        fencing.check()
        board.renew(self._place, self._context.run_id)
        try:
            return set().union(*queues.waiting(self._place).values())
        except ClusterError as error:
            self._redis_missed_at = time.monotonic()
            self._say(f"The run waits for Redis: {str(error).partition(': ')[2]}")
            return None

    def _ending(self, attempt: "_Attempt", entry: Entry | None) -> Ending | None:
        if entry is None:
            return Ending("left", "the run was out of touch, so its worker gave the step up")
        # A worker does not beat without Redis, which is no fault of its own while the run has none either.
        silent = min(entry.silent, time.monotonic() - self._redis_missed_at)
        if not entry.ending and entry.worker and silent > self._place.heartbeat:
            return Ending("lost", f"worker {entry.worker} was silent for {self._place.heartbeat:g} s")
        return entry.ending

    def _end(self, attempt: "_Attempt", ending: Ending) -> None:
        task = attempt.task
        board.remove(self._place, attempt.id)
        if ending.how != "ended" and task.under:
            fencing.check()  # or the epoch may be another run's
            fencing.revoke(self._project.root, task.asset, task.share)
            if task.share is not None:
                board.free_piece(self._place, task.run, task.asset, task.share)
        self._mishaps[task.step, ending.how] += 1
        context = self._context.for_step(attempt.step)
        self._attempts.pop(attempt.id).events = endings.events_of(context, ending, self._mishaps[task.step, ending.how])
        if ending.how == "ended" and task.share is not None:
            self._withdraw_shares(task.asset)

    def _withdraw_shares(self, asset: str) -> None:
        """A share ends when there is no work left to take, so those that have not begun would find none."""
        for id, other in list(self._attempts.items()):
            if other.task.asset == asset and board.withdraw(self._place, id):
                self._attempts.pop(id).events = endings.not_needed(self._context.for_step(other.step))
        queues.sweep(self._place)

    def _say(self, message: str) -> None:
        subject = message.partition(":")[0]
        if time.monotonic() - _said.get(subject, float("-inf")) >= _REMIND_EVERY:
            _said[subject] = time.monotonic()
            self._notify(message)


class _Attempt:
    """What dagster-celery asks of a Celery result. Those are kept in Redis, and would be lost with it."""

    def __init__(
        self, app: Celery, step: ExecutionStep, task: board.Task, route: Mapping[str, object], poll: Callable[[], None]
    ) -> None:
        self.id, self.step, self.task = uuid.uuid4().hex, step, task
        self.events: list[str] | None = None
        self._app, self._route, self._poll = app, route, poll
        self._was_missing = False

    def send(self) -> None:
        with suppress(OperationalError, RedisError):  # it is then missing from the queue, like any that Redis lost
            self._app.send_task(queues.TASK, [self.id], task_id=self.id, **self._route)

    def send_if_lost(self, is_queued: bool) -> None:
        if self._was_missing and not is_queued:
            self.send()
        self._was_missing = not (is_queued or self._was_missing)

    def ready(self) -> bool:
        if self.events is None:
            self._poll()
        return self.events is not None

    def get(self) -> list[str] | None:
        return self.events

    def revoke(self) -> None:
        self.events = []
