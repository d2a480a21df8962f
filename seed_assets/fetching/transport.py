"""Many transfers at once on libcurl, over connections that stay open. It knows no HTTP policy."""

import select
import time
from collections import defaultdict
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Generic, TypeVar

import pycurl

from seed_assets.config.access import Timeout
from seed_assets.fetching.cookies import Cookies
from seed_assets.fetching.deadlines import Clock, Deadlines
from seed_assets.fetching.handles import Exchange, Handle, Message, Route

T = TypeVar("T")

_OPEN_CONNECTIONS = 256
_LOOK_EVERY = 0.05


class Transport(Generic[T]):
    """`meter` is told of the bytes that arrive, and answers how many seconds to leave the network alone."""

    def __init__(
        self, timeout: Timeout, spool: Path, is_download: bool = False, meter: Callable[[int], float] | None = None
    ) -> None:
        self._timeout, self._spool, self._is_download, self._meter = timeout, spool, is_download, meter
        self._multi = pycurl.CurlMulti()
        self._multi.setopt(pycurl.M_MAXCONNECTS, _OPEN_CONNECTIONS)
        self.cookies = Cookies()
        self._idle: defaultdict[Route, list[Handle]] = defaultdict(list)
        self._busy: dict[pycurl.Curl, tuple[Handle, T]] = {}
        self._metered: dict[pycurl.Curl, int] = {}
        # Small reads keep metered traffic smooth.
        self._read_size = (16 if meter else 256) * 2**10
        self._is_paying = False
        self._clock = Clock()
        self._next_look = self._resume_at = 0.0

    def __len__(self) -> int:
        return len(self._busy)

    def start(self, url: str, message: Message, route: Route, tag: T) -> None:
        idle = self._idle[route]
        handle = idle.pop() if idle else Handle(route, self.cookies.shared, self._spool, self._read_size)
        handle.prepare(url, message, Deadlines(self._timeout, self._is_download, self._clock.tick()))
        self._busy[handle.curl] = (handle, tag)
        self._multi.add_handle(handle.curl)

    def drive(self, timeout: float, bells: Sequence[int] = ()) -> list[tuple[T, Exchange]]:
        """Waits for the network or the descriptors `bells` at most once, and may come back early with nothing."""
        finished = self._advance()
        if finished or timeout <= 0:
            return finished
        self._wait(min(timeout, _LOOK_EVERY), bells)
        return self._advance()

    def abort(self, tag: T) -> None:
        curl = next(curl for curl, (_, each) in self._busy.items() if each is tag)
        self._release(curl)[0].abandon()

    def close(self) -> None:
        for curl in list(self._busy):
            self._release(curl)[0].abandon()
        for handles in self._idle.values():
            for handle in handles:
                handle.curl.close()
        self._idle.clear()
        self._multi.close()
        self.cookies.close()

    def _wait(self, seconds: float, bells: Sequence[int]) -> None:
        if (held := self._resume_at - time.monotonic()) > 0:
            time.sleep(min(seconds, held))
            self._clock.skip()
            return
        if self._is_paying:
            return
        if self._busy and (wanted := self._multi.timeout()) >= 0:
            seconds = min(seconds, wanted / 1000)
        readable, writable, broken = self._multi.fdset()
        if self._busy and not readable and not writable:
            seconds = min(seconds, 0.002)  # There is nothing to wait on while a name is looked up.
        select.select([*readable, *bells], writable, broken, seconds)
        self._clock.tick(seconds)

    def _advance(self) -> list[tuple[T, Exchange]]:
        if not self._busy or time.monotonic() < self._resume_at:
            return []
        if not self._is_paying:
            self._multi.perform()
        now = self._clock.tick()
        # Replies are handed on once their bytes are paid for, or a run of one download would have no cap.
        self._is_paying = self._meter is not None and not self._is_paying and self._charge(self._meter)
        if self._is_paying:
            return []
        _, whole, broken = self._multi.info_read()
        finished = [self._finish(curl, now) for curl in whole]
        finished += [self._finish(curl, now, code, detail) for curl, code, detail in broken]
        if now >= self._next_look:
            self._next_look = now + _LOOK_EVERY / 2
            for curl, (handle, _) in list(self._busy.items()):
                if missed := handle.missed_deadline(now):
                    finished.append(self._finish(curl, now, pycurl.E_OPERATION_TIMEDOUT, missed))
        return finished

    def _charge(self, meter: Callable[[int], float]) -> bool:
        counts = {curl: handle.downloaded() for curl, (handle, _) in self._busy.items()}
        arrived = sum(max(0, count - self._metered.get(curl, 0)) for curl, count in counts.items())
        self._metered = counts
        if arrived:
            self._resume_at = time.monotonic() + meter(arrived)
        return time.monotonic() < self._resume_at

    def _finish(self, curl: pycurl.Curl, now: float, code: int = 0, detail: str = "") -> tuple[T, Exchange]:
        handle, tag = self._release(curl)
        return tag, handle.finish(now, code, detail)

    def _release(self, curl: pycurl.Curl) -> tuple[Handle, T]:
        handle, tag = self._busy.pop(curl)
        self._metered.pop(curl, None)
        self._multi.remove_handle(curl)
        self._idle[handle.route].append(handle)
        return handle, tag
