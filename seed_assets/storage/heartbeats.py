"""What each worker last said about itself: in a small file of its own, or in a cluster's Postgres."""

import os
import socket
import time
from contextlib import suppress
from pathlib import Path

import msgspec

from seed_assets.storage import paths
from seed_assets.storage.cluster.places import Place, place_of

# How long the last words of a worker on another machine are believed.
_FORGOTTEN_AFTER = 120.0
SERVER_SECONDS = 1  # between a server's beats


class Heartbeat(msgspec.Struct, frozen=True):
    host: str
    pid: int
    run: str
    step: str
    asset: str  # sources/<id> or datasets/<name>
    phase: str  # queued, collecting or building
    at: float
    memory: int = 0  # bytes that this worker shares with no other process
    partitions: int = 0
    done: int = 0
    requests: int = 0
    failed_requests: int = 0
    records: int = 0
    bytes: int = 0
    waiting: int = 0
    paused: float = 0.0
    throttled: bool = False
    rate: float = 0.0  # requests a second, of late
    load: float = 0.0  # cores in use
    worker: str = ""  # the name of the `seed worker` that runs the step


class Worker(msgspec.Struct, frozen=True):
    """A `seed worker`, with or without steps to run."""

    name: str
    host: str
    pid: int
    at: float = 0.0  # of its last beat, by the reader's clock
    slots: int = 0
    busy: int = 0
    load: float = 0.0
    memory: int = 0
    requests: int = 0
    bytes: int = 0
    rate: float = 0.0
    silent: float = 0.0  # seconds since then, or since Postgres started if that was later


def write(root: Path, beat: Heartbeat) -> None:
    if place := place_of(root):
        from seed_assets.storage.cluster import beats

        beats.write(place, "step", f"{beat.host}-{beat.pid}", msgspec.json.encode(beat))
        return
    # Not `write_whole`: a heartbeat need not survive a power cut, and must not wait for a busy disk.
    path = _path(root, beat.host, beat.pid)
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_suffix(".tmp")
    draft.write_bytes(msgspec.json.encode(beat))
    draft.replace(path)


def erase(root: Path, pid: int) -> None:
    if place := place_of(root):
        from seed_assets.storage.cluster import beats

        beats.erase(place, "step", f"{socket.gethostname()}-{pid}")
    else:
        _path(root, socket.gethostname(), pid).unlink(missing_ok=True)


def read_all(root: Path) -> list[Heartbeat]:
    """Of the workers that are alive. What a killed one left is removed."""
    if place := place_of(root):
        from seed_assets.storage.cluster.beats import read

        return [
            msgspec.structs.replace(msgspec.json.decode(beat, type=Heartbeat), at=at)
            for beat, at, silent in read(place, "step")
            if silent < place.heartbeat
        ]
    beats = []
    for path in sorted(_folder(root).glob("*.json")):
        with suppress(OSError, msgspec.DecodeError):
            beat = msgspec.json.decode(path.read_bytes(), type=Heartbeat)
            if _is_alive(beat):
                beats.append(beat)
            else:
                path.unlink()
    return beats


def write_worker(root: Path, worker: Worker) -> None:
    if place := place_of(root):
        from seed_assets.storage.cluster import beats

        beats.write(place, "worker", worker.name, msgspec.json.encode(worker))


def erase_worker(root: Path, name: str) -> None:
    if place := place_of(root):
        from seed_assets.storage.cluster import beats

        beats.erase(place, "worker", name)


def read_workers(root: Path) -> list[Worker]:
    """A cluster's, including those that fell silent in the last ten minutes."""
    if not (place := place_of(root)):
        return []
    from seed_assets.storage.cluster import beats

    return [
        msgspec.structs.replace(msgspec.json.decode(beat, type=Worker), at=at, silent=silent)
        for beat, at, silent in beats.read(place, "worker")
    ]


def write_server(root: Path, name: str) -> None:
    if place := place_of(root):
        from seed_assets.storage.cluster import beats

        beats.write(place, "server", name, b"")


def erase_server(root: Path, name: str) -> None:
    if place := place_of(root):
        from seed_assets.storage.cluster import beats

        beats.erase(place, "server", name)


def _is_alive(beat: Heartbeat) -> bool:
    if time.time() - beat.at > _FORGOTTEN_AFTER:
        return False
    if beat.host == socket.gethostname():
        try:
            os.kill(beat.pid, 0)
        except OSError as error:
            return isinstance(error, PermissionError)
    return True


def _folder(root: Path) -> Path:
    return paths.state_dir(root) / "workers"


def _path(root: Path, host: str, pid: int) -> Path:
    return _folder(root) / f"{host}-{pid}.json"


def live_servers(place: Place) -> int:
    from seed_assets.storage.cluster import beats

    return sum(silent <= max(place.heartbeat, 3 * SERVER_SECONDS) for _, _, silent in beats.read(place, "server"))


def live_workers(place: Place) -> int:
    return sum(worker.silent <= place.heartbeat for worker in read_workers(place.root))
