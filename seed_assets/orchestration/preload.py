"""Imported by the fork server, so that each worker starts with the engine loaded and the job resolved.

Nothing here may run a polars or DuckDB query: their threads do not survive a fork.
"""

import gc
import importlib
from contextlib import suppress

_MODULES = (
    # What Dagster would otherwise import anew in every step.
    "dagster._core.executor.multiprocess",
    "dagster._core.instance.factory",
    "dagster._core.secrets.env_file",
    "dagster._core.storage.legacy_storage",
    "dagster._core.storage.noop_compute_log_manager",
    "dagster._core.storage.root",
    "dagster._core.storage.sqlite_storage",
    "dagster._core.system_config.composite_descent",
    "dagster._core.workspace.autodiscovery",
    "dagster._utils.test.definitions",
    "upath.implementations.local",
    # The engine.
    "seed_assets.orchestration.history",
    "seed_assets.orchestration.previews",
    "seed_assets.sources.committing",
    "seed_assets.datasets.building",
)

gc.disable()
for _module in _MODULES:
    with suppress(ImportError):  # a step that needs it will say so
        importlib.import_module(_module)
with suppress(Exception):  # and so will one whose job cannot be resolved
    importlib.import_module("seed_assets.definitions").defs.get_repository_def().get_implicit_global_asset_job_def()
gc.freeze()
gc.enable()
