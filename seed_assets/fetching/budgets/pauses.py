"""How long a host asks to be left alone: `Retry-After` and the rate-limit headers."""

import re
from collections.abc import Mapping
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime

from seed_assets.config.access import Retry
from seed_assets.fetching.messages import Response

_LONGEST = 15 * 60
_FAMILIES = {f"{p}remaining": p for p in ("x-ratelimit-", "x-rate-limit-", "ratelimit-")}
_HEADERS = frozenset({"retry-after", "ratelimit", *_FAMILIES})
_NUMBER = re.compile(r"[0-9]{1,18}(?:\.[0-9]+)?")
_QUOTA = re.compile(r"\b(?:r|remaining)=0\s*[;,]\s*(?:t|reset)=([0-9]{1,18})")
_EPOCH = 1e9  # No wait is this long, so a greater number is an instant.


def longest_pause(retry: Retry) -> float:
    return max(_LONGEST, retry.max_wait)


def pause_asked(response: Response) -> float | None:
    """In seconds. None when the host asks for none, or in words that make no sense."""
    headers = response.headers
    if _HEADERS.isdisjoint(headers):
        return None
    # Instants are held against the server's own clock, as the two may differ.
    now = _instant(headers.get("date", "")) or response.fetched_at + response.latency_ms / 1000
    if response.status >= 400 and (wait := _seconds(headers.get("retry-after", ""), now)) is not None:
        return wait
    waits = [_seconds(reset, now) for reset in _resets(headers)]
    return max((wait for wait in waits if wait is not None), default=None)


def _resets(headers: Mapping[str, str]) -> list[str]:
    """Of the quotas that are used up."""
    resets: list[str] = _QUOTA.findall(headers.get("ratelimit", ""))
    for name, prefix in _FAMILIES.items():
        left = headers.get(name, "")
        if _NUMBER.fullmatch(left) and float(left) < 1:
            resets.append(headers.get(f"{prefix}reset-after") or headers.get(f"{prefix}reset", ""))
    return resets


def _seconds(text: str, now: float) -> float | None:
    if number := _NUMBER.fullmatch(text.partition(",")[0]):
        value = float(number[0])
        if value < _EPOCH:
            return value
        return max(0, (value / 1000 if value >= _EPOCH * 1000 else value) - now)
    instant = _instant(text)
    return None if instant is None else max(0, instant - now)


def _instant(text: str) -> float | None:
    try:
        when = datetime.fromisoformat(text) if text[:4].isdigit() else parsedate_to_datetime(text)
        return when.replace(tzinfo=when.tzinfo or UTC).timestamp()
    except (ValueError, OverflowError):
        return None
