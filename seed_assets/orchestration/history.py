"""Dagster's SQLite stores, with connections that are kept and events that are written in batches.

The stock ones build an engine, and compile each statement again, for every event: some 15 ms for a partition.
"""

import sqlite3
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from functools import cache
from itertools import groupby
from pathlib import Path
from typing import Any, Self

import sqlalchemy
from dagster._core.events import ASSET_EVENTS
from dagster._core.events.log import EventLogEntry
from dagster._core.storage.event_log import ConsolidatedSqliteEventLogStorage
from dagster._core.storage.event_log.polling_event_watcher import SqlPollingEventWatcher
from dagster._core.storage.event_log.schema import SqlEventLogStorageTable
from dagster._core.storage.runs import SqliteRunStorage
from dagster._core.storage.schedules import SqliteScheduleStorage
from dagster._core.storage.sqlite import create_db_conn_string
from dagster._serdes import ConfigurableClassData

DATABASES = ("runs", "event_log", "schedules")


@cache
def _engine(url: str) -> sqlalchemy.Engine:
    def connect() -> sqlite3.Connection:
        # Longer than a frozen worker, which may hold the write lock, is left alive.
        db = sqlite3.connect(url.removeprefix("sqlite:///"), timeout=120, check_same_thread=False)
        db.execute("PRAGMA synchronous = NORMAL")
        return db

    return sqlalchemy.create_engine("sqlite://", creator=connect, poolclass=sqlalchemy.QueuePool, max_overflow=-1)


def _is_set_up(base_dir: str, name: str) -> bool:
    path = Path(base_dir) / f"{name}.db"
    if not path.exists():
        return False
    with closing(sqlite3.connect(path, timeout=120)) as db:
        return bool(db.execute("SELECT 1 FROM sqlite_master WHERE name = 'alembic_version'").fetchone())


class RunStorage(SqliteRunStorage):
    @classmethod
    def from_config_value(cls, inst_data: ConfigurableClassData | None, config_value: Any) -> Self:
        if _is_set_up(config_value["base_dir"], "runs"):
            return cls(create_db_conn_string(config_value["base_dir"], "runs"), inst_data)
        return cls.from_local(config_value["base_dir"], inst_data)

    @contextmanager
    def connect(self) -> Iterator[sqlalchemy.Connection]:
        with _engine(self._conn_string).begin() as connection:
            yield connection


class ScheduleStorage(SqliteScheduleStorage):
    @classmethod
    def from_config_value(cls, inst_data: ConfigurableClassData | None, config_value: Any) -> Any:
        if _is_set_up(config_value["base_dir"], "schedules"):
            return cls(create_db_conn_string(config_value["base_dir"], "schedules"), inst_data)
        return cls.from_local(config_value["base_dir"], inst_data)

    @contextmanager
    def connect(self) -> Iterator[sqlalchemy.Connection]:
        with _engine(self._conn_string).begin() as connection:
            yield connection


class EventStorage(ConsolidatedSqliteEventLogStorage):
    def __init__(self, base_dir: str, inst_data: ConfigurableClassData | None = None) -> None:
        super().__init__(base_dir, inst_data)
        # The stock watcher looks for changes to the main file, which a write-ahead log leaves alone.
        self._watcher = SqlPollingEventWatcher(self)

    @contextmanager
    def _connect(self) -> Iterator[sqlalchemy.Connection]:
        with _engine(self._conn_string).begin() as connection:
            yield connection

    def has_table(self, table_name: str) -> bool:
        with self._connect() as connection:
            return sqlalchemy.inspect(connection).has_table(table_name)

    def store_event_batch(self, events: Sequence[EventLogEntry]) -> None:
        for of_assets, stretch in groupby(events, lambda event: event.dagster_event_type in ASSET_EVENTS):
            if of_assets:
                self._store_asset_events(list(stretch))
            else:
                super().store_event_batch(list(stretch))

    def _store_asset_events(self, events: Sequence[EventLogEntry]) -> None:
        table = SqlEventLogStorageTable
        rows = [self._event_to_row(event) for event in events]
        with self._connect() as connection:
            ids = sorted(connection.execute(table.insert().returning(table.c.id), rows).scalars())
            self._store_asset_event_tags(connection, events, ids)
            # An asset's entry keeps only its last event of each type.
            last: Mapping[object, int] = {
                (row["asset_key"], row["dagster_event_type"]): n for n, row in enumerate(rows)
            }
            for n in sorted(last.values()):
                self._store_asset_event(connection, events[n], ids[n])

    def watch(self, run_id: str, cursor: str | None, callback: Any) -> None:
        self._watcher.watch_run(run_id, cursor, callback)

    def end_watch(self, run_id: str, handler: Any) -> None:
        self._watcher.unwatch_run(run_id, handler)

    def dispose(self) -> None:
        self._watcher.close()
