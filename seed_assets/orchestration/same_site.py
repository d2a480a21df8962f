"""Keeps other websites, open in the user's browser, from steering Dagster's UI, which has no login."""

import ipaddress
from urllib.parse import urlsplit

from starlette.datastructures import Headers
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Receive, Scope, Send
from starlette.websockets import WebSocketClose


def same_site_only(app: ASGIApp, address: str) -> ASGIApp:
    async def guarded(scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan" or is_allowed(Headers(scope=scope), scope["path"], address):
            await app(scope, receive, send)
        elif scope["type"] == "websocket":
            await WebSocketClose()(scope, receive, send)
        else:
            reason = "Refused: this request came from another site, or under another name. See `seed ui --host`."
            await PlainTextResponse(reason, 403)(scope, receive, send)

    return guarded


def is_allowed(headers: Headers, path: str, address: str) -> bool:
    host = headers.get("host", "")
    # A site can point its own name at this machine.
    if _is_loopback(address) and not _is_loopback(urlsplit(f"//{host}").hostname or ""):
        return False
    if "origin" in headers and urlsplit(headers["origin"]).netloc != host:
        return False
    # A link from elsewhere may open a page, but not call the API, which also answers to GET.
    return headers.get("sec-fetch-site", "none") in ("none", "same-origin") or "graphql" not in path


def _is_loopback(name: str) -> bool:
    try:
        return ipaddress.ip_address(name).is_loopback
    except ValueError:
        return name == "localhost"
