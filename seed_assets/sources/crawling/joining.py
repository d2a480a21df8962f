"""Joins a source's crawl, or starts it; and closes it, as one walk, once every worker has left."""

import time
from collections.abc import Callable
from contextlib import closing, suppress

from msgspec.structs import replace

from seed_assets.cleaning.knowledge import Knowledge
from seed_assets.config.project import Project
from seed_assets.config.source import Source
from seed_assets.errors import SourceError
from seed_assets.sources.crawling.account import explain, join_stints
from seed_assets.sources.crawling.scope import Scope
from seed_assets.sources.crawling.stints import stints_of, work
from seed_assets.sources.crawling.walls import refuse_one_answer
from seed_assets.sources.planning import Plan
from seed_assets.sources.progress import Progress
from seed_assets.sources.results import WHOLE
from seed_assets.sources.staging import fail
from seed_assets.storage import locks
from seed_assets.storage.archive import Archive, Arrival
from seed_assets.storage.frontier.opening import open_frontier
from seed_assets.storage.frontier.protocol import Frontier, FrontierLostError, LeaseLostError, Terms
from seed_assets.storage.frontier.shared import SharedSeen
from seed_assets.storage.walks import Ledger, Walk

_SETTLED = ("read", "sitemap", "moved", "gone", "skipped")


def terms_of(project: Project, source: Source, id: int) -> Terms:
    crawl = source.crawl
    return Terms(id, crawl.max_depth, crawl.max_pages or project.settings.limits.pages, crawl.order == "depth")


def crawl(
    project: Project,
    plan: Plan,
    ledger: Ledger,
    known: Knowledge,
    progress: Progress,
    new_id: int,
    reread: Callable[[Walk], None] | None,
) -> None:
    """The worker that is given `reread` is the last: it closes the crawl."""
    source = plan.source
    while True:
        # The pages that a frontier has lost are found again from the start URLs, and read from the archive.
        with suppress(FrontierLostError), open_frontier(project.root, source.id) as frontier:
            walk = _enter(project, plan, ledger, frontier, new_id)
            try:
                scope = Scope(project.root, source)
                frontier.add(scope.starts)
                while not (frontier.standing().is_idle and not frontier.shortened(1)) and not _failure(frontier, walk):
                    with suppress(LeaseLostError):
                        work(project, source, scope, walk, frontier, known, progress)
                needs_rereading = reread is not None and _close(project, plan, scope, frontier, walk)
            except SourceError as error:
                fail(walk, error)
                needs_rereading = False
            if reread:
                walk.updated_at = time.time()
                if needs_rereading:
                    reread(walk)
                else:
                    ledger.note([walk])
                with suppress(FrontierLostError):
                    frontier.end()
            return


def _enter(project: Project, plan: Plan, ledger: Ledger, frontier: Frontier, new_id: int) -> Walk:
    """The first worker of a run chooses between a killed crawl and a new one, and the others follow it."""
    source = plan.source
    with locks.holding(project.root, f"crawl-{source.id}"):
        plan = Plan(project, source, ledger, plan.mode, plan.run)
        attempt = plan.attempts.get(WHOLE)
        if attempt and attempt.run == plan.run:
            return attempt.again(plan.rules)
        walk = plan.next_walk(WHOLE, new_id)
        with Archive(project.root, source.id) as archive:
            frontier.begin(terms_of(project, source, walk.id), archive.last_page(walk.id) + 1)
        # The run holds the source's lock, so any lease is of a run that has ended.
        frontier.reclaim(lambda _: True)
        frontier.retry()
        walk.updated_at = time.time()
        ledger.note([walk])
        return walk


def _failure(frontier: Frontier, walk: Walk) -> str | None:
    return next((s.error for s in stints_of(frontier) if s.state == "failed" and s.run == walk.run), None)


def _close(project: Project, plan: Plan, scope: Scope, frontier: Frontier, walk: Walk) -> bool:
    """Gives whether the stints' staged rows will not do, so that the walk must be read from the archive."""
    source, stints = plan.source, stints_of(frontier)
    join_stints(walk, stints)
    is_mixed = any(stint.rules != walk.rules or stint.state == "failed" for stint in stints)
    walk.read_by &= set(range(len(source.parse_rules)))
    if error := _failure(frontier, walk) or explain(walk, source, frontier, terms_of(project, source, walk.id)):
        walk.exhausted = not frontier.count("read") and any(stint.exhausted for stint in stints)
        raise SourceError(error)
    before = plan.latest(WHOLE)
    if before and not source.allow_empty:
        refuse_one_answer(project.root, source, before, walk)
    walk.state = "done"
    for stint in stints:
        if stint.state == "undecided":
            walk.state, walk.error = stint.state, stint.error
    if (name := source.crawl.seen) and not walk.incomplete:
        with closing(SharedSeen(project.root, name, source.id, walk.id)) as seen:
            seen.release([other.id for other in project.sources.values() if other.crawl.seen == name])
    if walk.incomplete and before and not source.merges:
        return _keep_unreached(project, source, scope, frontier, before, walk) or is_mixed
    return is_mixed


def _keep_unreached(
    project: Project, source: Source, scope: Scope, frontier: Frontier, before: Walk, walk: Walk
) -> bool:
    """An incomplete crawl cannot tell that a page is no more, so the earlier replies stand in for those it missed."""
    with Archive(project.root, source.id) as archive:
        missed = [
            entry
            for entry in archive.pages(before.id, kept=True)
            if frontier.state_of(scope.identity.of(scope.shown(entry.url))) not in _SETTLED
        ]
        kept = [
            Arrival(replace(entry, walk=walk.id, page=page, role="kept"), WHOLE, "", 0, "", None)
            for entry, page in zip(missed, frontier.pages(len(missed)), strict=True)
        ]
        archive.add("", kept)
        archive.index()
    return bool(kept)
