"""Replies that are read from the archive, for a replay or a walk that resumes."""

from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import AbstractAsyncContextManager, asynccontextmanager
from pathlib import Path

from seed_assets.config.secrets import redact, reveal
from seed_assets.config.source import Source
from seed_assets.errors import SourceError
from seed_assets.sources.calls import Call
from seed_assets.sources.replies import FetchError, Reply, digest_of, located, reply_of
from seed_assets.storage.archive import Archive, NotArchivedError
from seed_assets.storage.archive_index import Entry, Role
from seed_assets.storage.walks import Walk


class ArchivedReplies:
    """The replies that one walk was made of."""

    def __init__(self, source: Source, archive: Archive, walk: Walk, headers: Mapping[str, str]) -> None:
        self._source, self._archive, self._walk = source, archive, walk
        self._headers = headers
        self._looked_up: dict[int, tuple[Call, list[Entry]]] = {}  # by the id of the call

    @asynccontextmanager
    async def reopening(self, entry: Entry) -> AsyncIterator[Reply]:
        body = self._archive.body(entry)
        url = reveal(entry.url, self._source.model_dump_json()) if "${" in entry.url else entry.url
        try:
            yield reply_of(entry, url, entry.headers, body)
        except SourceError as error:
            raise located(error, entry) from None
        finally:
            if isinstance(body, Path):
                body.unlink()

    def at(self, page: int) -> AbstractAsyncContextManager[Reply]:
        if not (entry := self._archive.entry(self._walk.id, page)):
            raise NotArchivedError(f"reply {page} of the walk is not in the archive")
        return self.reopening(entry)

    def opening(self, call: Call, role: Role) -> AbstractAsyncContextManager[Reply]:
        entries = self._entries(call)
        if used := [entry for entry in entries if entry.role in ("page", "detail")]:
            return self.reopening(used[-1])
        if not (tried := [entry for entry in entries if entry.role == "unused"]):
            raise NotArchivedError(f"{redact(call.url)} is not in the archive")
        if tried[-1].status // 100 == 2 and self._archive.has(tried[-1].sha256):
            return self.reopening(tried[-1])
        raise FetchError(tried[-1].error or f"{tried[-1].url}: HTTP {tried[-1].status}", tried[-1].status)

    def stand_in(self, call: Call) -> AbstractAsyncContextManager[Reply] | None:
        return next((self.reopening(entry) for entry in self._entries(call) if entry.role == "kept"), None)

    def look_up(self, calls: Sequence[Call], role: Role) -> None:
        digests = [digest_of(call.request(), self._headers) for call in calls]
        found = self._archive.within(self._walk.id, digests)
        self._looked_up |= {id(call): (call, found[digest]) for call, digest in zip(calls, digests, strict=True)}

    def expect(self, call: Call) -> None:
        """There is no wait to save."""

    def expect_nothing(self) -> None:
        """Nor anything to call off."""

    def _entries(self, call: Call) -> list[Entry]:
        if id(call) not in self._looked_up:
            self.look_up([call], "page")
        return self._looked_up.pop(id(call))[1]
