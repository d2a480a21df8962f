"""The assets `datasets/<name>` and `summaries/<name>`, which one step builds."""

from collections.abc import Iterator
from typing import Any

import dagster as dg

from seed_assets.config.dataset import Dataset
from seed_assets.config.project import Project
from seed_assets.config.secrets import redact
from seed_assets.datasets.results import DatasetResult, rules_of
from seed_assets.orchestration import asset_checks, deliveries, events, executor, naming, outcomes, worker
from seed_assets.sources.progress import Progress

_SUMMARY_ROWS = 20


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
        retry_policy=worker.AFTER_DEATH,
        backfill_policy=dg.BackfillPolicy.single_run(),
    )
    def build(context: dg.OpExecutionContext) -> Iterator[Any]:
        def job(_: Progress) -> tuple[DatasetResult, outcomes.DatasetOutcome, dict[dg.AssetKey, dict[str, Any]]]:
            from seed_assets.datasets.building import build_dataset
            from seed_assets.publishing.shipping import ship

            result = build_dataset(project, dataset)
            made = ship(project, dataset, result)
            published = made.version if made and made.state == "published" else None
            outcome = outcomes.of_dataset(project, dataset, result, published)
            if result.status == "failed":
                return result, outcome, {}
            table = _table(project, dataset, result, outcome)
            return result, outcome, {key: table, summary_key: _summary(project, dataset)}

        result, outcome, built = worker.work(context, project, key, job)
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


def _table(
    project: Project, dataset: Dataset, result: DatasetResult, outcome: outcomes.DatasetOutcome
) -> dict[str, Any]:
    from seed_assets.orchestration import previews
    from seed_assets.storage.warehouse import dataset_table

    columns = [dg.TableColumn(redact(name), type) for name, type in result.columns.items()]
    return {
        "status": outcome.status + (f": {outcome.error}" if outcome.error else ""),
        **({"published": outcome.published} if outcome.published else {}),
        "quality": result.quality,
        **result.shares,
        "suspect": result.suspect,
        "imputed": result.imputed,
        "holes": result.holes,
        **previews.of_table(dataset_table(project.root, dataset.name), columns, result.rows, dataset.timezone),
        **{kind: dg.MetadataValue.path(file) for kind, file in result.files.items()},
    }


def _summary(project: Project, dataset: Dataset) -> dict[str, Any]:
    from seed_assets.datasets.building import summary_of
    from seed_assets.orchestration import previews

    rows = summary_of(project, dataset)
    return {"dagster/row_count": len(rows), "preview": previews.of_rows(rows[:_SUMMARY_ROWS])}


def _description(dataset: Dataset) -> str:
    parts = (
        dataset.description or f"Built from {', '.join(dataset.inputs)}.",
        dataset.use_cases and f"Use cases: {'; '.join(dataset.use_cases)}",
        dataset.tags and f"Tags: {', '.join(dataset.tags)}",
    )
    return redact("\n\n".join(part for part in parts if part))
