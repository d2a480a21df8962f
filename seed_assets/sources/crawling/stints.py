"""One worker's stint in a crawl. All stints write under one walk's id, and each accounts for its own part."""

import itertools
import time
from contextlib import ExitStack, closing

import msgspec

from seed_assets.cleaning.knowledge import Knowledge
from seed_assets.config.project import Project
from seed_assets.config.source import Source
from seed_assets.errors import SourceError
from seed_assets.fetching.fetcher import Fetcher
from seed_assets.sources import loop
from seed_assets.sources.archived_replies import ArchivedReplies
from seed_assets.sources.calls import headers_of
from seed_assets.sources.crawling.crawler import Crawler
from seed_assets.sources.crawling.reading import Pages
from seed_assets.sources.crawling.scope import Scope
from seed_assets.sources.crawling.visiting import Visit, Visitor
from seed_assets.sources.live_replies import Line, LiveReplies
from seed_assets.sources.progress import Progress
from seed_assets.sources.staging import Batch, Stager, fail
from seed_assets.storage.archive import Archive
from seed_assets.storage.frontier.opening import leasing
from seed_assets.storage.frontier.protocol import Frontier
from seed_assets.storage.frontier.shared import SharedSeen
from seed_assets.storage.walks import Walk

_PAGES_AT_ONCE = 1000
_LOOK_EVERY = 1.0  # seconds, for another stint that has failed


class _StoppedError(Exception):
    """The crawl cannot be stored, so there is no use in fetching more of it."""


def stints_of(frontier: Frontier) -> list[Walk]:
    return [msgspec.json.decode(receipt, type=Walk) for receipt in frontier.receipts()]


def work(
    project: Project,
    source: Source,
    scope: Scope,
    crawl: Walk,
    frontier: Frontier,
    known: Knowledge,
    progress: Progress,
) -> None:
    root, walk, headers = project.root, crawl.again(crawl.rules), headers_of(source, {})
    with ExitStack() as stack:
        worker = stack.enter_context(leasing(frontier))
        archive = stack.enter_context(Archive(root, source.id))
        store = _Stint(project, source, archive, known, progress, walk, frontier, worker)
        stack.enter_context(store)
        line = Line(root, source, stack.enter_context(Fetcher(project, source)), progress, archive, store.keep)
        numbers = itertools.chain.from_iterable(map(frontier.pages, itertools.repeat(_PAGES_AT_ONCE)))
        replies = LiveReplies(line, walk, headers, numbers)
        pages = stack.enter_context(Pages(source, project.settings, replies, walk))
        visitor = Visitor(source, project.settings.limits, scope, pages, replies, walk, frontier, worker)
        seen = source.crawl.seen and stack.enter_context(
            closing(SharedSeen(root, source.crawl.seen, source.id, walk.id))
        )
        archived = ArchivedReplies(source, archive, walk, headers)
        crawler = Crawler(line, frontier, worker, scope.hosts, visitor, store, archived, seen.own if seen else list)
        try:
            loop.run(crawler.run(), line.fetcher)
        except _StoppedError:
            return
        except SourceError as error:
            fail(walk, error)
            store.end(walk)


class _Stint(Stager):
    """Finishes each batch's requests once it is stored, with an account of all that this stint has stored."""

    def __init__(
        self,
        project: Project,
        source: Source,
        archive: Archive,
        known: Knowledge,
        progress: Progress,
        walk: Walk,
        frontier: Frontier,
        worker: str,
    ) -> None:
        super().__init__(project.root, source, archive, known, progress)
        self._walk, self._frontier, self._worker = walk, frontier, worker
        self._records = 0  # that are stored: the walk's own count runs ahead, into the next batch
        self._looked = 0.0

    def take(self, visit: Visit) -> None:
        self._batch.walks[self._walk.id] = self._walk
        self._batch.results += visit.results
        self.add(*visit.pieces)

    def tick(self) -> None:
        self.flush_if_old()
        if time.monotonic() - self._looked >= _LOOK_EVERY:
            self._looked = time.monotonic()
            if any(stint.state == "failed" and stint.run == self._walk.run for stint in stints_of(self._frontier)):
                raise _StoppedError

    def drain(self) -> None:
        self.flush()
        self.wait()

    def _acknowledge(self, batch: Batch) -> None:
        walk = self._walk
        self._records += sum(piece.count for piece in batch.pieces)
        stint = msgspec.structs.replace(walk, records=self._records)
        if walk.state != "failed" and walk.id in self._undecided:
            stint.state, stint.error = "undecided", self._undecided[walk.id]
        self._note([msgspec.structs.replace(walk.again(walk.rules), updated_at=walk.updated_at)])
        self._frontier.finish(self._worker, batch.results, msgspec.json.encode(stint))
