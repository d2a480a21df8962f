"""Notices that a site has put something in the way of its pages, by what they were before."""

from pathlib import Path

from seed_assets.config.source import Source
from seed_assets.errors import SourceError
from seed_assets.sources.crawling.links import Links
from seed_assets.sources.crawling.reading import Content, Pages
from seed_assets.sources.crawling.scope import Scope
from seed_assets.sources.live_replies import LiveReplies
from seed_assets.sources.replies import Reply
from seed_assets.storage.archive import Archive
from seed_assets.storage.frontier.protocol import Lead
from seed_assets.storage.walks import Walk

_FEWEST_LINKS_LEFT = 0.1
_REMEDY = "The stored rows are kept; if the site has changed for good, run once with `allow_empty: true`"


class Walls:
    def __init__(self, source: Source, scope: Scope, pages: Pages, replies: LiveReplies) -> None:
        self._source, self._scope, self._pages, self._replies = source, scope, pages, replies

    async def refuse(self, lead: Lead, reply: Reply, now: Content) -> None:
        """Raises for a page that has come to tell of an obstacle, and for a start page that has lost its links."""
        holds_up_the_rest = lead.nesting > 0 and not self._source.merges
        if self._source.allow_empty or not (now.notice or holds_up_the_rest):
            return
        if not (reopening := self._replies.changed_from(reply)):
            return
        async with reopening as earlier:
            try:
                before = await self._pages.read(earlier, records=False)
            except SourceError:  # It was no page.
                return
        if now.notice and not before.notice:
            raise SourceError(f'the page now says "{now.notice}". {_REMEDY}')
        left, had = self._count(lead, now), self._count(lead, before)
        if holds_up_the_rest and left < _FEWEST_LINKS_LEFT * had:
            raise SourceError(f"its links within the crawl fell from {had:,} to {left:,}, as in maintenance. {_REMEDY}")

    def _count(self, lead: Lead, content: Content) -> int:
        return len({each.id for each in Links(self._scope).leads(content.base_url, content.hrefs, 1, "")} - {lead.id})


def refuse_one_answer(root: Path, source: Source, before: Walk, walk: Walk) -> None:
    """A maintenance page may have the site's menu, and then comes for each link in it too."""
    with Archive(root, source.id) as archive:
        pages, bodies = archive.variety(walk.id)
        if pages > bodies == 1 < archive.variety(before.id)[1]:
            raise SourceError(f"all {pages:,} URLs answer with the same page, as in maintenance. {_REMEDY}")
