"""What every request passes before any route sees it: its host, its origin, its token and the size of its body."""

import ipaddress
import logging
from collections.abc import Callable, Collection
from urllib.parse import urlsplit

from starlette.concurrency import run_in_threadpool
from starlette.datastructures import MutableHeaders
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from seed_assets.config.project import Project
from seed_assets.errors import SeedError
from seed_assets.publishing.errors import Forbidden, Refused
from seed_assets.server import failures, tokens
from seed_assets.server.permissions import Caller
from seed_assets.server.reloading import CurrentProject

OPEN_PATHS = ("/login", "/catalogue.css", "/catalogue.js", "/icon.svg", "/openapi.json", "/healthz")
_READS = ("GET", "HEAD")
_BODY_BYTES = 2**20
_HEADERS = {
    "content-security-policy": "default-src 'none'; style-src 'self'; script-src 'self'; img-src 'self'; "
    "connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'",
    "x-content-type-options": "nosniff",
    "cross-origin-resource-policy": "same-origin",
    "referrer-policy": "same-origin",
    "cache-control": "no-store",
}

_log = logging.getLogger(__name__)


class Guard:
    """A path that is not in OPEN_PATHS needs a token, so a new route cannot be left open by mistake."""

    def __init__(
        self, app: ASGIApp, current: CurrentProject, hosts: Collection[str], on_change: Callable[[], None]
    ) -> None:
        self._app, self._current, self._on_change = app, current, on_change
        self._hosts = {"localhost", *(host.lower().rstrip(".") for host in hosts)}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        request = Request(scope)
        request.state.caller, request.state.body_limit = None, (_BODY_BYTES, "the limit for all but uploads")
        received = 0

        async def limited() -> Message:
            nonlocal received
            most, setting = request.state.body_limit
            if int(request.headers.get("content-length", 0)) <= most:
                message = await receive()
                if (received := received + len(message.get("body", b""))) <= most:
                    return message
            raise HTTPException(413, f"the request is larger than {most:,} bytes ({setting})")

        async def marked(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                for name, value in _HEADERS.items():
                    headers.setdefault(name, value)
                # The route and not the URL, where a token may have been put by mistake.
                route, who = getattr(scope.get("route"), "path", "-"), request.state.caller
                _log.info("%s %s %s %s", request.method, route, message["status"], who.token.name if who else "-")
            await send(message)

        try:
            await run_in_threadpool(self._admit, request)
        except SeedError as error:
            return await failures.refusal(request, error)(scope, receive, marked)
        await self._app(scope, limited, marked)
        if request.method not in _READS and request.state.caller:
            self._on_change()
        return None

    def _admit(self, request: Request) -> None:
        project = request.state.project = self._current.get()
        self._check_host(request, project)
        scheme, _, bearer = request.headers.get("authorization", "").partition(" ")
        has_token, writes = scheme.lower() == "bearer", request.method not in _READS
        if writes and not has_token and not failures.is_for_programs(request):
            _check_origin(request, project)
        if request.scope["path"] in OPEN_PATHS:
            return
        if has_token:
            token = tokens.verify(project.root, bearer.strip())
        elif (session := request.cookies.get(cookie_name(request))) and not (
            writes and failures.is_for_programs(request)
        ):
            token = tokens.verify(project.root, session, "session")
        else:
            raise tokens.Unauthorized("send the header Authorization: Bearer TOKEN; `seed token create` makes a token")
        request.state.caller = Caller(project, token)

    def _check_host(self, request: Request, project: Project) -> None:
        """A site can point its own name at this machine; it cannot do that with an address."""
        try:
            name = (urlsplit(f"//{request.headers.get('host', '')}").hostname or "").rstrip(".")
            if name not in self._hosts and name != urlsplit(project.settings.public_url or "").hostname:
                ipaddress.ip_address(name)
        except ValueError:
            raise Refused("this server does not answer to that name; see `seed serve --allow-host`") from None


def cookie_name(request: Request) -> str:
    """Cookies ignore ports, and two projects may be served on one host."""
    port = request.headers.get("host", "").rpartition(":")[2]
    return f"seed_session_{port}" if port.isdecimal() else "seed_session"


def _check_origin(request: Request, project: Project) -> None:
    """A browser always says where a form came from, and no page can make it lie."""
    if site := request.headers.get("sec-fetch-site"):
        is_own = site == "same-origin"
    else:
        own = (request.headers.get("host"), urlsplit(project.settings.public_url or "").netloc or None)
        is_own = request.headers.get("origin", "").partition("://")[2] in own
    if not is_own:
        raise Forbidden("this form was not sent from a page of the catalogue")
