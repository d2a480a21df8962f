"""Keeps the warehouse up with a run's sources. A refresh looks at every source, so in a large run many share one."""

import threading
import time
from collections.abc import Callable, Collection

from seed_assets.config.project import Project
from seed_assets.orchestration import outcomes

_REST_PER_WORK = 10
_MANY = 16  # assets in a run


def is_left_to_the_run(project: Project, selection: Collection[object] | None) -> bool:
    """Otherwise each source's step does it, so that its view is there by the time that Dagster tells of it."""
    return len(project.sources if selection is None else selection) > _MANY


def refresh(project: Project) -> str | None:
    """Gives what went wrong."""
    from seed_assets.storage import warehouse

    try:
        warehouse.refresh(project)
    except Exception as error:
        return f"the warehouse is not up to date: {outcomes.explain(error)}"
    return None


class Refresher(threading.Thread):
    def __init__(self, project: Project, warn: Callable[[str], object]) -> None:
        super().__init__(daemon=True)
        self._project, self._warn = project, warn
        self._wake, self._ended, self._is_behind = threading.Event(), threading.Event(), False

    def __enter__(self) -> "Refresher":
        self.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._ended.set()
        self._wake.set()
        self.join()

    def ask(self) -> None:
        self._is_behind = True
        self._wake.set()

    def run(self) -> None:
        # In this order, or a source that ends just before its run could slip in between the two tests.
        while not self._ended.is_set() or self._is_behind:
            if not self._is_behind:
                self._wake.wait()
                self._wake.clear()
                continue
            self._is_behind, began = False, time.monotonic()
            if problem := refresh(self._project):
                self._warn(problem)
            self._ended.wait(_REST_PER_WORK * (time.monotonic() - began))
