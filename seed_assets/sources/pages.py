"""Reads the pages behind one request to their end, and hands on their records."""

import re
from collections.abc import Awaitable, Callable, Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property, partial

import msgspec

from seed_assets.cleaning.knowledge import Knowledge
from seed_assets.config.project import Project
from seed_assets.config.rule import Detail, Paginate, ParseRule
from seed_assets.config.secrets import redact
from seed_assets.config.settings import Limits, Settings
from seed_assets.config.source import Source
from seed_assets.errors import SourceError
from seed_assets.extraction.names import NestedNames
from seed_assets.extraction.page import Chunk, Document, Page, Setting, Skipped
from seed_assets.extraction.reader import Reader
from seed_assets.sources.assistant import Assistant
from seed_assets.sources.calls import Call
from seed_assets.sources.paging import Pager, refuse_unfollowed_link, says_something
from seed_assets.sources.replies import FetchError, Replies, Reply
from seed_assets.storage import paths
from seed_assets.storage.archive_index import Role

_BYTE_RANGE = re.compile(r"bytes \d{1,18}-(\d{1,18})/(\d{1,18})")
_GRAPHQL = re.compile(r"\s*(?:query\b[^{]*)?\{")

# Takes a page's records. It may give a reason to stop paging.
Take = Callable[[Reply, Setting, Iterable[Chunk]], Awaitable[str | None]]


class Read(msgspec.Struct, gc=False):
    """A page that has been read to its end."""

    base_url: str
    chunks: list[Chunk]
    skipped: list[Skipped]
    columns: Collection[str]

    @classmethod
    def of(cls, page: Page) -> "Read":
        return cls(page.base_url, list(page.chunks(False)), page.skipped, list(page.columns))


@dataclass(frozen=True)
class Level:
    """The list of a source, or one depth of its detail pages."""

    source: Source
    limits: Limits
    reader: Reader
    paginate: Paginate | None
    role: Role
    read_elsewhere: Callable[[Document], Awaitable[Read | None] | None] | None = None

    @cached_property
    def _error_selector(self) -> str | None:
        """A GraphQL service sends what it could get with status 200, and says beside it what is missing."""
        query = self.source.body.get("query") if isinstance(self.source.body, dict) else None
        is_graphql = self.role == "page" and isinstance(query, str) and _GRAPHQL.match(query)
        return self.source.error_selector or ("errors" if is_graphql else None)

    def open(self, reply: Reply) -> Page | None:
        """None for a reply that says that it has no content."""
        return self.parse(reply.document) if self.has_content(reply) else None

    def has_content(self, reply: Reply) -> bool:
        if reply.entry.status == 204:
            return False
        if reply.entry.status == 202:
            raise SourceError(
                "HTTP 202: the server has taken the request, but its answer is not ready; run again later"
            )
        part = _BYTE_RANGE.fullmatch(reply.headers.get("content-range", ""))
        if part and int(part[1]) + 1 < int(part[2]) and "range" not in map(str.lower, self.source.headers):
            raise SourceError(f"the reply is only a part of the file: {part[0]}")
        return True

    def parse(self, document: Document) -> Page:
        page, selector = self.reader.open(document), self._error_selector
        if selector and says_something(message := page.value(selector)) and message != "0":
            raise SourceError(f"the reply reports an error: {redact(' '.join(str(message).split()))[:500]}")
        return page

    def read_whole(self, document: Document) -> Read:
        return Read.of(self.parse(document))

    async def read(self, reply: Reply, take: Take, *, first: bool = True) -> Page | None:
        """One page, whatever may follow it."""
        if page := self.open(reply):
            await take(reply, page, page.chunks(first and self.role == "page"))
        return page

    async def follow(self, replies: Replies, call: Call, take: Take) -> str:
        """Gives the reason why it stopped."""
        if self.paginate and self.paginate.type != "none":
            pager = Pager(self.source, self.paginate, call, self.limits.pages)
            try:
                return await self._follow_pages(replies, pager, take)
            finally:
                if self.role == "page":
                    replies.expect_nothing()
        async with replies.opening(call, self.role) as reply:
            elsewhere = self.read_elsewhere and self.has_content(reply) and self.read_elsewhere(reply.document)
            if elsewhere and (read := await elsewhere):
                await take(reply, read, read.chunks)
            elif self.paginate or self.source.source_type != "api":
                await self.read(reply, take)
            elif page := self.open(reply):
                tally = _Tally(page.chunks(self.role == "page"))
                await take(reply, page, tally)
                if self.role == "page" or tally.count > 1:  # The "next" of a lone detail record is a neighbour.
                    refuse_unfollowed_link(reply, page, tally.count)
        return "a single page"

    async def _follow_pages(self, replies: Replies, pager: Pager, take: Take) -> str:
        while not pager.stopped:
            try:
                async with replies.opening(pager.call, self.role) as reply:
                    page = self.open(reply)
                    chunks = list(page.chunks(pager.is_first and self.role == "page")) if page else []
                    if pager.repeats(chunks):
                        reply.entry.role = "unused"
                        break
                    pager.advance(reply, page, sum(chunk.count for chunk in chunks))
                    for call in pager.upcoming() if self.role == "page" else ():
                        replies.expect(call)
                    if page and (reason := await take(reply, page, chunks)):
                        return pager.stopped or reason
            except FetchError as error:
                if not pager.ends_at(error):
                    raise
        return pager.stopped


class _Tally:
    """Counts the records of chunks that stream past."""

    def __init__(self, chunks: Iterable[Chunk]) -> None:
        self._chunks, self.count = iter(chunks), 0

    def __iter__(self) -> "_Tally":
        return self

    def __next__(self) -> Chunk:
        chunk = next(self._chunks)
        self.count += chunk.count
        return chunk


def levels_of(project: Project, source: Source, known: Knowledge) -> list[Level]:
    limits, spool, names = project.settings.limits, paths.spool_dir(project.root), NestedNames(known.clashes)

    def level(rule: ParseRule) -> Level:
        reader = Reader(source, rule, limits, spool, names)
        if isinstance(rule, Detail):
            return Level(source, limits, reader, rule.paginate, "detail")
        return Level(source, limits, reader, source.paginate, "page")

    return [level(rule) for rule in source.parse_rule.levels]


def may_be_assisted(source: Source, settings: Settings) -> bool:
    """Not for JSON, which is as quick to read as to hand over; nor without `fields`, where pages share their names."""
    return source.source_type != "api" and bool(source.fields) and settings.workers != 1


@contextmanager
def assisted(levels: Sequence[Level], settings: Settings) -> Iterator[Sequence[Level]]:
    if not may_be_assisted(levels[0].source, settings):
        yield levels
        return
    with Assistant([level.read_whole for level in levels]) as assistant:
        details = enumerate(levels[1:], 1)
        yield [levels[0], *(replace(level, read_elsewhere=partial(assistant.read, depth)) for depth, level in details)]
