"""An error as a reply: JSON for a program, a page for a person."""

import errno
from http import HTTPStatus
from urllib.parse import urlencode

from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import JSONResponse, RedirectResponse, Response

from seed_assets.config.secrets import redact
from seed_assets.errors import SeedError
from seed_assets.publishing.errors import Refused
from seed_assets.server.rendering import page

HANDLED = (SeedError, HTTPException, RequestValidationError, ClientDisconnect, UnicodeEncodeError, Exception)


def is_for_programs(request: Request) -> bool:
    return str(request.scope["path"]).startswith(("/api/", "/metrics"))


def refusal(request: Request, error: Exception) -> Response:
    status, message = explained(error)
    headers = {"www-authenticate": "Bearer"} if status == 401 else getattr(error, "headers", None)
    # Some HTTP libraries ask for HTML by default, but no browser sends a token.
    has_token = request.headers.get("authorization", "").lower().startswith("bearer")
    browsing = "text/html" in request.headers.get("accept", "") and not has_token
    if status == 401 and browsing:
        query = request.scope["query_string"].decode("latin-1")
        back = request.scope["path"] + f"?{query}" * bool(query) if request.method == "GET" else "/"
        return RedirectResponse("/login" + f"?{urlencode({'next': back})}" * (back != "/"), 303)
    if is_for_programs(request) and not browsing:
        return JSONResponse({"detail": message}, status, headers)
    if status == 401:
        return page(request, "login.html", status, next="/")
    return page(request, "error.html", status, title=HTTPStatus(status).phrase, message=message)


def explained(error: Exception) -> tuple[int, str]:
    match error:
        case Refused():
            status, message = error.status, str(error)
        case HTTPException():
            status, message = error.status_code, error.detail
        case RequestValidationError():  # without the values, which may be secrets
            faults = (f"{'.'.join(map(str, fault['loc']))}: {fault['msg']}" for fault in error.errors()[:10])
            status, message = 422, "; ".join(faults)
        case ClientDisconnect():
            status, message = 400, "the request was cut short"
        case UnicodeEncodeError():
            status, message = 422, "the request holds text that is not valid Unicode"
        case SeedError():
            status, message = 500, str(error)
        case OSError(errno=errno.ENOSPC):
            status, message = 507, "the server's disk is full"
        case _:
            status, message = 500, "the server failed; its log says why"
    return status, redact(message).encode(errors="replace").decode()
