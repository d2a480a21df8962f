"""Files that appear whole or not at all."""

import os
import shutil
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path


def _unfenced(draft: Path | None) -> None:
    pass


# A process that takes a lease in a cluster puts the check of its leases here.
fence: Callable[[Path | None], None] = _unfenced


@contextmanager
def replacing(target: Path) -> Iterator[Path]:
    """Gives a path to write to, which takes the place of `target` when the block ends without an error."""
    target.parent.mkdir(parents=True, exist_ok=True)
    draft = target.with_name(f".{target.name}.{os.getpid()}-{uuid.uuid4().hex[:8]}.tmp")
    try:
        yield draft
        with draft.open("rb+") as file:
            os.fsync(file.fileno())
        fence(draft)
        draft.replace(target)
    except FileNotFoundError:
        fence(None)  # a successor deletes the draft
        raise
    finally:
        draft.unlink(missing_ok=True)


def is_draft(path: Path) -> bool:
    return path.match(".*.tmp")


@contextmanager
def scratch(folder: Path) -> Iterator[Path]:
    """An empty folder inside `folder`, for the holder of its lock. What earlier holders left there is removed."""
    left = list(folder.glob("*"))
    fence(None)
    for path in left:
        shutil.rmtree(path, ignore_errors=True)
    # A holder that was frozen may wake, and go on to write and delete in its own.
    (own := folder / uuid.uuid4().hex[:8]).mkdir(parents=True)
    try:
        yield own
    finally:
        shutil.rmtree(own, ignore_errors=True)
        with suppress(OSError):
            folder.rmdir()


def write_whole(target: Path, content: bytes) -> None:
    with replacing(target) as draft:
        draft.write_bytes(content)
