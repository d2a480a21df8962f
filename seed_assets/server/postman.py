"""Drains the outbox in the background: at once after a change, and otherwise every few seconds."""

import logging
import threading

from seed_assets.publishing.delivery import drain
from seed_assets.server.reloading import CurrentProject

_SECONDS = 3
# A round lasts as long as its slowest recipient, whom the next round passes over.
_ROUNDS_AT_ONCE = 8

_log = logging.getLogger(__name__)


class Postman(threading.Thread):
    def __init__(self, current: CurrentProject) -> None:
        super().__init__(daemon=True)
        self._current, self._woken, self._stopping = current, threading.Event(), False
        self._told: set[str] = set()

    def wake(self) -> None:
        self._woken.set()

    def stop(self) -> None:
        self._stopping = True
        self.wake()
        self.join()

    def run(self) -> None:
        rounds: list[threading.Thread] = []
        while not self._stopping:
            rounds = [thread for thread in rounds if thread.is_alive()]
            if len(rounds) < _ROUNDS_AT_ONCE:
                rounds.append(threading.Thread(target=self._round, daemon=True))
                rounds[-1].start()
                rounds[-1].join(1)
            self._woken.wait(_SECONDS)
            self._woken.clear()

    def _round(self) -> None:
        try:
            problems = set(drain(self._current.get()))
        except Exception as error:  # such as a full disk: the events stay, and the next round tries again
            problems = {f"the outbox cannot be drained: {type(error).__name__}: {error}"}
        for problem in sorted(problems - self._told):
            _log.warning("%s", problem)
        self._told = problems
