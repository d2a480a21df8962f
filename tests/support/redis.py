"""A real Redis server on loopback, for as long as the tests that use it run."""

import shutil
import socket
import subprocess
import tempfile
import time
from contextlib import ExitStack, suppress
from pathlib import Path

import pytest

from tests.support.postgres import free_port


class Redis(ExitStack):
    """Skips the test where Redis is not installed."""

    def __enter__(self):
        if not shutil.which("redis-server"):
            pytest.skip("Redis is not installed: redis-server is not on PATH")
        self._home = Path(self.enter_context(tempfile.TemporaryDirectory()))
        self.port, self._process = free_port(), None
        self.url = f"redis://127.0.0.1:{self.port}/0"
        self.callback(self.stop, save=False)
        self.start()
        return self

    def start(self, empty=False):
        if self._process:
            return
        if empty:
            (self._home / "dump.rdb").unlink(missing_ok=True)
        command = ["redis-server", "--port", str(self.port), "--bind", "127.0.0.1", "--save", "", "--dir", self._home]
        self._process = subprocess.Popen(command, stdout=subprocess.DEVNULL)
        while self._process.poll() is None:
            with suppress(OSError):
                if self.command("PING") == "+PONG":
                    return
            time.sleep(0.01)
        raise RuntimeError("redis-server did not start")

    def stop(self, save=True):
        """Without `save` it comes back as it was at its last SAVE."""
        if self._process:
            self.command(f"SHUTDOWN {'SAVE' if save else 'NOSAVE'}")
            self._process.wait()
            self._process = None

    def restart(self, empty=False, save=True):
        self.stop(save)
        self.start(empty)

    def command(self, line):
        """Gives the first line of the reply."""
        with socket.create_connection(("127.0.0.1", self.port)) as link, link.makefile("rb") as reply:
            link.sendall(f"{line}\r\n".encode())
            return reply.readline().decode().strip()
