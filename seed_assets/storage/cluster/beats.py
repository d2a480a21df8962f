"""Heartbeats in Postgres, timed by its clock, since the machines' clocks may differ."""

import time
from contextlib import suppress

from seed_assets.errors import ClusterError
from seed_assets.storage.cluster import postgres
from seed_assets.storage.cluster.places import Place

_WRITE = "INSERT INTO beats VALUES ($1, $2, now(), $3) ON CONFLICT (kind, name) DO UPDATE SET at = now(), beat = $3"
_READ = """
SELECT beat, date_part('epoch', now() - at), date_part('epoch', now() - greatest(at, pg_postmaster_start_time()))
FROM beats WHERE kind = $1 AND at > now() - interval '10 minutes' ORDER BY name
"""
# A process that ends also clears up after those that could not.
_ERASE = """
WITH old AS (DELETE FROM commits WHERE at < now() - interval '7 days')
DELETE FROM beats WHERE (kind = $1 AND name = $2) OR at < now() - interval '10 minutes'
"""
_PATIENCE = 0.01  # enough to replace a broken connection; the next beat will do otherwise


def write(place: Place, kind: str, name: str, beat: bytes) -> None:
    with suppress(ClusterError):
        postgres.ask(place, _WRITE, kind, name, beat, patience=_PATIENCE)


def erase(place: Place, kind: str, name: str) -> None:
    with suppress(ClusterError):
        postgres.ask(place, _ERASE, kind, name, patience=_PATIENCE)


def read(place: Place, kind: str) -> list[tuple[bytes, float, float]]:
    """Each with its time by this machine's clock, and the seconds for which it could have been renewed but was not."""
    return [(beat, time.time() - age, max(silent, 0)) for beat, age, silent in postgres.ask(place, _READ, kind)]
