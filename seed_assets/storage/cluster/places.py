"""Where a project's state is: in its folder, or in its own part of a cluster's Postgres and Redis."""

import importlib.util
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

from seed_assets.errors import ConfigError
from seed_assets.storage import paths

if TYPE_CHECKING:
    from seed_assets.config.cluster import Cluster


@dataclass(frozen=True)
class Place:
    root: Path
    id: str  # is kept in the folder, so it is the same wherever that is mounted
    postgres: str = field(repr=False)
    redis: str = field(repr=False)
    heartbeat: float
    bloom: float | None

    @classmethod
    def of(cls, root: Path, id: str, setting: "Cluster") -> "Place":
        return cls(root, id, setting.postgres, setting.redis, setting.heartbeat, setting.bloom)

    @property
    def schema(self) -> str:
        return f"seed_{self.id}"

    @property
    def prefix(self) -> str:
        return f"seed:{self.id}:"


def place_of(root: Path) -> Place | None:
    """None on one machine. The first call in a cluster moves the project's state there."""
    setting, id = _setting(root), id_of(root)
    if setting is None:
        if id:
            raise ConfigError(
                "this project's state is in a cluster's Postgres, but config/settings.yaml has no valid `cluster`; "
                "put it back. To return to one machine, run `seed leave` before taking it out"
            )
        return None
    if not all(map(importlib.util.find_spec, ("psycopg", "redis"))):
        raise ConfigError('the `cluster` setting needs an extra: install Seed Assets again, as ".[cluster]"')
    if not id:
        from seed_assets.storage.cluster.moving import move_up

        id = move_up(root, setting)
    return Place.of(root, id, setting)


def id_of(root: Path) -> str | None:
    try:
        return (paths.cluster_dir(root) / "id").read_text().strip()
    except (FileNotFoundError, NotADirectoryError):
        return None


def _setting(root: Path) -> "Cluster | None":
    from seed_assets.config import cluster  # `seed run` asks for the id before it loads pydantic

    if root not in cluster.loaded and any(root.glob("config/settings.y*ml")):
        from seed_assets.config.loading import load_project

        return load_project(root).settings.cluster
    return cluster.loaded.get(root)
