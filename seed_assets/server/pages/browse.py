"""The pages that show datasets: the search, one dataset, a version's changes and a record's history."""

from collections import Counter
from decimal import Decimal
from pathlib import Path
from typing import Annotated, Any

import msgspec
from fastapi import APIRouter, Query, Request
from starlette.responses import Response

from seed_assets.datasets.tables import is_number
from seed_assets.publishing import browsing, versions
from seed_assets.publishing.meta import Meta
from seed_assets.server import catalogue
from seed_assets.server.pages.chart import quality_chart
from seed_assets.server.permissions import Reader
from seed_assets.server.rendering import page
from seed_assets.server.search import search, tags_of

router = APIRouter()

_ROWS, _VERSIONS, _CHANGES = 10, 10, 50
_LARGEST_SHOWN_DELTA = 16 * 2**20


@router.get("/")
def search_page(
    request: Request,
    caller: Reader,
    q: Annotated[str, Query(max_length=500)] = "",
    tag: Annotated[tuple[str, ...], Query()] = (),
) -> Response:
    metas = catalogue.latest_metas(caller)
    found = search(metas, q, tag)
    topics = Counter(name for meta in found for name in set(meta.tags))
    shapes = Counter(name for meta in found for name in tags_of(meta) if name not in topics)
    facets = {"Tags": topics, "Shape": shapes}
    return page(
        request,
        "search.html",
        q=q,
        chosen=list(dict.fromkeys(filter(None, tag))),
        found=found,
        total=len(metas),
        facets={
            title: sorted(tags.items(), key=lambda t: (-t[1], t[0]))[:30] for title, tags in facets.items() if tags
        },
        unreleased=[name for name in caller.datasets() if name not in {meta.resource_id for meta in metas}],
        held=len(catalogue.review_queue(caller)),
    )


@router.get("/datasets/{id}")
def dataset_page(
    request: Request,
    caller: Reader,
    id: str,
    version: str = "",
    offset: Annotated[int, Query(ge=0, le=10**12)] = 0,
    every: bool = False,
) -> Response:
    released = catalogue.released(caller, id)
    held = versions.held(caller.root, id) if caller.owns(id) else None
    if not released:
        return page(request, "unpublished.html", id=id, held=held)
    latest = versions.latest(caller.root, id)
    shown = catalogue.find(caller, id, version) if version else latest or released[-1]
    rules = dataset.publish if (dataset := caller.project.datasets.get(id)) else None
    return page(
        request,
        "dataset.html",
        shown=shown,
        meta=shown.meta,
        latest=latest,
        held=held,
        listed=released[::-1][: None if every else _VERSIONS],
        total=len(released),
        rows=browsing.preview(caller.project, shown, _ROWS, offset),
        numbers=numbers_of(shown.meta),
        offset=offset,
        step=_ROWS,
        chart=quality_chart(released, rules.min_quality if rules else None),
        size=versions.package_path(caller.root, shown.meta).stat().st_size,
        base=caller.project.settings.public_url or str(request.base_url),
    )


@router.get("/datasets/{id}/versions/{version}")
def changes_page(request: Request, caller: Reader, id: str, version: str) -> Response:
    shown = catalogue.find(caller, id, version)
    delta = _first_changes(versions.delta_path(caller.root, shown.meta)) if shown.meta.previous_version else None
    return page(request, "changes.html", shown=shown, meta=shown.meta, delta=delta, numbers=numbers_of(shown.meta))


@router.get("/datasets/{id}/history")
def history_page(request: Request, caller: Reader, id: str) -> Response:
    caller.must_see(id)
    meta = catalogue.find(caller, id, versions.highest(caller.root, id) or "latest").meta
    key = {field: request.query_params[field] for field in meta.key if field in request.query_params}
    moments = browsing.history(caller.project, id, key) if key or not meta.key else None
    return page(request, "history.html", meta=meta, key=key, moments=moments)


def numbers_of(meta: Meta) -> set[str]:
    return {name for name, kind in meta.types.items() if is_number(kind)}


def _first_changes(delta: Path) -> dict[str, list[dict[str, Any]]] | None:
    if not delta.is_file() or delta.stat().st_size > _LARGEST_SHOWN_DELTA:
        return None
    parts = msgspec.json.decode(delta.read_bytes(), type=dict[str, msgspec.Raw])
    decoder = msgspec.json.Decoder(dict[str, Any], float_hook=Decimal)
    return {
        kind: list(map(decoder.decode, msgspec.json.decode(parts[kind], type=list[msgspec.Raw])[:_CHANGES]))
        for kind in ("changed", "added", "deleted", "withheld")
    }
