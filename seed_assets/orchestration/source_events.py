"""A source's result as Dagster's events: a colour and counts for each partition, and a verdict for each rule."""

import logging
import time
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import dagster as dg
import msgspec
from dagster._core.definitions.source_asset import SYSTEM_METADATA_KEY_SOURCE_ASSET_OBSERVATION
from dagster._core.events import AssetMaterializationPlannedData, StepMaterializationData

from seed_assets.checks.rules import rules_of
from seed_assets.config.secrets import redact
from seed_assets.config.source import Source
from seed_assets.orchestration import asset_checks, events, naming, previews
from seed_assets.orchestration.orders import Order
from seed_assets.orchestration.workers.jobs import Committed
from seed_assets.sources.results import WHOLE, PartitionResult, RuleResult

_ALREADY_RECORDED = {SYSTEM_METADATA_KEY_SOURCE_ASSET_OBSERVATION: True}
_SKIPPED = PartitionResult("skipped")
_BATCH = 1000
_LOGGED_FAILURES = 50


def of_result(context: dg.OpExecutionContext, source: Source, order: Order, committed: Committed) -> Iterator[Any]:
    asset, result, outcome = naming.source_key(source.id), committed.result, committed.outcome
    table = previews.of_table(columns(source, committed.types), result.rows, committed.first_rows)
    good = {key: part for key, part in result.partitions.items() if not part.error}
    if source.partition:
        _colour(context, asset, order, good, result.failed_partitions)
    if result.status == "ok":
        # Only an output lets the steps downstream run. Unmarked, it would colour the partitions again, with no counts.
        metadata = _ALREADY_RECORDED if source.partition else {**_counts(good.get(WHOLE, _SKIPPED)), **table}
        yield dg.Output(None, "result", metadata=metadata)
    for key in result.failed_partitions[:_LOGGED_FAILURES]:
        context.log.error(redact(f"{key}: {result.partitions[key].error}"))
    for warning in outcome.warnings:
        context.log.warning(warning)
    for rule in rules_of(source):
        found = result.rules.get(rule.id, RuleResult(0))
        yield asset_checks.evaluation(asset, rule, found.failed, found.examples)
    yield events.observation(asset, outcome, table)
    if result.status != "ok":
        raise dg.Failure(f"{source.id} is {result.status}: {outcome.error}", allow_retries=False)


def columns(source: Source, types: Mapping[str, str]) -> list[dg.TableColumn]:
    notes = {f.name: redact(f"{f.description} ({f.unit})".strip() if f.unit else f.description) for f in source.fields}
    return [dg.TableColumn(redact(name), type, notes.get(name) or None) for name, type in types.items()]


def _colour(
    context: dg.OpExecutionContext, asset: dg.AssetKey, order: Order, good: dict[str, PartitionResult], bad: list[str]
) -> None:
    """Green is a materialization. Red is a plan without one, in a run that fails."""
    if not order.planned:
        if any(part.state == "skipped" for part in good.values()):
            green = context.instance.get_materialized_partitions(asset)
            good = {key: part for key, part in good.items() if part.state != "skipped" or key not in green}
        plans = (AssetMaterializationPlannedData(asset, key) for key in bad)
        _store(context, dg.DagsterEventType.ASSET_MATERIALIZATION_PLANNED, plans)
    made = (dg.AssetMaterialization(asset, partition=key, metadata=_counts(part)) for key, part in good.items())
    _store(context, dg.DagsterEventType.ASSET_MATERIALIZATION, map(StepMaterializationData, made))


def _store(context: dg.OpExecutionContext, type: dg.DagsterEventType, facts: Iterable[Any]) -> None:
    """Straight into the log: a yielded event also passes through a logger and a pipe, which costs ten times more."""
    job, run, step = context.job_name, context.run.run_id, context.get_step_execution_context().step.key
    entries = []
    for fact in facts:
        event = dg.DagsterEvent(type.value, job, event_specific_data=fact, step_key=step)
        entries.append(dg.EventLogEntry(None, logging.DEBUG, "", run, time.time(), step, job, event))  # type: ignore[no-untyped-call]
    for start in range(0, len(entries), _BATCH):
        context.instance.event_log_storage.store_event_batch(entries[start : start + _BATCH])


def _counts(part: PartitionResult) -> dict[str, Any]:
    counts = msgspec.structs.asdict(part.counts)
    return {"state": part.state, "records": part.counts.records, **counts, "requests": part.requests}
