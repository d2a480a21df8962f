"""What `seed run` is asked for: which sources and datasets, and which of their partitions."""

from collections.abc import Sequence
from dataclasses import dataclass

from seed_assets.config.dataset import Dataset
from seed_assets.config.mistakes import suggestion
from seed_assets.config.project import Project
from seed_assets.config.source import Source
from seed_assets.errors import ConfigError
from seed_assets.orchestration import capacity
from seed_assets.sources import partitions, planning
from seed_assets.sources.results import Mode
from seed_assets.sources.supplied import supplier_of
from seed_assets.storage import paths
from seed_assets.storage.status import read_status


@dataclass(frozen=True)
class Request:
    names: Sequence[str] = ()
    partitions: Sequence[str] = ()
    first: str | None = None
    last: str | None = None
    mode: Mode = "due"


def select(project: Project, names: Sequence[str]) -> tuple[list[Source], list[Dataset]]:
    """Sources from the highest priority down, and datasets each after those that it reads."""
    known = [*project.sources, *project.datasets]
    for name in names:
        if name not in known:
            raise ConfigError(f'no source or dataset is named "{name}"{suggestion(name, known, "names")}')
    named_sources = {id for id in project.sources if id in names or not names}
    datasets = {name for name in project.datasets if name in names or not names}
    inputs: set[str] = set()
    for dataset in reversed(list(project.datasets.values())):
        if dataset.name in datasets:
            datasets.update(dataset.dataset_inputs)
            inputs.update(dataset.source_inputs)
    downstream: set[str] = set()
    for dataset in project.datasets.values():
        if named_sources.intersection(dataset.source_inputs) or downstream.intersection(dataset.dataset_inputs):
            downstream.add(dataset.name)
    sources = named_sources | inputs
    for id in list(sources):
        source = project.sources[id]
        while supplier := supplier_of(source):
            source = project.sources[supplier.source]
            if id in inputs or not paths.source_table(project.root, source.id).exists():
                sources.add(source.id)
    return (
        sorted((source for id, source in project.sources.items() if id in sources), key=lambda s: -s.priority),
        [dataset for name, dataset in project.datasets.items() if name in datasets or name in downstream],
    )


def keys_of(project: Project, source: Source, request: Request) -> list[str]:
    keys = partitions.between(source, planning.all_keys(project, source), request.first, request.last)
    if request.partitions and source.partition:
        named = set(request.partitions)
        return [key for key in keys if key in named]
    return keys


def mode_of(source: Source, request: Request) -> Mode:
    """A partition that is asked for by name is fetched."""
    return "fetch" if request.mode == "due" and request.partitions and source.partition else request.mode


def work_of(project: Project, source: Source, request: Request) -> list[str] | None:
    """The keys to give a run of this source, or None if it needs no run."""
    keys = keys_of(project, source, request)
    # With work that another run began, all keys go: those that it never got to show in Dagster are shown now.
    if capacity.is_running(project.root, source.id) or planning.needs_commit(project, source):
        return keys
    if (due := planning.due_keys(project, source, keys, mode_of(source, request))) or request.mode == "replay":
        return due or None
    # Only a run takes the status anew, and what failed may since have left the config.
    status = read_status(project.root, source.id)
    return keys[-1:] if keys and status and status.status != "ok" else None


def check(project: Project, sources: Sequence[Source], request: Request) -> None:
    """Refuses options that would select nothing, before anything runs."""
    if request.first is not None or request.last is not None:
        ranged = [s for s in sources if s.partition and (s.partition.by or s.partition.ids)]
        if not ranged:
            raise ConfigError("--from and --to need a source that is partitioned by date or by id")
        found = [keys_of(project, source, request) for source in ranged]
        if not any(found) and not any(map(supplier_of, ranged)):
            raise ConfigError(f"no partition lies in the range of --from and --to{_examples(project, ranged)}")
    if request.partitions:
        partitioned = [source for source in sources if source.partition]
        existing = {key for source in partitioned for key in keys_of(project, source, request)}
        # A supplier that has yet to run may bring the key.
        unknowable = any(
            (s := supplier_of(p)) and not paths.source_table(project.root, s.source).exists() for p in partitioned
        )
        for key in request.partitions:
            if key not in existing and not unknowable:
                raise ConfigError(f'--partition: no source has a partition "{key}"{_examples(project, partitioned)}')


def _examples(project: Project, sources: Sequence[Source]) -> str:
    keys = {source.id: planning.all_keys(project, source) for source in sources[:3]}
    return "".join(f'; those of {id} run from "{found[0]}" to "{found[-1]}"' for id, found in keys.items() if found)
