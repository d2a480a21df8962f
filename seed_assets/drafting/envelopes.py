"""What a JSON reply says around its records: their total, their position, and any error."""

import re
from collections.abc import Iterator
from typing import Any

import msgspec

from seed_assets.drafting.candidates import Keys
from seed_assets.drafting.json_lists import Path, selector_of
from seed_assets.extraction.names import comparable

_TOTAL = re.compile(
    r"total(count|results|items|records|rows|elements|hits|entries|size)?|(@odata\.)?count|numfound|nbhits"
)
_POSITIONS = {
    "page": re.compile(r"(cur|curr|current)?page(num|number|no|index)?|current"),
    "offset": re.compile(r"offset|skip|start(at|index|row)?"),
}
_ERROR = re.compile(r"errors?|error(message|msg)")
_EMPTY = ("None", "False", "''", "[]", "{}")


def _around(value: Any, path: Path = ()) -> Iterator[tuple[Path, Any]]:
    if isinstance(value, list) and not path and 0 < len(value) <= 2 and all(isinstance(v, list) for v in value[1:]):
        yield from _around(value[0], (0,))
    elif isinstance(value, dict) and len(path) < 3:
        for key, inner in value.items():
            yield (*path, key), inner
            yield from _around(inner, (*path, key))


def totals(root: Any) -> dict[str, int]:
    """By selector, those that are called a total before those that are called a count."""
    found = {
        selector_of(path): int(value)
        for path, value in _around(root)
        if _TOTAL.fullmatch(comparable(str(path[-1]))) and re.fullmatch(r"[0-9]{1,18}", str(value))
    }
    return dict(sorted(found.items(), key=lambda pair: "total" not in pair[0].lower()))


def echoed(root: Any) -> list[Keys]:
    """Ways of paging by the names under which a reply gives its own position, which are often its parameters too."""
    return [
        {"type": kind, "param": str(path[-1])}
        for path, value in _around(root)
        for kind, pattern in _POSITIONS.items()
        if pattern.fullmatch(comparable(str(path[-1]))) and str(value) in ("0", "1")
    ]


def error_selector(root: Any) -> str | None:
    """The key that is empty now, and would hold the message of a failure."""
    members = root.items() if isinstance(root, dict) else ()
    return next((selector_of((key,)) for key, value in members if _is_error(key) and repr(value) in _EMPTY), None)


def error_in(root: Any) -> str | None:
    """The message of a reply that is a failure, whatever its status."""
    reply = root[0] if isinstance(root, list) and len(root) == 1 else root
    if not isinstance(reply, dict) or "id" in reply:
        return None
    has_failed = reply.get("success") is False or reply.get("ok") is False or reply.keys() == {"message"}
    has_failed = has_failed or any(_is_error(key) and value and value != "0" for key, value in reply.items())
    return msgspec.json.encode(reply).decode() if has_failed else None


def _is_error(key: str) -> bool:
    return _ERROR.fullmatch(comparable(key)) is not None
