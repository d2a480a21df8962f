"""`seed worker`: a Celery worker that runs each step in a process of its own, and beats for all of them."""

import multiprocessing
import os
import signal
import socket
import threading
import time
import uuid
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from multiprocessing.connection import Connection
from multiprocessing.process import BaseProcess

import psutil

from seed_assets.errors import ClusterError, SeedError
from seed_assets.orchestration.cluster import board, consuming, stepping
from seed_assets.orchestration.cluster.board import Ending, Task
from seed_assets.orchestration.cluster.usage import Meter
from seed_assets.orchestration.config_marks import config_marks
from seed_assets.orchestration.instance import open_instance
from seed_assets.orchestration.workers import forkserver
from seed_assets.storage import heartbeats
from seed_assets.storage.cluster import outages, redis
from seed_assets.storage.cluster.places import Place

_BEATS = 15  # in each `heartbeat`


@dataclass
class _Step:
    process: psutil.Process | None = None
    # A step ends when this is dropped, as `multiprocessing` does once the fork server has been replaced.
    handle: BaseProcess | None = None
    traffic: tuple[int, int] = (0, 0)  # requests and bytes
    reports: int = 0
    sign: object = None

    def is_alive(self) -> bool:
        """One long call into a library can keep it from reporting, but that uses the processor."""
        if not self.process:
            return True
        with suppress(psutil.NoSuchProcess):
            before, self.sign = self.sign, (self.reports, self.process.cpu_times()[:2])
            return before != self.sign
        return True  # its ending is on the way

    def kill(self) -> None:
        if self.process and self.process.is_running():
            with suppress(ProcessLookupError):
                os.killpg(self.process.pid, signal.SIGKILL)  # with any browser that it started
            with suppress(psutil.NoSuchProcess):
                self.process.kill()


class Worker:
    def __init__(self, place: Place, name: str, slots: int, say: Callable[[str], None], verbose: bool) -> None:
        self._place, self._name, self._slots, self._say, self._verbose = place, name, slots, say, verbose
        self._steps: dict[str, _Step] = {}
        self._starting = threading.Lock()
        self._meter = Meter()
        self._is_leaving = self._is_cut_off = False
        self._config = config_marks(place.root)
        redis.ask(place, lambda client: client.ping())
        self._ref = open_instance(place.root).get_ref()
        outages.be_patient()

    def serve(self) -> None:
        """Until it is interrupted."""
        try:
            self._beat()
            consumer = consuming.start(self._place, self._name, self._slots, self._take)
            self._say(f"Worker {self._name} has joined, with room for {self._slots} (Ctrl-C leaves)")
            while consumer.is_alive():
                time.sleep(self._place.heartbeat / _BEATS)
                self._beat()
            raise SeedError("Celery stopped; `seed worker --verbose` shows why")
        finally:
            self._leave()

    def _beat(self) -> None:
        steps = self._steps.copy()
        try:
            # Its steps can do nothing without Redis, so they are better off with a worker that has it.
            redis.ask(self._place, lambda client: client.ping(), patience=0)
            board.beat(self._place, [id for id, step in steps.items() if step.is_alive()])
            wanted = board.wanted(self._place, steps)
        except ClusterError as error:
            if not self._is_cut_off:
                self._say(f"Waiting for the cluster: {str(error).partition(': ')[2]}")
            self._is_cut_off = True
            return
        if self._is_cut_off:
            self._is_cut_off = False
            self._say("Back in the cluster.")
        for id in steps.keys() - wanted:
            steps[id].kill()
        usage = self._meter.read()
        beat = heartbeats.Worker(
            self._name, socket.gethostname(), os.getpid(), slots=self._slots, busy=len(steps), **usage
        )
        heartbeats.write_worker(self._place.root, beat)

    def _take(self, id: str) -> None:
        if self._is_leaving or not (task := board.claim(self._place, id, self._name, uuid.uuid4().hex)):
            return
        step = self._steps[id] = _Step()
        began, what = time.monotonic(), task.asset + ("" if task.share is None else f", share {task.share + 1}")
        try:
            self._say(f"{what}: began")
            ending = self._follow(step, self._start(step, task))
            if not self._is_leaving:
                # An unwanted step may end by itself, on finding its work gone, before the next beat ends it.
                is_wanted = board.end(self._place, id, ending)
                said = ending.reason or f"ended after {time.monotonic() - began:.1f} s"
                self._say(f"{what}: {said if is_wanted else 'is no longer wanted of this worker'}")
        finally:
            step.kill()
            del self._steps[id]

    def _start(self, step: _Step, task: Task) -> Connection:
        ours, theirs = multiprocessing.Pipe(duplex=False)
        arguments = (self._place.root, task, self._ref, self._name, theirs)
        with self._starting, theirs:
            if (now := config_marks(self._place.root)) != self._config:
                self._config = now
                forkserver.restart(self._verbose)
                self._say("The config changed, and was loaded again.")
            process = multiprocessing.get_context("forkserver").Process(target=stepping.perform, args=arguments)
            with suppress(psutil.NoSuchProcess, OSError, EOFError):  # it is then reported as dead
                process.start()
                step.process, step.handle = psutil.Process(process.pid), process
        return ours

    def _follow(self, step: _Step, pipe: Connection) -> Ending:
        with pipe, suppress(EOFError, OSError):
            while not isinstance(message := pipe.recv(), Ending):
                self._meter.count(message[0] - step.traffic[0], message[1] - step.traffic[1])
                step.traffic, step.reports = message, step.reports + 1
            return message
        return Ending("died", f"its process on worker {self._name} died")

    def _leave(self) -> None:
        """The engine loses nothing to a kill, and another worker can carry on at once."""
        self._is_leaving, steps = True, self._steps.copy()
        for step in steps.values():
            step.kill()
        with suppress(ClusterError):
            for id in steps:
                board.end(self._place, id, Ending("left", f"worker {self._name} left"), patience=2)
        heartbeats.erase_worker(self._place.root, self._name)
