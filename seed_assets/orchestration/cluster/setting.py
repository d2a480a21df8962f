"""Whether a project runs on a cluster."""

import importlib.util

from seed_assets.config.project import Project
from seed_assets.errors import ConfigError
from seed_assets.storage.cluster.places import Place, place_of


def cluster_of(project: Project) -> Place | None:
    if project.settings.cluster and not importlib.util.find_spec("dagster_celery"):
        raise ConfigError('the `cluster` setting needs an extra: install Seed Assets again, as ".[cluster]"')
    return place_of(project.root)
