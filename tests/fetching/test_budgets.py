import json
import random
import subprocess
import sys
import threading
import time

import pytest
from hypothesis import given
from hypothesis import strategies as st

from seed_assets.fetching import addresses
from seed_assets.fetching.budgets.congestion import Window
from seed_assets.fetching.budgets.sharing import Seat, divide
from seed_assets.fetching.messages import Request
from tests.support.site import Answer

WORKER = """
import json, sys
from pathlib import Path
from seed_assets.config.project import Project
from seed_assets.config.settings import Settings
from seed_assets.config.source import Source
from seed_assets.fetching.fetcher import Fetcher, Request

root, count, keys = json.loads(sys.argv[1])
source = Source.model_validate({"task_id": "it", "source_type": "api"} | keys)
with Fetcher(Project(Path(root), Settings(), {"it": source}, {}), source) as fetcher:
    print("ready", flush=True)
    input()
    for _ in range(count):
        fetcher.submit(Request(source.url[0]), None)
    while fetcher.pending:
        assert all(outcome.failure is None for _, outcome in fetcher.poll(1))
"""


@pytest.fixture
def workers(tmp_path):
    """Starts a process for each set of keys, and lets them all go at once."""
    started = []

    def start(count, *keys):
        for each in keys:
            words = [sys.executable, "-c", WORKER, json.dumps([str(tmp_path), count, each])]
            started.append(subprocess.Popen(words, stdin=subprocess.PIPE, stdout=subprocess.PIPE))
        for process in started:
            with process.stdout:
                assert process.stdout.readline() == b"ready\n"
        start.began = time.monotonic()
        for process in started:
            with process.stdin:
                process.stdin.write(b"\n")
        return started

    yield start
    for process in started:
        process.kill()
        process.wait()


class Gauge:
    """A page that knows how many requests it had at once. The first ones wait until `expected` have come."""

    def __init__(self, seconds, capacity=1000, expected=1):
        self.expected, self.met = expected, threading.Event()
        self.seconds, self.capacity, self.lock = seconds, capacity, threading.Lock()
        self.now = self.most = 0

    def __call__(self, visit):
        with self.lock:
            if self.now >= self.capacity:
                return Answer(status=503)
            self.now += 1
            self.most = max(self.most, self.now)
            if self.most >= self.expected:
                self.met.set()
        self.met.wait(8)
        time.sleep(self.seconds)
        with self.lock:
            self.now -= 1
        return "fine"


def keeps_to(interval, began, visits):
    """Whether no request came before its turn. A busy machine can only make them later."""
    return all(at - began > (n - 0.5) * interval for n, at in enumerate(sorted(visit.time for visit in visits)))


def intervals_claimed(fetcher, monkeypatch):
    asked, claim = set(), fetcher._dispatcher._ledger.claim
    monkeypatch.setattr(fetcher._dispatcher._ledger, "claim", lambda *given: asked.add(given[-1]) or claim(*given))
    return asked


def test_a_rate_is_evenly_spaced(client, site):
    fetcher, began = client(site.url, rate_limit="20/s"), time.monotonic()
    fetcher.all([site.url] * 9)
    assert (len(site.visits), keeps_to(0.05, began, site.visits)) == (9, True)


def test_the_strictest_source_of_a_host_wins_even_when_it_is_not_running(client, site, monkeypatch):
    gauge = Gauge(0.06, expected=2)
    url = site.page("/a", gauge)
    others = [{"url": site.url + "/{start}", "rate_limit": "40/s"}, {"url": url, "concurrency": 2}]
    others.append({"url": "http://127.0.0.1:1/", "concurrency": 1, "rate_limit": "1/min"})
    fetcher = client(url, rate_limit="none", concurrency=9, beside=others)
    intervals = intervals_claimed(fetcher, monkeypatch)
    fetcher.all([url] * 6)
    assert (gauge.most, intervals) == (2, {1 / 40})


def test_the_mere_defaults_of_an_idle_source_give_way_to_stated_limits(client, site, monkeypatch):
    monkeypatch.setattr(addresses, "is_private", lambda address: False)
    together = threading.Barrier(8, timeout=9)
    url = site.page("/a", lambda visit: str(together.wait()))
    beside = [{"url": url, "source_type": "web_list"}]
    fetcher = client(url, concurrency=8, rate_limit="none", beside=beside, retry={"times": 0})
    intervals = intervals_claimed(fetcher, monkeypatch)
    assert [outcome.failure for outcome in fetcher.all([url] * 8)] == [None] * 8
    assert intervals == {0}


def test_only_pages_on_a_public_host_have_a_rate_by_default(client, site, monkeypatch):
    def intervals(**keys):
        fetcher = client(site.url, robots=False, **keys)
        asked = intervals_claimed(fetcher, monkeypatch)
        fetcher.get(site.url)
        return asked

    assert intervals(source_type="web_list") == {0}
    monkeypatch.setattr(addresses, "is_private", lambda address: False)
    assert intervals(source_type="web_list") == {0.2}
    assert intervals(source_type="api") == intervals(source_type="web_list", rate_limit="none") == {0}


