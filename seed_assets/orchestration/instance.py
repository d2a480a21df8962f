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

from seed_assets.config.root import project_root
from seed_assets.orchestration import history, home
from seed_assets.storage import locks
from seed_assets.storage.cluster.places import Place, place_of
from seed_assets.storage.files import write_whole

PROCESS_TAG = "seed/process"

_HEADER = "# Written by `seed` at each start. For settings of your own, set DAGSTER_HOME to another folder.\n"


def open_instance(root: Path) -> dg.DagsterInstance:
    """After `home.enter`."""
    folder = Path(os.environ["DAGSTER_HOME"])
    if place := place_of(root):
        return open_shared(place, folder)
    folder.mkdir(parents=True, exist_ok=True)
    with locks.holding(root, "dagster"):
        if folder != home.own_home(root).resolve():
            return _open(folder, home.QUIET)
        _write_settings(folder, home.SETTINGS)
        ready = folder / ".ready"
        # Dagster cannot finish setting up a database that a kill left half made.
        for name in () if ready.exists() else history.DATABASES:
            for path in folder.glob(f"{name}.db*"):
                path.unlink()
        instance = _open(folder, {})
        ready.touch()
        return instance


def open_shared(place: Place, folder: Path) -> dg.DagsterInstance:
    """A cluster's history is in its Postgres, whatever the folder."""
    from seed_assets.orchestration.cluster import board

    folder.mkdir(parents=True, exist_ok=True)
    with locks.holding(place.root, "dagster"):
        if is_new := not board.exists(place):
            board.clear(place)  # of what a kill left half made
        if folder == home.own_home(place.root).resolve():
            _write_settings(folder, home.SETTINGS | home.CLUSTER_SETTINGS)
        instance = _open(folder, home.QUIET | home.CLUSTER_SETTINGS)
        if is_new:
            board.create(place)
        return instance


def is_shared(instance: dg.DagsterInstance) -> bool:
    stored_by = instance.get_ref().run_storage_data
    return stored_by is not None and stored_by.module_name == home.CLUSTER_SETTINGS["run_storage"]["module"]


def process_tag() -> dict[str, str]:
    return {PROCESS_TAG: _identity(psutil.Process())}


def open_runs(instance: dg.DagsterInstance) -> list[dg.DagsterRun]:
    """The runs that are queued or under way, after those whose process is gone have been marked as failed."""
    unfinished, runs = instance.get_runs(dg.RunsFilter(statuses=NOT_FINISHED_STATUSES)), []
    if is_shared(instance):
        from seed_assets.orchestration.cluster.runs import close_if_orphaned

        return [run for run in unfinished if not close_if_orphaned(project_root(), instance, run)]
    for run in unfinished:
        if _is_gone(run.tags.get(PROCESS_TAG, "")):
            instance.report_run_failed(run, "The process of this run was killed. The next run carries on from here.")
        else:
            runs.append(run)
    return runs


def set_up_logging_once(instance: dg.DagsterInstance) -> None:
    """Dagster would do it again for each run and each set of resources, which deadlocks with a thread that logs."""
    handlers = instance.get_yaml_python_handlers()
    instance.get_yaml_python_handlers = lambda: handlers  # type: ignore[method-assign]


def _write_settings(folder: Path, settings: Mapping[str, object]) -> None:
    path, wanted = folder / "dagster.yaml", (_HEADER + yaml.safe_dump(settings)).encode()
    if not path.exists() or path.read_bytes() != wanted:
        write_whole(path, wanted)


def _open(folder: Path, overrides: Mapping[str, object]) -> dg.DagsterInstance:
    # Dagster takes the file's path for a glob, so it misses one with a bracket in it.
    file = folder / "dagster.yaml"
    written = yaml.safe_load(file.read_bytes()) if file.exists() else None
    ref = InstanceRef.from_dir(str(folder), overrides={**(written or {}), **overrides})
    instance = dg.DagsterInstance.from_ref(ref)
    set_up_logging_once(instance)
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
