"""Finds the rows of a version that newly match a subscriber's keywords or condition."""

import re
import threading

import duckdb
import msgspec

from seed_assets.config.project import Project
from seed_assets.config.publishing import Subscriber
from seed_assets.datasets.outputs import json_object
from seed_assets.datasets.tables import alike, listed
from seed_assets.datasets.workspace import Workspace, explaining
from seed_assets.publishing import snapshots, versions
from seed_assets.publishing.deltas import Side, can_match
from seed_assets.publishing.errors import Undelivered
from seed_assets.publishing.meta import Meta
from seed_assets.publishing.versions import Version
from seed_assets.storage import sql

CONDITION_SECONDS = 30.0
_MEMORY = "1GB"


def new_matches(project: Project, version: Version, topic: Subscriber, most: int) -> tuple[int, list[msgspec.Raw]]:
    """Their number, and the first of them as JSON. A row whose key matched in the previous version is not new."""
    meta = version.meta
    previous = meta.previous_version and versions.find(project.root, meta.resource_id, meta.previous_version)
    # A connection of its own: the condition can reach these rows, and no file at all.
    with (
        explaining("looking for new rows"),
        snapshots.scratch(project) as work,
        sql.connect(_zone(project, meta)) as db,
    ):
        new = Side(meta, snapshots.open_rows(work, project, version))
        old = Side(previous.meta, snapshots.open_rows(work, project, previous)) if previous else None
        old = old if old and can_match(old, new) else None
        timer = threading.Timer(CONDITION_SECONDS, db.interrupt)
        try:
            db.execute(f"SET memory_limit = '{_MEMORY}'; SET temp_directory = ''; CREATE SCHEMA work")
            fresh, stale = _differences(Workspace(db, work.folder), old, new)
            sql.seal(db)
            timer.start()
            found = f"(FROM {fresh} WHERE {_test(topic, meta)})"
            if stale:
                same = alike(meta.key, "n", "o")
                found = f"(FROM {found} n ANTI JOIN (FROM {stale} WHERE {_test(topic, meta)}) o ON {same})"
            first = f"SELECT *, count(*) OVER () AS _matches FROM {found} ORDER BY {listed(new.identity)} LIMIT {most}"
            rows = db.execute(f"SELECT {json_object(meta.types)}, _matches FROM ({first})").fetchall()
        except duckdb.InterruptException:
            raise Undelivered(f"its condition took more than {CONDITION_SECONDS:g} seconds") from None
        except duckdb.Error as error:
            raise Undelivered(f"its condition failed: {str(error).splitlines()[0][:300]}") from None
        finally:
            timer.cancel()
    return rows[0][1] if rows else 0, [msgspec.Raw(row.encode()) for row, _ in rows]


def _differences(work: Workspace, old: Side | None, new: Side) -> tuple[str, str | None]:
    """The rows that are new or changed, and what the changed ones were before."""
    if old is None:
        return work.table("fresh", f"FROM {new.rows}"), None
    types = new.meta.types
    cast = (
        f"TRY_CAST({sql.name(f) if f in old.meta.types else 'NULL'} AS {k}) AS {sql.name(f)}" for f, k in types.items()
    )
    before = f"(SELECT {', '.join(cast)} FROM {old.rows})"
    fresh = work.table("fresh", f"FROM {new.rows} EXCEPT ALL FROM {before}")
    if not new.meta.key:
        return fresh, None
    return fresh, work.table("stale", f"FROM {before} o SEMI JOIN {fresh} n ON {alike(new.meta.key, 'o', 'n')}")


def _test(topic: Subscriber, meta: Meta) -> str:
    tests = [f"({topic.condition}\n)"] if topic.condition else []
    if topic.keywords:
        pattern = sql.text("(?i)" + "|".join(map(_word, topic.keywords)))
        texts = (f"{sql.name(field)}::VARCHAR" for field, kind in meta.types.items() if "VARCHAR" in kind)
        tests.append(f"({' OR '.join(f'regexp_matches({text}, {pattern})' for text in texts) or 'false'})")
    return " AND ".join(tests) or "true"


def _word(keyword: str) -> str:
    """A whole word where words have edges: "AI" is not in "said", but "电池" is in "锂电池"."""
    words = keyword.split()
    start, end = (r"\b" if sign.isascii() and sign.isalnum() else "" for sign in (words[0][0], words[-1][-1]))
    return start + r"\s+".join(re.sub(r"([\x00-/:-@\[-`{-~])", lambda m: f"\\x{ord(m[1]):02x}", w) for w in words) + end


def _zone(project: Project, meta: Meta) -> str:
    dataset = project.datasets.get(meta.resource_id)
    return dataset.timezone if dataset else project.settings.timezone
