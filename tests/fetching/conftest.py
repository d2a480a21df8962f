import contextlib
import time

import pytest

from seed_assets.config.project import Project
from seed_assets.config.settings import Settings
from seed_assets.config.source import Source
from seed_assets.fetching.fetcher import Fetcher
from seed_assets.fetching.messages import Request


class Client(Fetcher):
    def drain(self):
        """The outcomes of all that is pending, by ticket, in the order that they came."""
        outcomes, deadline = {}, time.monotonic() + 30
        while self.pending:
            assert time.monotonic() < deadline
            outcomes.update(self.poll(1))
        return outcomes

    def all(self, requests):
        for n, request in enumerate(requests):
            self.submit(Request(request) if isinstance(request, str) else request, n)
        return [outcome for _, outcome in sorted(self.drain().items())]

    def get(self, url, **request):
        return self.all([Request(url, **request)])[0]


@pytest.fixture
def client(tmp_path):
    """client(url, **source's keys) is an open Fetcher. `beside` has the keys of the project's other sources."""

    def source(id, keys):
        quick = {"task_id": id, "source_type": "api", "retry": {"times": 1, "first_wait": 0.01}}
        return Source.model_validate(quick | keys)

    def make(url, settings=None, beside=(), **keys):
        sources = [source("it", {"url": url} | keys), *(source(f"other{n}", k) for n, k in enumerate(beside))]
        project = Project(tmp_path, Settings.model_validate(settings or {}), {s.id: s for s in sources}, {})
        return stack.enter_context(Client(project, sources[0]))

    with contextlib.ExitStack() as stack:
        yield make


@pytest.fixture
def fetch(client):
    return lambda url, **keys: client(url, **keys).get(url)
