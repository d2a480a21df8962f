"""Signing in and out, and the few things that need no token."""

import re
import time
from typing import Annotated

from fastapi import APIRouter, Form, Request
from starlette.responses import JSONResponse, RedirectResponse, Response

from seed_assets.publishing import audit
from seed_assets.server import tokens
from seed_assets.server.guard import cookie_name
from seed_assets.server.permissions import Reader
from seed_assets.server.rendering import page, templates

router = APIRouter()


@router.get("/login")
def sign_in_page(request: Request, next: str = "/") -> Response:
    return page(request, "login.html", next=next)


@router.post("/login")
def sign_in(request: Request, token: Annotated[str, Form()] = "", next: Annotated[str, Form()] = "/") -> Response:
    project = request.state.project
    try:
        found = tokens.verify(project.root, "".join(token.split()))
    except tokens.Unauthorized as error:
        return page(request, "login.html", 401, next=next, problem=str(error))
    audit.record(project.root, found.actor, "sign_in", found.name)
    reply = RedirectResponse(next if re.fullmatch(r"/(?!/)[^\\\x00-\x1f]*", next) else "/", 303)
    reply.set_cookie(
        cookie_name(request),
        tokens.session_for(project.root, found),
        max_age=int(min(tokens.SESSION_SECONDS, found.expires_at - time.time())),
        httponly=True,
        samesite="lax",  # strict would sign out whoever follows the link in an e-mail
        secure=request.headers.get("origin", request.scope["scheme"]).startswith("https"),
    )
    return reply


@router.post("/logout")
def sign_out(request: Request) -> Response:
    reply = RedirectResponse("/login", 303)
    reply.delete_cookie(cookie_name(request))
    return reply


@router.get("/docs")
def api_page(request: Request, caller: Reader) -> Response:
    paths = request.app.openapi()["paths"]
    routes = [route | {"path": path, "method": method} for path in paths for method, route in paths[path].items()]
    return page(request, "api.html", routes=routes, base=str(request.base_url).rstrip("/"))


@router.get("/healthz")
def health() -> Response:
    return JSONResponse({"status": "ok"})


@router.get("/catalogue.css")
def style() -> Response:
    return _part("catalogue.css", "text/css")


@router.get("/catalogue.js")
def script() -> Response:
    return _part("catalogue.js", "text/javascript")


@router.get("/icon.svg")
def icon() -> Response:
    return _part("icon.svg", "image/svg+xml")


def _part(name: str, kind: str) -> Response:
    return Response(templates.get_template(name).render(), media_type=kind, headers={"cache-control": "max-age=300"})
