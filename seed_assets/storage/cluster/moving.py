"""Moves a project's state from its SQLite files to Postgres, and back."""

import re
import shutil
import sqlite3
import uuid
from collections.abc import Collection
from contextlib import closing, suppress
from functools import partial
from pathlib import Path

from filelock import FileLock, Timeout

from seed_assets.config.cluster import Cluster
from seed_assets.errors import ClusterError
from seed_assets.storage import heartbeats, paths
from seed_assets.storage.cluster import dialect, leases, postgres, transactions
from seed_assets.storage.cluster.places import Place, id_of
from seed_assets.storage.cluster.postgres import Connection
from seed_assets.storage.files import replacing, write_whole

_OWN_TABLES = """
CREATE TABLE stores (name text PRIMARY KEY, version integer, schema text);
CREATE TABLE commits (session text PRIMARY KEY, number bigint, at timestamptz);
CREATE TABLE leases (name text PRIMARY KEY, token text UNIQUE, backend integer, seen_at timestamptz,
                     drafts text[] DEFAULT '{}');
CREATE TABLE beats (kind text, name text, at timestamptz, beat bytea, PRIMARY KEY (kind, name))
"""
_ROWS_AT_ONCE = 10_000


def move_up(root: Path, setting: Cluster) -> str:
    """Gives the project's id. Each attempt fills a schema of its own, and the first to be named in the folder wins."""
    with closing(postgres.Link(Place.of(root, "moving", setting))) as link:
        return link.attempt(partial(_move_up, root))


def move_down(place: Place) -> None:
    """Leaves the schema as it is. With the setting still there, the next command would move up into a new one."""
    if leases.any_held(place) or heartbeats.live_workers(place) or heartbeats.live_servers(place):
        raise ClusterError("the project is in use; stop its runs, workers and servers first")
    copy_down(place, paths.state_dir(place.root))
    gone = paths.cluster_dir(place.root).rename(paths.state_dir(place.root) / f".cluster.{place.id}.tmp")
    shutil.rmtree(gone)


def copy_down(place: Place, folder: Path, stores: Collection[str] | None = None, source: str | None = None) -> None:
    """Writes a SQLite file for each store, as they all were at one moment; given a source, with its rows alone."""

    def copy(connection: Connection) -> None:
        connection.execute("BEGIN ISOLATION LEVEL REPEATABLE READ")
        for name, version, schema in connection.execute("SELECT name, version, schema FROM stores").fetchall():
            if name != "crawls" and (stores is None or name in stores):
                for log in folder.glob(f"{name}.db-*"):
                    log.unlink()
                with replacing(folder / f"{name}.db") as draft:
                    draft.touch(0o600)
                    _write_file(connection, draft, schema, version, source)
        connection.execute("COMMIT")

    with postgres.borrowing(place) as link:
        link.attempt(copy)


def _write_file(connection: Connection, file: Path, schema: str, version: int, source: str | None) -> None:
    with closing(sqlite3.connect(file)) as db:
        db.executescript(f"{schema}; PRAGMA user_version = {version}")
        for table in _tables(schema):
            query = f"SELECT * FROM {table}{' WHERE source = $1' if source else ''}"
            marks = ", ".join("?" * len(db.execute(f"SELECT * FROM {table}").description))
            rows = connection.cursor().stream(query, [source] if source else [])
            db.executemany(f"INSERT INTO {table} VALUES ({marks})", rows)
        db.commit()
        db.execute("PRAGMA journal_mode = WAL")


def _move_up(root: Path, connection: Connection) -> str:
    # The lock spares the others the work, and keeps two machines from reading one SQLite file.
    connection.execute("SELECT pg_advisory_lock(hashtextextended('seed moving', 0))")
    if found := id_of(root):
        return found
    _require_quiet(root)
    state, id = paths.state_dir(root), uuid.uuid4().hex[:16]
    with connection.transaction():
        connection.execute(f"CREATE SCHEMA seed_{id}; SET LOCAL search_path = seed_{id}; {_OWN_TABLES}")
        # A crawl that was under way finds its way again through the archive.
        for file in sorted(set(state.glob("*.db")) - set(state.glob("frontier-*"))):
            _copy_up(connection, file)
    write_whole((draft := state / f".cluster.{id}.tmp") / "id", id.encode())
    try:
        draft.rename(paths.cluster_dir(root))
    except OSError:
        shutil.rmtree(draft)
        connection.execute(f"DROP SCHEMA seed_{id} CASCADE")
        if found := id_of(root):
            return found
        raise
    for file in [*state.glob("*.db"), *state.glob("*.db-*")]:
        with suppress(FileNotFoundError):
            file.rename(paths.cluster_dir(root) / f"{file.name}.before")
    return id


def _copy_up(connection: Connection, file: Path) -> None:
    try:
        with closing(sqlite3.connect(file)) as db:
            if not (version := db.execute("PRAGMA user_version").fetchone()[0]):
                return
            parts = db.execute("SELECT sql FROM sqlite_master WHERE sql IS NOT NULL ORDER BY rowid")
            schema = ";\n".join(part for (part,) in parts)
            transactions.create(connection, file.stem, schema, version)
            for table in _tables(schema):
                rows = db.execute(f"SELECT * FROM {table}")
                for some in iter(partial(rows.fetchmany, _ROWS_AT_ONCE), []):
                    with connection.cursor().copy(f"COPY {table} FROM STDIN") as copy:
                        for row in some:
                            copy.write_row(dialect.values(row))
    except sqlite3.Error as error:
        raise ClusterError(f"data/state/{file.name} cannot be moved to Postgres: {error}") from None


def _require_quiet(root: Path) -> None:
    for file in (paths.state_dir(root) / "locks").glob("*.lock"):
        try:
            with FileLock(file, blocking=False):
                pass
        except Timeout:
            raise ClusterError(
                f"a process from before `cluster` was set still holds {file.stem}; stop it, or wait for its end"
            ) from None
        except (OSError, NotImplementedError):  # a shared folder need not have locks
            return


def _tables(schema: str) -> list[str]:
    return re.findall(r"CREATE TABLE (\w+)", schema)
