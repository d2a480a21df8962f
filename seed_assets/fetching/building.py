"""A request, from a URL with parameters and a body."""

from collections.abc import Mapping, Sequence
from typing import Any

import msgspec

from seed_assets.fetching.files import is_remote
from seed_assets.fetching.messages import Request
from seed_assets.fetching.queries import with_params

Values = Mapping[str, Sequence[str]]

_JSON = msgspec.json.Encoder(decimal_format="number")  # A number keeps the digits that were typed.


def build_request(
    url: str, *, method: str | None = None, params: Values | None = None, body: Any = None, form: Values | None = None
) -> Request:
    """A text `body` is sent as it is, and any other as JSON. A param replaces its namesakes in the URL's query."""
    if not is_remote(url):
        return Request(url)
    if params:
        url = with_params(url, params)
    if body is None and not form:
        return Request(url, method or "GET")
    return Request(url, method or "POST", *_encoded(body, form))


def _encoded(body: Any, form: Values | None) -> tuple[bytes, str | None]:
    if isinstance(body, str):
        return body.encode(), None
    if body is not None:
        return _JSON.encode(body), "application/json"
    import requests

    prepared = requests.PreparedRequest()
    prepared.prepare_headers(None)
    prepared.prepare_body(dict(form or {}), None)
    return str(prepared.body or "").encode(), prepared.headers.get("Content-Type")
