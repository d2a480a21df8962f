"""Dagster's home folder, which holds the history of runs, and the variables that Dagster reads."""

import io
import os
from contextlib import suppress
from pathlib import Path
from typing import Any

from seed_assets import allocating
from seed_assets.config.root import project_root
from seed_assets.storage import paths

# Carries `seed run --workers` to the processes that load the project for themselves.
WORKERS_VARIABLE = "SEED_WORKERS"

_HOME = {"env": "DAGSTER_HOME"}  # in place of a path, so that the project can be moved
_HISTORY = "seed_assets.orchestration.history"
_STORES = {"run_storage": "RunStorage", "event_log_storage": "EventStorage", "schedule_storage": "ScheduleStorage"}

QUIET = {"telemetry": {"enabled": False}, "nux": {"enabled": False}}
SETTINGS = QUIET | {
    **{name: {"module": _HISTORY, "class": store, "config": {"base_dir": _HOME}} for name, store in _STORES.items()},
    # Nothing could take the secrets out of what a library prints.
    "compute_logs": {"module": "dagster._core.storage.noop_compute_log_manager", "class": "NoOpComputeLogManager"},
    "run_queue": {"max_concurrent_runs": 10, "dequeue_interval_seconds": 1},
    "sensors": {"use_threads": True, "num_workers": 3},
    "retention": {"sensor": {"purge_after_days": {"skipped": 1, "failure": 30, "success": 30}}},
}

# The stores find their database in the project's settings.
CLUSTER_SETTINGS: dict[str, Any] = {
    name: {"module": "seed_assets.orchestration.cluster.history", "class": store, "config": {}}
    for name, store in _STORES.items()
} | {"run_retries": {"enabled": True, "max_retries": 0, "retry_on_asset_or_op_failure": False}}


def own_home(root: Path) -> Path:
    return paths.state_dir(root) / "dagster"


def enter(workers: int | None = None) -> None:
    """Points this process, and those that it starts, at the project and at Dagster's home."""
    root = project_root()
    os.environ["SEED_HOME"] = str(root)
    if workers:
        os.environ[WORKERS_VARIABLE] = str(workers)
    chosen = os.environ.get("DAGSTER_HOME") or _from_dotenv(root) or own_home(root)
    os.environ["DAGSTER_HOME"] = str(Path(chosen).expanduser().resolve())
    set_defaults()


def _from_dotenv(root: Path) -> str | None:
    """Dagster's own commands read it there too."""
    with suppress(OSError, UnicodeError):  # the loader says what is wrong with the file
        if "DAGSTER_HOME" in (text := (root / ".env").read_text("utf-8-sig")):
            from dotenv import dotenv_values

            return dotenv_values(stream=io.StringIO(text)).get("DAGSTER_HOME")
    return None


def set_defaults() -> None:
    os.environ["DAGSTER_DISABLE_TELEMETRY"] = "1"
    for name, value in {"DAGSTER_EVENT_BATCH_SIZE": "1000", **allocating.VARIABLES}.items():
        os.environ.setdefault(name, value)
