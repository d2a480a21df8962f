"""How many workers a project may keep busy, and how a source is shared among them."""

import os
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from pathlib import Path

from seed_assets.config.project import Project
from seed_assets.config.source import Source
from seed_assets.orchestration.home import WORKERS_VARIABLE
from seed_assets.storage import locks

_WORKERS_PER_CORE = 4  # most of a source's time goes on waiting for the network
_LIGHT_PARTITIONS_PER_SHARE = 16  # fewer are done before a further step has started
# Not by any machine's cores, since all of them must define the same steps.
_CLUSTER_SHARES, _CLUSTER_PIECES, _CLUSTER_STEPS = 32, 64, 256
_LIGHT_PARTITIONS_PER_PIECE = 4


class _HeldError(Exception):
    pass


def with_chosen_workers(project: Project) -> Project:
    if chosen := os.environ.get(WORKERS_VARIABLE):
        return replace(project, settings=project.settings.model_copy(update={"workers": int(chosen)}))
    return project


def workers(project: Project) -> int:
    return project.settings.workers or (_CLUSTER_STEPS if project.settings.cluster else own_seats())


def own_seats() -> int:
    return _WORKERS_PER_CORE * _cores()


def builders(project: Project) -> int:
    """How many steps are worth running at once when none waits for the network."""
    return project.settings.workers or _cores()


def most_shares(project: Project, source: Source) -> int:
    count = _CLUSTER_SHARES if project.settings.cluster else builders(project)
    return count if (source.partition or source.crawls) and count > 1 else 0


def shares(project: Project, source: Source, keys: Sequence[str]) -> int:
    """Of how many `collect` steps these keys are worth the cost. With none, `commit` does all the work."""
    most = min(most_shares(project, source), workers(project))
    if source.crawls:
        # With one request at a time, further workers would only disturb the order.
        return most if keys and (source.concurrency > 1 or source.crawl.hosts) else 0
    per_share = 2 if _is_heavy(source) else _LIGHT_PARTITIONS_PER_SHARE
    count = min(most, pieces(source, keys) if project.settings.cluster else len(keys) // per_share)
    return count if count > 1 else 0


def pieces(source: Source, keys: Sequence[str]) -> int:
    """Into how many a cluster cuts these keys, for its `collect` steps to take one by one."""
    return min(_CLUSTER_PIECES, len(keys) // (1 if _is_heavy(source) else _LIGHT_PARTITIONS_PER_PIECE))


def _is_heavy(source: Source) -> bool:
    return (source.paginate is not None and source.paginate.type != "none") or source.parse_rule.detail is not None


@contextmanager
def seat(project: Project) -> Iterator[None]:
    """Waits until fewer than `workers` steps are at work, in all of the project's runs together."""
    if project.settings.cluster:  # whose workers take a step only when they have room
        yield
        return
    with ExitStack() as held:
        # From the top, so that a run with few workers finds its seats free.
        while not any(take(held, project.root, f"worker-{n}") for n in range(workers(project), 0, -1)):
            time.sleep(0.1)
        yield


def source_lock(id: str) -> str:
    return f"source-{id}"


def is_running(root: Path, id: str) -> bool:
    return is_held(root, source_lock(id))


def is_held(root: Path, lock: str) -> bool:
    with ExitStack() as held:
        return not take(held, root, lock)


def take(held: ExitStack, root: Path, lock: str) -> bool:
    def refuse() -> None:
        raise _HeldError

    with suppress(_HeldError):
        held.enter_context(locks.holding(root, lock, on_wait=refuse))
        return True
    return False


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
