"""A second process that reads pages for a worker that they keep busy. It stores nothing.

Pages go to it through memory that the two share, which spares the kernel two copies of each.
"""

import asyncio
import mmap
import operator
import os
import select
import socket
import struct
import subprocess
import sys
import tempfile
import time
from collections import deque
from collections.abc import Callable, Sequence
from contextlib import ExitStack, suppress
from multiprocessing.connection import Connection
from typing import Generic, NamedTuple, TypeVar

import msgspec
import psutil

from seed_assets import allocating
from seed_assets.config import secrets
from seed_assets.extraction.page import Document

T = TypeVar("T")

BUSY_SECONDS, BUSY_SHARE = 0.1, 0.5  # help comes when so much of a core is used for so long, and half as much is idle

_QUESTION_BYTES = 2**19
_HELD_BYTES = 2**21  # with more than this waiting for the assistant, the worker is quicker to read a page itself
_RING_BYTES = 8 * 2**20  # Only half is ever in use, so a question that starts again from the top overwrites none.
_MOST_ASKED = 64  # so that the socket has room for the place of each
_PATIENCE = 30  # seconds
_PLACE = struct.Struct("II")
_ENCODER = msgspec.msgpack.Encoder()

_Page = tuple[int, str, bytes, str | None, float]  # its reader, and a Document


class _Question(NamedTuple, Generic[T]):
    futures: list[asyncio.Future[T | None]]
    size: int
    timer: asyncio.TimerHandle


class Assistant(ExitStack, Generic[T]):
    """For one event loop. The readers, and what they give, must pickle."""

    def __init__(self, readers: Sequence[Callable[[Document], T]], is_allowed: bool = True) -> None:
        super().__init__()
        self._readers, self._may_start, self._is_ready = readers, is_allowed, False
        self._since: tuple[float, float, float] | None = None
        self._pages: list[_Page] = []  # of this turn of the loop
        self._futures: list[asyncio.Future[T | None]] = []
        self._asked: deque[_Question[T]] = deque()
        self._held = self._unsent = self._at = 0
        self._question = bytearray()

    def read(self, reader: int, document: Document) -> asyncio.Future[T | None] | None:
        """None, now or later, leaves the page to the caller, who then meets any error in it for itself."""
        if self._may_start and self._would_help():
            self._start()
        body = document.body
        if not (isinstance(body, bytes) and self._has_room()):
            return None
        if not self._pages:
            self._loop.call_soon(self._send)
        self._pages.append((reader, document.url, body, document.content_type, document.fetched_at))
        self._futures.append(future := self._loop.create_future())
        self._unsent += len(body)
        if self._unsent >= _QUESTION_BYTES:
            self._send()
        return future

    def _has_room(self) -> bool:
        if self._asked and (not self._is_ready or self._held + self._unsent > _HELD_BYTES):
            self._receive()
        return self._is_ready and self._held + self._unsent <= _HELD_BYTES

    def _would_help(self) -> bool:
        if self._since and time.monotonic() - self._since[0] < BUSY_SECONDS:
            return False
        cores = psutil.cpu_times()
        now = time.monotonic(), time.thread_time(), cores.idle + cores.nice
        passed, used, idle = map(operator.sub, now, self._since or now)
        self._since = now
        return bool(passed >= BUSY_SECONDS and min(used, 2 * idle) >= BUSY_SHARE * passed)

    def _start(self) -> None:
        self._may_start, self._loop = False, asyncio.get_running_loop()
        ours, theirs = socket.socketpair()
        with ours, theirs, suppress(OSError), tempfile.TemporaryFile(buffering=0) as file:
            file.write(bytes(_RING_BYTES))  # A full disk is then an error here, and no signal later.
            self._ring = self.enter_context(mmap.mmap(file.fileno(), 0))
            # Not a fork, which the threads of polars would not survive.
            words = [sys.executable, "-P", "-c", f"from {__name__} import serve; serve({file.fileno()})"]
            quiet, env = subprocess.DEVNULL, allocating.VARIABLES | os.environ
            process = subprocess.Popen(
                words, stdin=theirs.fileno(), stdout=quiet, stderr=quiet, env=env, pass_fds=[file.fileno()]
            )
            self.enter_context(process)
            self.callback(process.kill)
            ours.setsockopt(socket.SOL_SOCKET, socket.SO_RCVTIMEO, struct.pack("ll", _PATIENCE, 0))
            self._line = self.enter_context(Connection(ours.detach()))
            theirs.close()
            self._line.send((self._readers, secrets.known()))
            self._loop.add_reader(self._line.fileno(), self._receive)
            self.callback(self._stop_listening)
            self._expect([], 0)

    def _send(self) -> None:
        """The pages of one turn of the loop go together, which costs little more than one."""
        pages, futures, self._pages, self._futures, self._unsent = self._pages, self._futures, [], [], 0
        with suppress(OSError, UnicodeError):
            _ENCODER.encode_into(pages, self._question)
            size = len(self._question)
            if pages and self._is_ready and self._held + size <= _RING_BYTES // 2 and len(self._asked) < _MOST_ASKED:
                start = self._at if self._at + size <= _RING_BYTES else 0
                self._at = start + size
                self._ring[start : self._at] = self._question
                self._line.send_bytes(_PLACE.pack(start, size))
                self._expect(futures, size)
                return
        _hand_out(futures, ())

    def _expect(self, futures: list[asyncio.Future[T | None]], size: int) -> None:
        self._asked.append(_Question(futures, size, self._loop.call_later(_PATIENCE, self.close)))
        self._held += size

    def _receive(self) -> None:
        if not select.select([self._line], [], [], 0)[0]:
            return
        try:
            answers = self._line.recv()
        except (OSError, EOFError):
            self.close()  # One that has died or stalled is not asked again.
            return
        question, self._is_ready = self._asked.popleft(), True
        question.timer.cancel()
        self._held -= question.size
        _hand_out(question.futures, answers)

    def _stop_listening(self) -> None:
        self._is_ready = False
        self._loop.remove_reader(self._line.fileno())
        while self._asked:
            question = self._asked.pop()
            question.timer.cancel()
            _hand_out(question.futures, ())


def _hand_out(futures: Sequence[asyncio.Future[T | None]], answers: Sequence[T | None]) -> None:
    for future, answer in zip(futures, answers or [None] * len(futures), strict=True):
        if not future.done():
            future.set_result(answer)


def serve(file: int) -> None:
    """It ends with an EOFError when the worker does."""
    line, ring = Connection(sys.stdin.fileno()), memoryview(mmap.mmap(file, 0))
    (readers, known), decoder = line.recv(), msgspec.msgpack.Decoder(list[_Page])
    secrets.adopt(known)
    pages: list[_Page] = []
    while True:
        line.send([_read(readers[page[0]], Document(*page[1:])) for page in pages])
        start, size = _PLACE.unpack(line.recv_bytes())
        pages = decoder.decode(ring[start : start + size])


def _read(reader: Callable[[Document], T], document: Document) -> T | None:
    try:
        return reader(document)
    except Exception:
        return None
