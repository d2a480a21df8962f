"""Which URLs belong to a crawl, and the lead that each makes."""

import posixpath
import re
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from seed_assets.config.secrets import redact, redact_body, reveal
from seed_assets.config.source import Source
from seed_assets.errors import SourceError
from seed_assets.fetching.files import has_scheme, is_remote
from seed_assets.fetching.links import resolve
from seed_assets.fetching.origins import Origin, target_of
from seed_assets.sources.calls import Call, first_calls
from seed_assets.sources.crawling.identity import Identity
from seed_assets.storage.frontier.protocol import Lead
from seed_assets.storage.walks import Walk

LOCAL = ""  # the host of files


class Scope:
    def __init__(self, root: Path, source: Source) -> None:
        crawl = self._crawl = source.crawl
        self._config = source.model_dump_json()
        self.identity = Identity(crawl.ignore_params)
        self._include, self._exclude = ([re.compile(text) for text in part] for part in (crawl.include, crawl.exclude))
        self._priorities = [(re.compile(pattern), number) for pattern, number in crawl.priorities.items()]
        self.calls: dict[int, Call] = {}  # of the start URLs, which alone have the source's method, body and params
        self.starts: list[Lead] = []
        urls = []
        for call in first_calls(root, source, Walk(0, "", "", 0, "", "", ""), {}):
            request = call.request()
            try:
                url = resolve(request.url, "") if is_remote(request.url) else request.url
                url, host = _split(url)
            except ValueError:
                raise SourceError(f"{redact(request.url)} is no valid URL") from None
            id = self.identity.of(url, request.method, request.body)
            self.calls[id] = call
            self.starts.append(Lead(id, self.hidden(url), host, self._priority(url), nesting=1))
            urls.append(url)
        self._own = {lead.host for lead in self.starts}
        self._origins: dict[str, set[Origin]] = {}  # of the start URLs, by their name without `www.`
        for origin in (target_of(url).origin for url in urls if is_remote(url)):
            self._origins.setdefault(origin.host.removeprefix("www."), set()).add(origin)
        self._folders = tuple({posixpath.join(posixpath.dirname(url), "") for url in urls if not is_remote(url)})
        further = [host if is_remote(host) else f"http://{host.removesuffix(':443')}" for host in crawl.hosts]
        self._insecure = {_split(url)[1] for url in (*urls, *further) if url.lower().startswith("http:")}
        # A host's name in the frontier is its place here, as the name itself may have come from the environment.
        names = sorted(self._own | {_split(url)[1] for url in further})
        self._hosts = {name: str(place) for place, name in enumerate(names)}
        self.starts = [lead._replace(host=self._hosts[lead.host]) for lead in self.starts]

    @property
    def hosts(self) -> Sequence[str]:
        return list(self._hosts.values())

    def lead(self, url: str, *, chosen: bool = False, via: str | None = None) -> Lead | None:
        """For a resolved URL, if the crawl goes there. One that the user has `chosen` need only be on its hosts.

        A start host's twin is entered from the start alone, and not `via` a page of another host."""
        try:
            url, host = _split(url)
            home = host if host in self._hosts else self._twin_of(url)
            if home is None or (home != host and via and _split(via)[1] != host):
                return None
        except ValueError:
            return None
        if host == LOCAL and not self._is_beside_a_start(url):
            return None
        if url.startswith("http:") and home not in self._insecure:
            url = "https" + url.removeprefix("http")
        if (revealed := self.shown(url)) != url:
            if host not in self._own:
                return None  # Another site must not be able to ask for a secret by its name.
            url = revealed
        url = self.identity.stripped(url)
        if not chosen and not self._is_wanted(url):
            return None
        refusal = None if chosen else self._refusal(url)
        return Lead(self.identity.of(url), self.hidden(url), self._hosts[home], self._priority(url), refusal)

    def hidden(self, url: str) -> str:
        """As it is stored. An ordinary word that another source took from the environment could not be put back."""
        redacted = redact(url)
        return redacted if redacted == url or self.shown(redacted) == url else redact_body(url.encode()).decode()

    def shown(self, url: str) -> str:
        return reveal(url, self._config)

    def _twin_of(self, url: str) -> str | None:
        """The start host from which the URL's differs only by `www.`, or by a move to https."""
        if not is_remote(url):
            return None
        new = target_of(url).origin
        olds = self._origins.get(new.host.removeprefix("www."), ())
        twins = [
            _name(old)
            for old in olds
            if _name(old).removeprefix("www.") == _name(new).removeprefix("www.") or new.is_secure > old.is_secure
        ]
        return min(twins, default=None)

    def _is_wanted(self, url: str) -> bool:
        if self._include and not any(pattern.search(url) for pattern in self._include):
            return False
        return not (self._exclude and any(pattern.search(url) for pattern in self._exclude))

    def _is_beside_a_start(self, path: str) -> bool:
        inside = (path.removeprefix(folder) for folder in self._folders if path.startswith(folder))
        return not has_scheme(path) and any(not rest.startswith(("/", "..")) for rest in inside)

    def _priority(self, url: str) -> int:
        return next((number for pattern, number in self._priorities if pattern.search(url)), 0)

    def _refusal(self, url: str) -> str | None:
        if len(url) > self._crawl.max_url_length:
            return "max_url_length"
        parts = url.partition("?")[0].split("/")[3:]
        if len(parts) - len(set(parts)) < self._crawl.max_repeats:
            return None
        names = Counter(part for part in parts if not part.isdigit())
        return "max_repeats" if max(names.values(), default=0) > self._crawl.max_repeats else None


def _split(url: str) -> tuple[str, str]:
    """The URL without a login or fragment, and its host with any unusual port."""
    if not is_remote(url):
        return url, LOCAL
    target = target_of(url)
    return target.url, _name(target.origin)


def _name(origin: Origin) -> str:
    return origin.url.partition("://")[2]
