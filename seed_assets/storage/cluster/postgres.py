"""This process's connections to Postgres, each of which is made again when it is lost."""

import atexit
import os
import re
import uuid
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import Any, TypeVar

import psycopg
from psycopg import errors
from psycopg.conninfo import conninfo_to_dict

from seed_assets.errors import ClusterError
from seed_assets.storage.cluster import outages
from seed_assets.storage.cluster.places import Place

T = TypeVar("T")
Connection = psycopg.Connection[Any]
Rows = Iterable[Any]

_MOST_IDLE = 4
# A cut cable sends no word, so the system has to ask.
DEFAULTS = {"connect_timeout": 5, "keepalives_idle": 5, "keepalives_interval": 2, "tcp_user_timeout": 15_000}
_SESSION = """
SELECT set_config('search_path', $1, false), set_config('application_name', $1, false),
       set_config('lock_timeout', '1s', false), set_config('default_transaction_isolation', 'read committed', false),
       EXISTS (SELECT FROM pg_namespace WHERE nspname = $1)
"""
# Ends the transactions of frozen processes; one that was merely slow makes its own again.
# Not `idle_in_transaction_session_timeout`, which misses a client that froze in the middle of a message.
_EVICT = """
SELECT pg_terminate_backend(pid) FROM pg_stat_activity
WHERE application_name = $1 AND usename = current_user AND xact_start IS NOT NULL
AND wait_event_type = 'Client' AND state_change < now() - make_interval(secs => $2)
"""
_REFUSED = re.compile(r'authentication failed|no password supplied|pg_hba\.conf|(database|role) "[^"]*" does not exist')


class Link:
    """For one thread at a time."""

    def __init__(self, place: Place) -> None:
        self._place = place
        self._connection: Connection | None = None
        self.session, self.transactions = uuid.uuid4().hex, 0

    def attempt(self, action: Callable[[Connection], T], patience: float | None = None) -> T:
        """Repeats `action`, on a new connection, until it ends. A transaction that it had open is gone by then."""
        outage, is_blocked = outages.Outage("Postgres", self._place.postgres, patience), False
        while True:
            try:
                connection = self._connection or self._connect()
                if is_blocked:
                    connection.execute(_EVICT, [self._place.schema, self._place.heartbeat / 3])
                return action(connection)
            except psycopg.Error as error:
                self.close()
                if not _is_passing(error):
                    raise outage.failure("refuses", error) from None
                is_blocked = isinstance(error, errors.LockNotAvailable)
                outage.wait(error)
            except BaseException:
                self.close()
                raise

    def close(self) -> None:
        if connection := self._connection:
            self._connection = None
            connection.close()

    def _connect(self) -> Connection:
        place = self._place
        options: dict[str, Any] = DEFAULTS | conninfo_to_dict(place.postgres) | {"client_encoding": "utf8"}
        self._connection = connection = psycopg.connect(autocommit=True, cursor_factory=psycopg.RawCursor, **options)
        outages.reached.add(place.postgres)
        if not connection.execute(_SESSION, [place.schema]).fetchall()[0][-1] and place.id != "moving":
            raise ClusterError(
                f"the database of `cluster.postgres` lacks this project's state, the schema {place.schema}; "
                "name the database that holds it, or restore it there"
            )
        return connection


_idle: defaultdict[tuple[str, str], list[Link]] = defaultdict(list)


@contextmanager
def borrowing(place: Place) -> Iterator[Link]:
    idle = _idle[place.postgres, place.id]
    try:
        link = idle.pop()
    except IndexError:
        link = Link(place)
    try:
        yield link
    except BaseException:
        link.close()
        raise
    if len(idle) < _MOST_IDLE:
        idle.append(link)
    else:
        link.close()


def ask(place: Place, query: str, *values: object, patience: float | None = None) -> list[Any]:
    """One statement, with `$1` for a value, which must do no harm if it is run twice. It is not fenced."""
    with borrowing(place) as link:
        return link.attempt(lambda connection: rows_of(connection.execute(query, values)), patience)


def rows_of(cursor: psycopg.Cursor[Any]) -> list[Any]:
    return cursor.fetchall() if cursor.description else []


def take_turn(connection: Connection, *name: str) -> None:
    """Until the end of the transaction."""
    connection.execute("SELECT pg_advisory_xact_lock(hashtextextended($1, 0))", [" ".join(name)])


def disconnect() -> None:
    for idle in list(_idle.values()):
        while idle:
            idle.pop().close()


def _is_passing(error: psycopg.Error) -> bool:
    if isinstance(error, errors.ProgramLimitExceeded | errors.DiskFull) or _REFUSED.search(str(error)):
        return False
    # A standby is read-only until it has taken over.
    return isinstance(error, psycopg.OperationalError | errors.ReadOnlySqlTransaction)


def _disown() -> None:
    """A child must neither use its parent's connections nor end them."""
    _inherited.append(dict(_idle))
    _idle.clear()


_inherited: list[object] = []
atexit.register(disconnect)
os.register_at_fork(after_in_child=_disown)
