"""The Celery worker inside `seed worker`, which takes a message only when it has room for it."""

import threading
from collections.abc import Callable
from typing import Any

from celery.worker import state
from dagster_celery.make_app import make_app
from kombu.utils.scheduling import priority_cycle

from seed_assets.orchestration.cluster import queues
from seed_assets.storage.cluster.places import Place

_SLOTS_PER_HELPER = 4
_WAKE_EVERY = 0.1  # left alone, Celery takes up to a second to notice that a slot is free


def start(place: Place, name: str, slots: int, take: Callable[[str], None]) -> threading.Thread:
    """`take` is called with each message's id, on a thread that holds a slot until it returns."""

    class WithRoom(priority_cycle):
        def consume(self, _: int) -> list[str]:
            taken = [request.delivery_info["routing_key"] for request in list(state.reserved_requests)]
            has_room = taken.count(queues.HELPERS) < max(1, slots // _SLOTS_PER_HELPER)
            return [queue for queue in queues.QUEUES if queue in self.items and (has_room or queue == queues.STEPS)]

    def keep_awake(consumer: Any) -> None:
        consumer.timer.call_repeatedly(_WAKE_EVERY, lambda: None)

    settings = queues.celery_settings(place)
    settings["broker_transport_options"]["queue_order_strategy"] = WithRoom
    app = make_app({"config_source": settings, "fixups": []})  # type: ignore[no-untyped-call]
    app.conf.task_queues = {queue: {"routing_key": queue} for queue in queues.QUEUES}

    @app.task(name=queues.TASK)  # type: ignore[untyped-decorator]
    def step(id: str) -> None:
        take(id)

    def run() -> None:
        app.set_current()
        quiet = dict.fromkeys(("without_gossip", "without_mingle", "without_heartbeat"), True)
        app.WorkController(
            hostname=name, pool_cls="threads", concurrency=slots, ready_callback=keep_awake, **quiet
        ).start()

    thread = threading.Thread(target=run, daemon=True)
    thread.start()
    return thread
