"""A request, from a URL with parameters and a body."""

from collections.abc import Mapping, Sequence
from typing import Any

from seed_assets.errors import SourceError
from seed_assets.fetching.files import is_remote
from seed_assets.fetching.messages import Request
from seed_assets.fetching.queries import with_params

Values = Mapping[str, Sequence[str]]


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
    import requests

    prepared = requests.PreparedRequest()
    prepared.prepare_headers(None)
    try:
        if body is None or isinstance(body, str | bytes):
            prepared.prepare_body(dict(form) if form else body, None)
        else:
            prepared.prepare_body(None, None, json=body)
    except (requests.RequestException, TypeError) as error:
        raise SourceError(f"`body` cannot be sent as JSON: {error}") from None
    content = prepared.body
    return content if isinstance(content, bytes) else str(content or "").encode(), prepared.headers.get("Content-Type")
