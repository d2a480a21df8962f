"""A real Postgres server on loopback, for as long as the tests that use it run."""

import os
import secrets
import shutil
import socket
import subprocess
import tempfile
from contextlib import ExitStack, suppress
from pathlib import Path

import pytest


def free_port():
    """Below the range that the system hands out, so that nobody is given it while its server restarts."""
    while True:
        with socket.socket() as probe, suppress(OSError):
            probe.bind(("127.0.0.1", 20_000 + secrets.randbelow(12_000)))
            return probe.getsockname()[1]


class Postgres(ExitStack):
    """Skips the test where Postgres is not installed. `address` is the URL of its superuser, without a database."""

    def __enter__(self):
        installed = sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"))
        if not (initdb := shutil.which("initdb") or (installed and installed[-1])):
            pytest.skip("Postgres is not installed: initdb is neither on PATH nor under /usr/lib/postgresql")
        self._programs = Path(initdb).resolve().parent
        self._user = "nobody" if os.geteuid() == 0 else None  # Postgres refuses to run as root
        self._home = self.enter_context(tempfile.TemporaryDirectory())
        if self._user:
            shutil.chown(self._home, self._user)
        self.port, self._is_up = free_port(), False
        self.address = f"postgresql://seed@127.0.0.1:{self.port}"
        self.url = f"{self.address}/postgres"
        self._run("initdb", "-U", "seed", "-A", "trust", "-E", "UTF8", "--no-locale", "--no-sync")
        self.callback(self.stop)
        self.start()
        return self

    def start(self):
        if not self._is_up:
            options = f"-p {self.port} -c listen_addresses=127.0.0.1 -c unix_socket_directories='' -c fsync=off"
            options += " -c max_connections=300"
            self._run("pg_ctl", "-o", options, "-l", "log", "-w", "start")
            self._is_up = True

    def stop(self):
        """As in a crash."""
        if self._is_up:
            self._run("pg_ctl", "-m", "immediate", "-w", "stop")
            self._is_up = False

    def restart(self):
        self.stop()
        self.start()

    def _run(self, program, *words):
        command = [self._programs / program, "-D", "db", *words]
        subprocess.run(command, cwd=self._home, user=self._user, check=True, capture_output=True)