def test_throttling_allows_one_request_at_a_time_over_all_hosts(client, site, other_site):
    gauge = Gauge(0.01)
    urls = [site.page("/a", gauge), other_site.page("/a", gauge)]
    fetcher = client(urls)
    fetcher.throttle(True)
    assert [outcome.failure for outcome in fetcher.all(urls * 4)] == [None] * 8
    assert gauge.most == 1


def test_a_stalled_host_holds_up_no_other(client, site, other_site):
    gate = threading.Event()
    slow, quick = site.page("/a", lambda visit: gate.wait(20)), other_site.page("/a", "")
    fetcher, done = client([slow, quick]), []
    for url in [slow] * 300 + [quick] * 20:
        fetcher.submit(Request(url), url)
    while len(done) < 20:
        done += [url for url, _ in fetcher.poll(1)]
    gate.set()
    assert done == [quick] * 20


def test_processes_share_one_rate_and_take_turns(workers, site):
    url = site.page("/a", "")
    processes = workers(10, *({"url": f"{url}?who={n}", "rate_limit": "10/s"} for n in range(3)))
    assert [process.wait() for process in processes] == [0] * 3
    assert keeps_to(0.1, workers.began, site.visits)
    assert {visit.query["who"] for visit in site.visits[:20]} == {"0", "1", "2"}


@pytest.mark.parametrize("concurrency", [1, 3])
def test_processes_share_the_concurrency_fairly(workers, site, concurrency):
    gauge = Gauge(0.1, expected=concurrency)
    url, count = site.page("/a", gauge), 15 * concurrency
    processes = workers(count, *({"url": f"{url}?who={n}", "concurrency": concurrency} for n in range(2)))
    assert [process.wait() for process in processes] == [0] * 2
    assert gauge.most == concurrency
    assert {visit.query["who"] for visit in site.visits[:count]} == {"0", "1"}


def test_a_killed_process_frees_its_share(workers, client, site):
    gate = threading.Event()
    (holder,) = workers(1, {"url": site.page("/hold", lambda visit: gate.wait(20)), "concurrency": 1})
    while not site.visits:
        time.sleep(0.005)
    fetcher = client(site.url, concurrency=8)
    fetcher.submit(Request(site.page("/a", "")), "a")
    assert fetcher.poll(0.1) == []
    holder.kill()
    assert fetcher.drain()["a"].failure is None
    gate.set()


def test_a_damaged_ledger_starts_afresh(fetch, site, tmp_path):
    url = site.page("/a", "")
    fetch(url)
    (path,) = tmp_path.glob("data/state/hosts/*.v1")
    path.write_bytes(b"torn")
    assert fetch(url).failure is None


@given(
    st.integers(1, 9),
    st.lists(st.tuples(st.integers(0, 3), st.integers(1, 9), st.floats(0, 10)), min_size=1, max_size=5),
)
def test_free_places_go_to_someone_and_are_never_overbooked(concurrency, needs):
    seats = [Seat(n, running, waiting, concurrency, 0, since, 10) for n, (running, waiting, since) in enumerate(needs)]
    free = max(0, concurrency - sum(seat.running for seat in seats))
    granted = [divide(seat, [s for s in seats if s is not seat], 0, 10)[0].requests for seat in seats]
    assert min(free, 1) <= max(granted) <= free


def test_an_overloaded_host_gets_fewer_requests_at_once(client, site):
    url = site.page("/a", Gauge(0.005, capacity=2))
    outcomes = client(url, concurrency=16, retry={"times": 20, "first_wait": 0.005}).all([url] * 100)
    assert {outcome.failure for outcome in outcomes} == {None}
    assert len(site.visits) < 160


def sizes(window, latency, replies=2000):
    seen = []
    for _ in range(replies):
        window.answered(*[latency(window.size)] * 2)
        seen.append(window.size)
    return seen


def test_concurrency_backs_off_as_latency_rises_and_then_recovers():
    window = Window(32)
    assert set(sizes(window, lambda size: 0.05)) == {32}
    assert max(sizes(window, lambda size: 0.05 * size)[-500:]) <= 8
    assert sizes(window, lambda size: 0.05)[-1] == 32


def test_concurrency_recovers_after_refusals():
    window = Window(8)
    for _ in range(20):
        window.refused()
    assert window.size == 1
    assert sizes(window, lambda size: 0.05, 100)[-1] == 8


def test_a_noisy_server_or_a_busy_caller_is_not_throttled():
    window, noise = Window(16), random.Random(1)
    assert set(sizes(window, lambda size: noise.choice([0.001, 0.002, 0.05, 0.06, 0.09, 0.1, 3]))) == {16}
    for _ in range(500):
        window.answered(0.02, 1.5)
    assert window.size == 16


def test_pages_that_are_slow_at_any_concurrency_get_it_back():
    window = Window(16)
    sizes(window, lambda size: 0.01)
    assert set(sizes(window, lambda size: 2)[100:]) == {16}
