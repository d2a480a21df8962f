"""A scratch project with the `cluster` setting. All of a session's share one Postgres and one Redis."""

import subprocess
import sys
import textwrap

import pytest

from seed_assets.config.cluster import loaded
from tests.support.folder import Folder

_PRELUDE = """
import os, signal
from pathlib import Path
from seed_assets.storage import database, fencing, files, locks
root = Path.cwd()
def say(word): print(word, flush=True)
def freeze():
    say("frozen")
    os.kill(os.getpid(), signal.SIGSTOP)
"""


class ClusterFolder(Folder):
    def __init__(self, root, postgres, redis):
        super().__init__(root)
        self.postgres, self.redis = postgres, redis
        self._processes = []

    def __enter__(self):
        for client in ("psycopg", "redis"):
            pytest.importorskip(client, reason="the extra `cluster` is not installed")
        self.settings()
        return self

    def __exit__(self, *_):
        from seed_assets.storage.cluster import postgres, redis

        for process in self._processes:
            with process:
                process.kill()
        postgres.disconnect()
        redis.disconnect()
        self.postgres.start()
        self.redis.start()

    def settings(self, cluster=None, **more):
        servers = {"redis": self.redis.url, "postgres": self.postgres.url}
        self.write_yaml("config/settings.yaml", {"cluster": servers | (cluster or {})} | more)
        loaded.pop(self.root, None)

    def spawn(self, script, until=None):
        """Runs Python in the project, up to where it says the word `until`."""
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        command = [sys.executable, "-c", _PRELUDE + textwrap.dedent(script)]
        self._processes.append(process := subprocess.Popen(command, cwd=self.root, env=self.env, text=True, **pipes))
        if until:
            assert process.stdout.readline() == f"{until}\n", process.stderr.read()
        return process

    @property
    def place(self):
        from seed_assets.storage.cluster.places import place_of

        return place_of(self.load().root)
