"""Lets workers begin to collect for a run while Dagster is still being loaded. Its steps then take them over.

Such a worker only archives and stages. If no step comes for it, the next run finds what a killed run would leave.
"""

from collections.abc import Iterator, Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress

from seed_assets.config.project import Project
from seed_assets.orchestration import capacity
from seed_assets.orchestration.workers import jobs, pool
from seed_assets.orchestration.workers.tasks import Task

_locks: dict[tuple[str, str], ExitStack] = {}  # by run and source
_workers: dict[tuple[str, str, int], Future[pool.Worker]] = {}  # and by share


@contextmanager
def given(project: Project, shares: Mapping[jobs.Commission, int], most: int) -> Iterator[None]:
    """For all the sources of one run, to at most so many of their shares."""
    with ExitStack() as stack:
        held = {(of.run, of.source): stack.enter_context(ExitStack()) for of in shares}
        # All or none: to hold some while the run waits for the rest could leave two runs waiting for each other.
        if not all(capacity.take(lock, project.root, capacity.source_lock(id)) for (_, id), lock in held.items()):
            stack.close()
            yield
            return
        _locks.update(held)
        # A thread, as the fork server is still loading too.
        starter = ThreadPoolExecutor(1)
        for of, share in [(of, (index, count)) for of, count in shares.items() for index in range(count)][:most]:
            task = jobs.share_task(of, share[0], [share])
            _workers[of.run, of.source, share[0]] = starter.submit(_begin, project, task)
        try:
            yield
        finally:
            starter.shutdown(wait=False, cancel_futures=True)
            for run, id in held:
                end(run, id)


def lock_of(run: str, source: str) -> ExitStack | None:
    return _locks.pop((run, source), None)


def worker_of(run: str, source: str, share: int) -> pool.Worker | None:
    future = _workers.pop((run, source, share), None)
    return _worker_in(future) if future else None


def end(run: str, source: str) -> None:
    """Ends the workers that no step took over, which has to come before the source's lock is freed."""
    for key in [key for key in list(_workers) if key[:2] == (run, source)]:
        # Ctrl-C must not wait for the fork server.
        if (future := _workers.pop(key, None)) and not future.cancel():
            future.add_done_callback(_give_back)


def _worker_in(future: Future[pool.Worker]) -> pool.Worker | None:
    with suppress(Exception):  # the step starts a worker of its own
        return future.result()
    return None


def _give_back(future: Future[pool.Worker]) -> None:
    if worker := _worker_in(future):
        pool.give_back(worker)


def _begin(project: Project, task: Task[None]) -> pool.Worker:
    worker = pool.take()
    worker.begin(project, task)
    return worker
