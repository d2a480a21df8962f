"""Imported by the fork server of a `seed worker`, whose steps start with Dagster loaded and the job resolved."""

import importlib
from contextlib import suppress

from seed_assets.orchestration.workers import preload

preload.load(
    (
        "seed_assets.orchestration.cluster.history",
        "seed_assets.orchestration.cluster.stepping",
        "seed_assets.definitions",
        # What Dagster would otherwise import anew in every step.
        "dagster._core.instance.factory",
        "dagster._core.secrets.env_file",
        "dagster._core.storage.legacy_storage",
        "dagster._core.storage.noop_compute_log_manager",
        "dagster._core.storage.root",
        "dagster._core.system_config.composite_descent",
        "dagster._core.workspace.autodiscovery",
        "dagster._utils.test.definitions",
        "upath.implementations.local",
    )
)
with suppress(Exception):  # a step whose job cannot be resolved will say so
    importlib.import_module("seed_assets.definitions").defs.get_repository_def().get_implicit_global_asset_job_def()
