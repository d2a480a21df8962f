"""What steps and the executor tell `seed run` through Dagster's events, and how it is read back."""

import re
from collections.abc import Mapping
from typing import Any

import dagster as dg
import msgspec
from dagster._core.execution.plan.step import IExecutionStep

from seed_assets.config.secrets import redact
from seed_assets.orchestration.outcomes import Outcome
from seed_assets.orchestration.workers.pool import DiedError

SOURCE_TAG, DATASET_TAG, SHARE_TAG = "seed/source", "seed/dataset", "seed/share"
NOTICE = "notice"  # marks an event whose message is for the console too
HANDED_OVER = "StepHandedOver"  # the class of the error with which a cluster tries a step again

_OUTCOME = "outcome"


def observation(asset: dg.AssetKey, outcome: Outcome, metadata: Mapping[str, Any]) -> dg.AssetObservation:
    as_json = dg.MetadataValue.json(msgspec.to_builtins(outcome))
    return dg.AssetObservation(asset, metadata={**metadata, _OUTCOME: as_json})


def outcome_in(event: dg.DagsterEvent) -> Outcome | None:
    if not event.is_asset_observation:
        return None
    found = event.asset_observation_data.asset_observation.metadata[_OUTCOME].value
    outcome: Outcome = msgspec.convert(found, Outcome)
    return outcome


def failure_in(event: dg.DagsterEvent) -> str:
    """Of a step or a run that failed."""
    if event.is_step_failure and (said := event.step_failure_data.user_failure_data) and said.description:
        return said.description
    error = getattr(event.event_specific_data, "error", None)
    while error and error.cause:
        error = error.cause
    if error and error.cls_name == DiedError.__name__:
        return (
            "its worker died three times; if the system killed it for lack of memory, lower `workers` or set `memory`"
        )
    message = error.message if error else event.message or ""
    # The error of a worker that never reached its step comes wrapped in the executor's.
    return redact(re.split(r"\nIn process \d+: ", message)[-1].strip().partition("\n")[0])


def retry_in(event: dg.DagsterEvent) -> str:
    error = event.step_retry_data.error
    if error and error.cls_name == HANDED_OVER:
        return f"{error.message}; the next free worker carries on"
    return "a worker died; another carries on with its work"


def notice_in(event: dg.DagsterEvent) -> str | None:
    return event.message if event.is_engine_event and NOTICE in event.engine_event_data.metadata else None


def asset_of(step: IExecutionStep) -> str:
    tags = step.tags or {}
    return f"sources/{tags[SOURCE_TAG]}" if SOURCE_TAG in tags else f"datasets/{tags[DATASET_TAG]}"
