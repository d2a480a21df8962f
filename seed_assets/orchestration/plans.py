"""Parts of a run's plan, and the resources that their steps run with."""

from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager

import dagster as dg
from dagster._core.definitions.job_definition import (
    default_job_io_manager,
    default_job_io_manager_with_fs_io_manager_schema,
)
from dagster._core.execution.context.system import PlanExecutionContext, PlanOrchestrationContext
from dagster._core.execution.context_creation_job import PlanExecutionContextManager
from dagster._core.execution.plan.plan import ExecutionPlan
from dagster._core.execution.retries import RetryMode
from dagster._core.system_config.objects import ResolvedRunConfig


def subset(context: PlanOrchestrationContext, plan: ExecutionPlan, steps: Collection[str]) -> ExecutionPlan:
    if set(steps) == set(plan.step_keys_to_execute):
        return plan
    job = context.job.get_definition()
    keys = [key for key in plan.step_keys_to_execute if key in steps]
    return plan.build_subset_plan(keys, job, ResolvedRunConfig.build(job, context.run_config))


def has_own_resources(context: PlanOrchestrationContext) -> bool:
    stock = default_job_io_manager, default_job_io_manager_with_fs_io_manager_schema
    return any(each not in stock for each in context.job.get_definition().resource_defs.values())


@contextmanager
def with_resources(
    context: PlanOrchestrationContext, plan: ExecutionPlan, tell: Callable[[dg.DagsterEvent], None] = lambda _: None
) -> Iterator[PlanExecutionContext]:
    setting = PlanExecutionContextManager(
        context.job, plan, context.run_config, context.dagster_run, context.instance, RetryMode.DEFERRED
    )
    for event in setting.prepare_context():
        tell(event)
    try:
        yield setting.get_context()
    finally:
        for event in setting.shutdown_context():
            tell(event)
