"""Reads a walk's pages again, from the archive."""

from collections.abc import Callable, Iterable, Sequence

from seed_assets.sources.archived_replies import ArchivedReplies
from seed_assets.sources.batches import Piece
from seed_assets.sources.calls import headers_of
from seed_assets.sources.crawling.account import carry_over
from seed_assets.sources.crawling.reading import reread_pages
from seed_assets.sources.pages import Level
from seed_assets.sources.planning import Plan
from seed_assets.sources.walking import Walker
from seed_assets.storage.archive import Archive
from seed_assets.storage.archive_index import Entry
from seed_assets.storage.walks import Walk


async def reread(
    plan: Plan,
    levels: Sequence[Level],
    archive: Archive,
    old: Walk,
    walk: Walk,
    entries: Iterable[Entry],
    emit: Callable[[Piece], None],
    parents_at_once: int = 500,
) -> None:
    """`walk` is `old` before any of it is read."""
    source, values = plan.source, plan.placeholders_of(walk)
    replies = ArchivedReplies(source, archive, walk, headers_of(source, values))
    if source.crawls:
        carry_over(old, walk)
        await reread_pages(source, plan.settings, replies, walk, entries, emit)
    else:
        await Walker(levels, replies, walk, values, emit, None, parents_at_once).reread(replies, entries)
