"""Replies from the network or the disk, archived as they pass."""

import asyncio
import functools
import hashlib
import itertools
from collections.abc import AsyncIterator, Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractAsyncContextManager, asynccontextmanager
from dataclasses import dataclass
from email.utils import parsedate_to_datetime
from pathlib import Path
from typing import get_args

import msgspec
from msgspec.structs import replace

from seed_assets.config.rule import Detail, Paginate
from seed_assets.config.secrets import redact, redact_body
from seed_assets.config.source import Source
from seed_assets.errors import SourceError
from seed_assets.fetching.bodies import delete_spooled
from seed_assets.fetching.fetcher import Fetcher
from seed_assets.fetching.files import is_remote
from seed_assets.fetching.messages import Outcome, Request, Response
from seed_assets.sources import loop
from seed_assets.sources.archived_replies import ArchivedReplies
from seed_assets.sources.calls import Call
from seed_assets.sources.progress import Progress
from seed_assets.sources.replies import FORBIDDEN, FetchError, Reply, digest_of, located, reply_of
from seed_assets.storage import bodies
from seed_assets.storage.archive import Archive, Arrival
from seed_assets.storage.archive_index import Entry, Role
from seed_assets.storage.packed_secrets import repacked
from seed_assets.storage.walks import Walk

_INDEXED_HEADERS = ("content-type", "link", "etag", "last-modified", "x-total-count")
_MOST_EARLY = 16  # replies that are held before their turn
GIVE_UP_AFTER = 50  # detail or crawled pages in a row whose retries ran out

_Ask = tuple[Call, Request, bytes, Entry | None]  # with the request's digest, and the last reply to it

_instant = functools.lru_cache(256)(parsedate_to_datetime)


@dataclass(frozen=True)
class Line:
    """What all the live walks of one worker share."""

    root: Path
    source: Source
    fetcher: Fetcher
    progress: Progress
    archive: Archive | None  # None in a preview
    keep: Callable[[Arrival, Walk], None]


