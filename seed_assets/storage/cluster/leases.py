"""Locks and epochs in Postgres: rows that a thread renews, and without which their holder can write nothing.

They are not advisory locks, which a restart of Postgres would drop and a frozen process would keep.
"""

import os
import threading
import time
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path

from seed_assets.errors import ClusterError, StaleError
from seed_assets.storage import files
from seed_assets.storage.cluster import postgres
from seed_assets.storage.cluster.places import Place
from seed_assets.storage.cluster.postgres import Connection

_DISCONNECTED_FOR = 3.0  # seconds that a holder has to replace a broken connection

# Time during which Postgres was down counts against nobody.
_IS_ALIVE = """(
    greatest(seen_at, pg_postmaster_start_time()) > now() - make_interval(secs => {silent})
    AND (seen_at > now() - make_interval(secs => {disconnected}) OR seen_at < pg_postmaster_start_time()
         OR backend IN (SELECT pid FROM pg_stat_activity)))"""
_END = "DELETE FROM leases WHERE (name = $1 OR starts_with(name, $1 || '/')) AND (name = $1 OR token <> ALL($2))"
_RENEW = "UPDATE leases SET seen_at = now(), backend = pg_backend_pid() WHERE token = ANY($1)"
_ANNOUNCE = "UPDATE leases SET drafts = ($2::text || drafts)[:16] WHERE token = ANY($1) RETURNING token"

_held: dict[str, tuple[Place, str]] = {}  # by token
_keeper: dict[str, threading.Thread] = {}


@contextmanager
def lock(place: Place, name: str, on_wait: Callable[[], None]) -> Iterator[str]:
    token, waited = uuid.uuid4().hex, 0.0
    while not _take(place, name, token, rival=name):
        if not waited:
            on_wait()
        time.sleep(pause := min(0.01 + waited / 4, 0.5))
        waited += pause
    with _keeping(place, name, token):
        yield token


@contextmanager
def seize(place: Place, name: str, unless: str | None, under: str | None) -> Iterator[None]:
    """Takes it from whoever has it, unless the lease `unless` is held, or the token `under` is not."""
    if not _take(place, name, token := uuid.uuid4().hex, unless, under):
        raise StaleError(f"{name} comes too late: its run has moved on")
    with _keeping(place, name, token):
        yield


def revoke(place: Place, name: str) -> None:
    with postgres.borrowing(place) as link:
        link.attempt(lambda connection: _end(connection, place, name))


def any_held(place: Place) -> bool:
    return bool(postgres.ask(place, f"SELECT 1 FROM leases WHERE {_is_alive(place)} LIMIT 1"))


def pin(connection: Connection, place: Place) -> None:
    """Raises StaleError if this process has lost a lease. None can be taken from it until the transaction ends."""
    if tokens := _tokens(place):
        _require(tokens, connection.execute("SELECT token FROM leases WHERE token = ANY($1) FOR KEY SHARE", [tokens]))


def check(draft: Path | None, only: str | None) -> None:
    """Whoever takes a lease over deletes `draft`, so a process that freezes right after this cannot rename it."""
    for place in _places():
        tokens = [token for token in _tokens(place) if only in (None, token)]
        if draft:
            name = draft.relative_to(place.root) if draft.is_relative_to(place.root) else draft
            _require(tokens, postgres.ask(place, _ANNOUNCE, tokens, str(name)))
        else:
            _require(tokens, postgres.ask(place, "SELECT token FROM leases WHERE token = ANY($1)", tokens))


def _require(tokens: list[str], found: postgres.Rows) -> None:
    for token in set(tokens) - {token for (token,) in found}:
        if lost := _held.get(token):  # or else another thread has just given it back
            raise StaleError(f"{lost[1]} has gone to another process, so this one may store nothing more")


def _take(place: Place, name: str, token: str, rival: str | None, under: str | None = None) -> bool:
    def take(connection: Connection) -> bool:
        with connection.transaction():
            postgres.take_turn(connection, place.schema, "lease", name.partition("/")[0])
            pin(connection, place)
            query = f"SELECT 1 FROM leases WHERE name = $1 AND token <> $2 AND {_is_alive(place)}"
            if connection.execute(query, [rival, token]).rowcount:
                return False
            if under and not connection.execute("SELECT 1 FROM leases WHERE token = $1", [under]).rowcount:
                return False
            _end(connection, place, name)
            connection.execute("INSERT INTO leases VALUES ($1, $2, pg_backend_pid(), clock_timestamp())", [name, token])
            return True

    with postgres.borrowing(place) as link:
        return link.attempt(take)


def _end(connection: Connection, place: Place, name: str) -> None:
    """That lease, and those of other processes whose names lie below its name."""
    for (drafts,) in connection.execute(f"{_END} RETURNING drafts", [name, _tokens(place)]):
        for draft in drafts:
            if files.is_draft(place.root / draft):
                (place.root / draft).unlink(missing_ok=True)


@contextmanager
def _keeping(place: Place, name: str, token: str) -> Iterator[None]:
    _held[token], files.fence = (place, name), check
    keeper = threading.Thread(target=_renew, name="leases", daemon=True)
    if _keeper.setdefault("thread", keeper) is keeper:
        keeper.start()
    try:
        yield
    except (ClusterError, StaleError):
        raise
    except Exception:
        check(None, token)  # its successor may have taken its files away
        raise
    finally:
        if _held.pop(token, None):  # a forked child has none
            # One that cannot be given back expires.
            with suppress(ClusterError), postgres.borrowing(place) as link:
                link.attempt(partial(_give_back, place, name, token), patience=10)


def _give_back(place: Place, name: str, token: str, connection: Connection) -> None:
    with connection.transaction():
        postgres.take_turn(connection, place.schema, "lease", name.partition("/")[0])
        if connection.execute("DELETE FROM leases WHERE token = $1", [token]).rowcount:
            _end(connection, place, name)


def _renew() -> None:
    while True:
        time.sleep(min([1, *(place.heartbeat / 5 for place in _places())]) if _held else 0.1)
        for place in _places():
            with suppress(ClusterError):
                postgres.ask(place, _RENEW, _tokens(place), patience=1)


def _places() -> set[Place]:
    return {place for place, _ in _held.copy().values()}


def _tokens(place: Place) -> list[str]:
    return [token for token, (its, _) in _held.copy().items() if its.id == place.id]


def _is_alive(place: Place) -> str:
    return _IS_ALIVE.format(silent=place.heartbeat, disconnected=_DISCONNECTED_FOR)


os.register_at_fork(after_in_child=_held.clear)
os.register_at_fork(after_in_child=_keeper.clear)
