"""The project as its files stand now, loaded again only when one of them has changed."""

import os
import threading
from contextlib import suppress
from pathlib import Path

from seed_assets.config.loading import load_project
from seed_assets.config.project import Project


class CurrentProject:
    def __init__(self, root: Path) -> None:
        self.root = root
        self._lock = threading.Lock()
        self._marks = _marks(root)
        self._project = load_project(root)

    def get(self) -> Project:
        with self._lock:
            if (marks := _marks(self.root)) != self._marks:
                self._project, self._marks = load_project(self.root), marks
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
