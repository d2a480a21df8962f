"""Epochs, which keep a step that was given up for lost from overwriting the work of its successor.

In a cluster, a process that has lost an epoch or a lock gets StaleError from every write to a store, every rename
through `files.replacing` and every further lock. So a process runs one step at a time. On one machine the system
sees to it that a process has ended before its locks are free, and none of this does anything.
"""

from contextlib import AbstractContextManager, nullcontext
from pathlib import Path

from seed_assets.storage import files
from seed_assets.storage.cluster import outages
from seed_assets.storage.cluster.places import place_of


def epoch(root: Path, asset: str, share: int | None = None, under: str | None = None) -> AbstractContextManager[None]:
    """For a step of `sources/<id>` or `datasets/<name>`. It ends the share's older epoch, or with no share all of them.

    A source's epochs also end when its lock is taken or freed. StaleError if `under`, the token of that lock, is no
    longer held, or if a share starts during the commit.
    """
    if not (place := place_of(root)):
        return nullcontext()
    from seed_assets.storage.cluster import leases

    outages.be_patient()
    return leases.seize(place, _name(asset, share), None if share is None else _name(asset, None), under)


def revoke(root: Path, asset: str, share: int | None = None) -> None:
    """Ends what a new epoch would, without starting one."""
    if place := place_of(root):
        from seed_assets.storage.cluster import leases

        leases.revoke(place, _name(asset, share))


def check() -> None:
    """Comes before an effect that is no write to a store and no rename."""
    files.fence(None, None)


def _name(asset: str, share: int | None) -> str:
    step = f"{asset.replace('sources/', 'source-', 1)}/step"
    return step if share is None else f"{step}/{share}"
