"""The pages about collecting: live progress, uploads and the files of sources."""

from itertools import groupby
from operator import attrgetter
from typing import Annotated

from fastapi import APIRouter, Form, Request
from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.responses import Response

from seed_assets.orchestration.progress_lines import describe
from seed_assets.publishing.errors import Conflict, Invalid, Refused
from seed_assets.server import catalogue, editing, failures, inboxes, runs
from seed_assets.server.permissions import Admin, Caller, Publisher, Reader
from seed_assets.server.receiving import received
from seed_assets.server.rendering import page, see_other
from seed_assets.server.status import status

router = APIRouter()

_NEW_SOURCE = "task_id: sales\nsource_type: file\nurl: data/inbox/sales/*\n"


@router.get("/progress")
def progress_page(request: Request, caller: Reader) -> Response:
    now, asset = status(caller), attrgetter("asset")
    groups = [(name, list(beats)) for name, beats in groupby(sorted(now["workers"], key=asset), asset)]
    return page(request, "progress.html", now=now, work=[(name, beats, describe(beats)) for name, beats in groups])


@router.post("/sources/{id}/run")
def run(caller: Publisher, id: str) -> Response:
    runs.start(caller, id)
    return see_other("/progress", "started")


@router.get("/uploads")
def uploads_page(request: Request, caller: Publisher) -> Response:
    return _uploads(request, caller)


@router.post("/sources/{id}/uploads")
async def upload_file(request: Request, caller: Publisher, id: str) -> Response:
    await run_in_threadpool(inboxes.receiver, caller, id)
    try:
        async with received(request, caller.project) as upload:
            await run_in_threadpool(inboxes.accept, caller, id, upload)
    except (Refused, HTTPException) as error:
        return await run_in_threadpool(_uploads, request, caller, *failures.explained(error))
    return await run_in_threadpool(run, caller, id) if upload.flag("run") else see_other("/uploads", "uploaded")


@router.post("/sources/{id}/uploads/delete")
def remove_file(caller: Publisher, id: str, name: Annotated[str, Form()]) -> Response:
    inboxes.remove(caller, id, name)
    return see_other("/uploads", "removed")


@router.post("/uploads")
async def upload_package(request: Request, caller: Publisher) -> Response:
    try:
        async with received(request, caller.project) as upload:
            if not upload.field("visible_scope"):  # a box left empty keeps the teams as they are
                upload.fields.pop("visible_scope", None)
            done = await run_in_threadpool(catalogue.publish_upload, caller, upload)
    except (Refused, HTTPException) as error:
        return await run_in_threadpool(_uploads, request, caller, *failures.explained(error))
    return see_other(f"/datasets/{done.meta.resource_id}", "published")


@router.get("/sources")
def new_source_page(request: Request, caller: Admin) -> Response:
    return page(request, "source.html", id=None, text=_NEW_SOURCE)


@router.get("/sources/{id}")
def source_page(request: Request, caller: Admin, id: str) -> Response:
    return page(request, "source.html", id=id, text=editing.read(caller, id))


@router.post("/sources")
def add_source(request: Request, caller: Admin, text: Annotated[str, Form()] = "") -> Response:
    return _saving(request, caller, None, text)


@router.post("/sources/{id}")
def save_source(request: Request, caller: Admin, id: str, text: Annotated[str, Form()] = "") -> Response:
    return _saving(request, caller, id, text)


@router.post("/sources/{id}/delete")
def delete_source(caller: Admin, id: str) -> Response:
    editing.delete(caller, id)
    return see_other("/progress", "deleted")


def _saving(request: Request, caller: Caller, id: str | None, text: str) -> Response:
    text = text.replace("\r\n", "\n")
    try:
        editing.save(caller, id or editing.stated_id(text), text, replace=id is not None)
    except (Invalid, Conflict) as error:
        code, problem = failures.explained(error)
        return page(request, "source.html", code, id=id, text=text, problem=problem)
    return see_other("/progress", "saved")


def _uploads(request: Request, caller: Caller, code: int = 200, problem: str | None = None) -> Response:
    open_to = [source for source in caller.sources() if caller.runs_source(source.id) and inboxes.has_inbox(source)]
    listed = [(source, inboxes.files(caller, source.id)) for source in open_to]
    listed.sort(key=lambda pair: pair[0].source_type != "file")
    return page(request, "uploads.html", code, inboxes=listed, problem=problem)
