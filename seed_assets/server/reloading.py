"""The project as its files stand now, loaded again when one of them has changed."""

import os
import threading
import time
from contextlib import suppress
from pathlib import Path

from seed_assets.config.loading import load_project
from seed_assets.config.project import Project

# A mistake may lie in a file that is not watched, such as a source's Python.
_SECONDS_BETWEEN_TRIES = 5


class CurrentProject:
    def __init__(self, root: Path) -> None:
        self.root = root
        self._lock = threading.Lock()
        self._marks = _marks(root)
        self._project, self._loaded_at = load_project(root), time.monotonic()

    def get(self) -> Project:
        with self._lock:
            marks, is_old = _marks(self.root), time.monotonic() - self._loaded_at > _SECONDS_BETWEEN_TRIES
            if marks != self._marks or (is_old and self._project.errors):
                self._project, self._marks, self._loaded_at = load_project(self.root), marks, time.monotonic()
            return self._project


def _marks(root: Path) -> dict[str, tuple[int, int, int]]:
    tops = [root / "config", *(top for kind in ("sources", "datasets") if (top := root / "config" / kind).is_symlink())]
    files = [f"{folder}/{name}" for top in tops for folder, _, names in os.walk(top) for name in names]
    marks = {}
    for file in (f"{root}/.env", *files):
        with suppress(OSError):
            status = os.stat(file)  # noqa: PTH116 (every request pays for this loop)
            marks[file] = status.st_ino, status.st_size, status.st_ctime_ns
    return marks
