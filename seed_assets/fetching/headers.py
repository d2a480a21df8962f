"""The headers of an attempt. Those from the config go to the source's own origins alone."""

import itertools
import re
from functools import cache, lru_cache
from importlib.metadata import version

from seed_assets.config.source import Source
from seed_assets.fetching.auth.credentials import Credentials, basic
from seed_assets.fetching.handles import Message
from seed_assets.fetching.jobs import Job, NotSent
from seed_assets.fetching.origins import OwnOrigins

_NAME = re.compile(r"[!#$%&'*+.^_`|~0-9A-Za-z-]+")
_CONTROL = re.compile(r"[\x00-\x08\x0a-\x1f\x7f]")
# Headers copied from a browser would promise a length or an encoding that is not the transport's.
_TRANSPORTS = ("content-length", "transfer-encoding", "accept-encoding")


@cache
def _product() -> str:
    return f"seed-assets/{version('seed-assets')}"


def agents_of(source: Source) -> tuple[str, ...]:
    in_headers = tuple(value for name, value in source.headers.items() if name.lower() == "user-agent")
    return source.user_agent or in_headers or (_product(),)


class Headers:
    def __init__(self, source: Source, own: OwnOrigins, credentials: Credentials) -> None:
        self._own, self._credentials = own, credentials
        self._agents = itertools.cycle(source.user_agent or (_product(),))

    def message(self, job: Job, signs: bool) -> Message:
        request, origin = job.request, job.target.origin
        pairs = [("User-Agent", job.agent or next(self._agents)), *job.page_headers]
        if job.hops and job.hops[0].origin != origin:
            pairs = [pair for pair in pairs if pair[0].lower() != "authorization"]
        if job.body is not None and request.content_type:
            pairs.append(("Content-Type", request.content_type))
        if request.etag:
            pairs.append(("If-None-Match", request.etag))
        # A redirect may lead to another document than last time, which a date cannot tell.
        if request.last_modified and not job.hops:
            pairs.append(("If-Modified-Since", request.last_modified))
        if login := job.target.login or (signs and self._own.logins[origin]):
            pairs.append(("Authorization", basic(*login)))
        if tokens := self._credentials.tokens:
            job.token = tokens.current() if signs else None
        if signs:
            pairs += job.headers.items()
            pairs += self._credentials.headers.items()
            if tokens:
                pairs.append(("Authorization", f"Bearer {job.token}"))
        lines, cookie = header_lines(tuple(pairs))
        return Message(job.method, lines, job.body, cookie)


@lru_cache(maxsize=64)
def header_lines(pairs: tuple[tuple[str, str], ...]) -> tuple[tuple[bytes, ...], bytes | None]:
    """As libcurl takes them, with the Cookie apart so that it joins the server's own. The last of a name wins."""
    # To libcurl, `Name:` means to leave its own header out, and `Name;` is an empty one.
    lines = {"content-type": b"Content-Type:", "expect": b"Expect:"}
    cookie = None
    for name, given in pairs:
        value, key = given.strip(), name.lower()
        if not _NAME.fullmatch(name) or _CONTROL.search(value):
            raise NotSent(f'the header "{name}" has a line break or another character that a header cannot hold')
        if key == "cookie":
            cookie = value.encode(errors="replace")
        elif key not in _TRANSPORTS or value == "identity":
            lines[key] = (f"{name}: {value}" if value else f"{name};").encode(errors="replace")
    return tuple(lines.values()), cookie
