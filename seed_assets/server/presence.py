"""Tells a cluster that this server is up, so that its state is not taken away from under it."""

import threading
import uuid
from contextlib import suppress
from pathlib import Path

from seed_assets.errors import SeedError
from seed_assets.storage import heartbeats


class Presence(threading.Thread):
    def __init__(self, root: Path) -> None:
        super().__init__(name=f"server-{uuid.uuid4().hex}", daemon=True)
        self._root, self._stopping = root, threading.Event()

    def stop(self) -> None:
        self._stopping.set()
        self.join()

    def run(self) -> None:
        # The settings may be broken, or gain a cluster, at any time.
        while not self._stopping.is_set():
            with suppress(SeedError):
                heartbeats.write_server(self._root, self.name)
            self._stopping.wait(heartbeats.SERVER_SECONDS)
        with suppress(SeedError):
            heartbeats.erase_server(self._root, self.name)
