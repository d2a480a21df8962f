"""OAuth2 access tokens, by client credentials or a refresh token, renewed by one process at a time."""

import contextlib
import math
import time
from pathlib import Path
from typing import Any
from urllib.parse import parse_qsl, quote_plus

import msgspec
from oauthlib.oauth2.rfc6749.parameters import prepare_token_request

from seed_assets.config.access import OAuth2
from seed_assets.config.source import Source
from seed_assets.fetching import retries
from seed_assets.fetching.auth.credentials import basic
from seed_assets.fetching.auth.grants import Access, Grants, Stored
from seed_assets.fetching.bodies import SizeLimit
from seed_assets.fetching.budgets.pauses import longest_pause, pause_asked
from seed_assets.fetching.failures import cause_of
from seed_assets.fetching.handles import Exchange, Fault, Message, Route
from seed_assets.fetching.headers import header_lines
from seed_assets.fetching.jobs import NotSent
from seed_assets.fetching.origins import target_of
from seed_assets.fetching.proxies import Proxies
from seed_assets.fetching.transport import Transport
from seed_assets.storage import paths

_SIZE = SizeLimit(2**20, None)
_FUTILE_RENEWALS = 2
_EARLY = 30  # seconds before it expires, or a tenth of a short life


class Tokens:
    def __init__(self, root: Path, auth: OAuth2, source: Source, agent: str, proxies: Proxies) -> None:
        self._root, self._auth, self._source, self._agent = root, auth, source, agent
        self._store = Grants(root, [auth.token_url, auth.client_id, auth.refresh_token])
        self._scope, self._proxies = " ".join(auth.scope), proxies
        self._access: Access | None = None
        self._refused: str | None = None
        self._futile = 0  # renewals after a 401 since a request last succeeded
        self._secret_in_body = False
        self._failure: tuple[NotSent, float] | None = None  # holds until then, so that queued jobs do not all ask

    def current(self) -> str:
        if self._access is None or not self._is_good(self._access):
            if self._failure and time.monotonic() < self._failure[1]:
                raise self._failure[0].with_traceback(None)
            with self._store.locked() as stored:
                shared = stored.access.get(self._scope)
                self._access = shared if shared and self._is_good(shared) else self._renew(stored)
                self._refused = None
        return self._access.token

    def accepted(self) -> None:
        self._futile = 0

    def refused(self, token: str) -> bool:
        """Whether the request is worth making again, with the token that `current` gives next."""
        if self._access is None or token != self._access.token:
            return True
        if self._futile >= _FUTILE_RENEWALS:
            return False
        self._refused = token
        return True

    def close(self) -> None:
        self._store.close()

    def _is_good(self, access: Access) -> bool:
        return access.token != self._refused and (access.renew_at is None or time.time() < access.renew_at)

    def _renew(self, stored: Stored) -> Access:
        asked_at = time.time()
        granted = self._grant(stored.refresh_token or self._auth.refresh_token)
        self._futile += self._refused is not None
        renew_at = None
        with contextlib.suppress(KeyError, TypeError, ValueError):
            if 0 < (life := float(granted["expires_in"])) < math.inf:
                renew_at = asked_at + life - min(_EARLY, life / 10)
        access = stored.access[self._scope] = Access(granted["access_token"], renew_at)
        if self._auth.refresh_token and isinstance(rotated := granted.get("refresh_token"), str) and rotated:
            stored.refresh_token = None if rotated == self._auth.refresh_token else rotated
        self._store.save(stored)
        return access

    def _grant(self, refresh_token: str | None) -> dict[str, Any]:
        exchange = self._ask(refresh_token, self._secret_in_body)
        granted = _fields(exchange)
        # Servers must take the client's secret as Basic credentials, but many only look in the body.
        is_rejected = exchange.response.status in (200, 400, 401, 403) and not granted.get("access_token")
        if is_rejected and self._auth.client_secret and not exchange.fault and granted.get("error") != "invalid_grant":
            self._secret_in_body = not self._secret_in_body
            exchange = self._ask(refresh_token, self._secret_in_body)
            granted = _fields(exchange)
        response, retry = exchange.response, self._source.retry
        if 200 <= response.status < 300 and not exchange.fault:
            if isinstance(granted.get("access_token"), str) and granted["access_token"]:
                return granted
            # Only the error is quoted: the rest may hold tokens under other names.
            cause = f"its reply has no access_token ({granted.get('error', 'nor an error')})"
        else:
            response.body = b"" if exchange.fault else response.body
            cause = cause_of(response)
        passing = exchange.fault in (Fault.PASSING, Fault.PROXY) or retries.is_passing(response.status, retry)
        hint = "" if passing or "`auth`" in cause else "; check `auth`"
        reason = NotSent(f"no OAuth2 token from {response.url}: {cause}{hint}", passing=passing)
        wait = min(pause_asked(response) or retry.first_wait * 0.9, longest_pause(retry)) if passing else math.inf
        self._failure = (reason, time.monotonic() + wait)
        raise reason

    def _ask(self, refresh_token: str | None, secret_in_body: bool) -> Exchange:
        auth = self._auth
        headers = [
            ("User-Agent", self._agent),
            ("Accept", "application/json"),
            ("Content-Type", "application/x-www-form-urlencoded"),
        ]
        client: dict[str, Any] = {"client_id": auth.client_id, "client_secret": auth.client_secret}
        if auth.client_secret and not secret_in_body:
            headers.append(("Authorization", basic(quote_plus(auth.client_id), quote_plus(auth.client_secret))))
            client = {}
        grant_type = "refresh_token" if refresh_token else "client_credentials"
        body = prepare_token_request(grant_type, scope=self._scope, refresh_token=refresh_token, **client)
        try:
            url, origin, _ = target_of(auth.token_url)
        except ValueError:
            raise NotSent("`auth.token_url` is no http or https URL") from None
        message = Message("POST", header_lines(tuple(headers))[0], body.encode())
        spool = paths.spool_dir(self._root)
        failed: list[str] = []
        with contextlib.closing(Transport[None](self._source.timeout, spool)) as transport:
            while True:
                proxy = self._proxies.to(origin, failed)
                transport.start(url, message, Route(_SIZE, proxy), None)
                while not (finished := transport.drive(1)):
                    pass
                if not self._proxies.deserves_another(proxy, failed, exchange := finished[0][1]):
                    return exchange


def _fields(exchange: Exchange) -> dict[str, Any]:
    body = exchange.response.body
    assert isinstance(body, bytes)
    try:
        return msgspec.json.decode(body, type=dict[str, Any])
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError):
        return dict(parse_qsl(body.decode(errors="replace")))
