"""This process's connections to Redis, and calls that wait for it to come back."""

import atexit
from collections.abc import Callable
from typing import Any

import redis
from redis.backoff import NoBackoff
from redis.retry import Retry

from seed_assets.storage.cluster import outages
from seed_assets.storage.cluster.places import Place

_clients: dict[str, redis.Redis] = {}


def ask(place: Place, action: Callable[[redis.Redis], Any], patience: float | None = None) -> Any:
    """`action` must do no harm if it is run twice."""
    url = place.redis
    outage = outages.Outage("Redis", url, patience)
    while True:
        try:
            if url not in _clients:
                _clients[url] = redis.Redis.from_url(
                    url, socket_timeout=15, socket_connect_timeout=5, retry=Retry(NoBackoff(), 0)
                )
            answer = action(_clients[url])
        except redis.AuthenticationError as error:
            raise outage.failure("refuses", error) from None
        except (redis.ConnectionError, redis.TimeoutError, redis.ReadOnlyError) as error:
            outage.wait(error)
        except redis.RedisError as error:
            if not str(error).startswith("BUSY"):
                raise outage.failure("refuses", error) from None
            outage.wait(error)
        else:
            outages.reached.add(url)
            return answer


class Script:
    """Lua, which Redis runs without interruption."""

    def __init__(self, text: str) -> None:
        self._text, self._sha = text, ""

    def __call__(self, place: Place, key: str, *values: Any, patience: float | None = None) -> Any:
        def run(client: redis.Redis) -> Any:
            try:
                return client.evalsha(self._sha, 1, place.prefix + key, *values)
            except redis.exceptions.NoScriptError:
                self._sha = str(client.script_load(self._text))
                return run(client)

        return ask(place, run, patience)


@atexit.register
def disconnect() -> None:
    while _clients:
        _clients.popitem()[1].close()
