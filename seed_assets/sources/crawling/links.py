"""The leads in a page's links. Most links of a page are on many others, so each is worked out once."""

from collections.abc import Iterable

from seed_assets.fetching.links import resolve
from seed_assets.sources.crawling.scope import Scope
from seed_assets.storage.frontier.protocol import Lead

_MOST_REMEMBERED = 100_000


class Links:
    def __init__(self, scope: Scope) -> None:
        self._scope = scope
        self._depths: dict[tuple[str, str], int] = {}  # the lowest at which each link was met

    def leads(self, base: str, hrefs: Iterable[str], depth: int, parent: str) -> list[Lead]:
        """Leaves out those that were given before at this depth or a lower one."""
        if len(self._depths) > _MOST_REMEMBERED:
            self._depths.clear()
        path = base.partition("?")[0]
        origin, folder = "/".join(path.split("/", 3)[:3]), path.rpartition("/")[0]
        depths, found = self._depths, []
        for href in hrefs:
            # The part of the base that this link's meaning depends on.
            if (href[:1].isalnum() and ":" not in href) or href[:1] == ".":
                key = (folder, href)
            else:
                key = (origin if href.startswith(("/", "http://", "https://")) else base, href)
            if depths.get(key, depth + 1) > depth:
                lead = self._lead(base, href, via=base)
                depths[key] = depth if lead else -1
                if lead:
                    found.append(Lead(lead.id, lead.url, lead.host, lead.priority, lead.refusal, depth, parent))
        return found

    def listed(self, base: str, urls: Iterable[str], parent: str, nesting: int) -> list[Lead]:
        """A sitemap's pages stand for start URLs. `include` and `exclude` are about pages, and not about sitemaps."""
        leads = (self._lead(base, url, chosen=nesting > 0) for url in urls)
        return [lead._replace(parent=parent, nesting=nesting) for lead in leads if lead]

    def _lead(self, base: str, href: str, *, chosen: bool = False, via: str | None = None) -> Lead | None:
        if href.endswith("/") and "://" not in base and "//" not in href:
            href += "index.html"
        try:
            return self._scope.lead(resolve(base, href), chosen=chosen, via=via)
        except ValueError:
            return None
