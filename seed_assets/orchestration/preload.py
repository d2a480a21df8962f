"""Imported by the fork server, so that each worker starts with the engine loaded and the job resolved.

Nothing here may run a polars or DuckDB query: their threads do not survive a fork.
"""

import gc
import importlib

_MODULES = (
    "dagster._core.executor.multiprocess",
    "seed_assets.orchestration.history",
    "seed_assets.sources.collecting",
    "seed_assets.sources.committing",
    "seed_assets.datasets.building",
    "seed_assets.orchestration.previews",
)

gc.disable()
for _module in _MODULES:
    importlib.import_module(_module)
importlib.import_module("seed_assets.definitions").defs.get_repository_def().get_implicit_global_asset_job_def()
gc.freeze()
gc.enable()
