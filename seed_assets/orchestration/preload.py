"""Imported by the fork server, so that each worker starts with the engine loaded and the job resolved.

Nothing here may run a polars or DuckDB query: their threads do not survive a fork.
"""

import gc
import importlib
import sys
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
    "seed_assets.orchestration.pooling",
    "seed_assets.orchestration.previews",
    "seed_assets.sources.committing",
    "seed_assets.datasets.building",
)

_FOR_TABLES = ("seed_assets.extraction.tables.opening",)
_FOR_RULES = ("pandera.polars", "pandera.backends.polars.builtin_checks", "pandera.backends.polars.container")


def _import(modules: tuple[str, ...]) -> None:
    for module in modules:
        with suppress(ImportError):  # a step that needs it will say so
            importlib.import_module(module)


def _prepare_steps() -> None:
    """What only some sources need is loaded if the project has one, as each of its steps would take as long."""
    repository = importlib.import_module("seed_assets.definitions").defs.get_repository_def()
    repository.get_implicit_global_asset_job_def()
    sources = [node for node in repository.asset_graph.asset_nodes if node.key.path[0] == "sources"]
    if any(node.kinds & {"file", "web_table"} for node in sources):
        _import(_FOR_TABLES)
    if any(len(node.check_keys) > 1 for node in sources):
        _import(_FOR_RULES)


gc.disable()
_import(_MODULES)
with suppress(Exception):  # a step whose job cannot be resolved will say so too
    _prepare_steps()
gc.freeze()
gc.set_threshold(20_000)  # What a page is made of is then gone before it is looked at.
gc.enable()
# The thread that cleans and stores waits this long for the GIL after each of its many calls into polars.
sys.setswitchinterval(0.001)
