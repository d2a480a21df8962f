"""One step on a worker, in a process of its own: dagster-celery's task, inside the step's epoch."""

import os
import threading
import time
from contextlib import nullcontext, suppress
from multiprocessing.connection import Connection
from pathlib import Path

import dagster as dg
from celery import Celery
from dagster._core.code_pointer import ModuleCodePointer
from dagster._core.definitions.reconstruct import ReconstructableJob, ReconstructableRepository
from dagster._core.execution.plan.state import KnownExecutionState
from dagster._core.execution.retries import RetryMode
from dagster._core.instance.ref import InstanceRef
from dagster._grpc.types import ExecuteStepArgs
from dagster._serdes import deserialize_value, pack_value
from dagster_celery.tasks import create_task

from seed_assets.config.loading import load_project
from seed_assets.config.secrets import redact
from seed_assets.errors import ConfigError, StaleError
from seed_assets.orchestration import outcomes
from seed_assets.orchestration.cluster.board import Ending, Task
from seed_assets.orchestration.workers import tasks
from seed_assets.storage import fencing
from seed_assets.storage.cluster import outages

_REPORT_EVERY = 0.25


def perform(root: Path, task: Task, ref: InstanceRef, name: str, pipe: Connection) -> None:
    """Sends its requests and bytes so far down the pipe, again and again, and at last its Ending."""
    os.setsid()  # Ctrl-C is for the worker, which hands the step back
    outages.be_patient()
    post = tasks.post = tasks.Post(name)
    turn = threading.Lock()

    def report(*more: Ending) -> None:
        with turn:
            for message in ((post.progress.requests, post.progress.bytes), *more):
                pipe.send(message)

    def keep_reporting() -> None:
        with suppress(OSError):
            while True:
                report()
                time.sleep(_REPORT_EVERY)

    threading.Thread(target=keep_reporting, daemon=True).start()
    try:
        # A dataset's build takes a lock, which fences it; two runs may want one at the same time.
        with fencing.epoch(root, task.asset, task.share, task.under) if task.under else nullcontext():
            ending = Ending("ended", events=_execute(task, ref, name))
    except StaleError:
        return
    except Exception as error:
        ending = Ending("failed", f"worker {name} cannot run it: {_mistake(root) or outcomes.explain(error)}")
    report(ending)


def _execute(task: Task, ref: InstanceRef, name: str) -> list[str]:
    run = dg.DagsterInstance.from_ref(ref).get_run_by_id(task.run)
    assert run
    repository = ReconstructableRepository(ModuleCodePointer("seed_assets.definitions", "defs", None))
    job = ReconstructableJob(repository, run.job_name, run.op_selection, run.asset_selection, run.asset_check_selection)
    arguments = ExecuteStepArgs(
        job.get_python_origin(),
        task.run,
        [task.step],
        ref,
        RetryMode.ENABLED.for_inner_plan(),
        deserialize_value(task.known_state, KnownExecutionState),
    )
    execute_plan = create_task(Celery(fixups=[]))  # type: ignore[no-untyped-call]
    execute_plan.push_request(hostname=name)
    return list(execute_plan.run(pack_value(arguments), job.to_dict()))


def _mistake(root: Path) -> str | None:
    """Such as a variable that is not set on this machine."""
    try:
        errors = load_project(root).errors
    except ConfigError as error:
        errors = (error,)
    return redact(str(errors[0])) if errors else None
