"""Runs in the cluster's history: how one shows that it is alive, and what becomes of one that is not."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from datetime import UTC, datetime
from pathlib import Path

import dagster as dg
from dagster._core.storage.tags import MAX_RETRIES_TAG, RETRY_STRATEGY_TAG

from seed_assets.orchestration import capacity
from seed_assets.storage import locks

# The id of the run while it holds its lock. A later run of the same work inherits the tag, but not the id.
_LOCKED_TAG = ".dagster/seed_locked"
_STARTS_WITHIN = 60.0  # seconds, and ends within as many after its steps
_AGAIN = {MAX_RETRIES_TAG: "10", RETRY_STRATEGY_TAG: "ALL_STEPS"}


@contextmanager
def alive(root: Path, instance: dg.DagsterInstance, run: str) -> Iterator[None]:
    with locks.holding(root, f"run-{run}"):
        instance.add_run_tags(run, {_LOCKED_TAG: run})
        try:
            yield
        finally:
            instance.add_run_tags(run, {_LOCKED_TAG: ""})


def close_if_orphaned(root: Path, instance: dg.DagsterInstance, run: dg.DagsterRun) -> bool:
    """A leader's run is then started again by the next leader, since its schedule has moved on."""
    with ExitStack() as held:
        if run.status == dg.DagsterRunStatus.QUEUED or not capacity.take(held, root, f"run-{run.run_id}"):
            return False
        record = instance.get_run_record_by_id(run.run_id)
        if not record or (run := record.dagster_run).is_finished:
            return True
        age = (datetime.now(UTC) - record.update_timestamp).total_seconds()
        if run.tags.get(_LOCKED_TAG) != run.run_id and age < _STARTS_WITHIN:
            return False
        if run.remote_job_origin and run.status != dg.DagsterRunStatus.CANCELING:
            instance.add_run_tags(run.run_id, _AGAIN)
        instance.report_run_failed(run, "The process of this run was lost. The next run carries on from here.")
        return True


def copy(run: dg.DagsterRun, origin: dg.DagsterInstance, shared: dg.DagsterInstance) -> None:
    """For a run that one of Dagster's own commands began in a history that the workers cannot see."""
    if run.job_snapshot_id:
        shared.run_storage.add_job_snapshot(origin.get_job_snapshot(run.job_snapshot_id))
    if run.execution_plan_snapshot_id:
        plan = origin.get_execution_plan_snapshot(run.execution_plan_snapshot_id)
        shared.run_storage.add_execution_plan_snapshot(plan)
    shared.add_run(run)
    for entry in origin.all_logs(run.run_id):
        shared.handle_new_event(entry)
    origin.add_event_listener(run.run_id, shared.handle_new_event)
