"""The steps that runs want done, in Postgres: who has each, when it was last heard of, and how it ended.

A message in Redis only points at a row here, so one that is lost or comes twice does no harm.
"""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Literal

import msgspec

from seed_assets.storage.cluster import postgres
from seed_assets.storage.cluster.places import Place

_TABLES = """
CREATE TABLE @pieces (run TEXT, asset TEXT, piece INTEGER, share INTEGER, PRIMARY KEY (asset, run, piece));
CREATE TABLE @steps (
    id TEXT PRIMARY KEY, run TEXT, task TEXT, wanted_at TIMESTAMPTZ,
    worker TEXT, claim TEXT, beat_at TIMESTAMPTZ, ending TEXT
)"""
# Time during which Postgres was down counts against nobody.
_SINCE = "extract(epoch FROM now() - greatest({}, pg_postmaster_start_time()))::float"
_TAKE_PIECE = """
UPDATE @pieces SET share = $3 WHERE (asset, run, piece) = (
    SELECT asset, run, piece FROM @pieces WHERE asset = $1 AND run = $2 AND (share = $3 OR share IS NULL)
    ORDER BY share, piece LIMIT 1 FOR UPDATE SKIP LOCKED
) RETURNING piece"""
_DONE = -1


class Task(msgspec.Struct, frozen=True):
    """It names no path: each worker has the project, and Python, where it likes."""

    run: str
    step: str
    known_state: str
    asset: str
    share: int | None = None
    under: str | None = None  # the token of the source's lock


class Ending(msgspec.Struct, frozen=True):
    how: Literal["ended", "failed", "died", "lost", "left"]
    reason: str = ""
    events: Sequence[str] = ()


@dataclass(frozen=True)
class Entry:
    worker: str | None
    silent: float
    ending: Ending | None


def schema(place: Place) -> str:
    """It holds Dagster's history too."""
    return f"{place.schema}_runs"


def exists(place: Place) -> bool:
    return bool(_ask(place, "SELECT to_regclass('@steps')")[0][0])


def clear(place: Place) -> None:
    _ask(place, f"DROP SCHEMA IF EXISTS {schema(place)} CASCADE; CREATE SCHEMA {schema(place)}")


def create(place: Place) -> None:
    _ask(place, _TABLES.replace("TABLE", "TABLE IF NOT EXISTS"))


def post(place: Place, id: str, task: Task) -> None:
    query = "INSERT INTO @steps VALUES ($1, $2, $3, now()) ON CONFLICT DO NOTHING"
    _ask(place, query, id, task.run, msgspec.json.encode(task).decode())


def read(place: Place, run: str) -> dict[str, Entry]:
    query = f"SELECT id, worker, {_SINCE.format('beat_at')}, ending FROM @steps WHERE run = $1"
    return {
        id: Entry(worker, silent, msgspec.json.decode(ending, type=Ending) if ending else None)
        for id, worker, silent, ending in _ask(place, query, run)
    }


def wanted(place: Place, ids: Collection[str]) -> set[str]:
    query = "SELECT id FROM @steps WHERE id = ANY($1)"
    return {id for (id,) in _ask(place, query, list(ids), patience=0)} if ids else set()


def renew(place: Place, run: str) -> None:
    _ask(place, "UPDATE @steps SET wanted_at = now() WHERE run = $1", run)


def remove(place: Place, id: str) -> None:
    _ask(place, "DELETE FROM @steps WHERE id = $1", id)


def withdraw(place: Place, id: str) -> bool:
    """Unless a worker has it."""
    _ask(place, "DELETE FROM @steps WHERE id = $1 AND worker IS NULL", id)
    return not _ask(place, "SELECT 1 FROM @steps WHERE id = $1", id)


def close(place: Place, run: str, patience: float | None = None) -> None:
    """Its steps that are under way are ended at their workers' next beat."""
    query = "WITH gone AS (DELETE FROM @pieces WHERE run = $1) DELETE FROM @steps WHERE run = $1"
    _ask(place, query, run, patience=patience)


def claim(place: Place, id: str, worker: str, token: str) -> Task | None:
    query = """UPDATE @steps SET worker = $2, claim = $3, beat_at = now()
               WHERE id = $1 AND (claim IS NULL OR claim = $3) RETURNING task"""
    return next((msgspec.json.decode(task, type=Task) for (task,) in _ask(place, query, id, worker, token)), None)


def beat(place: Place, alive: Sequence[str]) -> None:
    """Also takes away the steps of any run that has gone silent."""
    _ask(place, f"DELETE FROM @steps WHERE {_SINCE.format('wanted_at')} > $1", place.heartbeat, patience=0)
    _ask(place, "UPDATE @steps SET beat_at = now() WHERE id = ANY($1)", list(alive), patience=0)


def end(place: Place, id: str, ending: Ending, patience: float | None = None) -> bool:
    """Whether a run still wanted the step. Its first ending stands."""
    query = "UPDATE @steps SET ending = coalesce(ending, $2) WHERE id = $1 RETURNING id"
    return bool(_ask(place, query, id, msgspec.json.encode(ending).decode(), patience=patience))


def pieces(place: Place, run: str, asset: str, share: int, count: int) -> Iterator[int]:
    """Those of a source's pieces that no other share has taken."""
    _ask(place, "DELETE FROM @pieces WHERE asset = $1 AND run <> $2", asset, run)
    query = "INSERT INTO @pieces SELECT $2, $1, generate_series(0, $3::integer - 1) ON CONFLICT DO NOTHING"
    _ask(place, query, asset, run, count)
    while taken := _ask(place, _TAKE_PIECE, asset, run, share):
        yield taken[0][0]
        _ask(
            place,
            "UPDATE @pieces SET share = $4 WHERE (asset, run, piece) = ($1, $2, $3)",
            asset,
            run,
            *taken[0],
            _DONE,
        )


def free_piece(place: Place, run: str, asset: str, share: int) -> None:
    _ask(place, "UPDATE @pieces SET share = NULL WHERE (asset, run, share) = ($1, $2, $3)", asset, run, share)


def _ask(place: Place, query: str, *values: object, patience: float | None = None) -> list[Any]:
    return postgres.ask(place, query.replace("@", f"{schema(place)}."), *values, patience=patience)
