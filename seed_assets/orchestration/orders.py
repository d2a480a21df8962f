"""What a Dagster run asks of a source: which keys, and in which mode."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import dagster as dg
from dagster._core.definitions.partitions.context import partition_loading_context

from seed_assets.config.project import Project
from seed_assets.config.source import Source
from seed_assets.orchestration import partitioning
from seed_assets.sources import planning
from seed_assets.sources.results import WHOLE, Mode

EXECUTOR_CONFIG = {
    "mode": dg.Field(
        dg.Enum("Mode", [dg.EnumValue(mode) for mode in ("fetch", "due", "replay")]),
        default_value="fetch",
        description="fetch: every partition. due: those that are missing or open. replay: from the archive.",
    ),
    "keys": dg.Field([str], is_required=False, description="The partitions of a run that has no range of them."),
    "steps": dg.Field(int, is_required=False, description="How many steps of this run may be under way at once."),
}


@dataclass(frozen=True)
class Order:
    mode: Mode
    keys: Sequence[str]
    # Dagster has a plan for each of these keys. It has none when they come as a list, which unlike a range can have
    # gaps, and costs no event for each key before the work begins.
    planned: bool


def run_config(mode: Mode, keys: Sequence[str] | None = None, steps: int | None = None) -> dict[str, Any]:
    config = {"mode": mode, "keys": None if keys is None else list(keys), "steps": steps}
    return {"execution": {"config": {name: value for name, value in config.items() if value is not None}}}


def order_of(project: Project, source: Source, run: dg.DagsterRun, instance: dg.DagsterInstance) -> Order:
    execution: Any = run.run_config.get("execution") or {}
    config = execution.get("config") or {}
    mode = config.get("mode", "fetch")
    if not source.partition:
        return Order(mode, [WHOLE], planned=True)
    if not run.is_partitioned:
        return Order(mode, config["keys"] if "keys" in config else planning.all_keys(project, source), planned=False)
    with partition_loading_context(dynamic_partitions_store=instance):
        subset = run.get_resolved_partitions_subset_for_events(partitioning.definition(source))
        return Order(mode, partitioning.in_order(source, subset.get_partition_keys() if subset else ()), planned=True)
