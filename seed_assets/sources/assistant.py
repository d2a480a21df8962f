"""A second process that reads detail pages for a worker that they keep busy. It stores nothing."""

import asyncio
import socket
import subprocess
import sys
import time
from collections.abc import Callable, Collection, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from multiprocessing.connection import Connection
from typing import Self

from seed_assets.extraction.page import Chunk, Page, Skipped
from seed_assets.sources.replies import Reply

BUSY_SECONDS, BUSY_SHARE = 0.2, 0.5  # a worker that uses so much of a core for so long is given help

_HELD_BYTES = 6 * 2**20  # with more than this waiting for the assistant, the worker is quicker to read a page itself
_PATIENCE = 30  # seconds

Open = Callable[[Reply], Page | None]


@dataclass(slots=True)
class Read:
    base_url: str
    chunks: list[Chunk]
    skipped: list[Skipped]
    columns: Collection[str]


class Assistant:
    def __init__(self, openers: Sequence[Open]) -> None:
        self._openers = openers
        self._thread = ThreadPoolExecutor(1, "assistant")
        self._process: subprocess.Popen[bytes] | None = None
        self._is_ready = False
        self._since = time.monotonic(), time.thread_time()
        self._waiting: dict[asyncio.Future[Read | None], tuple[int, Reply]] = {}
        self._held = 0

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._process:
            self._process.kill()
            self._process.wait()
            self._thread.shutdown(cancel_futures=True)
            self._line.close()

    async def read(self, opener: int, reply: Reply) -> Read | None:
        """None leaves the page to the caller, as is any that cannot be read: the error is then raised in its place."""
        body = reply.document.body
        if not self._process and self._is_busy():
            self._start()
        if not self._is_ready or self._held > _HELD_BYTES or not isinstance(body, bytes):
            return None
        loop = asyncio.get_running_loop()
        if not self._waiting:
            loop.call_soon(self._send)
        future = loop.create_future()
        self._waiting[future] = opener, reply
        self._held += len(body)
        try:
            read: Read | None = await future
        finally:
            self._held -= len(body)
        return read

    def _is_busy(self) -> bool:
        (then, used), now = self._since, time.monotonic()
        if now - then < BUSY_SECONDS:
            return False
        self._since = now, time.thread_time()
        return self._since[1] - used >= BUSY_SHARE * (now - then)

    def _start(self) -> None:
        ours, theirs = socket.socketpair()
        with ours, theirs, suppress(OSError):
            # Not a fork, which the threads of polars would not survive.
            words = [sys.executable, "-P", "-c", f"from {__name__} import serve; serve()"]
            self._process = subprocess.Popen(
                words, stdin=theirs.fileno(), stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
            )
            self._line = Connection(ours.detach())
            self._thread.submit(self._ask, self._openers)

    def _send(self) -> None:
        """All the pages of one turn of the loop go together, which costs little more than one."""
        waiting, self._waiting = self._waiting, {}

        def hand_out(answer: asyncio.Future[list[Read | None]]) -> None:
            reads = [] if answer.cancelled() or answer.exception() else answer.result()
            for future, read in zip(waiting, reads or [None] * len(waiting), strict=True):
                if not future.done():
                    future.set_result(read)

        loop = asyncio.get_running_loop()
        loop.run_in_executor(self._thread, self._ask, list(waiting.values())).add_done_callback(hand_out)

    def _ask(self, question: object) -> list[Read | None]:
        """An assistant that has died or stalled is not asked again."""
        assert self._process
        with suppress(OSError, EOFError):
            self._line.send(question)
            if self._line.poll(_PATIENCE):
                reads: list[Read | None] = self._line.recv()
                self._is_ready = True
                return reads
        self._is_ready = False
        self._process.kill()
        return []


def serve() -> None:
    """It ends with an EOFError when the worker does."""
    line = Connection(sys.stdin.fileno())
    openers = line.recv()
    pages: list[tuple[int, Reply]] = []
    while True:
        line.send([_read(openers[opener], reply) for opener, reply in pages])
        pages = line.recv()


def _read(opener: Open, reply: Reply) -> Read | None:
    with suppress(Exception):
        if page := opener(reply):
            return Read(page.base_url, list(page.chunks(False)), page.skipped, list(page.columns))
    return None
