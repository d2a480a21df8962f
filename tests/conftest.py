import compileall
import signal
from pathlib import Path

import pytest
from hypothesis import settings
from hypothesis.internal.conjecture import providers

from tests.support.cluster import ClusterFolder
from tests.support.folder import Folder
from tests.support.postgres import Postgres
from tests.support.redis import Redis
from tests.support.site import Site

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")
# Hypothesis also draws on the constants of whichever modules are imported, which depends on the tests that ran before.
_no_constants = providers._local_constants
providers._get_local_constants = lambda: _no_constants

# A shell ignores Ctrl-C in a background job, and the commands that tests start and interrupt would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)


def pytest_sessionstart():
    """Where Python is told to write no bytecode, each command that a test starts would compile the package."""
    compileall.compile_dir(Path(__file__).parents[1] / "seed_assets", quiet=2)


def pytest_make_parametrize_id(val, argname):
    """Packed bytes hold the time of their making, and all of the processes must find tests of the same names."""
    return argname if isinstance(val, bytes) else None


@pytest.fixture
def folder(tmp_path):
    return Folder(tmp_path)


@pytest.fixture
def site():
    with Site() as server:
        yield server


@pytest.fixture
def other_site():
    with Site() as server:
        yield server


@pytest.fixture(scope="session")
def postgres_server():
    with Postgres() as server:
        yield server


@pytest.fixture(scope="session")
def redis_server():
    with Redis() as server:
        yield server


@pytest.fixture
def cluster(tmp_path, postgres_server, redis_server):
    """`folder`, with the `cluster` setting."""
    with ClusterFolder(tmp_path, postgres_server, redis_server) as folder:
        yield folder
