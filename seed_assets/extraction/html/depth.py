"""Measures a large page's depth before it is parsed, because the time to parse grows with the square of it."""

import re
from itertools import accumulate

from seed_assets.errors import SourceError

MAX_DEPTH = 10_000

_CONTAINER = re.compile(
    rb"<(/?)(?:div|section|article|aside|main|nav|header|footer|fieldset|figure|[uod]l|blockquote|center|table)[\s>]"
)
_ANY = re.compile(rb"<(/?)(?!(?:a|area|br|col|d[dt]|hr|img|input|li|link|meta|option|p|path|source|t[dhr]|wbr)\b)[a-z]")
_CLOSES_THE_REST = re.compile(rb"<(?:tr|li|p|dd)[\s>]")


def refuse_deep(body: bytes) -> None:
    if len(body) < 10 * MAX_DEPTH or body.count(b"<") <= MAX_DEPTH:
        return
    body = body.lower()
    if _is_deep(body, _CONTAINER) or any(_is_deep(part, _ANY) for part in _CLOSES_THE_REST.split(body)):
        raise SourceError(f"the page is nested more than {MAX_DEPTH:,} elements deep")


def _is_deep(markup: bytes, tag: re.Pattern[bytes]) -> bool:
    if len(markup) < 3 * MAX_DEPTH:
        return False
    return max(accumulate(map({b"": 1, b"/": -1}.__getitem__, tag.findall(markup))), default=0) > MAX_DEPTH
