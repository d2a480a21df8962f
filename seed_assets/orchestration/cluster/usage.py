"""What a worker and its steps use of the processor, the memory and the network."""

import threading
import time
from contextlib import suppress
from typing import Any

import psutil


class Meter:
    def __init__(self) -> None:
        self._turn = threading.Lock()
        self._requests = self._bytes = self._requests_before = 0
        self._seconds: dict[psutil.Process, float] = {}
        self._read_at = 0.0

    def count(self, requests: int, bytes: int) -> None:
        with self._turn:
            self._requests += requests
            self._bytes += bytes

    def read(self) -> dict[str, Any]:
        """Fields of `heartbeats.Worker`. The load and the rate are those since the last call."""
        own, seconds, memory = psutil.Process(), {}, 0
        for process in (own, *own.children(recursive=True)):
            with suppress(psutil.Error):
                seconds[process] = sum(process.cpu_times()[:2])
                size = process.memory_full_info()
                memory += getattr(size, "pss", size.uss)
        used = sum(total - self._seconds.get(process, 0) for process, total in seconds.items())
        now, requests = time.monotonic(), self._requests
        span = now - self._read_at
        rate = (requests - self._requests_before) / span
        self._seconds, self._requests_before, self._read_at = seconds, requests, now
        return {"load": used / span, "memory": memory, "requests": requests, "bytes": self._bytes, "rate": rate}
