"""Which complete walks may not go into the table, as they would wipe what is stored or lack what was declared."""

from collections.abc import Iterable

from seed_assets.checks.drift import Fill, drifted, missing_fields
from seed_assets.config.project import Project
from seed_assets.config.source import Source
from seed_assets.errors import SourceError
from seed_assets.sources.planning import Plan, all_keys
from seed_assets.storage.walks import Walk


def fill_of(walks: Iterable[Walk]) -> Fill:
    return sum((Fill(w.records - w.filtered, frozenset(w.present), w.filled) for w in walks), Fill())


def objections(plan: Plan, fresh: list[Walk], table: Fill) -> dict[int, str]:
    """The error for each walk that is refused. `table` describes the stored rows."""
    read = Fill(sum(walk.records for walk in fresh), frozenset().union(*(walk.present for walk in fresh)))
    if error := missing_fields(plan.source, read, sorted(set().union(*(walk.columns for walk in fresh)))):
        return {walk.id: error for walk in fresh if walk.records}
    latest = {walk.partition: walk for walk in plan.stored.values() if walk.scheme == plan.scheme}
    errors = {}
    for walk in fresh:
        if old := plan.stored.get(walk.id):
            error = _lost_on_rereading(plan.source, old, walk)
        else:
            error = _lost_on_fetching(plan, latest.get(walk.partition), walk, table)
        if error:
            errors[walk.id] = error
    return errors


def require_whole_scheme(project: Project, plan: Plan) -> None:
    """Rows that were partitioned in another way all go at once, so every partition must be there to replace them."""
    if plan.source.merges or not plan.has_table or all(w.scheme == plan.scheme for w in plan.stored.values()):
        return
    if lacking := [key for key in all_keys(project, plan.source) if key not in plan.collected]:
        cause = next((f" ({key}: {w.error})" for key in lacking if (w := plan.attempts.get(key)) and w.error), "")
        raise SourceError(
            f"`partition` has changed, and the stored rows stay until all of the new partitions are collected: "
            f"{len(lacking):,} to go{cause}. Run the whole source, or narrow `partition`"
        )


def _lost_on_rereading(source: Source, old: Walk, walk: Walk) -> str | None:
    gone = {name for name in old.present - walk.present if old.filled.get(name)}
    for field in source.fields:
        if field.name in gone and field.is_extracted and not field.optional:
            return f'the field "{field.name}" had values, but its selector now finds none in the archived reply'
    return drifted(source, fill_of([old]), fill_of([walk])) if source.fields else None


def _lost_on_fetching(plan: Plan, before: Walk | None, walk: Walk, table: Fill) -> str | None:
    source = plan.source
    if before and before.records and not walk.records and not (source.incremental or source.allow_empty):
        return (
            f"no records came, where there were {before.records:,}. The stored rows are kept; "
            "set `allow_empty: true` if this source can be empty"
        )
    if not source.fields:
        name = source.incremental and source.incremental.field
        if name and walk.records and name not in walk.present | table.present:
            return f'`incremental` needs the field "{name}", but the records have: {_some(walk.present)}'
        if any(old.rules != plan.rules for old in plan.stored.values()) or (before and before.request != walk.request):
            return None  # The user asked for something else, which may well have other columns.
        known = before.present if before and before.records else table.present
        if (
            walk.records
            and known
            and not source.allow_empty
            and 2 * len(known & walk.present) < min(len(known), len(walk.present) + 1)
        ):
            return (
                f"the records have other fields ({_some(walk.present)}) than the stored rows ({_some(known)}), "
                "which are kept. If the source has changed for good, list its fields under `parse_rule.fields`"
            )
    same_window = source.partition and source.partition.by and not source.incremental
    if before and (same_window or not source.merges):
        return drifted(source, fill_of([before]), fill_of([walk]))
    return drifted(source, table, fill_of([walk]), same_partition=False)


def _some(names: Iterable[str]) -> str:
    listed = sorted(names)
    return ", ".join(listed[:6]) + (", …" if listed[6:] else "")
