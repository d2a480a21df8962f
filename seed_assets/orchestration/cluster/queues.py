"""Celery's queues in Redis: their settings, their order, and what waits in them."""

from contextlib import suppress
from operator import methodcaller
from typing import Any

import msgspec

from seed_assets.config.project import Project
from seed_assets.errors import ClusterError
from seed_assets.orchestration.cluster import board
from seed_assets.storage.cluster import redis
from seed_assets.storage.cluster.places import Place

TASK = "seed_step"
# A source's second and later shares are helpers. A worker gives them only some of its slots, so that a long crawl
# holds up no other source, and some are left for a worker that joins later.
STEPS, HELPERS = QUEUES = ("steps", "helpers")

_LEVELS = range(10)


def celery_settings(place: Place) -> dict[str, Any]:
    # Left to itself, Celery checks no certificate.
    is_checked = place.redis.startswith("rediss:") and "ssl_cert_reqs=" not in place.redis
    url = place.redis + (("&" if "?" in place.redis else "?") + "ssl_cert_reqs=required") * is_checked
    return {
        "broker_url": url,
        "broker_connection_max_retries": None,
        "broker_connection_retry_on_startup": True,
        "broker_channel_error_retry": True,
        "broker_transport_options": {
            "global_keyprefix": _prefix(place),
            "priority_steps": list(_LEVELS),
            "sep": ":",
            "ack_emulation": False,  # it would hand a long step to a second worker
            "max_retries": 0,
            "socket_timeout": 15,
            "socket_connect_timeout": 5,
        },
        "accept_content": ["json"],
        "task_serializer": "json",
        "task_ignore_result": True,
        "task_publish_retry": False,
        "worker_enable_remote_control": False,
        "worker_disable_prefetch": True,
    }


def level(project: Project, source: str | None) -> int:
    """Redis has ten levels and serves the lowest first. A dataset, which finishes work that was begun, has that."""
    if source is None:
        return 0
    ranks = sorted({other.priority for other in project.sources.values()}, reverse=True)
    return ranks.index(project.sources[source].priority) * len(_LEVELS) // max(len(ranks), len(_LEVELS))


def waiting(place: Place) -> dict[str, set[str]]:
    """The ids in each queue. ClusterError at once if Redis is away."""
    messages = _messages(place)
    return {queue: {id for id, (key, _) in messages.items() if key in _keys(place, queue)} for queue in QUEUES}


def sweep(place: Place) -> None:
    """Takes out the messages of steps that are no longer wanted, which busy workers might not reach for days."""
    with suppress(ClusterError):
        messages = _messages(place)
        for id in messages.keys() - board.wanted(place, messages):
            key, message = messages[id]
            redis.ask(place, methodcaller("lrem", key, 0, message), patience=0)


def _messages(place: Place) -> dict[str, tuple[str, bytes]]:
    keys = [key for queue in QUEUES for key in _keys(place, queue)]

    def read(client: Any) -> Any:
        with client.pipeline() as pipeline:
            for key in keys:
                pipeline.lrange(key, 0, -1)
            return pipeline.execute()

    lists = zip(keys, redis.ask(place, read, patience=0), strict=True)
    return {msgspec.json.decode(message)["headers"]["id"]: (key, message) for key, found in lists for message in found}


def _keys(place: Place, queue: str) -> list[str]:
    return [f"{_prefix(place)}{queue}" + (f":{level}" if level else "") for level in _LEVELS]


def _prefix(place: Place) -> str:
    return f"{place.prefix}queue:"
