"""The routes of datasets and their versions."""

from typing import Annotated

from fastapi import APIRouter, Body, Query, Request
from fastapi.exceptions import RequestValidationError
from pydantic import BaseModel, ConfigDict, Field, ValidationError
from starlette.concurrency import run_in_threadpool
from starlette.responses import Response

from seed_assets.publishing import browsing
from seed_assets.server import catalogue
from seed_assets.server.api.replies import BINARY, Json, form, takes
from seed_assets.server.catalogue import Download
from seed_assets.server.permissions import Publisher, Reader
from seed_assets.server.receiving import received
from seed_assets.server.search import search

router = APIRouter(prefix="/api", tags=["Datasets"])

_TEXT = {"type": "string"}


class _Body(BaseModel):
    model_config = ConfigDict(extra="forbid", coerce_numbers_to_str=True)


class Retraction(_Body):
    reason: str = Field("", max_length=2000)


class Review(_Body):
    sha256: str | None = Field(None, description="Of the version that was reviewed; 409 if another has replaced it.")


class Sharing(_Body):
    visible_scope: list[str]


class Posting(_Body):
    resource_id: str
    version: str = Field(description="2025030701, or 2025.03.07 for the first of that day.")
    file_path: str = Field(description="A package in data/inbox/.")
    visible_scope: list[str] | None = None


@router.get("/datasets")
def list_datasets(
    caller: Reader, q: Annotated[str, Query(max_length=500)] = "", tag: Annotated[tuple[str, ...], Query()] = ()
) -> Json:
    """The `meta.json` of the latest version of each visible dataset that has all the words and tags."""
    return Json(search(catalogue.latest_metas(caller), q, tag))


@router.get("/datasets/{id}")
def read_dataset(caller: Reader, id: str) -> Json:
    """The `meta.json` of the latest version."""
    return Json(catalogue.find(caller, id, "latest").meta)


@router.get("/datasets/{id}/versions")
def list_versions(caller: Reader, id: str) -> Json:
    """Each version's `meta.json` and `state`, oldest first. A held one is no version yet: see `/api/review`."""
    return Json([version.listing() for version in catalogue.released(caller, id)])


@router.get("/datasets/{id}/versions/{version}")
def read_version(caller: Reader, id: str, version: str) -> Json:
    """One version, by number or as `latest`."""
    return Json(catalogue.find(caller, id, version).listing())


@router.head("/datasets/{id}/versions/{version}/download", include_in_schema=False)
@router.get("/datasets/{id}/versions/{version}/download", response_class=Download)
def download_package(request: Request, caller: Reader, id: str, version: str) -> Download:
    """The zip. A `Range` header resumes a download."""
    reply = catalogue.download(caller, id, version)
    if request.method == "GET":
        caller.did("download", id, version=reply.headers["x-version"], file="package")
    return reply


@router.get("/datasets/{id}/versions/{version}/delta", response_class=Download)
def download_delta(caller: Reader, id: str, version: str) -> Download:
    """The rows that were added, changed, deleted and withheld since `previous_version`."""
    reply = catalogue.download(caller, id, version, delta=True)
    caller.did("download", id, version=reply.headers["x-version"], file="delta")
    return reply


@router.get("/datasets/{id}/versions/{version}/rows")
def read_rows(
    caller: Reader,
    id: str,
    version: str,
    limit: Annotated[int, Query(ge=1, le=1000)] = 20,
    offset: Annotated[int, Query(ge=0, le=10**12)] = 0,
) -> Json:
    """Some of the version's rows."""
    found = catalogue.find(caller, id, version)
    rows = browsing.preview(caller.project, found, limit, offset)
    caller.did("download", id, version=found.version, file="rows", offset=offset, rows=len(rows))
    return Json(rows)


@router.get("/datasets/{id}/history")
def read_history(request: Request, caller: Reader, id: str) -> Json:
    """The versions in which one record appeared, changed or left. Give each field of its key as a parameter."""
    caller.must_see(id)
    return Json(
        [
            {"version": moment.version.version, "change": moment.change, "row": moment.row}
            | {"fields": {name: {"before": old, "after": new} for name, (old, new) in moment.fields.items()}}
            for moment in browsing.history(caller.project, id, request.query_params)
        ]
    )


@router.post("/datasets/{id}/versions/{version}/deprecate")
def deprecate_version(caller: Publisher, id: str, version: str, body: Retraction | None = None) -> Json:
    """Keeps the files, moves `latest` back and tells the subscribers. For the owner's publishers."""
    return Json(catalogue.deprecate(caller, id, version, body.reason if body else "").listing())


@router.get("/review")
def list_held_versions(caller: Reader) -> Json:
    """The held versions of the datasets that the caller's team owns."""
    return Json([version.listing() for version in catalogue.review_queue(caller)])


@router.post("/datasets/{id}/release")
def release_held_version(caller: Publisher, id: str, body: Review | None = None) -> Json:
    """Publishes the held version. For the owner's publishers."""
    return Json(catalogue.release(caller, id, body.sha256 if body else None).listing())


@router.post("/datasets/{id}/reject", status_code=204)
def reject_held_version(caller: Publisher, id: str, body: Review | None = None) -> Response:
    """Drops the held version. For the owner's publishers."""
    catalogue.reject(caller, id, body.sha256 if body else None)
    return Response(status_code=204)


@router.get("/datasets/{id}/visible_scope")
def read_visible_scope(caller: Reader, id: str) -> Json:
    """The owner, and the other teams that see the dataset. For the owner."""
    caller.must_own(id)
    return Json(caller.access(id))


@router.put("/datasets/{id}/visible_scope")
def set_visible_scope(caller: Publisher, id: str, body: Annotated[Sharing | list[str], Body()]) -> Json:
    """Replaces the list of other teams that see the dataset. For the owner's publishers."""
    return Json(catalogue.share(caller, id, body if isinstance(body, list) else body.visible_scope))


@router.post(
    "/publish",
    status_code=201,
    openapi_extra=takes(
        {
            "application/json": Posting.model_json_schema(),
            "multipart/form-data": form(resource_id=_TEXT, version=_TEXT, visible_scope=_TEXT),
            "application/zip": BINARY,
        }
    ),
)
async def publish_package(request: Request, caller: Publisher) -> Json:
    """Publishes a package from `data/inbox/`, or an uploaded one. A new name is owned by the caller's team."""
    if request.headers.get("content-type", "").lower().startswith("application/json"):
        try:
            posted = Posting.model_validate_json(await request.body())
        except ValidationError as error:
            raise RequestValidationError([f | {"loc": ("body", *f["loc"])} for f in error.errors()]) from None
        file = await run_in_threadpool(catalogue.posted_package, caller, posted.resource_id, posted.file_path)
        arguments = (posted.resource_id, posted.version, file, posted.visible_scope)
        done = await run_in_threadpool(catalogue.publish, caller, *arguments)
    else:
        async with received(request, caller.project) as upload:
            done = await run_in_threadpool(catalogue.publish_upload, caller, upload)
    return Json(done.listing(), 201)
