"""The assets `datasets/<name>` and `summaries/<name>`, which one step builds."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import dagster as dg

from seed_assets.config.dataset import Dataset
from seed_assets.config.project import Project
from seed_assets.config.secrets import redact
from seed_assets.datasets.results import rules_of
from seed_assets.orchestration import asset_checks, delegating, deliveries, events, executor, naming, previews
from seed_assets.orchestration.workers import jobs
from seed_assets.orchestration.workers.tasks import Task


def dataset_assets(project: Project, dataset: Dataset) -> dg.AssetsDefinition:
    key, summary_key = naming.dataset_key(dataset.name), naming.summary_key(dataset.name)
    table_spec = dg.AssetSpec(
        key,
        deps=[*map(naming.source_key, dataset.source_inputs), *map(naming.dataset_key, dataset.dataset_inputs)],
        description=_description(dataset),
        tags=naming.tags(dataset.tags),
        kinds={"duckdb"},
        metadata={"dagster/table_name": dataset.name, "key": ", ".join(dataset.key)},
        skippable=True,
    )
    summary_spec = dg.AssetSpec(
        summary_key,
        deps=[key],
        description=f"Statistics of each numeric field of {dataset.name}, over its sound rows.",
        kinds={"summary"},
        metadata={"dagster/table_name": f"summaries.{dataset.name}"},
        skippable=True,
    )

    @dg.multi_asset(
        name=naming.legal(f"datasets__{dataset.name}"),
        specs=[table_spec, summary_spec],
        check_specs=asset_checks.specs(key, rules_of(dataset)),
        can_subset=True,
        op_tags={events.DATASET_TAG: dataset.name},
        retry_policy=delegating.AFTER_DEATH,
        backfill_policy=dg.BackfillPolicy.single_run(),
    )
    def build(context: dg.OpExecutionContext) -> Iterator[Any]:
        task = Task(context.run.run_id, key.to_user_string(), "build", partial(jobs.build, dataset.name))
        made = delegating.work(context, project, task)
        result, outcome = made.result, made.outcome
        summary = {"dagster/row_count": made.summary_length, "preview": previews.of_rows(made.summary)}
        built = {} if result.status == "failed" else {key: _table(made), summary_key: summary}
        if not executor.is_supervised(context):
            deliveries.deliver(project)
        for asset, metadata in built.items():
            if asset in context.selected_asset_keys:
                yield dg.MaterializeResult(asset_key=asset, metadata=metadata)
        for rule in rules_of(dataset) if built else ():
            if dg.AssetCheckKey(key, rule.id) in context.selected_asset_check_keys:
                yield asset_checks.evaluation(key, rule, result.rules.get(rule.id, 0))
        yield events.observation(key, outcome, {})
        if outcome.status == "failed":
            raise dg.Failure(outcome.error, allow_retries=False)

    return build


def _table(made: jobs.Built) -> dict[str, Any]:
    result, outcome = made.result, made.outcome
    columns = [dg.TableColumn(redact(name), type) for name, type in result.columns.items()]
    return {
        "status": outcome.status + (f": {outcome.error}" if outcome.error else ""),
        **({"published": outcome.published} if outcome.published else {}),
        "quality": result.quality,
        **result.shares,
        "suspect": result.suspect,
        "imputed": result.imputed,
        "holes": result.holes,
        **previews.of_table(columns, result.rows, made.first_rows),
        **{kind: dg.MetadataValue.path(file) for kind, file in result.files.items()},
    }


def _description(dataset: Dataset) -> str:
    parts = (
        dataset.description or f"Built from {', '.join(dataset.inputs)}.",
        dataset.use_cases and f"Use cases: {'; '.join(dataset.use_cases)}",
        dataset.tags and f"Tags: {', '.join(dataset.tags)}",
    )
    return redact("\n\n".join(part for part in parts if part))
