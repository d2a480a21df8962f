"""Elects the one `seed ui` whose daemons run, by an advisory lock, and shuts a former leader out of the history."""

import logging
import os
import socket
import threading
import time
from collections.abc import Callable
from contextvars import copy_context
from functools import partial
from typing import Any

from dagster._core.workspace.context import WorkspaceProcessContext
from dagster._daemon.controller import DagsterDaemonController, create_daemons_from_instance

from seed_assets.errors import ClusterError, StaleError
from seed_assets.orchestration.cluster import history
from seed_assets.orchestration.cluster.standing import LEADER
from seed_assets.storage.cluster import postgres
from seed_assets.storage.cluster.places import Place
from seed_assets.storage.cluster.postgres import Connection

# Postgres itself ends the session, and so frees the lock, of a leader that is frozen or cut off.
_STAND = """
SELECT pg_try_advisory_lock(hashtext($1), 1),
       set_config('idle_session_timeout', $2, false), set_config('application_name', $3, false)"""
_SHUT_OUT = "SELECT pg_terminate_backend(pid, 1000) FROM pg_stat_activity WHERE application_name = $1"


class Election(threading.Thread):
    def __init__(self, place: Place, workspace: WorkspaceProcessContext, say: Callable[[str], None]) -> None:
        super().__init__(daemon=True)
        self._place, self._workspace, self._say = place, workspace, say
        self._sessions = f"{place.schema} daemon"
        self._lock: Connection | None = None
        self._engine: object = None
        self._daemons: DagsterDaemonController | None = None

    def check_daemon_threads(self) -> None:
        if not self.is_alive():
            raise ClusterError("the election of a leader stopped; a cluster needs Postgres 14 or later")
        if daemons := self._daemons:
            daemons.check_daemon_threads()

    def run(self) -> None:
        for handler in logging.getLogger().handlers:  # a former leader's daemons complain of being shut out
            handler.addFilter(lambda _: history.term_engine.get() in (None, self._engine))
        link, is_first = postgres.Link(self._place), True
        while True:
            try:
                lock = link.attempt(self._stand, patience=0)
            except ClusterError:
                lock = None
            if lock is not self._lock:
                self._stand_down()
                self._lock = lock
                if lock:
                    self._lead(lock)
            elif is_first:
                self._say("Standing by: another `seed ui` is the leader.")
            is_first = False
            time.sleep(self._place.heartbeat / 30)

    def _stand(self, connection: Connection) -> Connection | None:
        values = [self._place.schema, f"{self._place.heartbeat * 500:.0f}", f"{socket.gethostname()}:{os.getpid()}"]
        if not connection.execute(_STAND, values).fetchall()[0][0]:
            return None
        if connection is not self._lock:
            connection.execute(_SHUT_OUT, [self._sessions])
        return connection

    def _lead(self, lock: Connection) -> None:
        session = lock.info.backend_pid

        def admit(cursor: Any) -> None:
            """A connection that passes this is there for the next leader to end."""
            cursor.execute(LEADER.format("%s"), [self._place.schema])
            if lock is not self._lock or [pid for pid, _ in cursor] != [session]:
                cursor.connection.close()
                raise StaleError("this `seed ui` is no longer the leader")

        term = copy_context()
        self._engine = engine = history.engine_of(self._place, self._sessions, admit)
        term.run(history.term_engine.set, engine)
        daemons = list(create_daemons_from_instance(self._workspace.instance))
        for daemon in daemons:
            daemon.run_daemon_loop = partial(term.copy().run, daemon.run_daemon_loop)  # type: ignore[method-assign, call-arg]
        self._daemons = DagsterDaemonController(self._workspace, daemons)
        self._say("This is now the leader: it runs the schedules, sensors and backfills.")

    def _stand_down(self) -> None:
        if daemons := self._daemons:
            self._daemons = self._engine = None
            daemons._daemon_shutdown_event.set()
            self._say("Standing by: this is no longer the leader.")
