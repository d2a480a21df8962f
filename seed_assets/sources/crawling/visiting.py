"""One request of a crawl, from its lead to its result, its records and the leads that it gives."""

from collections import Counter
from collections.abc import Sequence

import msgspec
from msgspec.structs import replace

from seed_assets.config.access import FormLogin
from seed_assets.config.secrets import redact
from seed_assets.config.settings import Limits
from seed_assets.config.source import Source
from seed_assets.errors import SourceError
from seed_assets.extraction.formats import suffix_of
from seed_assets.extraction.reading import Reading
from seed_assets.fetching.links import is_login, is_logout
from seed_assets.sources.batches import Piece
from seed_assets.sources.calls import Call
from seed_assets.sources.crawling.html import is_html
from seed_assets.sources.crawling.links import Links
from seed_assets.sources.crawling.reading import Pages
from seed_assets.sources.crawling.scope import Scope
from seed_assets.sources.crawling.sitemaps import read_sitemap
from seed_assets.sources.crawling.walls import Walls
from seed_assets.sources.live_replies import GIVE_UP_AFTER, LiveReplies
from seed_assets.sources.replies import FetchError, Reply
from seed_assets.storage.frontier.protocol import Frontier, Lead, Result, State
from seed_assets.storage.walks import Walk

_DEEPEST_SITEMAP = 5


class Visit(msgspec.Struct):
    lead: Lead
    results: list[Result] = []  # of the lead, and of the page that it redirected to
    pieces: list[Piece] = []
    leads: list[Lead] = []
    turned_back: str | None = None  # where a redirect led that was not followed


