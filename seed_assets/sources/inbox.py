"""Files that were dropped into `data/inbox/<source>/`."""

import time
from pathlib import Path

from seed_assets.config.project import Project
from seed_assets.config.source import Source
from seed_assets.storage import paths
from seed_assets.storage.walks import Ledger

QUIET_SECONDS = 3  # for which a file must not have changed to have finished arriving
_UNFINISHED = (".part", ".partial", ".tmp", ".crdownload", ".download", ".filepart", "~")


def dropped(root: Path, source: Source) -> dict[str, str]:
    """Each file's path, relative to the project, with a mark that changes when the file does."""
    return {
        path.relative_to(root).as_posix(): f"{status.st_size} {status.st_mtime_ns}"
        for path in _files(root, source)
        if (status := path.stat())
    }


def seconds_to_wait(root: Path, source: Source) -> float:
    """Until no file has changed for QUIET_SECONDS. A copy may set the modified time, but not the changed time."""
    newest = max((path.stat().st_ctime for path in _files(root, source)), default=0)
    return min(QUIET_SECONDS, max(0, newest + QUIET_SECONDS - time.time()))


def arrived(project: Project, source: Source) -> list[Path]:
    """The files that no run has tried yet, once none is still arriving."""
    files = dropped(project.root, source)
    if not files or seconds_to_wait(project.root, source):
        return []
    with Ledger(project.root, source.id) as ledger:
        tried = ledger.recall("inbox", dict[str, str], {})
    return [project.root / name for name, mark in files.items() if tried.get(name) != mark]


def is_read(name: Path) -> bool:
    """Whether a file at this place within an inbox counts, or is hidden or still on its way."""
    return (
        not name.name.lower().endswith(_UNFINISHED)
        and name.name.lower() not in ("thumbs.db", "desktop.ini")
        and not any(part.startswith((".", "~$")) for part in name.parts)
    )


def _files(root: Path, source: Source) -> list[Path]:
    folder = paths.inbox_dir(root, source.id)
    return sorted(path for path in folder.rglob("*") if path.is_file() and is_read(path.relative_to(folder)))
