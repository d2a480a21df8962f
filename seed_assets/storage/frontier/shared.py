"""A seen set that sources share: a page is the source's that found it first, until that one no longer finds it."""

from collections.abc import Sequence
from pathlib import Path

from seed_assets.storage import sqlite
from seed_assets.storage.frontier.protocol import Lead

_SCHEMA = "CREATE TABLE pages (id BIGINT PRIMARY KEY, source TEXT, crawl BIGINT)"
_MARK = """
INSERT INTO pages VALUES (?, ?, ?) ON CONFLICT (id) DO UPDATE SET crawl = excluded.crawl
WHERE pages.source = excluded.source
"""


class SharedSeen:
    def __init__(self, root: Path, name: str, source: str, crawl: int) -> None:
        self._db, self._source, self._crawl = sqlite.connect(root, f"seen-{name}", _SCHEMA), source, crawl

    def close(self) -> None:
        self._db.close()

    def own(self, leads: Sequence[Lead]) -> list[Lead]:
        """Those that are no other source's, and are now this one's."""
        with sqlite.transaction(self._db):
            return [lead for lead in leads if self._db.execute(_MARK, (lead.id, self._source, self._crawl)).rowcount]

    def release(self, members: Sequence[str]) -> None:
        """Frees the pages that this crawl did not come upon, and those of sources that have left."""
        marks = ", ".join("?" * len(members))
        query = f"DELETE FROM pages WHERE (source = ? AND crawl <> ?) OR source NOT IN ({marks})"
        self._db.execute(query, (self._source, self._crawl, *members))