class LiveReplies:
    """Fetches what this walk has not fetched yet. That is also how a killed walk resumes."""

    def __init__(self, line: Line, walk: Walk, headers: Mapping[str, str], pages: Iterator[int] | None = None) -> None:
        """`pages` numbers the replies, where several workers share the walk."""
        self._line, self._walk, self._headers = line, walk, headers
        self._archived = ArchivedReplies(line.source, line.archive, walk, headers) if line.archive else None
        self._pages = pages or itertools.count(line.archive.last_page(walk.id) + 1 if line.archive else 0)
        self._pagings = {role: _pagings(line.source, role) for role in get_args(Role)}
        self._indexed = {
            role: (*_INDEXED_HEADERS, *(name for how in pagings for name in how.headers.values()))
            for role, pagings in self._pagings.items()
        }
        limit = line.fetcher.size_limit
        self._repacked = functools.partial(repacked, line.root, most_bytes=limit.size, complaint=limit.complaint)
        self._exhausted_in_a_row = 0
        self._fetched_pages: set[bytes] = set()  # A scroll cursor asks for each next page with the same request.
        self._looked_up: dict[int, _Ask] = {}  # by the id of their call
        self._early: dict[bytes, tuple[Call, asyncio.Future[Outcome]]] = {}

    @asynccontextmanager
    async def opening(self, call: Call, role: Role) -> AsyncIterator[Reply]:
        if id(call) not in self._looked_up:
            self.look_up([call], role)
        _, request, digest, earlier = self._looked_up.pop(id(call))
        if earlier and self._archived and (earlier.walk, earlier.role) == (self._walk.id, role):
            async with self._archived.reopening(earlier) as reply:
                yield reply
            return
        blank = self._blank(call, request, digest, role)
        response = await self._fetch(request, blank)
        if role == "page" and self._line.source.paginate:
            self._fetched_pages.add(digest)
        if response.status == 304 and earlier and self._line.archive:
            response.headers = {**earlier.headers, **response.headers}
            response.body = self._line.archive.body(earlier)
            response.temporary, blank.sha256 = isinstance(response.body, Path), earlier.sha256
        arrival = self._arrival(request, response, blank)
        reply = reply_of(arrival.entry, response.url, response.headers, arrival.body or b"")
        reply.is_cut = response.is_cut
        try:
            yield reply
        except SourceError as error:
            failure = located(error, arrival.entry)
            arrival.entry.role, arrival.entry.error = "unused", str(failure)
            raise failure from None
        finally:
            self._line.keep(arrival, self._walk)

    def look_up(self, calls: Sequence[Call], role: Role) -> None:
        self._looked_up |= zip(map(id, calls), self._asks(calls, role), strict=True)

    def stand_in(self, call: Call) -> AbstractAsyncContextManager[Reply] | None:
        earlier = self._earlier(digest_of(call.request(), self._headers))
        if not (earlier and self._archived):
            return None
        entry = replace(earlier, walk=self._walk.id, page=self._next_page(), role="kept")
        self._index(entry)
        return self._archived.reopening(entry)

    def changed_from(self, reply: Reply) -> AbstractAsyncContextManager[Reply] | None:
        """The last usable reply to the same request, if it was another."""
        earlier = self._earlier(reply.entry.request)
        is_other = earlier and earlier.sha256 != reply.entry.sha256
        return self._archived.reopening(earlier) if earlier and is_other and self._archived else None

    def expect(self, call: Call) -> None:
        ((_, request, digest, earlier),) = self._asks([call], "page")
        is_archived = earlier and earlier.walk == self._walk.id
        if is_remote(request.url) and not (is_archived or self._line.source.render or digest in self._early):
            self._early[digest] = call, loop.fetch(self._line.fetcher, request, self._headers)
        if len(self._early) > _MOST_EARLY:
            self._give_up(next(iter(self._early)))

    def expect_nothing(self) -> None:
        for digest in list(self._early):
            self._give_up(digest)

    def _give_up(self, digest: bytes) -> None:
        call, future = self._early.pop(digest)
        if future.cancel():
            self._count(self._line.fetcher.cancel(future))
            return
        outcome, request = future.result(), call.request()
        attempts = [*outcome.earlier, *filter(None, [outcome.response])]
        self._count(len(attempts))
        for attempt in attempts:
            arrival = self._arrival(request, attempt, self._blank(call, request, digest, "unused"))
            self._line.keep(arrival, self._walk)

    def _asks(self, calls: Sequence[Call], role: Role) -> list[_Ask]:
        requests, source, archive = [call.request() for call in calls], self._line.source, self._line.archive
        digests = [digest_of(request, self._headers) for request in requests]
        latest = archive.latest([each for each in digests if each not in self._fetched_pages]) if archive else {}
        # Behind the detail pages of the list before it, it would come too late to keep the line busy.
        is_urgent = role == "page" and bool(source.paginate and source.parse_rule.detail) and not self._early
        asks = list(zip(calls, requests, digests, map(latest.get, digests), strict=True))
        for _, request, _, earlier in asks:
            request.is_urgent = is_urgent
            if earlier and request.method == "GET" and not self._headers_may_differ(earlier, role):
                request.etag, request.last_modified = earlier.headers.get("etag"), earlier.headers.get("last-modified")
        return asks

    def _blank(self, call: Call, request: Request, digest: bytes, role: Role) -> Entry:
        return Entry(self._walk.id, self._next_page(), role, digest, redact(request.url), 0, 0, "", {}, call.scope)

    def _count(self, requests: int) -> None:
        self._walk.requests += requests
        self._line.progress.requests += requests

    async def _fetch(self, request: Request, blank: Entry) -> Response:
        line, progress = self._line, self._line.progress
        if blank.role == "detail" and self._exhausted_in_a_row >= GIVE_UP_AFTER:
            raise self._unasked(blank, f"{blank.url}: not tried, as {GIVE_UP_AFTER} pages in a row had failed")
        progress.waiting += 1
        try:
            early = self._early.pop(blank.request, None)
            outcome = await (early[1] if early else loop.fetch(line.fetcher, request, self._headers))
        finally:
            progress.waiting -= 1
        self._exhausted_in_a_row = self._exhausted_in_a_row + 1 if outcome.exhausted else 0
        response = outcome.response
        self._count(len(outcome.earlier) + bool(response))
        for attempt in (*outcome.earlier, response) if response and outcome.failure else outcome.earlier:
            progress.failed_requests += attempt.status // 100 != 3
            error = outcome.failure if attempt is response else attempt.error and redact(attempt.error)
            entry = replace(blank, page=self._next_page(), role="unused", error=error)
            line.keep(self._arrival(request, attempt, entry), self._walk)
        if not response or outcome.forbidden:
            status = FORBIDDEN if outcome.forbidden and not outcome.exhausted else 0
            unasked = replace(blank, page=self._next_page(), status=status)
            raise self._unasked(unasked, outcome.failure or "no request was made", exhausted=outcome.exhausted)
        if outcome.failure:
            raise FetchError(outcome.failure, 0 if response.error else response.status, exhausted=outcome.exhausted)
        return response

    def _unasked(self, blank: Entry, message: str, *, exhausted: bool = False) -> FetchError:
        """Leaves word in the index, so that a replay meets the same failure."""
        self._index(replace(blank, role="unused", error=message))
        return FetchError(message, blank.status, exhausted=exhausted)

    def _index(self, entry: Entry) -> None:
        self._line.keep(Arrival(entry, self._walk.partition, "", 0, "", None), self._walk)

    def _arrival(self, request: Request, response: Response, entry: Entry) -> Arrival:
        body, temporary = self._repacked(response.body), response.temporary
        if body is not response.body:
            delete_spooled(response)
            temporary = isinstance(body, Path)
        if isinstance(body, bytes):
            body = redact_body(body)
            # A failure holds no data, so even a secret that is an ordinary word can go.
            if response.status // 100 != 2 and not entry.sha256:
                body = redact(body.decode(errors="surrogateescape")).encode(errors="surrogateescape")
            if body is not response.body or not entry.sha256:
                entry.sha256 = hashlib.sha256(body).hexdigest()
            self._line.progress.bytes += len(body)
        else:
            received = body
            body, entry.sha256 = bodies.without_secrets(self._line.root, received)
            self._line.progress.bytes += body.stat().st_size
            if body != received and temporary:
                received.unlink()
            temporary |= body != received
        entry.url, entry.status, entry.fetched_at = redact(response.url), response.status, response.fetched_at
        entry.headers = _kept(self._indexed[entry.role], response.headers)
        headers = redact(msgspec.json.encode(response.headers).decode())
        return Arrival(entry, self._walk.partition, request.method, response.latency_ms, headers, body, temporary)

    def _earlier(self, digest: bytes) -> Entry | None:
        return self._line.archive.latest([digest]).get(digest) if self._line.archive else None

    def _headers_may_differ(self, earlier: Entry, role: Role) -> bool:
        """A page's body can stay the same while its headers come to tell of more pages, which a 304 leaves out."""
        is_last = "next" not in earlier.headers.get("link", "").lower()
        return any(how.headers or (is_last and how.type == "link_header") for how in self._pagings[role])

    def _next_page(self) -> int:
        return next(self._pages)


def _pagings(source: Source, role: Role) -> list[Paginate]:
    details = [rule.paginate for rule in source.parse_rule.levels if isinstance(rule, Detail)]
    return [how for how in ([source.paginate] if role == "page" else details) if how]


def _kept(names: Iterable[str], headers: Mapping[str, str]) -> dict[str, str]:
    kept = {name: redact(headers[name]) for name in names if name in headers}
    if "last-modified" in kept and not _is_settled(kept["last-modified"], headers.get("date", "")):
        del kept["last-modified"]
    return kept


def _is_settled(modified: str, sent: str) -> bool:
    """Last-Modified counts in seconds, so it cannot tell of a second change within the second of the reply."""
    try:
        return _instant(modified) < _instant(sent)
    except (TypeError, ValueError):
        return False
