"""The origin of a URL, and which origins are a source's own."""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple
from urllib.parse import unquote

import ada_url

from seed_assets.config.access import FormLogin
from seed_assets.config.source import Source

_LONGEST = 200_000
_START = re.compile(r"https?://[^/?#\\]+", re.IGNORECASE)
_SENDABLE = re.compile(r"/[!-\[\]-~]*")


class Origin(NamedTuple):
    url: str  # such as https://example.org
    host: str  # a name, or an address without brackets
    port: int
    is_secure: bool


class Target(NamedTuple):
    url: str  # without a login or a fragment
    origin: Origin
    login: tuple[str, str] | None


def target_of(url: str) -> Target:
    """Keeps the spelling of a path and query that can be sent as they are. Raises ValueError if it is no URL."""
    url = url.partition("#")[0]
    if len(url) > _LONGEST:
        raise ValueError("too long")
    start = _START.match(url)
    if start is None or not _SENDABLE.fullmatch(url, start.end()):
        url = ada_url.normalize_url(url)
        start = _START.match(url)
        if start is None:
            raise ValueError("not http or https")
    origin, login = _authority(start[0])
    # Rebuilt from the parsed origin, so that libcurl cannot read another host in it than was judged here.
    return Target(origin.url + url[start.end() :], origin, login)


@lru_cache(maxsize=4096)
def _authority(start: str) -> tuple[Origin, tuple[str, str] | None]:
    url = ada_url.URL(start)
    is_secure = url.protocol == "https:"
    origin = Origin(url.origin, url.hostname.strip("[]"), int(url.port or (443 if is_secure else 80)), is_secure)
    return origin, (unquote(url.username), unquote(url.password)) if url.username or url.password else None


def configured(source: Source) -> Iterator[Target]:
    """The origins that can be read from the config alone: those with no placeholder but a listed `{value}`."""
    details = [level.detail for level in source.parse_rule.levels if level.detail]
    paged = [each.url for each in (source.paginate, *(detail.paginate for detail in details)) if each and each.url]
    values = source.partition.values if source.partition else None
    login = [source.auth.url] if isinstance(source.auth, FormLogin) else []
    for template in (*source.url, *login, *(detail.url for detail in details), *paged):
        written = _START.match(template)
        varies = template.startswith("{value}") or (written is not None and "{value}" in written[0])
        filled = (
            [template.replace("{value}", v) for v in values] if varies and isinstance(values, tuple) else [template]
        )
        for start in filter(None, map(_START.match, filled)):
            if "{" not in start[0].rpartition("@")[2]:
                try:
                    yield target_of(start[0])
                except ValueError:
                    continue


class OwnOrigins:
    """Where a source's credentials, cookies and headers may go, each with the login that its URL held."""

    def __init__(self, source: Source) -> None:
        self.logins: dict[Origin, tuple[str, str] | None] = {}
        for target in configured(source):
            self.add(target)

    def add(self, target: Target) -> None:
        origin = target.origin
        if origin in self.logins and target.login in (None, self.logins[origin]):
            return
        self.logins[origin] = target.login
        if not origin.is_secure:
            self.redirected(origin, _authority("https" + origin.url.removeprefix("http"))[0])

    def redirected(self, old: Origin, new: Origin) -> None:
        """An own origin that moves to https on the same host stays own."""
        if old in self.logins and new.is_secure and not old.is_secure and new.host == old.host:
            self.logins[new] = self.logins.get(new) or self.logins[old]
