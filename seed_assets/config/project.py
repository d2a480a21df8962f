"""A project: its folder and its checked config."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from seed_assets.config.dataset import Dataset
from seed_assets.config.mistakes import suggestion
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

    def source_named(self, id: str) -> Source:
        if id not in self.sources:
            raise ConfigError(f'no source is named "{id}"{suggestion(id, self.sources, "sources")}')
        return self.sources[id]
