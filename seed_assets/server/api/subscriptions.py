"""The routes of subscriptions. Each belongs to the team that made it."""

from typing import Any

from fastapi import APIRouter
from starlette.responses import Response

from seed_assets.config.publishing import Subscriber
from seed_assets.publishing.errors import Invalid
from seed_assets.server import subscribing
from seed_assets.server.api.replies import Json, takes
from seed_assets.server.permissions import Reader

router = APIRouter(prefix="/api/subscriptions", tags=["Subscriptions"])

_READ_ONLY = ("id", "resource_id", "team", "created_at", "waiting", "last_error", "ended")
_BODY = takes(
    {
        "application/json": {
            "properties": {"resource_id": {"type": "string"}} | Subscriber.model_json_schema()["properties"]
        }
    }
)


@router.get("")
def list_subscriptions(caller: Reader) -> Json:
    """Those of the caller's team, with the events that wait for each. Admins get all."""
    return Json([subscribing.listing(caller, one) for one in caller.subscriptions()])


@router.post("", status_code=201, openapi_extra=_BODY)
def create_subscription(caller: Reader, body: dict[str, Any]) -> Json:
    """Takes `resource_id` and the keys of an entry of `subscribers`. Only this reply shows a webhook's `secret`."""
    if not isinstance(dataset := body.pop("resource_id", None) or body.pop("dataset", None), str):
        raise Invalid('"resource_id" must name the dataset to follow')
    return Json(subscribing.create(caller, dataset, body), 201)


@router.get("/{id}")
def read_subscription(caller: Reader, id: str) -> Json:
    """One subscription, with the error of its last delivery."""
    return Json(subscribing.listing(caller, caller.subscription(id)))


@router.patch("/{id}", name="patch_subscription", openapi_extra=_BODY)
@router.put("/{id}", openapi_extra=_BODY)
def update_subscription(caller: Reader, id: str, body: dict[str, Any]) -> Json:
    """Changes the keys that are given; null unsets one."""
    if body.get("resource_id") not in (None, caller.subscription(id).resource_id):
        raise Invalid("a subscription cannot move to another dataset; make a new one")
    return Json(subscribing.update(caller, id, {key: value for key, value in body.items() if key not in _READ_ONLY}))


@router.delete("/{id}", status_code=204)
def delete_subscription(caller: Reader, id: str) -> Response:
    """Ends it, and drops the events that wait for it."""
    subscribing.delete(caller, id)
    return Response(status_code=204)
