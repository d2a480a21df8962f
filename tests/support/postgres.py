"""A real Postgres server on loopback, for as long as the tests that use it run."""

import os
import shutil
import socket
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path

import pytest


@contextmanager
def postgres_server():
    """Gives the URL of its superuser, without a database. Skips the test where Postgres is not installed."""
    installed = sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"))
    if not (initdb := shutil.which("initdb") or (installed and installed[-1])):
        pytest.skip("Postgres is not installed: initdb is neither on PATH nor under /usr/lib/postgresql")
    programs = Path(initdb).resolve().parent
    user = "nobody" if os.geteuid() == 0 else None  # Postgres refuses to run as root
    with tempfile.TemporaryDirectory() as home, socket.socket() as probe:
        if user:
            shutil.chown(home, user)
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
        probe.close()

        def run(program, *words):
            subprocess.run(
                [programs / program, "-D", "db", *words], cwd=home, user=user, check=True, capture_output=True
            )

        run("initdb", "-U", "seed", "-A", "trust", "-E", "UTF8", "--no-locale", "--no-sync")
        options = f"-p {port} -c listen_addresses=127.0.0.1 -c unix_socket_directories='' -c fsync=off"
        run("pg_ctl", "-o", options, "-l", "log", "-w", "start")
        try:
            yield f"postgresql://seed@127.0.0.1:{port}"
        finally:
            run("pg_ctl", "-m", "immediate", "-w", "stop")
