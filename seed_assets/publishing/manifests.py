"""Adds an event to a manifest file, as one whole line and only once."""

import mmap
import os
from pathlib import Path

from seed_assets.datasets.staleness import digest
from seed_assets.publishing.errors import Undelivered
from seed_assets.publishing.standing import file_at
from seed_assets.storage import fencing, locks


def append(root: Path, manifest: str, event_id: str, body: str) -> None:
    path, line = file_at(root, manifest), body.encode() + b"\n"
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        # Named without its folder, which other machines may know by another path.
        with locks.holding(root, f"manifest-{digest(path.name)}"), path.open("a+b") as file:
            if path.stat().st_size:
                with mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as written:
                    whole = written.rfind(b"\n") + 1
                    if written.rfind(f'{{"event_id":"{event_id}"'.encode(), 0, whole) >= 0:
                        return
                    unfinished = written[whole:]
                if line.startswith(unfinished):
                    file.truncate(whole)  # what a crash left of this very line
                else:
                    line = b"\n" + line
            fencing.check()
            file.write(line)
            file.flush()
            os.fsync(file.fileno())
    except OSError as error:
        raise Undelivered(f"it cannot be written: {error.strerror}") from None
