import threading
import time

import pytest

from seed_assets.storage import heartbeats
from tests.support.cluster import ClusterFolder
from tests.support.crawls import TITLE, page
from tests.support.fleet import Fleet, eventually
from tests.support.folder import fields
from tests.support.site import Site

SIZE = 40
_PATIENT = {"timeout": {"read": 120, "total": 120}, "concurrency": 16}


class Job:
    """A source of SIZE rows. Its site answers the first few requests, and the rest once `gate` is set."""

    def __init__(self, fleet, site, id, crawls):
        self.id, self.gate, self._folder, self._site = id, threading.Event(), fleet.folder, site
        if crawls:
            for n in range(SIZE):
                links = (f"/{id}/{k}" for k in range(8 * n + 1, min(8 * n + 9, SIZE)))
                site.page(f"/{id}/{n}", self._gated(page(n, *links)))
            self._folder.source(id, "crawl", f"{site.url}/{id}/0", parse_rule=TITLE, mode="replace", **_PATIENT)
        else:
            for n in range(SIZE):
                site.page(f"/{id}/{n}", self._gated([{"title": n}]))
            rule, values = {"fields": fields(title="string")}, {"values": list(map(str, range(SIZE)))}
            self._folder.source(id, "api", f"{site.url}/{id}/{{value}}", partition=values, parse_rule=rule, **_PATIENT)

    def _gated(self, content):
        def answer(visit):
            if visit not in self.visits[:6]:
                self.gate.wait(120)
            return content

        return answer

    @property
    def visits(self):
        return self._site.visits_to(f"/{self.id}/")

    def is_stuck_on(self, *workers):
        def are_at_it():
            beats = heartbeats.read_all(self._folder.load().root)
            found = {b.worker for b in beats if b.asset == f"sources/{self.id}" and time.time() - b.at < 2}
            return len(self.visits) > 6 and found >= set(workers)

        return eventually(are_at_it)

    def has_every_row_once(self):
        return self._folder.values(f"SELECT title::INT FROM sources.{self.id} ORDER BY 1") == list(range(SIZE))


@pytest.fixture(scope="package")
def website():
    with Site() as site:
        yield site


@pytest.fixture(scope="package")
def fleet(tmp_path_factory, postgres_server, redis_server):
    """One project for all of these tests, since starting a worker takes longer than most of them."""
    pytest.importorskip("dagster_celery", reason="the extra `cluster` is not installed")
    root, scratch = tmp_path_factory.mktemp("project"), tmp_path_factory.mktemp("machines")
    with ClusterFolder(root, postgres_server, redis_server) as folder, Fleet(folder, scratch) as fleet:
        yield fleet


@pytest.fixture(scope="package")
def jobs(fleet, website):
    tables = (
        "spread",
        "left",
        "frozen",
        "redis",
        "stopped",
        "scheduled",
        "later",
        "backfilled",
        "shown",
        "materialized",
    )
    crawls = ("killed_crawl", "long", "cut_off", "postgres")
    made = {id: Job(fleet, website, id, id in crawls) for id in (*tables, *crawls)}
    yield made
    for job in made.values():
        job.gate.set()


@pytest.fixture
def history(fleet):
    """Asks Postgres, where Dagster's tables are."""
    from seed_assets.orchestration.cluster import board
    from seed_assets.storage.cluster import postgres

    place = fleet.folder.place
    return lambda query, *values: postgres.ask(place, query.replace("@", f"{board.schema(place)}."), *values)
