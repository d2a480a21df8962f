"""Failure messages: short, on one line, and free of secrets and control characters."""

import html
import re
from http import HTTPStatus

from seed_assets.config.secrets import redact
from seed_assets.fetching.messages import Response
from seed_assets.wording import excerpt

_EXCERPT = 200
_MARKUP = re.compile(r"<(script|style)\b.*?(?:</\1>|\Z)|<[^<>]*+>", re.DOTALL | re.IGNORECASE)
_PHRASES = {status.value: f" {status.phrase}" for status in HTTPStatus}
_HINTS = {401: "; check `auth`", 429: "; lower `rate_limit`"}


def failure(url: str, cause: str) -> str:
    return f"{_plain(url, 500)}: {_plain(cause, 1500)}"


def cause_of(response: Response) -> str:
    """What was wrong with a reply, in its server's words where it has any."""
    status = f"HTTP {response.status}{_PHRASES.get(response.status, '')}"
    if response.error:
        return f"{status}, but {response.error}" if response.status else response.error
    said = _excerpt(response)
    return status + (f" ({said})" if said else "") + _HINTS.get(response.status, "")


def _excerpt(response: Response) -> str:
    if not isinstance(response.body, bytes) or b"\0" in response.body[:1024]:
        return ""
    text = redact(response.body.decode(errors="replace"))
    if text.lstrip().startswith("<"):
        text = html.unescape(_MARKUP.sub(" ", text))
    return _plain(text, _EXCERPT)


def _plain(text: str, length: int) -> str:
    # Redacted first: half of a secret would no longer be recognised.
    return "".join(c if c.isprintable() else "\ufffd" for c in excerpt(redact(text), length))
