"""The first records of a crawl, for a preview: its frontier is a scratch file, and nothing is archived."""

import tempfile
from collections.abc import Callable
from pathlib import Path

from seed_assets.config.project import Project
from seed_assets.errors import SourceError
from seed_assets.sources import loop
from seed_assets.sources.batches import Piece
from seed_assets.sources.crawling.account import explain
from seed_assets.sources.crawling.crawler import Crawler
from seed_assets.sources.crawling.joining import terms_of
from seed_assets.sources.crawling.reading import Pages, excuse_unused_rules
from seed_assets.sources.crawling.scope import Scope
from seed_assets.sources.crawling.visiting import Visit, Visitor
from seed_assets.sources.live_replies import Line, LiveReplies
from seed_assets.storage.frontier.opening import leasing, open_frontier
from seed_assets.storage.frontier.protocol import Frontier
from seed_assets.storage.walks import Walk

MOST_PAGES = 100


class _Unstored:
    def __init__(self, frontier: Frontier, worker: str, emit: Callable[[Piece], None]) -> None:
        self._frontier, self._worker, self._emit = frontier, worker, emit

    def take(self, visit: Visit) -> None:
        self._frontier.finish(self._worker, visit.results, b"")
        for piece in visit.pieces:
            self._emit(piece)

    def tick(self) -> None:
        """Nothing waits to be stored."""

    drain = tick


def sample(project: Project, line: Line, replies: LiveReplies, walk: Walk, emit: Callable[[Piece], None]) -> None:
    """Until `emit` raises, or MOST_PAGES are read."""
    most = min(line.source.crawl.max_pages or MOST_PAGES, MOST_PAGES)
    source = line.source.model_copy(update={"crawl": line.source.crawl.model_copy(update={"max_pages": most})})
    scope, terms = Scope(project.root, source), terms_of(project, source, walk.id)
    with tempfile.TemporaryDirectory(prefix="seed-") as folder, open_frontier(Path(folder), source.id) as frontier:
        frontier.begin(terms)
        frontier.add(scope.starts)
        with leasing(frontier) as worker, Pages(source, project.settings, replies, walk) as pages:
            visitor = Visitor(source, project.settings.limits, scope, pages, replies, walk, frontier, worker)
            crawler = Crawler(line, frontier, worker, scope.hosts, visitor, _Unstored(frontier, worker, emit))
            try:
                loop.run(crawler.run(), line.fetcher)
            finally:
                excuse_unused_rules(source, walk)
        if error := explain(walk, source, frontier, terms):
            raise SourceError(error)
