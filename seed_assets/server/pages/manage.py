"""The pages for those who answer for datasets: the review queue, deprecating, sharing and the audit log."""

from typing import Annotated

from fastapi import APIRouter, Form, Request
from starlette.responses import FileResponse, Response

from seed_assets.publishing import audit, browsing
from seed_assets.publishing.errors import NotFound
from seed_assets.server import catalogue
from seed_assets.server.pages.browse import numbers_of
from seed_assets.server.permissions import Admin, Publisher, Reader
from seed_assets.server.rendering import page, see_other

router = APIRouter()

Text = Annotated[str, Form(max_length=2000)]

_ENTRIES = 100
_REPORT_POLICY = "sandbox; default-src 'none'; style-src 'unsafe-inline'; frame-ancestors 'none'"


@router.get("/review")
def review_page(request: Request, caller: Reader) -> Response:
    queue = [
        (one, browsing.preview(caller.project, one, 5), numbers_of(one.meta)) for one in catalogue.review_queue(caller)
    ]
    return page(request, "review.html", queue=queue)


@router.get("/datasets/{id}/report")
def held_report(caller: Reader, id: str) -> Response:
    findings = catalogue.held(caller, id).findings
    if not (findings and findings.report and (report := caller.root / findings.report).is_file()):
        raise NotFound(f"the report on {id} has been removed")
    return FileResponse(report, headers={"content-security-policy": _REPORT_POLICY})


@router.post("/datasets/{id}/release")
def release(caller: Publisher, id: str, sha256: Text) -> Response:
    catalogue.release(caller, id, sha256)
    return see_other(f"/datasets/{id}", "published")


@router.post("/datasets/{id}/reject")
def reject(caller: Publisher, id: str, sha256: Text) -> Response:
    catalogue.reject(caller, id, sha256)
    return see_other("/review", "rejected")


@router.post("/datasets/{id}/versions/{version}/deprecate")
def deprecate(caller: Publisher, id: str, version: str, reason: Text = "") -> Response:
    catalogue.deprecate(caller, id, version, reason.strip())
    return see_other(f"/datasets/{id}", "deprecated")


@router.post("/datasets/{id}/share")
def share(caller: Publisher, id: str, teams: Annotated[str, Form()] = "") -> Response:
    catalogue.share(caller, id, catalogue.names_in(teams))
    return see_other(f"/datasets/{id}", "shared")


@router.get("/audit")
def audit_page(
    request: Request, caller: Admin, before: str = "", name: str = "", action: str = "", subject: str = ""
) -> Response:
    wanted = {"name": name, "action": action, "subject": subject}
    found = audit.entries(caller.root, _ENTRIES + 1, before, **wanted)
    return page(request, "audit.html", entries=found[:_ENTRIES], has_more=len(found) > _ENTRIES, wanted=wanted)
