"""Files that appear whole or not at all."""

import os
import shutil
import uuid
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path


def _unfenced(draft: Path | None, lock: str | None) -> None:
    pass


# A process that takes a lease in a cluster puts the check of its leases here.
fence: Callable[[Path | None, str | None], None] = _unfenced


@contextmanager
def replacing(target: Path, lock: str | None = None) -> Iterator[Path]:
    """Gives a path to write to, which takes the place of `target` when the block ends without an error.

    In a cluster this process must still have all of its leases, or just the one whose token is `lock`.
    """
    target.parent.mkdir(parents=True, exist_ok=True)
    draft = target.with_name(f".{target.name}.{os.getpid()}-{uuid.uuid4().hex[:8]}.tmp")
    try:
        yield draft
        with draft.open("rb+") as file:
            os.fsync(file.fileno())
        fence(draft, lock)
        draft.replace(target)
    except FileNotFoundError:
        fence(None, lock)  # a successor deletes the draft
        raise
    finally:
        draft.unlink(missing_ok=True)


def is_draft(path: Path) -> bool:
    return path.match(".*.tmp")


@contextmanager
def scratch(folder: Path) -> Iterator[Path]:
    """An empty folder inside `folder`, for the holder of its lock. What earlier holders left there is removed."""
    left = list(folder.glob("*"))
    fence(None, None)
    clear(folder, left)
    # A holder that was frozen may wake, and go on to write and delete in its own.
    (own := folder / uuid.uuid4().hex[:8]).mkdir(parents=True)
    try:
        yield own
    finally:
        clear(folder, [own])


def clear(folder: Path, contents: Iterable[Path]) -> None:
    """Removes these, as far as it can, and then the folder if nothing else is in it."""
    for path in contents:
        shutil.rmtree(path, ignore_errors=True)
        with suppress(OSError):
            path.unlink()
    with suppress(OSError):
        folder.rmdir()


def write_whole(target: Path, content: bytes) -> None:
    with replacing(target) as draft:
        draft.write_bytes(content)
