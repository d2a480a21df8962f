"""Which failures are tried again, and after how long."""

from seed_assets.config.access import Retry


def is_passing(status: int, retry: Retry) -> bool:
    return status in (408, 429) or status >= 500 or status in retry.statuses


def backoff(retries: int, retry: Retry) -> float:
    """The wait in seconds, for a request that has been tried again `retries` times so far."""
    return min(retry.first_wait * 2.0 ** min(retries, 64), retry.max_wait)
