"""The pages of subscriptions."""

from typing import Annotated, Literal

from fastapi import APIRouter, Form, Request
from pydantic import BaseModel
from starlette.responses import Response

from seed_assets.publishing.errors import Forbidden, Invalid
from seed_assets.server import catalogue, failures, subscribing
from seed_assets.server.permissions import Caller, Reader
from seed_assets.server.rendering import page, see_other

router = APIRouter()


class Wish(BaseModel):
    kind: Literal["email", "webhook", "manifest"] = "email"
    address: str = ""
    keywords: str = ""
    condition: str = ""
    frequency: str = "at_once"
    surge: bool = False


@router.get("/subscriptions")
def subscriptions_page(request: Request, caller: Reader) -> Response:
    return _listed(request, caller, 200, None)


@router.get("/datasets/{id}/subscribe")
def subscribe_page(request: Request, caller: Reader, id: str) -> Response:
    caller.must_see(id)
    return page(
        request, "subscribe.html", id=id, wish=Wish(kind="email" if caller.project.settings.smtp else "webhook")
    )


@router.post("/datasets/{id}/subscribe")
def subscribe(request: Request, caller: Reader, id: str, wish: Annotated[Wish, Form()]) -> Response:
    try:
        settings = {
            wish.kind: wish.address.strip(),
            "keywords": catalogue.names_in(wish.keywords),
            "condition": wish.condition.strip() or None,
            "frequency": wish.frequency,
            "surge": wish.surge,
        }
        made = subscribing.create(caller, id, settings)
    except (Invalid, Forbidden) as error:
        caller.must_see(id)
        status, problem = failures.explained(error)
        return page(request, "subscribe.html", status, id=id, wish=wish, problem=problem)
    return _listed(request, caller, 201, made)


@router.post("/subscriptions/{id}/delete")
def unsubscribe(caller: Reader, id: str) -> Response:
    subscribing.delete(caller, id)
    return see_other("/subscriptions", "unsubscribed")


def _listed(request: Request, caller: Caller, status: int, made: object) -> Response:
    listed = [subscribing.listing(caller, one) for one in reversed(caller.subscriptions())]
    return page(request, "subscriptions.html", status, listed=listed, made=made)
