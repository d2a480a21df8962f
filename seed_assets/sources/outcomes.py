"""What a run did to each partition, and what that makes of the source."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from seed_assets.checks.drift import Fill, notices
from seed_assets.sources.collecting import is_down
from seed_assets.sources.planning import Plan
from seed_assets.sources.results import WHOLE, PartitionResult
from seed_assets.storage.status import Counts, Status
from seed_assets.storage.walks import Failure, Walk

_NOT_TRIED = "not tried, as the source is unavailable"


@dataclass(frozen=True)
class Outcome:
    partitions: dict[str, PartitionResult]
    failures: dict[str, Failure]  # all that stand, this run's or not
    down: bool


def outcome_of(
    plan: Plan, keys: Sequence[str], order: Sequence[str], fresh: Sequence[Walk], *, was_down: bool
) -> Outcome:
    """`order` is what the run set out to fetch. One that fetches nothing learns nothing about the host."""
    down = is_down(plan.pending.values(), order, plan.run) if order else was_down
    tried: dict[str, list[Walk]] = {}
    for walk in plan.pending.values():
        if walk.scheme == plan.scheme and plan.run in (walk.run, walk.reread_in):
            tried.setdefault(walk.partition, []).append(walk)
    taken: dict[str, list[Walk]] = {}
    for walk in fresh:
        taken.setdefault(walk.partition if walk.scheme == plan.scheme else keys[0] if keys else WHOLE, []).append(walk)
    partitions, failures, to_fetch = {}, dict(plan.failures), set(order)
    for key in dict.fromkeys([*keys, *tried, *taken]):
        walks, latest = taken.get(key, []), plan.latest(key)
        failure = _failure(plan, tried.get(key, []), key in to_fetch, keeps_history=plan.source.merges and bool(fresh))
        fetched = [walk for walk in tried.get(key, []) if walk.run == plan.run]
        counts = sum((walk.counts for walk in walks), Counts())
        requests = sum(walk.requests for walk in fetched)
        if failure:
            failures[key] = failure
            partitions[key] = PartitionResult("failed", failure.error, counts, requests)
        elif walks and latest:
            is_new = any(walk.id not in plan.stored for walk in walks)
            if latest.error:
                failures[key] = Failure(latest.error)
            elif is_new or (key in failures and not failures[key].refetch):
                failures.pop(key, None)
            partitions[key] = PartitionResult(
                "fetched" if is_new else "rebuilt", latest.error, counts, requests, latest.stopped
            )
        else:
            partitions[key] = PartitionResult("skipped", None, latest.counts if latest else Counts())
            if latest and latest.rules == plan.rules and key in failures and not failures[key].refetch:
                del failures[key]
    return Outcome(partitions, failures, down)


def _failure(plan: Plan, tried: Sequence[Walk], to_fetch: bool, *, keeps_history: bool) -> Failure | None:
    fetch = next((walk for walk in tried if walk.run == plan.run), None)
    if fetch and fetch.state == "failed":
        return Failure(fetch.error or "", exhausted=fetch.exhausted)
    if to_fetch and not (fetch and fetch.state == "done"):
        return Failure(_NOT_TRIED)
    reread = next((walk for walk in reversed(tried) if walk.state == "failed"), None)
    if reread and not fetch and not keeps_history:
        return Failure(f"rebuilding from the archive: {reread.error}", refetch=reread.unarchived)
    return None


def status_of(plan: Plan, fresh: Sequence[Walk], errors: Mapping[str, str], down: bool) -> tuple[Status, str | None]:
    """It is `partial` while some partition holds what it should, at least in part."""
    if not errors:
        return "ok", None
    key, error = next((item for item in errors.items() if item[1] != _NOT_TRIED), next(iter(errors.items())))
    more = f" (and {len(errors) - 1:,} more partitions)" if len(errors) > 1 else ""
    message = error if key == WHOLE else f"partition {key}{more}: {error}"
    good = fresh or plan.collected.keys() - errors.keys()
    return "unavailable" if down else "partial" if good else "failed", message


def warnings_of(plan: Plan, fresh: Sequence[Walk], seen_before: frozenset[str]) -> list[str]:
    source, warnings = plan.source, []
    fetched = [walk for walk in fresh if walk.id not in plan.stored]
    if seen_before and fetched:
        warnings += notices(Fill(1, seen_before), Fill(1, names_seen(plan, fetched)))
    # An open window grows, and an increment is as large as what changed.
    if not (source.incremental or (source.partition and source.partition.by) or source.stops_at_known):
        before = {walk.partition: walk.records for walk in plan.stored.values() if walk.scheme == plan.scheme}
        pairs = [(before[walk.partition], walk.records) for walk in fetched if walk.partition in before]
        warnings += notices(Fill(sum(old for old, _ in pairs)), Fill(sum(new for _, new in pairs)))
    if skipped := sum(walk.skipped for walk in fresh):
        first = next((f"; the first is {note.message}" for walk in fresh for note in walk.notes), "")
        warnings.append(f"{skipped:,} skipped in reading, as listed in quality.issues{first}")
    if source.merges and fresh and (kept := unfit_history(plan)):
        warnings.append(
            f"{len(kept):,} earlier fetches keep their stored rows, as the rules no longer fit them: {kept[0].error}"
        )
    return warnings


def names_seen(plan: Plan, walks: Sequence[Walk]) -> frozenset[str]:
    return frozenset().union(*(walk.columns if plan.source.fields else walk.present for walk in walks))


def unfit_history(plan: Plan) -> list[Walk]:
    return [walk for walk in plan.pending.values() if walk.state == "failed" and walk.id in plan.stored]
