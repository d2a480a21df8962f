"""A seen set that sources share: a page is the source's that found it first, until that one no longer finds it."""

import json
from collections.abc import Sequence
from pathlib import Path

from seed_assets.storage import database
from seed_assets.storage.frontier.protocol import Lead

_SCHEMA = "CREATE TABLE pages (name TEXT, id BIGINT, source TEXT, crawl BIGINT, PRIMARY KEY (name, id)) WITHOUT ROWID"
_MARK = """
INSERT INTO pages VALUES (?, ?, ?, ?) ON CONFLICT (name, id) DO UPDATE SET crawl = excluded.crawl
WHERE pages.source = excluded.source AND pages.crawl <> excluded.crawl
"""
_OWNED = "SELECT id FROM pages WHERE name = ? AND source = ? AND id IN (SELECT CAST(value AS BIGINT) FROM json_each(?))"
_RELEASE = """
DELETE FROM pages WHERE name = ? AND ((source = ? AND crawl <> ?) OR source NOT IN (SELECT value FROM json_each(?)))
"""


class SharedSeen:
    def __init__(self, root: Path, name: str, source: str, crawl: int) -> None:
        self._db, self._name, self._source, self._crawl = database.connect(root, "seen", _SCHEMA), name, source, crawl

    def close(self) -> None:
        self._db.close()

    def own(self, leads: Sequence[Lead]) -> list[Lead]:
        """Those that are no other source's, and are now this one's."""
        ids = list({lead.id for lead in leads})
        with database.transaction(self._db):
            self._db.executemany(_MARK, ((self._name, id, self._source, self._crawl) for id in ids))
        owned = {id for (id,) in self._db.execute(_OWNED, (self._name, self._source, json.dumps(ids)))}
        return [lead for lead in leads if lead.id in owned]

    def release(self, members: Sequence[str]) -> None:
        """Frees the pages that this crawl did not come upon, and those of sources that have left."""
        self._db.execute(_RELEASE, (self._name, self._source, self._crawl, json.dumps(list(members))))
