"""Tells a process that runs for long when the project's config has changed."""

from contextlib import suppress
from pathlib import Path


def config_marks(root: Path) -> dict[Path, tuple[int, int]]:
    marks = {}
    for path in (root / ".env", *(root / "config").rglob("*.[yY]*[mM][lL]")):
        with suppress(OSError):
            status = path.stat()
            marks[path] = status.st_ctime_ns, status.st_size
    return marks
