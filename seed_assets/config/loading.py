"""A project's folder to its checked config."""

import os
from pathlib import Path

from pydantic import ValidationError

from seed_assets.config.dataset import Dataset
from seed_assets.config.document import read_document
from seed_assets.config.project import Project
from seed_assets.config.queries import tables_of
from seed_assets.config.settings import Settings
from seed_assets.config.source import Source
from seed_assets.errors import ConfigError


def load_project(root: Path | None = None) -> Project:
    root = Path(root or os.environ.get("SEED_HOME") or ".").resolve()
    settings = Settings()
    if (root / "config/settings.yaml").exists():
        settings = Settings(**read_document(root / "config/settings.yaml", "settings", os.environ).data)
    errors, sources, datasets = [], {}, {}
    for kind in ("sources", "datasets"):
        for path in sorted((root / "config" / kind).glob("*.y*ml")):
            document = read_document(path, str(path.relative_to(root)), os.environ)
            if document.mistakes:
                errors += document.errors()
                continue
            data = {"timezone": settings.timezone} | document.data
            try:
                if kind == "datasets":
                    datasets[path.stem] = Dataset.model_validate({"name": path.stem} | data)
                    continue
                level = data.get("parse_rule")
                while level:
                    for field in level.get("fields", []):
                        field.setdefault("synonyms", settings.synonyms.get(field["name"], ()))
                    level = level.get("detail")
                source = Source.model_validate({"task_id": path.stem} | data)
                sources[source.id] = source
            except ValidationError as error:
                errors.append(ConfigError(f"{document.label}:1: {error}"))
    for source in sources.values():
        if source.target_dataset:
            name = source.target_dataset
            old = datasets.get(name) or Dataset(name=name, timezone=settings.timezone)
            datasets[name] = old.model_copy(update={"inputs": (*old.inputs, source.id), "key": old.key or source.key})
    for name, old in datasets.items():
        inputs = old.join.sources if old.join else tuple(t for _, t in tables_of(old.sql)) if old.sql else old.inputs
        own = tuple(i for i in inputs if i == name or i not in datasets or not (old.join or old.sql))
        key = old.join.key if old.join else old.key
        datasets[name] = old.model_copy(update={"inputs": inputs, "source_inputs": own, "key": key})
    from graphlib import TopologicalSorter

    order = TopologicalSorter({n: set(d.inputs) - set(d.source_inputs) for n, d in datasets.items()}).static_order()
    return Project(root, settings, sources, {name: datasets[name] for name in order}, tuple(errors))
