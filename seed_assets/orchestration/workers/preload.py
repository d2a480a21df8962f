"""Imported by the fork server, so that each worker starts with the engine loaded.

Nothing here may run a polars or DuckDB query: their threads do not survive a fork.
"""

import gc
import importlib
import sys
from collections.abc import Iterable
from contextlib import suppress

_ENGINE = (
    "seed_assets.orchestration.workers.jobs",
    "seed_assets.orchestration.workers.pool",
    "seed_assets.sources.committing",
)
_FOR_DATASETS = ("seed_assets.datasets.building",)
_FOR_TABLES = ("seed_assets.extraction.tables.opening",)
_FOR_RULES = ("pandera.polars", "pandera.backends.polars.builtin_checks", "pandera.backends.polars.container")


def load(modules: Iterable[str]) -> None:
    gc.disable()
    for module in modules:
        with suppress(Exception):  # a step that needs it will say so
            importlib.import_module(module)
    gc.freeze()
    gc.enable()


def _load_for_the_project() -> None:
    """What only some projects need, as each of their workers would take as long."""
    from seed_assets.checks.rules import rules_of
    from seed_assets.config.loading import load_project

    project = load_project()
    if project.datasets:
        load(_FOR_DATASETS)
    if any(source.source_type in ("file", "web_table") for source in project.sources.values()):
        load(_FOR_TABLES)
    if any(len(rules_of(source)) > 1 for source in project.sources.values()):
        # Where it is installed, pandera would take three times as long, to load what only its tests need.
        sys.modules["hypothesis"] = None  # type: ignore[assignment]
        load(_FOR_RULES)
        del sys.modules["hypothesis"]


load(_ENGINE)
with suppress(Exception):
    _load_for_the_project()
gc.set_threshold(20_000)  # What a page is made of is then gone before it is looked at.
