"""Reads each page of a crawl by the rule for its URL, live or from the archive."""

import re
from collections.abc import Callable, Iterable, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain, islice
from typing import cast

import msgspec

from seed_assets.config.crawl import Crawl
from seed_assets.config.rule import Field, ParseRule
from seed_assets.config.settings import Limits, Settings
from seed_assets.config.source import Source
from seed_assets.extraction.page import Document
from seed_assets.fetching.links import resolve
from seed_assets.sources import loop
from seed_assets.sources.archived_replies import ArchivedReplies
from seed_assets.sources.assistant import Assistant
from seed_assets.sources.batches import Piece
from seed_assets.sources.crawling.html import CrawledPage, CrawlReader, is_html
from seed_assets.sources.crawling.identity import Identity
from seed_assets.sources.pages import Level, Read, may_be_assisted
from seed_assets.sources.replies import Replies, Reply
from seed_assets.sources.walking import Walker
from seed_assets.storage.archive_index import Entry
from seed_assets.storage.walks import Walk

_REREAD_AT_ONCE = 500


class Content(msgspec.Struct):
    base_url: str
    hrefs: list[str]
    pieces: list[Piece]
    notice: str = ""


@dataclass(frozen=True)
class _Rule:
    pattern: re.Pattern[str]
    follow: tuple[str, ...]
    place: int | None  # in `Source.parse_rules`; None where pages yield no records


class Pages(ExitStack):
    """For one walk."""

    def __init__(self, source: Source, settings: Settings, replies: Replies, walk: Walk) -> None:
        super().__init__()
        self._walk, crawl, rules, limits = walk, source.crawl, source.parse_rules, settings.limits
        self.identity = Identity(crawl.ignore_params)
        self._extract = [re.compile(pattern) for pattern in crawl.extract]
        self._levels = [_level(source, rule, limits) for rule in rules]
        self._pieces: list[Piece] = []
        self._walkers = [Walker([level], replies, walk, {}, self._pieces.append) for level in self._levels]
        own = 0 if source.page_rule else None
        self._rules = [
            _Rule(
                re.compile(rule.match),
                crawl.follow if rule.follow is None else rule.follow,
                rules.index(rule.parse_rule) if rule.parse_rule else own,
            )
            for rule in crawl.rules
        ]
        self._rules.append(_Rule(re.compile(""), crawl.follow, own))
        ways = {(follow, place) for rule in self._rules for follow in (rule.follow, ()) for place in (rule.place, None)}
        self._ways = {way: number for number, way in enumerate(ways)}
        self._readers = [
            partial(_read, self._levels[place or 0], self.identity, follow, place is not None) for follow, place in ways
        ]
        self._assistant = self.enter_context(Assistant(self._readers, may_be_assisted(source, settings)))

    def rule_for(self, url: str) -> _Rule:
        return next(rule for rule in self._rules if rule.pattern.search(url))

    def is_extracted(self, url: str) -> bool:
        return not self._extract or any(pattern.search(url) for pattern in self._extract)

    async def read(self, reply: Reply, *, links: bool = True, records: bool = True) -> Content:
        rule = self.rule_for(reply.url)
        # A redirect may add a session's parameter, which would give the row another key in each run.
        if (url := self.identity.stripped(reply.document.url)) != reply.document.url:
            reply = msgspec.structs.replace(reply, document=replace(reply.document, url=url))
        place = rule.place if records and self.is_extracted(reply.url) else None
        if (place is None and not links) or not self._levels[place or 0].has_content(reply):
            return Content(reply.url, [], [])
        way = self._ways[rule.follow if links else (), place]
        elsewhere = self._assistant.read(way, reply.document)
        base_url, hrefs, notice, read = (elsewhere and await elsewhere) or self._readers[way](reply.document)
        self._pieces.clear()
        if read and place is not None:
            await self._walkers[place].take(reply, read, read.chunks)
            self._walk.read_by.add(place)
        return Content(base_url, hrefs, self._pieces.copy(), notice)


def _read(
    level: Level, identity: Identity, follow: Sequence[str], has_records: bool, document: Document
) -> tuple[str, list[str], str, Read | None]:
    """The page's base URL, links, notice and records. One that sends a browser on to another page has no records."""
    page = cast(CrawledPage, level.parse(document))
    hrefs = page.hrefs(follow)
    with suppress(ValueError):
        if (href := page.refresh()) and identity.of(resolve(page.base_url, href)) != identity.of(document.url):
            return page.base_url, [href, *hrefs], "", None
    return page.base_url, hrefs, page.notice, Read.of(page) if has_records else None


async def reread_pages(
    source: Source,
    settings: Settings,
    archived: ArchivedReplies,
    walk: Walk,
    entries: Iterable[Entry],
    emit: Callable[[Piece], None],
) -> None:
    pages, seen, entries = Pages(source, settings, archived, walk), set[object](), iter(entries)
    posts = source.body is not None or source.form or source.method not in (None, "GET")

    async def reread(entry: Entry) -> list[Piece]:
        # A worker that died may have archived a page that another then read again.
        if (id := entry.request if posts else pages.identity.of(entry.url)) in seen:
            return []
        seen.add(id)
        async with archived.reopening(entry) as reply:
            return (await pages.read(reply, links=False)).pieces if is_html(reply.document) else []

    with pages:
        while some := await loop.all_of(map(reread, islice(entries, _REREAD_AT_ONCE))):
            for piece in chain.from_iterable(some):
                emit(piece)
    excuse_unused_rules(source, walk)


def excuse_unused_rules(source: Source, walk: Walk) -> None:
    """A field is not missing from pages that the crawl never came to."""
    rules = source.parse_rules
    sought = {field.name for place in walk.read_by for field in rules[place].fields}
    walk.present |= {field.name for field in source.fields} - sought


def _level(source: Source, rule: ParseRule, limits: Limits) -> Level:
    """Its source has this rule's fields, and those of the other rules as empty columns that nothing is asked of."""
    own = {field.name for field in rule.fields}
    others = [Field(name=f.name, type=f.type, all=f.all, optional=True) for f in source.fields if f.name not in own]
    whole = rule.model_copy(update={"fields": (*rule.fields, *others)})
    alone = source.model_copy(update={"source_type": "web_list", "parse_rule": whole, "crawl": Crawl()})
    return Level(alone, limits, CrawlReader(alone, rule, limits), None, "page")
