"""Redis or Postgres goes away in the middle of a run of the engine, and every row arrives once."""

import itertools
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import pytest

from seed_assets.sources import staging
from seed_assets.sources.collecting import collect
from seed_assets.sources.committing import commit
from seed_assets.sources.crawling import joining
from seed_assets.sources.planning import all_keys
from seed_assets.sources.progress import Progress
from seed_assets.storage import locks
from tests.support.crawls import TITLE, asked, page, titles
from tests.support.folder import fields

PAGES = 60
OUTAGES = {
    "postgres": lambda cluster: cluster.postgres.restart(),
    "redis": lambda cluster: cluster.redis.restart(),
    "redis from an old snapshot": lambda cluster: cluster.redis.restart(save=False),
    "empty redis": lambda cluster: cluster.redis.restart(empty=True),
}


@pytest.fixture(autouse=True)
def small_batches(monkeypatch):
    monkeypatch.setattr(staging, "BATCH_SECONDS", 0.05)


def interrupted(content, events):
    """A page at whose n-th visit `events[n]` happens."""
    visits, turn = itertools.count(), threading.Lock()

    def answer(visit):
        with turn:
            events.pop(next(visits), lambda: None)()
        time.sleep(0.03)
        return content(visit)

    return answer


def run_in_shares(cluster, id):
    project = cluster.load()
    run = project, project.sources[id], all_keys(project, project.sources[id]), "due", "run"
    with locks.holding(project.root, f"source-{id}"), ThreadPoolExecutor() as threads:
        list(threads.map(lambda share: collect(*run, Progress(), (share, 2)), range(2)))
        return commit(*run, Progress())


def tree(cluster, site, events):
    def content(visit):
        n = int(visit.query["n"])
        return page(f"{n:02}", *(f"/p?n={child}" for child in range(3 * n + 1, min(3 * n + 4, PAGES))))

    cluster.source("pages", "crawl", site.page("/p", interrupted(content, events)) + "?n=0", parse_rule=TITLE)


def assert_whole(cluster, result):
    assert (result.status, result.counts.records) == ("ok", PAGES)
    assert titles(cluster) == [f"{n:02}" for n in range(PAGES)]


@pytest.mark.parametrize("outage", OUTAGES)
def test_a_crawl_has_every_page_once(cluster, site, outage):
    events = {15: lambda: cluster.redis.command("SAVE"), 40: lambda: OUTAGES[outage](cluster)}
    tree(cluster, site, events)
    assert_whole(cluster, run_in_shares(cluster, "pages"))
    assert not events and Counter(asked(site))["/p?n=0"] == 1


@pytest.mark.parametrize("outage", ["redis from an old snapshot", "empty redis"])
def test_a_crawl_whose_frontier_is_lost_as_it_closes_is_made_good_from_the_archive(cluster, site, monkeypatch, outage):
    close, events = joining._close, [OUTAGES[outage]]
    monkeypatch.setattr(joining, "_close", lambda *given: (events and events.pop()(cluster)) or close(*given))
    tree(cluster, site, {15: lambda: cluster.redis.command("SAVE")})
    assert_whole(cluster, cluster.collect("pages"))
    assert (events, len(asked(site))) == ([], PAGES)


@pytest.mark.parametrize("outage", ["postgres", "empty redis"])
def test_partitions_have_every_row_once_and_none_is_fetched_twice(cluster, site, outage):
    events = {20: lambda: OUTAGES[outage](cluster)}
    url = site.page("/rows", interrupted(lambda visit: [{"n": visit.query["n"]}], events)) + "?n={value}"
    cluster.source("a", "api", url, partition={"values": list(range(40))}, parse_rule={"fields": fields(n="int")})
    assert run_in_shares(cluster, "a").status == "ok"
    assert (cluster.values("SELECT n FROM sources.a ORDER BY n"), len(site.visits)) == (list(range(40)), 40)
    assert not events
