"""The `meta.json` of a built dataset, and the technical tags that its shape earns."""

import re
from collections.abc import Iterator

from msgspec.structs import replace

from seed_assets.config.dataset import Dataset
from seed_assets.config.project import Project
from seed_assets.config.secrets import redact
from seed_assets.datasets.results import Column, DatasetResult
from seed_assets.datasets.staleness import upstream_of
from seed_assets.datasets.tables import TIMES, flag, is_number
from seed_assets.datasets.widening import type_name
from seed_assets.publishing.formats import is_nested
from seed_assets.publishing.meta import Field, Meta


def meta_of(project: Project, dataset: Dataset, result: DatasetResult) -> Meta:
    """All but what depends on the version and on the data file."""
    sources = upstream_of(project, dataset).sources
    statuses = list(filter(None, sources.values()))
    columns = result.fields | {
        flag(field): Column("BOOLEAN", description=f"Whether {field} was imputed.")
        for field, column in result.fields.items()
        if column.flagged
    }
    spelling = {field.lower(): field for field in columns}
    meta = Meta(
        resource_id=dataset.name,
        name=dataset.name,
        description=redact(dataset.description),
        sources=tuple(sources),
        collected_from=min((s.collected_from for s in statuses if s.collected_from), default=None),
        collected_to=max((s.collected_to for s in statuses if s.collected_to), default=None),
        format=dataset.publish.format if dataset.publish else "json",
        rows=result.rows - result.suspect,
        key=tuple(spelling[field.lower()] for field in dataset.key),
        fields=tuple(Field(n, type_name(c.type), c.type, c.unit, redact(c.description)) for n, c in columns.items()),
        quality_score=result.quality,
        quality=result.shares,
        tags=tuple(map(redact, dataset.tags)),
        use_cases=tuple(map(redact, dataset.use_cases)),
    )
    made = ["joined"] * bool(dataset.join) + ["imputed"] * bool(result.imputed)
    return replace(meta, technical_tags=(*shape_tags(meta), *made))


def shape_tags(meta: Meta) -> Iterator[str]:
    types = meta.types
    values = [kind for field, kind in types.items() if field not in meta.key]
    timed = [field for field, kind in types.items() if kind in TIMES]
    numeric = any(map(is_number, values))
    words = {word for field, kind in types.items() if is_number(kind) for word in re.split(r"[\W_]", field.lower())}
    earned = {
        "time_series": bool(timed) and numeric and (not meta.key or not set(timed).isdisjoint(meta.key)),
        "temporal": bool(timed),
        "geospatial": bool(words & {"lat", "latitude", "纬度"} and words & {"lon", "lng", "long", "longitude", "经度"}),
        "numeric": numeric,
        "text": "VARCHAR" in values,
        "nested": any(map(is_nested, values)),
        "keyed": bool(meta.key),
        "wide": len(types) > 50,
        "large": meta.rows >= 1_000_000,
    }
    yield from (tag for tag, holds in earned.items() if holds)
    yield meta.format
