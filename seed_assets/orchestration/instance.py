"""Opens the Dagster instance, and closes the runs that a killed process left open in it."""

import os
import socket
from collections.abc import Mapping
from pathlib import Path

import dagster as dg
import psutil
import yaml
from dagster._core.instance.ref import InstanceRef
from dagster._core.storage.dagster_run import NOT_FINISHED_STATUSES

from seed_assets.orchestration import history, home
from seed_assets.storage import locks
from seed_assets.storage.files import write_whole

PROCESS_TAG = "seed/process"

_HEADER = "# Written by `seed` at each start. For settings of your own, set DAGSTER_HOME to another folder.\n"


def open_instance(root: Path) -> dg.DagsterInstance:
    """After `home.enter`."""
    folder = Path(os.environ["DAGSTER_HOME"])
    folder.mkdir(parents=True, exist_ok=True)
    with locks.holding(root, "dagster"):
        if folder != home.own_home(root).resolve():
            return _open(folder, home.QUIET)
        settings, ready = folder / "dagster.yaml", folder / ".ready"
        wanted = (_HEADER + yaml.safe_dump(home.SETTINGS)).encode()
        if not settings.exists() or settings.read_bytes() != wanted:
            write_whole(settings, wanted)
        # Dagster cannot finish setting up a database that a kill left half made.
        for name in () if ready.exists() else history.DATABASES:
            for path in folder.glob(f"{name}.db*"):
                path.unlink()
        instance = _open(folder, {})
        ready.touch()
        return instance


def process_tag() -> dict[str, str]:
    return {PROCESS_TAG: _identity(psutil.Process())}


def open_runs(instance: dg.DagsterInstance) -> list[dg.DagsterRun]:
    """The runs that are queued or under way, after those whose process is gone have been marked as failed."""
    runs = []
    for run in instance.get_runs(dg.RunsFilter(statuses=NOT_FINISHED_STATUSES)):
        if _is_gone(run.tags.get(PROCESS_TAG, "")):
            instance.report_run_failed(run, "The process of this run was killed. The next run carries on from here.")
        else:
            runs.append(run)
    return runs


def _open(folder: Path, overrides: Mapping[str, object]) -> dg.DagsterInstance:
    instance = dg.DagsterInstance.from_ref(InstanceRef.from_dir(str(folder), overrides=overrides))
    # Each run would set up all of `logging` again for these, which deadlocks with a run that logs on another thread.
    handlers = instance.get_yaml_python_handlers()
    instance.get_yaml_python_handlers = lambda: handlers  # type: ignore[method-assign]
    return instance


def _identity(process: psutil.Process) -> str:
    # The time since boot, unlike the time of day, does not move when the clock is set.
    return f"{socket.gethostname()} {process.pid} {process.create_time() - psutil.boot_time():.0f}"


def _is_gone(identity: str) -> bool:
    host, _, rest = identity.partition(" ")
    if host != socket.gethostname():
        return False
    try:
        process = psutil.Process(int(rest.split()[0]))
        return process.status() == psutil.STATUS_ZOMBIE or _identity(process) != identity
    except psutil.NoSuchProcess:
        return True
