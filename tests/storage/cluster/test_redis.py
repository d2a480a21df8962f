import random
import time
from contextlib import closing

import pytest

from seed_assets.errors import ClusterError
from seed_assets.fetching.budgets.ledger import Ledger
from seed_assets.storage.cluster import redis
from seed_assets.storage.frontier.opening import open_frontier
from seed_assets.storage.frontier.protocol import FrontierLostError, Lead, Result, Terms
from tests.support.relay import Relay


@pytest.fixture
def frontier(cluster):
    def begun(*ids, max_pages=10_000):
        with open_frontier(cluster.root, "pages") as frontier:
            frontier.begin(Terms(1, 5, max_pages))
            frontier.join("a")
            frontier.add(Lead(id, f"/{id}", "h") for id in ids)
            return frontier

    return begun


def read_all(frontier):
    leads = frontier.claim("a", {"h": 10_000})
    frontier.finish("a", [Result(lead.id, "read", page=0) for lead in leads], b"")
    return [lead.id for lead in leads]


def test_ids_that_share_a_bucket_and_overlap_in_its_bytes_are_told_apart(frontier):
    ids = [byte << shift for shift in range(16, 63, 8) for byte in (1, 5)] + [0]
    crawl = frontier()
    for id in ids:
        assert (crawl.add([Lead(id, "/", "h")]), read_all(crawl)) == (1, [id])


def test_of_a_page_that_was_read_only_thirteen_bytes_stay(cluster, frontier):
    read_all(frontier(*(n << 16 for n in range(100))))
    key = f"{cluster.place.prefix}frontier:pages"
    kept = redis.ask(cluster.place, lambda client: (client.hvals(f"{key}:seen"), client.exists(f"{key}:leads")))
    assert (list(map(len, kept[0])), kept[1]) == ([1300], 0)


def test_a_bloom_filter_repeats_no_page_and_misses_no_more_than_its_share(cluster, frontier):
    cluster.settings({"bloom": 0.01})
    chance = random.Random(1)
    read, unseen = ([chance.getrandbits(64) - 2**63 for _ in range(count)] for count in (1000, 3000))
    crawl = frontier(*read, max_pages=1000)
    assert read_all(crawl) == read
    assert not redis.ask(cluster.place, lambda client: client.exists(f"{cluster.place.prefix}frontier:pages:seen"))
    assert crawl.add(Lead(id, "/", "h") for id in read) == 0
    assert 2960 <= crawl.add(Lead(id, "/", "h") for id in unseen) < 3000


@pytest.mark.parametrize("delivers", [True, False])
def test_a_claim_whose_reply_is_lost_strands_no_page(cluster, frontier, delivers):
    with Relay(cluster.redis) as relay:
        cluster.settings({"redis": relay.url})
        crawl = frontier(1, 2)
        relay.cut_at(b"claim", delivers)
        assert (read_all(crawl), relay.word, crawl.standing().is_idle) == ([1, 2], None, True)


def test_an_emptied_redis_is_noticed_and_gets_back_pushed_urls_the_pause_and_the_page_numbers(cluster, frontier):
    crawl, pushed = frontier(1), Lead(2, "/pushed", "h", nesting=1)
    crawl.add([pushed])
    crawl.pause(True)
    crawl.pages(10)
    cluster.redis.command("FLUSHALL")
    with pytest.raises(FrontierLostError):
        crawl.standing()
    with open_frontier(cluster.root, "pages") as again:
        assert (again.standing().paused, again.state_of(2), again.pages(1)) == (True, "waiting", range(10, 11))


def test_a_redis_that_evicts_keys_is_refused(cluster, frontier):
    cluster.redis.command("CONFIG SET maxmemory 1gb maxmemory-policy allkeys-lru")
    try:
        with pytest.raises(ClusterError, match="noeviction"):
            frontier(1)
    finally:
        cluster.redis.command("CONFIG SET maxmemory 0 maxmemory-policy noeviction")


def test_workers_share_a_host_s_concurrency_rate_and_pause(cluster):
    with closing(Ledger(cluster.root)) as one, closing(Ledger(cluster.root)) as other:
        assert [ledger.claim("a", 0, 3, 4, 0).requests for ledger in (one, other)] == [3, 1]
        assert [ledger.claim("b", 0, 3, 4, 60).requests for ledger in (one, other)] == [1, 0]
        one.pause("c", 100)
        grant = other.claim("c", 0, 1, 4, 0)
        assert (grant.requests, 90 < grant.paused_for <= 100) == (0, True)


def test_a_busy_worker_keeps_its_share_and_a_frozen_one_loses_it(cluster):
    cluster.settings({"heartbeat": 4})
    script = """
        from seed_assets.fetching.budgets.ledger import Ledger
        say(Ledger(root).claim("a", 0, 1, 1, 0).requests); input(); freeze()
    """
    holder = cluster.spawn(script, until="1")
    with closing(Ledger(cluster.root)) as ledger:
        time.sleep(4.5)
        assert ledger.claim("a", 0, 1, 1, 0).requests == 0
        print(file=holder.stdin, flush=True)
        deadline = time.monotonic() + 30
        while not ledger.claim("a", 0, 1, 1, 0).requests:
            assert time.monotonic() < deadline
            time.sleep(0.05)
