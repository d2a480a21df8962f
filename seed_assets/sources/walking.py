"""One walk: every page of a partition, with its detail pages, as pieces of records."""

import asyncio
from collections.abc import Callable, Iterable, Mapping, Sequence

import polars as pl

from seed_assets.config.secrets import redact, redact_body
from seed_assets.extraction.page import Chunk, Setting
from seed_assets.sources import loop
from seed_assets.sources.archived_replies import ArchivedReplies
from seed_assets.sources.batches import Origin, Piece
from seed_assets.sources.calls import Call
from seed_assets.sources.details import Details
from seed_assets.sources.pages import Level
from seed_assets.sources.placeholders import fill
from seed_assets.sources.replies import Replies, Reply
from seed_assets.storage.archive_index import Entry
from seed_assets.storage.walks import Note, Walk

_MOST_COLUMNS = 1000  # names that are kept for a "did you mean"
_MOST_NOTES = 200  # skipped lines that are shown for one walk; all are counted


class Walker:
    def __init__(
        self,
        levels: Sequence[Level],
        replies: Replies,
        walk: Walk,
        values: Mapping[str, object],
        emit: Callable[[Piece], None],
        is_known: Callable[[Sequence[Piece]], bool] | None = None,
        parents_at_once: int = 500,
        pages_ahead: int = 2,  # list pages whose details may be unfinished, so that the line is never idle between two
    ) -> None:
        self._level, self._replies, self._walk, self._emit = levels[0], replies, walk, emit
        self._is_known, self._parents_at_once = is_known, parents_at_once
        self._pages_ahead = 0 if is_known else pages_ahead
        self._details = Details(levels, replies, walk, values) if levels[1:] else None
        self._constants = {
            field.name: redact_body(fill(field.value, values, "text").encode()).decode()
            for field in self._level.source.fields
            if field.value is not None
        }
        self._joining: list[asyncio.Task[list[Piece]]] = []

    async def fetch(self, calls: Sequence[Call]) -> None:
        waiting, reasons = iter(calls), dict[str, None]()

        async def follow_some() -> None:
            for call in waiting:
                reasons[await self._level.follow(self._replies, call, self.take)] = None

        # Paged requests take turns, so that their pages are numbered in the same order every time.
        side_by_side = 1 if self._level.paginate else min(len(calls), 2 * self._level.source.concurrency)
        try:
            await loop.all_of(follow_some() for _ in range(side_by_side))
            await self._finish()
        finally:
            await self._abandon()
        self._walk.stopped = "; ".join(list(reasons)[:3]) or "no files"

    async def reread(self, archived: ArchivedReplies, entries: Iterable[Entry]) -> None:
        try:
            for entry in entries:
                async with archived.reopening(entry) as reply:
                    await self._level.read(reply, self.take, first=not self._walk.records and not entry.page)
            await self._finish()
        finally:
            await self._abandon()

    async def take(self, reply: Reply, page: Setting, chunks: Iterable[Chunk]) -> str | None:
        pieces, first = [], 0
        for chunk in chunks:
            if len(self._walk.columns) < _MOST_COLUMNS:
                self._walk.columns.update(page.columns)
            if not chunk.count:
                continue
            self._walk.present |= chunk.present
            if self._walk.clashes is None:
                self._walk.clashes = len(self._level.reader.names.clashes)
            origin = Origin(self._level, self._walk, reply.entry, page.base_url, self._constants, chunk.decimal_mark)
            piece = Piece(origin, first, chunk.count, chunk.size, chunk)
            first += chunk.count
            if not self._details:
                self._emit(piece)
            if self._details or self._is_known:
                pieces.append(piece)
        self._note(reply, page)
        if self._details and pieces:
            self._joining.append(asyncio.ensure_future(self._join(self._details, pieces)))
            while len(self._joining) > self._pages_ahead:
                pieces = await self._joining.pop(0)
        if self._is_known and pieces and self._is_known(pieces):
            return "a page of stored keys"
        return None

    async def _join(self, details: Details, pieces: Sequence[Piece]) -> list[Piece]:
        joined, first = [], 0
        for piece in pieces:
            assert not isinstance(piece.records, pl.DataFrame)
            constants = {name: pl.lit(value) for name, value in self._constants.items()}
            text = self._level.reader.frame([piece.records])
            text = pl.DataFrame({"_base": [piece.origin.base_url] * piece.count}).hstack(text.get_columns())
            for parents in text.with_columns(**constants).iter_slices(self._parents_at_once):
                rows = await details.join(parents)
                whole = Piece(piece.origin, first, rows.height, int(rows.estimated_size()), rows)
                first += rows.height
                self._emit(whole)
                joined += [whole] if self._is_known else []
        return joined

    def _note(self, reply: Reply, page: Setting) -> None:
        walk = self._walk
        walk.skipped += len(page.skipped)
        for line in page.skipped[: _MOST_NOTES - len(walk.notes)]:
            walk.notes.append(Note("skipped", redact(line.text), f"{line.place}: {line.reason}", reply.entry.url))

    async def _finish(self) -> None:
        while self._joining:
            await self._joining.pop(0)
        if self._details:
            self._details.excuse_unread_levels()

    async def _abandon(self) -> None:
        for task in self._joining:
            task.cancel()
        await asyncio.gather(*self._joining, return_exceptions=True)
