"""Acts on a crawl that is running in other processes."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from seed_assets.config.mistakes import suggestion
from seed_assets.config.project import Project
from seed_assets.config.source import Source
from seed_assets.errors import ConfigError, SourceError
from seed_assets.fetching.links import resolve
from seed_assets.sources.crawling.scope import Scope
from seed_assets.storage.frontier.opening import has_died, open_frontier
from seed_assets.storage.frontier.protocol import Frontier, Lead


def push(project: Project, id: str, urls: Sequence[str], priority: int | None = None) -> int:
    """Adds start URLs, whole or relative to the source's first. Gives the number that the crawl had not seen."""
    scope = Scope(project.root, _crawl(project, id))
    leads = [_lead(scope, url, priority) for url in urls]
    with _running(project, id) as frontier:
        return frontier.add(leads)


def pause(project: Project, id: str, on: bool) -> None:
    _crawl(project, id)
    with _running(project, id) as frontier:
        frontier.pause(on)


def _lead(scope: Scope, url: str, priority: int | None) -> Lead:
    start = scope.starts[0].url
    try:
        lead = scope.lead(resolve(scope.shown(start), url), chosen=True)
    except ValueError:
        raise ConfigError(f'"{url}" is not a URL') from None
    if lead is None:
        raise ConfigError(f"{url} is not on the hosts of this crawl, which are those of `url` and `crawl.hosts`")
    return lead._replace(parent=start, nesting=1, priority=lead.priority if priority is None else priority)


def _crawl(project: Project, id: str) -> Source:
    crawls = {source.id: source for source in project.sources.values() if source.crawls}
    if id not in crawls:
        raise ConfigError(f'"{id}" is not a source of type crawl{suggestion(id, crawls, "crawls") if crawls else ""}')
    return crawls[id]


@contextmanager
def _running(project: Project, id: str) -> Iterator[Frontier]:
    with open_frontier(project.root, id) as frontier:
        frontier.reclaim(has_died)
        if not frontier.standing().workers:
            raise SourceError(f"{id} is not being crawled; `seed run {id}` starts or resumes it")
        yield frontier
