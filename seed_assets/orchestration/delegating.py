"""How a step has its work done: by a worker or, under another executor or on a cluster, in the step's own process."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import TypeVar

import dagster as dg

from seed_assets.config.project import Project
from seed_assets.orchestration.threads import StepThread
from seed_assets.orchestration.workers import pool, tasks
from seed_assets.orchestration.workers.tasks import FailedError, Task

T = TypeVar("T")

# Only a worker that died is tried again: the engine has retried whatever can be, and errors are raised as `Failure`.
AFTER_DEATH = dg.RetryPolicy(max_retries=2)


def work(
    context: dg.OpExecutionContext,
    project: Project,
    task: Task[T],
    begun: Callable[[], pool.Worker | None] = lambda: None,
) -> T:
    """`begun` gives the worker that has had a head start on it."""
    thread = threading.current_thread()
    with failing():
        if isinstance(thread, StepThread):
            return _by_a_worker(context, project, task, thread, begun())
        return tasks.perform(project, task, dg.DagsterExecutionInterruptedError)


@contextmanager
def failing() -> Iterator[None]:
    """An error fails the step, without telling a secret."""
    try:
        yield
    except pool.DiedError:
        raise
    except Exception as error:
        description, trace = (error if isinstance(error, FailedError) else FailedError.of(error)).args
        try:
            raise dg.Failure(description, metadata={"traceback": trace} if trace else {}, allow_retries=False)
        except dg.Failure as failure:
            failure.__context__ = None  # Dagster would log it.
            raise


def _by_a_worker(
    context: dg.OpExecutionContext, project: Project, task: Task[T], thread: StepThread, worker: pool.Worker | None
) -> T:
    def attend() -> None:
        if thread.stop.is_set():
            raise dg.DagsterExecutionInterruptedError

    worker = worker or pool.take()
    try:
        context.log.debug(f"Worker: {worker.process.pid}")
        if worker.task and worker.task.step != task.step:
            with suppress(FailedError):  # the task will meet the same error, and report it
                worker.result(attend)
        if not worker.task:
            worker.begin(project, task)
        result: T = worker.result(attend)
        return result
    finally:
        pool.give_back(worker)
