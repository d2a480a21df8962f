"""The contract that every frontier keeps."""

import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import pytest
from hypothesis import given
from hypothesis import strategies as st

from seed_assets.storage.frontier.opening import has_died, leasing, open_frontier
from seed_assets.storage.frontier.protocol import Lead, LeaseLostError, Result, Terms

TERMS = Terms(crawl=1, max_depth=3, max_pages=10_000)


def lead(id, host="h", **more):
    return Lead(id, f"/{id}", host, **more)


def ids(leads):
    return [lead.id for lead in leads]


def begun(frontier, *leads, **terms):
    frontier.begin(TERMS._replace(**terms))
    frontier.join("a")
    frontier.join("b")
    frontier.add(leads)
    return frontier


@pytest.fixture(params=["folder", "cluster"])
def root(request):
    return request.getfixturevalue(request.param).root


@pytest.fixture
def connect(root):
    with ExitStack() as stack:
        yield lambda: stack.enter_context(open_frontier(root, "pages"))


def test_a_request_is_given_out_once_and_as_it_was_added(connect):
    first = lead(-(2**63), priority=2, depth=1, parent="/é", nesting=1)
    frontier = begun(connect())
    assert frontier.add([first, first]) == 1
    assert frontier.claim("a", {"h": 5}) == [first]
    assert (frontier.add([first]), frontier.claim("b", {"h": 5})) == (0, [])
    assert not frontier.standing().is_idle
    frontier.finish("a", [Result(first.id, "read")], b"")
    assert (frontier.add([first]), frontier.state_of(first.id), frontier.state_of(7)) == (0, "read", None)
    assert frontier.standing().is_idle


@pytest.mark.parametrize(("depth_first", "order"), [(False, [4, 2, 1, 3]), (True, [4, 1, 3, 2])])
def test_requests_come_by_priority_then_depth_then_arrival(connect, depth_first, order):
    leads = lead(1, depth=2), lead(2, depth=1), lead(3, depth=2), lead(4, depth=2, priority=1)
    assert ids(begun(connect(), *leads, depth_first=depth_first).claim("a", {"h": 9})) == order


def test_each_host_has_its_own_line(connect):
    frontier = begun(connect(), lead(1), lead(2), lead(3, "other"), lead(4, "third"))
    assert ids(frontier.claim("a", {"h": 1, "other": 5})) == [1, 3]


def test_workers_side_by_side_share_max_pages_exactly(connect):
    begun(connect(), *map(lead, range(500)), max_pages=301)

    def drain(frontier, worker):
        return [id for leads in iter(lambda: frontier.claim(worker, {"h": 7}), []) for id in ids(leads)]

    with ThreadPoolExecutor() as threads:
        one, other = threads.map(drain, [connect(), connect()], "ab")
    assert sorted(one + other) == list(range(301))


def test_what_proves_to_be_no_page_does_not_count_towards_max_pages(connect):
    frontier = begun(connect(), lead(1), lead(2), lead(3), max_pages=1)
    frontier.finish("a", [Result(*ids(frontier.claim("a", {"h": 5})), "gone", "404")], b"")
    frontier.finish("a", [Result(*ids(frontier.claim("a", {"h": 5})), "read")], b"")
    standing = frontier.standing()
    assert (standing.is_idle, standing.waiting, frontier.count("read")) == (True, True, 1)


def test_an_expired_lease_frees_its_requests_and_its_late_work_does_not_count(connect):
    frontier = begun(connect(), lead(1), lead(2), max_pages=2)
    frontier.join("late", seconds=0)
    frontier.finish("late", [Result(*ids(frontier.claim("late", {"h": 1})), "read")], b"first")
    frontier.claim("late", {"h": 1})
    frontier.reclaim(lambda worker: False)
    assert ids(frontier.claim("a", {"h": 5})) == [2]
    with pytest.raises(LeaseLostError):
        frontier.finish("late", [Result(2, "read")], b"second")
    assert (frontier.receipts(), frontier.state_of(2)) == ([b"first"], "claimed")


def test_a_dead_process_loses_its_lease_at_once_and_a_living_one_keeps_it(connect):
    frontier = begun(connect(), lead(1), lead(2))
    frontier.reclaim(lambda worker: True)
    script = "from seed_assets.storage.frontier.opening import worker_name; print(worker_name())"
    dead = subprocess.check_output([sys.executable, "-c", script], text=True).strip()
    frontier.join(dead)
    frontier.claim(dead, {"h": 1})
    with leasing(frontier) as living:
        frontier.claim(living, {"h": 1})
        frontier.reclaim(has_died)
        assert (frontier.state_of(1), frontier.standing().holders) == ("waiting", {living})
    assert frontier.state_of(2) == "waiting"


def test_a_crawl_resumes_with_its_failures_and_the_next_starts_afresh(connect):
    frontier = begun(connect(), lead(1), lead(2))
    frontier.claim("a", {"h": 2})
    frontier.finish("a", [Result(1, "read"), Result(2, "failed", "HTTP 500")], b"")
    assert list(frontier.remarks()) == [(lead(2), Result(2, "failed", "HTTP 500"))]
    frontier = connect()
    frontier.begin(TERMS)
    frontier.retry()
    assert ids(frontier.claim("a", {"h": 2})) == [2]
    assert ids(begun(frontier, lead(1), crawl=2).claim("a", {"h": 2})) == [1]
    assert frontier.receipts() == []


def test_a_paused_crawl_gives_nothing_out_and_does_not_end(connect):
    frontier = begun(connect())
    connect().pause(True)
    assert not frontier.standing().is_idle
    frontier.add([lead(1)])
    assert frontier.claim("a", {"h": 1}) == []
    connect().pause(False)
    assert ids(frontier.claim("a", {"h": 1})) == [1]


def test_only_one_redirect_gets_its_target(connect):
    frontier = begun(connect(), lead(1))
    assert [frontier.adopt(worker, lead(id)) for id in (1, 2) for worker in "ab"] == [True, False] * 2
    assert frontier.claim("b", {"h": 5}) == []


def test_workers_get_different_places_in_the_archive(connect):
    connect().begin(TERMS, first_page=5)
    assert [*connect().pages(2), *connect().pages(1)] == [5, 6, 7]


def test_exactly_the_pages_within_max_depth_are_read_in_whatever_order_they_end(root):
    nodes = st.integers(0, 9)

    @given(st.lists(st.lists(nodes, max_size=3), min_size=10, max_size=10), st.randoms(use_true_random=False))
    def check(links, random):
        near = {0}
        for _ in range(TERMS.max_depth):
            near |= {to for id in near for to in links[id]}
        with open_frontier(root, "pages") as frontier:
            frontier.end()
            begun(frontier, lead(0), depth_first=True)
            held, read = [], []
            while (held := held + frontier.claim("a", {"h": 2})) or frontier.shortened(1):
                page = held.pop(random.randrange(len(held))) if held else frontier.shortened(1)[0][0]
                frontier.add(lead(to, depth=page.depth + 1) for to in links[page.id])
                if frontier.state_of(page.id) == "claimed":
                    read.append(page.id)
                    frontier.finish("a", [Result(page.id, "read")], b"")
                else:
                    frontier.relinked([page])
        assert sorted(read) == sorted(near)

    check()
