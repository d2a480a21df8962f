"""How an attempt at a step ended, as the events that Dagster decides by."""

from typing import Any

import dagster as dg
from dagster._core.execution.context.system import IStepContext
from dagster._core.execution.plan.objects import StepFailureData, StepRetryData, StepSuccessData
from dagster._core.execution.plan.outputs import StepOutputData, StepOutputHandle
from dagster._serdes import serialize_value
from dagster_shared.error import SerializableErrorInfo

from seed_assets.orchestration import events
from seed_assets.orchestration.cluster.board import Ending

# A step may itself be what brings its process, or a whole machine, down.
_MOST_TIMES = {"failed": 1, "died": 3, "lost": 10}


def events_of(context: IStepContext, ending: Ending, times: int) -> list[str]:
    """`times` is how often the step has now ended in this way."""
    if ending.how == "ended":
        return list(ending.events)
    if times < _MOST_TIMES.get(ending.how, times + 1):
        error = SerializableErrorInfo(ending.reason, [], events.HANDED_OVER)
        retry = StepRetryData(error)  # type: ignore[no-untyped-call]
        return [serialize_value(dg.DagsterEvent.step_retry_event(context, retry))]
    reason = ending.reason + (f", which makes {times} attempts that ended so" if times > 1 else "")
    failure = StepFailureData(SerializableErrorInfo(reason, [], None), None)  # type: ignore[no-untyped-call]
    return [serialize_value(dg.DagsterEvent.step_failure_event(context, failure))]


def not_needed(context: IStepContext) -> list[str]:
    """The history shows it as skipped. The steps after it must take it for done, or they would be skipped too."""
    dg.DagsterEvent.step_skipped_event(context)
    key = context.step.key
    facts: dict[dg.DagsterEventType, Any] = {
        dg.DagsterEventType.STEP_OUTPUT: StepOutputData(StepOutputHandle(key, "result")),
        dg.DagsterEventType.STEP_SUCCESS: StepSuccessData(0.0),  # type: ignore[no-untyped-call]
    }
    return [
        serialize_value(
            dg.DagsterEvent(
                type.value, context.job_name, context.step.handle, context.step.node_handle, event_specific_data=fact
            )
        )
        for type, fact in facts.items()
    ]
