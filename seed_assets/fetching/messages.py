"""Requests, responses, and what came of a fetch."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

import msgspec


class Request(msgspec.Struct):
    """Without credentials or the source's `headers`: the fetcher adds those, for the source's own origin alone."""

    url: str  # http(s), or a file's path (relative to the project where it is inside it)
    method: str = "GET"
    body: bytes | None = None
    content_type: str | None = None
    linked_from: str | None = None  # the URL of the document that supplied this one; None when the config did
    etag: str | None = None  # either makes the request conditional
    last_modified: str | None = None
    may_follow: Callable[[str], bool] | None = None  # asked before each redirect; a refusal is `forbidden`
    cut_at: int | None = None  # only HTML of up to this size is wanted: of any other body, only its start is read
    is_urgent: bool = False  # many other requests wait for its reply


class Response(msgspec.Struct):
    url: str  # after redirects, without an API key; not yet redacted
    status: int  # 0 when no reply came
    fetched_at: float  # seconds since the epoch
    latency_ms: float
    headers: Mapping[str, str] = {}  # lower-case names; repeated lines joined with ", "
    body: bytes | Path = b""  # a large body is a file
    temporary: bool = False  # that file is the receiver's to delete
    error: str | None = None  # why no whole reply came
    is_cut: bool = False  # the body is only the start of one that was not wanted
    cookies: Sequence[tuple[str, str]] = ()  # that it set; they are not in `headers`

    def __repr__(self) -> str:
        """Without its secrets."""
        return f"<Response {self.status}>"


class Outcome(msgspec.Struct):
    """`failure` is None when the last attempt gave a 2xx or a 304."""

    response: Response | None  # the last attempt; None when no request was made
    failure: str | None = None  # for the user, redacted: the URL, the cause, and any key that would settle it
    exhausted: bool = False  # the retries ran out
    forbidden: bool = False  # robots.txt or the address rule kept the request from being made
    earlier: tuple[Response, ...] = ()  # attempts that were retried, and redirects, without their bodies