class Visitor:
    def __init__(
        self,
        source: Source,
        limits: Limits,
        scope: Scope,
        pages: Pages,
        replies: LiveReplies,
        walk: Walk,
        frontier: Frontier,
        worker: str,
    ) -> None:
        self._scope, self._replies, self._walk, self._frontier, self._worker = scope, replies, walk, frontier, worker
        self._pages, self._links, self._walls = pages, Links(scope), Walls(source, scope, pages, replies)
        self._reading = Reading(source, source.parse_rule, limits)
        self._page_bytes = min(source.crawl.max_page_size, limits.reply_bytes)
        self._exhausted_in_a_row = Counter[str]()
        self._has_own_follow = "follow" in source.crawl.model_fields_set
        self._is_side_by_side = source.concurrency > 1
        self._logs_in = isinstance(source.auth, FormLogin)
        self._has_cookie = not self._logs_in and "cookie" in map(str.lower, source.headers)

    def plan(self, leads: Sequence[Lead]) -> list[tuple[Visit, Call]]:
        planned = [(visit, self._call(visit)) for visit in map(Visit, leads)]
        self._replies.look_up([call for visit, call in planned if not self._is_down(visit.lead.host)], "page")
        return planned

    async def visit(self, visit: Visit, call: Call) -> Visit:
        lead = visit.lead
        if self._has_cookie and lead.parent and is_logout(lead.url):
            _conclude(visit, "skipped", f"{lead.url}: not followed, as it would end the login")
            return visit
        try:
            if self._is_down(lead.host):
                message = f"{lead.url}: not tried, as {GIVE_UP_AFTER} pages of its host in a row had failed"
                raise FetchError(message, exhausted=True)
            async with self._replies.opening(call, "page") as reply:
                self._exhausted_in_a_row[lead.host] = 0
                if self._is_new(visit, reply):
                    await self._read(visit, reply)
                else:
                    reply.entry.role = "unused"
        except SourceError as error:
            self._fail(visit, error)
        return visit

    async def relink(self, lead: Lead, result: Result, reply: Reply | None) -> list[Lead]:
        """The leads of a page that was finished, at the depth that it has now."""
        if reply is None:
            return self._onward(lead, self._scope.shown(result.note or ""))
        content = await self._pages.read(reply, records=False)
        return self._links.leads(content.base_url, content.hrefs, lead.depth + 1, lead.url)

    def _is_down(self, host: str) -> bool:
        return self._exhausted_in_a_row[host] >= GIVE_UP_AFTER

    def _call(self, visit: Visit) -> Call:
        lead, scope = visit.lead, self._scope

        def may_follow(url: str) -> bool:
            onward = self._onward(lead, url)
            # Coming back, or going on to a page that only redirects too, is how a server sets a cookie.
            is_open = scope.identity.of(url) == lead.id or (
                onward and self._frontier.state_of(onward[0].id) in (None, "moved", "deep")
            )
            # Only the page at its end shows whether a redirect asks for a new login.
            if (is_open and not self._is_lapse(lead, url)) or (self._logs_in and scope.lead(url, chosen=True)):
                return True
            visit.turned_back = url
            return False

        url = scope.shown(lead.url)
        series = f"crawl {self._pages.rule_for(url).pattern.pattern}"
        if start := scope.calls.get(lead.id):
            return replace(start, scope=series, may_follow=may_follow)
        page_bytes = None if lead.nesting else self._page_bytes
        return Call(url, series, linked_from=scope.shown(lead.parent or url), may_follow=may_follow, cut_at=page_bytes)

    def _onward(self, lead: Lead, url: str) -> list[Lead]:
        """A redirect is no step further from the start."""
        onward = self._scope.lead(url, chosen=lead.nesting > 0, via=lead.parent if lead.depth else None)
        if not onward or onward.refusal:
            return []
        return [onward._replace(depth=lead.depth, parent=lead.parent or lead.url, nesting=lead.nesting)]

    def _is_lapse(self, lead: Lead, redirect: str) -> bool:
        return self._has_cookie and is_login(redirect) and not is_login(lead.url)

    def _is_new(self, visit: Visit, reply: Reply) -> bool:
        """If the request ended at another page, the visit goes on as that page's, unless it is taken."""
        lead = visit.lead
        if reply.entry.url == lead.url or self._scope.identity.of(reply.url) == lead.id:
            return True
        onward = self._onward(lead, reply.url)
        if not (onward and self._frontier.adopt(self._worker, onward[0])):
            self._turn_back(visit, reply.url)
            return False
        _conclude(visit, "moved", onward[0].url)
        visit.lead = onward[0]
        return True

    async def _read(self, visit: Visit, reply: Reply) -> None:
        lead, document = visit.lead, reply.document
        # In the place of a sitemap, a page is the site's excuse.
        is_sitemap = lead.nesting > 1 or (lead.nesting and suffix_of(lead.url) == "xml")
        if not is_sitemap and is_html(document):
            if reply.is_cut:
                raise SourceError(
                    f"it is larger than {self._page_bytes:,} bytes; raise `crawl.max_page_size`, or add it to "
                    "`crawl.exclude`"
                )
            content = await self._pages.read(reply)
            await self._walls.refuse(lead, reply, content)
            visit.pieces = content.pieces
            visit.leads = self._links.leads(content.base_url, content.hrefs, lead.depth + 1, lead.url)
            if self._is_side_by_side:
                # A list's link to the next comes last, and the line would be idle while that page is awaited.
                visit.leads.sort(key=lambda onward: self._pages.is_extracted(onward.url))
            is_dead_end = lead.nesting and self._has_own_follow and not content.hrefs
            follow = " or ".join(self._pages.rule_for(reply.url).follow) if is_dead_end else ""
            _conclude(
                visit, "read", f'`crawl.follow` "{follow}" matches no link in it' if follow else None, reply.entry.page
            )
        elif lead.nesting and (sitemap := read_sitemap(document, self._reading)):
            if sitemap.is_index and lead.nesting >= _DEEPEST_SITEMAP:
                raise SourceError(f"sitemap indexes are nested more than {_DEEPEST_SITEMAP - 1} deep")
            nesting = lead.nesting + 1 if sitemap.is_index else 0
            visit.leads = self._links.listed(reply.url, sitemap.urls, lead.url, nesting)
            elsewhere = sitemap.urls and not visit.leads
            note = f"none of its {len(sitemap.urls):,} URLs is within `crawl.hosts`, `include` and `exclude`"
            _conclude(visit, "sitemap", note if elsewhere else None)
        elif lead.nesting:
            wanted = "no sitemap" if is_sitemap else "neither an HTML page nor a sitemap"
            raise SourceError(f"it is {wanted}, but {document.content_type or 'other data'}")
        else:
            why = f"it is no HTML page, but {document.content_type or 'other data'}"
            reply.entry.role, reply.entry.error = "unused", why
            _conclude(visit, "skipped", f"{lead.url}: {redact(why)}")

    def _fail(self, visit: Visit, error: SourceError) -> None:
        lead, fetch = visit.lead, error if isinstance(error, FetchError) else FetchError("")
        if visit.turned_back:
            self._turn_back(visit, visit.turned_back)
            return
        self._exhausted_in_a_row[lead.host] = self._exhausted_in_a_row[lead.host] + 1 if fetch.exhausted else 0
        self._walk.exhausted |= fetch.exhausted
        # What the user named, or an index lists, is missed if it cannot be had.
        state: State = (
            "failed" if lead.nesting else "gone" if fetch.gone else "skipped" if fetch.forbidden else "failed"
        )
        _conclude(visit, state, redact(str(error)))

    def _turn_back(self, visit: Visit, url: str) -> None:
        if self._is_lapse(visit.lead, url):
            _conclude(visit, "failed", f"{visit.lead.url}: it redirects to a login; renew the Cookie in `headers`")
            return
        visit.leads = self._onward(visit.lead, url)
        if visit.leads:
            _conclude(visit, "moved", visit.leads[0].url)
            return
        message = f"{visit.lead.url}: it redirects to {redact(url)[:500]}, which is outside the crawl"
        if visit.lead.nesting:
            _conclude(visit, "failed", f"{message}; start from there, or add its host to `crawl.hosts`")
        else:
            _conclude(visit, "skipped", f"{message}; see `crawl.hosts`, `include` and `exclude`")


def _conclude(visit: Visit, state: State, note: str | None, page: int | None = None) -> None:
    visit.results.append(Result(visit.lead.id, state, note, page))
