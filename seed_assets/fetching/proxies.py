"""Which proxy an attempt goes through. A source's own take turns, and one that is dead is set aside."""

import os
import time
from collections import Counter, deque
from collections.abc import Sequence

from seed_assets.config.secrets import remember_in_url
from seed_assets.fetching.handles import Exchange, Fault
from seed_assets.fetching.origins import Origin

FIRST_REST = 10.0  # seconds, doubled for each further failure in a row
_LONGEST_REST = 300.0
_GATEWAY = (502, 503, 504)


class Proxies:
    def __init__(self, listed: Sequence[str]) -> None:
        self._turns = deque(dict.fromkeys(listed))
        self._resting_until: dict[str, float] = {}
        self._failures: Counter[str] = Counter()
        self._proven: set[str] = set()
        self._in_environment = any(name.lower() in ("http_proxy", "https_proxy", "all_proxy") for name in os.environ)
        self._chosen: dict[Origin, str] = {}

    def to(self, origin: Origin, failed: Sequence[str]) -> str:
        """Empty for a direct connection. `failed` are those that have let this request down."""
        if not self._turns:
            return self._from_environment(origin) if self._in_environment else ""
        now = time.monotonic()
        proxy = min(self._turns, key=lambda each: (each in failed, max(self._resting_until.get(each, 0), now)))
        self._turns.remove(proxy)
        self._turns.append(proxy)
        if proxy in self._resting_until:
            self._rest(proxy)  # One request is enough to find out whether it is back.
        return proxy

    def deserves_another(self, proxy: str, failed: list[str], exchange: Exchange) -> bool:
        """Learns from an attempt, updates `failed`, and says whether to go on at once through another proxy."""
        response = exchange.response
        if proxy not in self._turns:
            return False
        is_silent = exchange.fault is Fault.PASSING and not response.status
        if exchange.fault is Fault.PROXY:
            self._proven.discard(proxy)
            self._rest(proxy)
        elif not is_silent and (response.status not in _GATEWAY or "retry-after" in response.headers):
            self._proven.add(proxy)
            self._resting_until.pop(proxy, None)
            del self._failures[proxy]
            while failed:
                self._rest(failed.pop())
            return False
        failed.append(proxy)
        # Silence may be the host's. Two proxies that have worked before settle that it is.
        is_hosts = exchange.fault is not Fault.PROXY and len(self._proven.intersection(failed)) > 1
        if len(failed) < len(self._turns):
            return not is_hosts
        failed.clear()
        if response.error and not is_hosts:
            count, hint = len(self._turns), "" if exchange.fault is Fault.PROXY else "; check `proxy` and the host"
            start = f"none of the {count} proxies works; last, " if count > 1 else ""
            response.error = f"{start}{response.error}{hint}"
        return False

    def _rest(self, proxy: str) -> None:
        now = time.monotonic()
        if now >= self._resting_until.get(proxy, 0):
            self._resting_until[proxy] = now + min(FIRST_REST * 2 ** min(self._failures[proxy], 16), _LONGEST_REST)
            self._failures[proxy] += 1

    def _from_environment(self, origin: Origin) -> str:
        if origin not in self._chosen:
            from requests.utils import get_environ_proxies, select_proxy

            self._chosen[origin] = select_proxy(origin.url, get_environ_proxies(origin.url)) or ""
            remember_in_url(self._chosen[origin])
        return self._chosen[origin]
