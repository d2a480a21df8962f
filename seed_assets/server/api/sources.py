"""The routes of sources: their files, their runs and their uploads."""

from typing import Annotated, Any

import msgspec
from fastapi import APIRouter, Depends, Request
from starlette.concurrency import run_in_threadpool
from starlette.responses import Response

from seed_assets.config.secrets import redact
from seed_assets.config.source import Source
from seed_assets.publishing.errors import Invalid
from seed_assets.server import editing, inboxes, runs
from seed_assets.server.api.replies import BINARY, Json, form, takes
from seed_assets.server.permissions import Admin, Caller, Publisher, Reader
from seed_assets.server.receiving import received

router = APIRouter(prefix="/api", tags=["Sources"])

_SOURCE = takes(
    {
        "application/json": {"type": "object", "description": "The keys of a source, or {yaml: the text of its file}."},
        "application/yaml": {"type": "string"},
    }
)


async def _yaml(request: Request, caller: Admin) -> str:
    """The role is checked before the body is read."""
    body = await request.body()
    try:
        if "json" not in request.headers.get("content-type", "").lower():
            return body.decode("utf-8-sig")
        config = msgspec.json.decode(body, type=dict[str, Any])
    except (UnicodeDecodeError, msgspec.DecodeError, RecursionError) as error:
        raise Invalid(f"send a source as a JSON object, or as YAML in UTF-8: {error}") from None
    if not isinstance(text := config.pop("yaml", None), str):
        return editing.as_yaml(config)
    # What a GET gave may come back around the text, but a change to it would be lost.
    id = request.path_params.get("id") or editing.stated_id(text)
    shown = _summary(caller.project.sources[id]) if id in caller.project.sources else {"task_id": id}
    if beside := [key for key, value in config.items() if value != shown.get(key)]:
        raise Invalid(f'"{beside[0]}" cannot be set beside "yaml"; change it in that text, or send the keys alone')
    return text


Yaml = Annotated[str, Depends(_yaml)]


def _summary(source: Source) -> dict[str, Any]:
    """Nothing of its requests, which may hold secrets."""
    return {
        "task_id": source.id,
        "source_type": source.source_type,
        "name": redact(source.name),
        "description": redact(source.description),
        "tags": list(map(redact, source.tags)),
        "fields": [field.name for field in source.fields],
        "key": list(source.key),
    }


def _saved(caller: Caller, id: str, is_new: bool) -> Json:
    headers = {"location": f"/api/sources/{id}"}
    return Json({"task_id": id, "yaml": editing.read(caller, id)}, 201 if is_new else 200, headers)


@router.get("/sources")
def list_sources(caller: Reader) -> Json:
    """The sources that the caller may know of."""
    return Json(list(map(_summary, caller.sources())))


@router.post("/sources", status_code=201, openapi_extra=_SOURCE)
def create_source(caller: Admin, text: Yaml) -> Json:
    """Writes `config/sources/<task_id>.yaml`, if the project loads with it. For admins."""
    return _saved(caller, id := editing.stated_id(text), editing.save(caller, id, text, replace=False))


@router.get("/sources/{id}")
def read_source(caller: Reader, id: str) -> Json:
    """What it is. Admins also get the text of its file as `yaml`, even when that has mistakes."""
    if not caller.is_admin:
        return Json(_summary(caller.source(id)))
    source = caller.project.sources.get(id)
    return Json((_summary(source) if source else {"task_id": id}) | {"yaml": editing.read(caller, id)})


@router.put("/sources/{id}", openapi_extra=_SOURCE)
def replace_source(caller: Admin, id: str, text: Yaml) -> Json:
    """Replaces or makes its file, if the project loads with it. For admins."""
    return _saved(caller, id, editing.save(caller, id, text, replace=True))


@router.delete("/sources/{id}", status_code=204)
def delete_source(caller: Admin, id: str) -> Response:
    """Removes its file, unless a dataset needs it. What it collected stays. For admins."""
    editing.delete(caller, id)
    return Response(status_code=204)


@router.post("/sources/{id}/run", status_code=202)
def run_source(caller: Publisher, id: str, options: runs.Options | None = None) -> Json:
    """Starts `seed run` for the source and the datasets built on it. Follow it at the `Location` header."""
    run = runs.start(caller, id, options)
    return Json(run, 202, {"location": f"/api/runs/{run.id}"})


@router.get("/runs/{id}")
def read_run(caller: Reader, id: str) -> Json:
    """Its `state` is running, ok, failed or interrupted. Once it has ended it has the results of `seed run --json`."""
    return Json(runs.read(caller, id))


@router.get("/sources/{id}/uploads")
def list_uploads(caller: Publisher, id: str) -> Json:
    """The files in the source's inbox."""
    return Json(inboxes.files(caller, id))


@router.post(
    "/sources/{id}/uploads",
    status_code=201,
    openapi_extra=takes(
        {
            "multipart/form-data": form(replace={"type": "boolean"}, sha256={"type": "string"}),
            "application/octet-stream": BINARY,
        }
    ),
)
async def upload_file(request: Request, caller: Publisher, id: str) -> Json:
    """Puts a file into the source's inbox, for its next run. Send a form, or the bare file with `?filename=`."""
    await run_in_threadpool(inboxes.receiver, caller, id)
    async with received(request, caller.project) as upload:
        return Json(await run_in_threadpool(inboxes.accept, caller, id, upload), 201)


@router.delete("/sources/{id}/uploads/{name:path}", status_code=204)
def delete_upload(caller: Publisher, id: str, name: str) -> Response:
    """Takes a file out of the inbox. Unless the source merges, its rows go with the next run."""
    inboxes.remove(caller, id, name)
    return Response(status_code=204)
