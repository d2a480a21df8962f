"""Runs whole commands, and measures their time, processor time and memory over all of their processes."""

import compileall
import ctypes
import os
import resource
import socket
import statistics
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO, NamedTuple

import psutil

import seed_assets

BIN = Path(sys.executable).parent

_SAMPLE_SECONDS = 0.25
_SET_CHILD_SUBREAPER = 36
_QUIET = {"DAGSTER_DISABLE_TELEMETRY": "1", "RUNTIME__DLTHUB_TELEMETRY": "false", "NO_PROXY": "127.0.0.1"}


class Usage(NamedTuple):
    seconds: float
    processor: float
    megabytes: float  # at the peak, with the pages that processes share counted once

    def __str__(self) -> str:
        return f"{self.seconds:.2f} | {self.processor:.2f} | {self.megabytes:,.0f}"


@dataclass(frozen=True)
class Command:
    folder: Path
    processes: Sequence[Sequence[object]]  # side by side
    prepare: Callable[[], object] = lambda: None  # not measured
    variables: dict[str, str] = field(default_factory=dict)

    def run(self) -> Usage:
        self.prepare()
        # A process that outlives its parent then becomes ours, or its processor time would go uncounted.
        ctypes.CDLL(None).prctl(_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
        others = set(psutil.Process().children())
        ended, samples = threading.Event(), [0]
        with tempfile.TemporaryFile() as log:
            started, used = time.perf_counter(), _processor_seconds()
            running = self._start(log)
            sampler = threading.Thread(target=_sample, args=(running, ended, samples))
            sampler.start()
            try:
                statuses = [process.wait() for process in running]
            finally:
                seconds = time.perf_counter() - started
                ended.set()
                sampler.join()
            psutil.wait_procs(set(psutil.Process().children()) - others, timeout=5)
            if any(statuses):
                log.seek(0)
                raise RuntimeError(f"{self.processes[0]} failed:\n{log.read()[-4000:].decode(errors='replace')}")
        return Usage(seconds, _processor_seconds() - used, max(samples) / 1e6)

    @contextmanager
    def listening(self, port: int) -> Iterator[psutil.Popen]:
        """For a server, which runs for as long as the block."""
        with self._start(None)[0] as process:
            try:
                while not _answers(port):
                    if process.poll() is not None:
                        raise RuntimeError(f"{self.processes[0]} ended before it listened")
                    time.sleep(0.05)
                yield process
            finally:
                with suppress(psutil.NoSuchProcess):
                    process.terminate()

    def _start(self, log: IO[bytes] | None) -> list[psutil.Popen]:
        inherited = {name: value for name, value in os.environ.items() if name not in ("SEED_HOME", "DAGSTER_HOME")}
        variables = inherited | _QUIET | self.variables
        return [
            psutil.Popen(list(map(str, words)), cwd=self.folder, env=variables, stdout=log, stderr=log)
            for words in self.processes
        ]


def compile_product() -> None:
    """As an installer does, which a checkout may lack."""
    compileall.compile_dir(Path(seed_assets.__file__).parent, quiet=1)


def free_ports(count: int) -> list[int]:
    with ExitStack() as stack:
        return [stack.enter_context(socket.create_server(("127.0.0.1", 0))).getsockname()[1] for _ in range(count)]


def seed(folder: Path, *words: object, prepare: Callable[[], object] = lambda: None) -> Command:
    return Command(folder, [[BIN / "seed", *words]], prepare)


def in_turns(commands: Sequence[Command], rounds: int) -> list[Usage]:
    """The median for each command. Taking turns spreads a machine's slow spells over them all."""
    samples = [[command.run() for command in commands] for _ in range(rounds)]
    return [Usage(*map(statistics.median, zip(*usages, strict=True))) for usages in zip(*samples, strict=True)]


def _answers(port: int) -> bool:
    with socket.socket() as probe:
        return not probe.connect_ex(("127.0.0.1", port))


def _processor_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def _sample(roots: Sequence[psutil.Process], ended: threading.Event, samples: list[int]) -> None:
    while not ended.wait(_SAMPLE_SECONDS):
        size = 0
        for root in roots:
            with suppress(psutil.Error):
                for process in (root, *root.children(recursive=True)):
                    with suppress(psutil.Error):
                        size += process.memory_full_info().pss
        samples.append(size)
