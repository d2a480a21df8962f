"""A project: its folder and its checked config."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from seed_assets.config.dataset import Dataset
from seed_assets.config.settings import Settings
from seed_assets.config.source import Source
from seed_assets.errors import ConfigError


@dataclass(frozen=True)
class Project:
    root: Path
    settings: Settings
    sources: Mapping[str, Source]
    datasets: Mapping[str, Dataset]  # each after the datasets that it reads
    errors: tuple[ConfigError, ...] = ()  # of the files that are left out above

    def is_source(self, name: str, of: Dataset) -> bool:
        """Whether one of a dataset's `inputs` is a source.

        A name that a source and a dataset share means the dataset, except within that dataset itself. What is
        stacked is always a source, and so is `sources.<id>` in SQL.
        """
        return name in of.source_inputs and name not in of.dataset_inputs
