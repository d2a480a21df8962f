"""Kills the workers of a run that have gone silent, and logs the progress of the others."""

import os
import threading
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import psutil

from seed_assets.orchestration.progress_lines import PROGRESS_SECONDS, progress_line
from seed_assets.orchestration.workers import forkserver, pool
from seed_assets.storage import heartbeats

SILENCE_VARIABLE = "SEED_SILENCE_SECONDS"

_TICK = 0.5


@dataclass
class _Watched:
    sign: object = None
    # Counted in ticks, so that a laptop's sleep, or Ctrl-Z, is no silence.
    silent_ticks: int = 0


class Watchdog(threading.Thread):
    def __init__(self, root: Path, run: str, log: Callable[[str], object], warn: Callable[[str], object]) -> None:
        super().__init__(daemon=True)
        self._root, self._run, self._log, self._warn = root, run, log, warn
        self._silence = float(os.environ.get(SILENCE_VARIABLE) or 30)
        self._watched: dict[psutil.Process, _Watched] = {}
        self._ended = threading.Event()

    def __enter__(self) -> "Watchdog":
        self.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._ended.set()
        self.join()

    def run(self) -> None:
        ticks = 0
        while not self._ended.wait(_TICK):
            ticks += 1
            ours = [beat for beat in heartbeats.read_all(self._root) if beat.run == self._run]
            beats = {beat.pid: beat for beat in ours}
            names = self._awaited()
            self._watched = {process: self._watched.get(process, _Watched()) for process in names}
            for process, name in names.items():
                with suppress(psutil.NoSuchProcess):
                    self._check(process, name, beats.get(process.pid))
            if ours and ticks % round(PROGRESS_SECONDS / _TICK) == 0:
                self._log(progress_line(ours))

    def _awaited(self) -> dict[psutil.Process, str]:
        names = {process: f"{asset}: a worker" for process, asset in pool.at_work(self._run).items()}
        if server := forkserver.awaited():
            with suppress(psutil.NoSuchProcess):
                names[psutil.Process(server)] = "the process that starts workers"
        return names

    def _check(self, process: psutil.Process, name: str, beat: heartbeats.Heartbeat | None) -> None:
        watched = self._watched[process]
        # One long call into a library can keep the heartbeat's thread from running, but it uses the processor.
        sign = (beat and beat.at, process.cpu_times()[:2])
        watched.silent_ticks = watched.silent_ticks + 1 if sign == watched.sign else 0
        watched.sign = sign
        if watched.silent_ticks * _TICK >= self._silence:
            del self._watched[process]
            process.kill()
            self._warn(f"{name} was silent for {self._silence:g} s, and was ended")
