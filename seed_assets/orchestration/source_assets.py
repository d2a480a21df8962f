"""The asset `sources/<id>`: a `collect` step for each share of its partitions, and a `commit` step after them."""

from collections.abc import Iterable, Iterator
from contextlib import nullcontext
from functools import partial
from typing import Any

import dagster as dg

from seed_assets.checks.rules import rules_of
from seed_assets.config.project import Project
from seed_assets.config.secrets import redact
from seed_assets.config.source import Source
from seed_assets.orchestration import (
    asset_checks,
    capacity,
    delegating,
    deliveries,
    events,
    executor,
    naming,
    partitioning,
    source_events,
)
from seed_assets.orchestration.cluster.setting import cluster_of
from seed_assets.orchestration.orders import Order, order_of
from seed_assets.orchestration.refreshing import is_left_to_the_run
from seed_assets.orchestration.workers import head_start, jobs
from seed_assets.orchestration.workers.tasks import Task
from seed_assets.sources.supplied import supplier_of
from seed_assets.storage import locks


def source_asset(project: Project, source: Source) -> dg.AssetsDefinition:
    key, name, supplier = naming.source_key(source.id), naming.legal(f"sources__{source.id}"), supplier_of(source)
    checks = asset_checks.specs(key, rules_of(source))
    outputs = ["result", *(check.get_python_identifier() for check in checks)]
    inputs = ["supplier"] if supplier else []
    shares = [
        _collect_op(project, source, name, index, inputs) for index in range(capacity.most_shares(project, source))
    ]
    commit = _commit_op(project, source, name, [*inputs, *(share.name for share in shares)], outputs)
    graph = dg.GraphDefinition(
        name,
        node_defs=[*shares, commit],
        dependencies={commit.name: {share.name: dg.DependencyDefinition(share.name) for share in shares}},
        input_mappings=[
            op.input_def_named(input).mapping_to(op.name, input) for input in inputs for op in (*shares, commit)
        ],
        output_mappings=[dg.OutputMapping(output, commit.name, output) for output in outputs],
    )
    return dg.AssetsDefinition.from_graph(
        graph,
        keys_by_input_name={"supplier": naming.source_key(supplier.source)} if supplier else None,
        keys_by_output_name={"result": key},
        partitions_def=partitioning.definition(source),
        descriptions_by_output_name={"result": _description(source)},
        tags_by_output_name={"result": naming.tags(source.tags) | {f"dagster/kind/{source.source_type}": ""}},
        metadata_by_output_name={"result": _metadata(source)},
        backfill_policy=dg.BackfillPolicy.single_run(),
        check_specs=checks,
    )


def _collect_op(project: Project, source: Source, name: str, index: int, inputs: list[str]) -> dg.OpDefinition:
    @dg.op(
        name=f"{name}__collect_{index + 1}",
        ins=dict.fromkeys(inputs, dg.In(dg.Nothing)),
        out=dg.Out(dg.Nothing),
        tags=_op_tags(source) | {events.SHARE_TAG: str(index)},
        retry_policy=delegating.AFTER_DEATH,
    )
    def collect_share(context: dg.OpExecutionContext) -> None:
        if not executor.is_supervised(context):
            return
        try:
            _, of = _commission(context, project, source)
            task = jobs.share_task(of, index, _work_of(project, source, of, index))
            delegating.work(context, project, task, partial(head_start.worker_of, of.run, source.id, index))
        except dg.Failure as failure:
            context.log.warning(f"This share ended early, and leaves the rest to the commit: {failure.description}")

    return collect_share


def _work_of(project: Project, source: Source, of: jobs.Commission, index: int) -> Iterable[tuple[int, int]]:
    """A cluster's workers come and go, so there each step takes small pieces for as long as any are left."""
    if not (place := cluster_of(project)):
        shares = capacity.shares(project, source, of.keys)
        return [(index, shares)] if index < shares else []
    if source.crawls:
        return [(index, capacity.most_shares(project, source))]
    from seed_assets.orchestration.cluster import board

    count = capacity.pieces(source, of.keys)
    return ((piece, count) for piece in board.pieces(place, of.run, f"sources/{source.id}", index, count))


def _commit_op(project: Project, source: Source, name: str, inputs: list[str], outputs: list[str]) -> dg.OpDefinition:
    @dg.op(
        name=f"{name}__commit",
        ins=dict.fromkeys(inputs, dg.In(dg.Nothing)),
        out=dict.fromkeys(outputs, dg.Out(dg.Nothing, is_required=False)),
        tags=_op_tags(source),
        retry_policy=delegating.AFTER_DEATH,
    )
    def commit_source(context: dg.OpExecutionContext) -> Iterator[Any]:
        is_supervised = executor.is_supervised(context)
        is_left = is_supervised and is_left_to_the_run(project, context.run.asset_selection)
        with nullcontext() if is_supervised else locks.holding(project.root, capacity.source_lock(source.id)):
            order, of = _commission(context, project, source)
            task = Task(of.run, f"sources/{source.id}", "commit", partial(jobs.commit, of, not is_left))
            committed = delegating.work(context, project, task, partial(head_start.worker_of, of.run, source.id, 0))
            with delegating.failing():
                for other in project.sources.values():
                    if (supplier := supplier_of(other)) and source.id in (other.id, supplier.source):
                        partitioning.sync_values(project, other, context.instance)
        if not is_supervised:
            deliveries.deliver(project)
        yield from source_events.of_result(context, source, order, committed)

    return commit_source


def _commission(context: dg.OpExecutionContext, project: Project, source: Source) -> tuple[Order, jobs.Commission]:
    with delegating.failing():
        order = order_of(project, source, context.run, context.instance)
    return order, jobs.Commission(context.run.run_id, source.id, order.keys, order.mode)


def _op_tags(source: Source) -> dict[str, str]:
    priorities = dict.fromkeys(("dagster/priority", "dagster-celery/priority"), str(source.priority))
    return {events.SOURCE_TAG: source.id, **priorities}


def _description(source: Source) -> str:
    parts = (
        source.name and f"**{source.name}**",
        source.description,
        source.tags and f"Tags: {', '.join(source.tags)}",
    )
    return redact("\n\n".join(part for part in parts if part) or f"The {source.source_type} source {source.id}.")


def _metadata(source: Source) -> dict[str, Any]:
    declared = {field.name: f"list<{field.type}>" if field.all else field.type for field in source.fields}
    facts = {
        "key": ", ".join(source.key),
        "mode": "merge" if source.merges else "replace",
        "schedule": source.schedule and redact(source.schedule),
        "dagster/table_name": f"sources.{source.id}",
        "dagster/column_schema": declared and dg.TableSchema(source_events.columns(source, declared)),
    }
    return {name: fact for name, fact in facts.items() if fact}
