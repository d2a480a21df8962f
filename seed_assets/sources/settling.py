"""Brings a run's walks to the point where all that go into the table were judged, and cleaned in the same way."""

from collections import Counter

import msgspec

from seed_assets.checks.drift import Fill
from seed_assets.cleaning.knowledge import EMPTY, Knowledge, outdated
from seed_assets.config.project import Project
from seed_assets.config.source import Source
from seed_assets.sources.collecting import Collector, knowledge
from seed_assets.sources.planning import Plan
from seed_assets.sources.progress import Progress
from seed_assets.sources.verdicts import objections
from seed_assets.storage.walks import Ledger, Walk

_MOST_REREADS = 3  # of one walk in one run; each can only widen a type or settle a reading


def fresh_walks(plan: Plan) -> list[Walk]:
    """Those whose staged rows go into the table."""
    current = (walk for key in plan.collected for walk in plan.current(key))
    return [walk for walk in current if walk is plan.pending.get(walk.id) and walk.state == "done"]


def settle(project: Project, source: Source, ledger: Ledger, run: str, progress: Progress) -> Plan:
    """A later batch may have settled a date's reading or widened a type: the walks before it are then read again."""
    rereads, discounted = Counter[int](), set[int]()
    while True:
        plan = Plan(project, source, ledger, "due", run)
        fresh = fresh_walks(plan)
        # Walks that a killed run staged under other rules are judged once they have been read again.
        judged = [walk for walk in fresh if walk.rules == plan.rules]
        if errors := objections(plan, judged, ledger.recall("fill", Fill, Fill())):
            _refuse(ledger, plan, errors)
            continue
        known = knowledge(ledger)
        misleading = {id for id, walk in plan.pending.items() if _has_misled(walk, known)} - discounted
        if misleading and not source.fields:
            known = _unlearn_types(ledger, known)
            discounted |= misleading
            rereads.clear()
        again = [walk for key in plan.collected for walk in _to_reread(plan, key, known, rereads, bool(fresh))]
        if not again:
            if undecided := {id: walk.error or "" for id, walk in plan.pending.items() if walk.state == "undecided"}:
                _refuse(ledger, plan, undecided)
                continue
            return plan
        rereads.update(walk.id for walk in again)
        with Collector(project, plan, ledger, progress) as collector:
            collector.reread(again)


def _is_misnamed(walk: Walk, known: Knowledge) -> bool:
    return walk.clashes is not None and walk.clashes < len(known.clashes)


def _has_misled(walk: Walk, known: Knowledge) -> bool:
    """Whether the inferred types may owe something to values that will not be stored in those columns."""
    return bool(walk.types) and (walk.state == "failed" or _is_misnamed(walk, known))


def _unlearn_types(ledger: Ledger, known: Knowledge) -> Knowledge:
    """Goes back to the table's types, which leaves every walk that was cast with wider ones outdated."""
    settled = ledger.recall("known", Knowledge, Knowledge()).types
    known = msgspec.structs.replace(known, types={name: settled.get(name, EMPTY) for name in known.types})
    ledger.supersede("known", known)
    return known


def _to_reread(plan: Plan, key: str, known: Knowledge, rereads: Counter[int], any_fresh: bool) -> list[Walk]:
    def is_behind(walk: Walk) -> bool:
        tried = plan.pending.get(walk.id)
        if rereads[walk.id] >= _MOST_REREADS or (tried and tried.state == "failed"):
            return False
        if walk.state == "undecided":
            return bool(known.readings) and not rereads[walk.id]
        return any_fresh and (_is_misnamed(walk, known) or any(outdated(types, known.types) for types in walk.types))

    stale = {walk.id for walk in plan.stale(key)}
    return [walk for walk in plan.current(key) if walk.id in stale or is_behind(walk)]


def _refuse(ledger: Ledger, plan: Plan, errors: dict[int, str]) -> None:
    for id, error in errors.items():
        walk = plan.pending[id]
        walk.state, walk.error, walk.reread_in = "failed", error, walk.reread_in and plan.run
    ledger.note(plan.pending[id] for id in errors)
