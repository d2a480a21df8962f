"""A source's partitions as Dagster sees them, under the same keys as the engine's."""

from collections.abc import Iterable
from datetime import UTC, datetime
from typing import Any

import dagster as dg
from dagster._core.definitions.timestamp import TimestampWithTimezone

from seed_assets.config.project import Project
from seed_assets.config.source import Source
from seed_assets.config.windows import span_of
from seed_assets.orchestration import naming
from seed_assets.sources import partitions
from seed_assets.sources.supplied import supplied_rows, supplier_of

_CRON = {"hour": "0 * * * *", "day": "0 0 * * *", "week": "0 0 * * {}", "month": "0 0 1 * *", "year": "0 0 1 1 *"}


def definition(source: Source) -> "dg.PartitionsDefinition[Any] | None":
    rule = source.partition
    if rule is None:
        return None
    if rule.ids:
        return dg.StaticPartitionsDefinition(partitions.keys(source, datetime.now(UTC)))
    if rule.values is None:
        return _windows(source)
    if rule.by is None:
        return _values(source)
    # Dagster joins the parts of a key in the alphabetical order of these names.
    return dg.MultiPartitionsDefinition({"time": _windows(source), "value": _values(source)})


def in_order(source: Source, keys: Iterable[str]) -> list[str]:
    plain = map(str.__str__, keys)  # a key of two parts is a subclass
    if source.partition and source.partition.ids:
        return sorted(plain, key=lambda key: int(key.partition("-")[0]))
    if source.partition and isinstance(source.partition.values, tuple):
        places = {value: place for place, value in enumerate(partitions.value_keys(source))}
        if not source.partition.by:
            return sorted(plain, key=places.__getitem__)
        return sorted(plain, key=lambda key: (key.partition("|")[0], places[key.partition("|")[2]]))
    return sorted(plain)


def sync_values(project: Project, source: Source, instance: dg.DagsterInstance) -> None:
    """Tells Dagster which values the supplier of this source now holds."""
    if (rows := supplied_rows(project, source)) is None:
        return
    name, values = _supply_name(source), partitions.value_keys(source, list(rows))
    known = set(instance.get_dynamic_partitions(name))
    instance.add_dynamic_partitions(name, [value for value in values if value not in known])
    for value in known.difference(values):
        instance.delete_dynamic_partition(name, value)


def _values(source: Source) -> "dg.PartitionsDefinition[str]":
    if supplier_of(source):
        return dg.DynamicPartitionsDefinition(name=_supply_name(source))
    return dg.StaticPartitionsDefinition(partitions.value_keys(source))


def _supply_name(source: Source) -> str:
    supplier = supplier_of(source)
    assert supplier and source.partition
    # Beside a date, more of a value's characters are escaped.
    return naming.legal(f"{supplier.source}__{supplier.key}" + ("__dated" if source.partition.by else ""))


def _windows(source: Source) -> dg.TimeWindowPartitionsDefinition:
    assert source.partition
    windows, end = partitions.windows_of(source), source.partition.end
    first = windows.containing(windows.origin)
    after_last = end and windows.after(windows.containing(span_of(end, windows.zone)[1]))
    return dg.TimeWindowPartitionsDefinition(
        cron_schedule=_CRON[windows.by].format(first.astimezone(windows.zone).isoweekday() % 7),
        start=TimestampWithTimezone(first.timestamp(), source.timezone),
        end=TimestampWithTimezone(after_last.timestamp(), source.timezone) if after_last else None,
        fmt="%Y-%m-%d-%H:%M" if windows.by == "hour" else "%Y-%m-%d",
        timezone=source.timezone,
        end_offset=1,
    )
