"""A whole run of one source in this process."""

import uuid
from collections.abc import Sequence

from seed_assets.config.project import Project
from seed_assets.config.source import Source
from seed_assets.sources.committing import commit
from seed_assets.sources.planning import all_keys
from seed_assets.sources.progress import Progress
from seed_assets.sources.results import Mode, SourceResult
from seed_assets.storage import locks


def run_source(project: Project, source: Source, keys: Sequence[str] | None = None, mode: Mode = "due") -> SourceResult:
    with locks.holding(project.root, f"source-{source.id}"):
        keys = all_keys(project, source) if keys is None else keys
        return commit(project, source, keys, mode, uuid.uuid4().hex, Progress())
