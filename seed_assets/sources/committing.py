"""The end of a run of a source: its staged walks go into its table, and only then does the ledger say so."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

import msgspec
import polars as pl

from seed_assets.checks.drift import Fill
from seed_assets.cleaning.knowledge import Knowledge, field_types
from seed_assets.config.project import Project
from seed_assets.config.secrets import redact
from seed_assets.config.source import Source
from seed_assets.errors import SourceError
from seed_assets.sources import inbox
from seed_assets.sources.collecting import collect, knowledge
from seed_assets.sources.cursors import advance_cursors
from seed_assets.sources.outcomes import Outcome, names_seen, outcome_of, status_of, unfit_history, warnings_of
from seed_assets.sources.planning import Plan, all_keys
from seed_assets.sources.progress import Progress
from seed_assets.sources.results import WHOLE, Mode, PartitionResult, RuleResult, SourceResult
from seed_assets.sources.settling import fresh_walks, settle
from seed_assets.sources.table.merging import Written, write_table
from seed_assets.sources.verdicts import require_whole_scheme
from seed_assets.storage import paths, warehouse
from seed_assets.storage.files import clear, replacing
from seed_assets.storage.status import Counts, SourceStatus, read_status, write_status
from seed_assets.storage.walks import Failure, Ledger, Walk

_NOTES = pl.Schema(dict.fromkeys(("field", "rule", "value", "message", "partition", "url"), pl.String()))


class _Memory(msgspec.Struct):
    """What the ledger keeps about a source as a whole."""

    known: Knowledge = Knowledge()
    fill: Fill = Fill()
    seen: frozenset[str] = frozenset()
    rules: dict[str, RuleResult] = {}
    failures: dict[str, Failure] = {}
    inbox: dict[str, str] = {}


@dataclass(frozen=True)
class _Change:
    fresh: list[Walk]
    live: list[Walk]  # all that the table holds afterwards
    dropped: list[int]
    known: Knowledge


def commit(
    project: Project,
    source: Source,
    keys: Sequence[str],
    mode: Mode,
    run_id: str,
    progress: Progress,
    refreshes: bool = True,
) -> SourceResult:
    """`refreshes` is False where the caller sees to the warehouse."""
    root = project.root
    order = collect(project, source, keys, mode, run_id, progress)
    with Ledger(root, source.id) as ledger:
        memory = _Memory(
            **{
                f.name: ledger.recall(f.name, f.type, getattr(_Memory(), f.name))
                for f in msgspec.structs.fields(_Memory)
            }
        )
        plan = settle(project, source, ledger, run_id, progress)
        change = _change_of(plan, knowledge(ledger))
        status = read_status(root, source.id) or SourceStatus("ok")
        warnings = warnings_of(plan, change.fresh, memory.seen)
        try:
            if change.fresh:
                require_whole_scheme(project, plan)
                status = _store(root, plan, change, status, memory)
        except SourceError as error:
            # The walks stay staged, and go in when the config is mended.
            return _refused(project, source, keys, status, redact(str(error)))
        counts = sum((walk.counts for walk in change.fresh), Counts())
        if counts.suspect and not counts.sound:
            warnings.append(f"every row of this run is suspect ({', '.join(memory.rules)}); `_issues` has the reasons")
        outcome = outcome_of(plan, keys, order, change.fresh, was_down=status.status == "unavailable")
        existing = set(all_keys(project, source)) if outcome.failures else set()
        memory.failures = {key: failure for key, failure in outcome.failures.items() if key in existing}
        attempt = plan.attempts.get(WHOLE)
        memory.inbox = attempt.inbox if attempt else inbox.dropped(root, source)
        write_status(root, source.id, _standing(plan, outcome, memory, status, warnings, change))
        settled = [*change.fresh, *_accepted_history(plan, change)]
        # Listed now, or a process that froze after its commit would wake to delete a later run's files.
        staged = list(paths.staging_dir(root, source.id).glob("*"))
        ledger.commit(settled, change.dropped if change.fresh else [], msgspec.structs.asdict(memory))
    clear(paths.staging_dir(root, source.id), staged)
    if refreshes:
        warehouse.refresh(project)
    errors = {key: result.error for key, result in outcome.partitions.items() if result.error}
    return SourceResult(
        *status_of(plan, change.fresh, errors, outcome.down),
        requests=sum(result.requests for result in outcome.partitions.values()),
        counts=counts,
        partitions=outcome.partitions,
        rules=memory.rules,
        rows=memory.fill.records,
        warnings=tuple(warnings),
    )


def _change_of(plan: Plan, known: Knowledge) -> _Change:
    live = [walk for key in plan.collected for walk in plan.current(key)]
    known = plan.keeping(known)
    if not plan.source.fields:  # A column that only a refused or replaced walk had is no field.
        present = set().union(*(walk.present for walk in live)) or known.types
        known = msgspec.structs.replace(known, types={n: kind for n, kind in known.types.items() if n in present})
    return _Change(fresh_walks(plan), live, list(plan.stored.keys() - {walk.id for walk in live}), known)


def _write(root: Path, source: Source, change: _Change) -> Written:
    folder = paths.staging_dir(root, source.id)
    staged: dict[Path, list[int]] = {}
    for walk in change.fresh:
        for file in walk.staged:
            staged.setdefault(folder / file, []).append(walk.id)
    fresh = {walk.id: walk.partition for walk in change.fresh}
    return write_table(root, source, staged, fresh, change.dropped, field_types(source, change.known))


def _store(root: Path, plan: Plan, change: _Change, status: SourceStatus, memory: _Memory) -> SourceStatus:
    source = plan.source
    written = _write(root, source, change)
    advance_cursors(root, source, change.fresh)
    latest = [walks[-1] for walks in plan.collected.values()]
    _write_notes(root, source, latest)
    memory.known = change.known
    memory.fill = Fill(written.rows, frozenset().union(*(walk.present for walk in change.live)), written.filled)
    memory.seen |= names_seen(plan, change.fresh)
    memory.rules = written.rules
    for walk in change.fresh:
        walk.counts = written.counts.get(walk.id, Counts()) + Counts(filtered=walk.filtered)
        walk.staged, walk.columns = [], set()
    return msgspec.structs.replace(
        status,
        stored=sum(written.counts.values(), Counts(filtered=sum(walk.filtered for walk in latest))),
        repeats=sum(written.repeats.values()),
        content=written.content,
        types=field_types(source, change.known),
        collected_from=written.collected_from,
        collected_to=written.collected_to,
    )


def _standing(
    plan: Plan, outcome: Outcome, memory: _Memory, status: SourceStatus, warnings: list[str], change: _Change
) -> SourceStatus:
    """The source's status counts every partition that stands failed, and not only this run's."""
    errors = {key: failure.error for key, failure in sorted(memory.failures.items())}
    state, error = status_of(plan, change.fresh, errors, outcome.down)
    now = datetime.now(UTC)
    fetched = any(walk.id not in plan.stored for walk in change.fresh)
    return msgspec.structs.replace(
        status,
        status=state,
        error=error,
        failed_partitions=tuple(key for key in errors if key != WHOLE),
        ran_at=now,
        succeeded_at=now if fetched or (state == "ok" and not change.fresh) else status.succeeded_at,
        warnings=tuple(warnings) if change.fresh else status.warnings,
    )


def _accepted_history(plan: Plan, change: _Change) -> list[Walk]:
    """Merged walks that the new rules cannot read keep their rows, and are not tried again under these rules."""
    unfit = unfit_history(plan) if plan.source.merges and change.fresh else []
    return [msgspec.structs.replace(plan.stored[walk.id], rules=plan.rules, types=[], clashes=None) for walk in unfit]


def _refused(project: Project, source: Source, keys: Sequence[str], status: SourceStatus, error: str) -> SourceResult:
    failed = msgspec.structs.replace(status, status="failed", error=error, ran_at=datetime.now(UTC))
    write_status(project.root, source.id, failed)
    partitions = dict.fromkeys(keys, PartitionResult("failed", error))
    return SourceResult("failed", error, 0, Counts(), partitions, {}, status.stored.sound + status.stored.suspect)


def _write_notes(root: Path, source: Source, walks: Sequence[Walk]) -> None:
    notes = [(None, n.rule, n.value, n.message, walk.partition, n.url) for walk in walks for n in walk.notes]
    target = paths.source_notes(root, source.id)
    if notes or target.exists():
        with replacing(target) as draft:
            pl.DataFrame(notes, _NOTES, orient="row").write_parquet(draft)
