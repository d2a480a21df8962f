"""A reply as a walk reads it, whether it comes from the network, the disk or the archive."""

import hashlib
from collections.abc import Mapping, Sequence
from contextlib import AbstractAsyncContextManager
from pathlib import Path
from typing import Protocol

import msgspec

from seed_assets.config.secrets import redact, redact_body
from seed_assets.errors import SourceError
from seed_assets.extraction.page import Document
from seed_assets.fetching.messages import Request
from seed_assets.sources.calls import Call
from seed_assets.storage.archive import NotArchivedError
from seed_assets.storage.archive_index import Entry, Role

FORBIDDEN = -1  # in place of a status, for a request that robots.txt or the address rule did not allow


class FetchError(SourceError):
    def __init__(self, message: str, status: int = 0, *, exhausted: bool = False) -> None:
        super().__init__(message)
        self.status, self.exhausted = status, exhausted

    @property
    def forbidden(self) -> bool:
        return self.status == FORBIDDEN

    @property
    def gone(self) -> bool:
        return self.status in (404, 410)


class ReplyError(SourceError):
    """A reply that came whole but cannot be used. The message has its URL."""


class Reply(msgspec.Struct):
    entry: Entry
    url: str  # with any secret in it: links resolve against this
    headers: Mapping[str, str]
    document: Document  # with no credential in it: records are read from this
    is_cut: bool = False


class Replies(Protocol):
    def opening(self, call: Call, role: Role) -> AbstractAsyncContextManager[Reply]:
        """A SourceError in the block marks the reply as unused."""

    def look_up(self, calls: Sequence[Call], role: Role) -> None:
        """These are about to be opened. One query of the archive then serves them all."""

    def stand_in(self, call: Call) -> AbstractAsyncContextManager[Reply] | None:
        """An earlier reply, for a detail page that failed."""

    def expect(self, call: Call) -> None:
        """This page is likely to be opened soon."""

    def expect_nothing(self) -> None:
        """None of the expected pages will be opened after all."""


def reply_of(entry: Entry, url: str, headers: Mapping[str, str], body: bytes | Path) -> Reply:
    address, mark, query = url.partition("?")
    shown = url if url == entry.url else redact_body(address.encode()).decode() + mark + redact(query)
    return Reply(entry, url, headers, Document(shown, body, headers.get("content-type"), entry.fetched_at))


def located(error: SourceError, entry: Entry) -> SourceError:
    if isinstance(error, FetchError | ReplyError | NotArchivedError):
        return error
    return ReplyError(f"{entry.url}: {redact(str(error))}")


def digest_of(request: Request, headers: Mapping[str, str]) -> bytes:
    text = redact_body(f"{request.method} {request.url} {headers or ''} ".encode() + (request.body or b""))
    return hashlib.sha256(text).digest()[:12]
