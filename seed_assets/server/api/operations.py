"""The routes for those who keep it running: status, the audit log and metrics."""

from typing import Annotated

from fastapi import APIRouter, Query
from prometheus_client import generate_latest
from prometheus_client.exposition import CONTENT_TYPE_PLAIN_0_0_4
from starlette.responses import PlainTextResponse

from seed_assets.publishing import audit
from seed_assets.server.api.replies import Json
from seed_assets.server.metrics import Metrics
from seed_assets.server.permissions import Admin, Reader
from seed_assets.server.status import status

router = APIRouter(tags=["Operations"])


@router.get("/api/status")
def read_status(caller: Reader) -> Json:
    """The workers' progress, the last state of each source and dataset, and the recent runs."""
    return Json(status(caller))


@router.get("/api/audit")
def read_audit_log(
    caller: Admin,
    limit: Annotated[int, Query(ge=1, le=10_000)] = 1000,
    before: str = "",
    name: str = "",
    action: str = "",
    subject: str = "",
) -> Json:
    """Which token did what, newest first. For the next page, give the last entry's `id` as `before`. For admins."""
    return Json(audit.entries(caller.root, limit, before, name, action, subject))


@router.get("/metrics", response_class=PlainTextResponse)
def read_metrics(caller: Reader) -> PlainTextResponse:
    """Prometheus metrics of what the caller may see."""
    return PlainTextResponse(generate_latest(Metrics(caller)), media_type=CONTENT_TYPE_PLAIN_0_0_4)
