"""How much memory is left to this process: on the machine, and within the limits of its container."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import psutil

# The folder of the groups, the files of the limits and of the use, and the cache that the kernel drops on demand.
_V2 = ("", ("memory.max", "memory.high"), "memory.current", ("inactive_file", "active_file"))
_V1 = ("memory", ("memory.limit_in_bytes",), "memory.usage_in_bytes", ("total_inactive_file", "total_active_file"))


def free_share() -> float:
    machine = psutil.virtual_memory()
    return min([float(machine.available / machine.total), *free_shares_of_groups(Path("/"))])


def free_shares_of_groups(system: Path) -> Iterator[float]:
    """Under each limit of this process's control group, and of the groups above it."""
    try:
        memberships = [line.split(":", 2) for line in (system / "proc/self/cgroup").read_text().splitlines()]
    except OSError:
        return
    for _, controllers, path in memberships:
        if controllers and "memory" not in controllers.split(","):
            continue
        top, limits, use, caches = _V1 if controllers else _V2
        group = Path(path.lstrip("/"))
        # A container may see its own group at the top, whatever the path says.
        for folder in (system / "sys/fs/cgroup" / top / each for each in (group, *group.parents)):
            for limit in limits:
                with suppress(OSError, ValueError, ZeroDivisionError):  # no such group, or the limit is "max"
                    most = int((folder / limit).read_text())
                    stats = dict(map(str.split, (folder / "memory.stat").read_text().splitlines()))
                    used = int((folder / use).read_text()) - sum(int(stats.get(cache, 0)) for cache in caches)
                    yield 1 - used / most
