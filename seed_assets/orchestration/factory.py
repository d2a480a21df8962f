"""A project as Dagster's definitions."""

import textwrap
from collections.abc import Iterable
from pathlib import PurePath

import dagster as dg
from dagster._utils.warnings import disable_dagster_warnings

from seed_assets.config.loading import load_project
from seed_assets.config.project import Project
from seed_assets.config.secrets import redact
from seed_assets.errors import ConfigError
from seed_assets.orchestration import capacity, home, naming
from seed_assets.orchestration.dataset_assets import dataset_assets
from seed_assets.orchestration.executor import executor_of
from seed_assets.orchestration.sensors import sensors_of
from seed_assets.orchestration.source_assets import source_asset

_ERRORS = "config_errors"

# What `seed run` has planned with, and its workers have begun on. The files may say something else by now.
planned: Project | None = None


def current_definitions() -> dg.Definitions:
    home.set_defaults()
    try:
        return definitions_of(planned or capacity.with_chosen_workers(load_project()))
    except ConfigError as error:
        return dg.Definitions(_error_assets([error]))


def definitions_of(project: Project) -> dg.Definitions:
    with disable_dagster_warnings():  # single-run backfills are in beta
        sources = [source_asset(project, source) for source in project.sources.values()]
        datasets = [dataset_assets(project, dataset) for dataset in project.datasets.values()]
        return dg.Definitions(
            assets=[*sources, *datasets, *_error_assets(project.errors)],
            sensors=sensors_of(project),
            executor=executor_of(project),
        )


def _error_assets(errors: Iterable[ConfigError]) -> list[dg.AssetSpec]:
    """One for each file that was left out, so that its mistakes show where its asset would."""
    by_file: dict[str, list[str]] = {}
    for message in (redact(str(error)) for error in errors):
        by_file.setdefault(PurePath(message.partition(":")[0]).stem[:60] or "project", []).append(message)
    return [
        dg.AssetSpec(
            [_ERRORS, naming.legal(file)],
            description=textwrap.indent("\n".join(messages), "    "),
            group_name=_ERRORS,
        )
        for file, messages in by_file.items()
    ]
