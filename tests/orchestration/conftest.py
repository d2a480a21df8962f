import os
import subprocess
import time
from contextlib import suppress

import dagster as dg
import psutil
import pytest

from seed_assets.orchestration import home
from seed_assets.orchestration.instance import open_instance
from tests.support.folder import BIN


@pytest.fixture
def instance(folder, monkeypatch):
    """The project's own Dagster instance, as `seed run` opens it."""
    with monkeypatch.context() as patch:
        patch.setenv("DAGSTER_HOME", str(home.own_home(folder.root)))
        with open_instance(folder.root) as opened:
            yield opened


@pytest.fixture
def colours(instance):
    """The partitions of a source that Dagster shows as green, and as red."""

    def of(id, partitions):
        keys = partitions.get_partition_keys(dynamic_partitions_store=instance)
        found = instance.get_status_by_partition(dg.AssetKey(["sources", id]), keys, partitions)
        return tuple(
            sorted(key for key, status in found.items() if status and status.value == wanted)
            for wanted in ("MATERIALIZED", "FAILED")
        )

    return of


@pytest.fixture
def start(folder):
    """Starts `seed` in a process group of its own, and ends what is left of it after the test."""
    started = []

    def start(*words, program="seed", **variables):
        options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True, "start_new_session": True}
        started.append(psutil.Popen([BIN / program, *words], cwd=folder.root, env=folder.env | variables, **options))
        return started[-1]

    yield start
    for process in started:
        with suppress(ProcessLookupError):
            os.killpg(process.pid, 9)
        process.stdout.close()
        process.stderr.close()
        process.wait()


@pytest.fixture
def eventually():
    def eventually(condition, seconds=60):
        deadline = time.monotonic() + seconds
        while not (found := condition()):
            assert time.monotonic() < deadline, "it never happened"
            time.sleep(0.05)
        return found

    return eventually
