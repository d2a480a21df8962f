import contextlib
import socket
import time

import pytest

from seed_assets.fetching import proxies
from tests.support.proxies import Proxy
from tests.support.site import Answer, trusted_site

NO_RETRY = {"times": 0}
HI = Answer("hi", headers={"Connection": "close"})


@pytest.fixture
def proxy():
    with contextlib.ExitStack() as stack:
        yield lambda *given, **named: stack.enter_context(Proxy(*given, **named))


@pytest.fixture
def closed():
    """An address of this test's own at which nothing listens."""
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield f"127.0.0.1:{held.getsockname()[1]}"


@pytest.fixture
def secure(tmp_path, monkeypatch):
    with trusted_site(tmp_path, monkeypatch) as server:
        yield server


@pytest.mark.parametrize("target", ["site", "secure"])
def test_proxies_of_every_kind_and_agents_take_turns(client, secure, proxy, monkeypatch, request, target):
    site, tls = request.getfixturevalue(target), secure.context
    monkeypatch.setenv("no_proxy", "*")
    ways = [proxy(login="u:pw-1"), proxy("https", tls=tls), proxy("socks5", "u:pw-2"), proxy("socks5h")]
    url = site.page("/a", HI)
    outcomes = client(url, proxy=[way.url for way in ways], user_agent=["a", "b"], retry=NO_RETRY).all([url] * 12)
    assert [outcome.response.body for outcome in outcomes] == [b"hi"] * 12
    assert [way.served for way in ways] == [3] * 4
    assert sorted(visit.headers["User-Agent"] for visit in site.visits) == ["a"] * 6 + ["b"] * 6
    assert not any("Proxy-Authorization" in visit.headers for visit in site.visits)


def test_a_tunnel_is_tried_through_the_next_proxy_and_its_host_is_verified(fetch, secure, proxy, closed, monkeypatch):
    listed = [f"http://{closed}", proxy(login="u:right").url.replace("right", "wrong"), proxy(mood="rude").url]
    url, good = secure.page("/a", HI), proxy().url
    assert fetch(url, proxy=[*listed, good], retry=NO_RETRY).response.body == b"hi"
    monkeypatch.delenv("REQUESTS_CA_BUNDLE")
    assert "certificate is not trusted" in fetch(url, proxy=good).failure
    assert len(secure.visits) == 1


def test_a_reply_that_breaks_off_in_its_headers_is_not_taken_for_whole_in_a_tunnel(fetch, secure, proxy):
    def cut(visit):
        visit.socket.sendall(b"HTTP/1.1 200 OK\r\nContent-Type: text/html\r\n")
        visit.socket.unwrap()

    assert "cut off" in fetch(secure.page("/a", cut), proxy=proxy().url, retry=NO_RETRY).failure


@pytest.mark.parametrize("scheme", ["http", "socks5"])
@pytest.mark.parametrize("mood", ["silent", "rude", "wants another password"])
def test_a_dead_proxy_costs_no_retry_and_is_set_aside(client, site, proxy, closed, scheme, mood):
    dead = proxy(scheme, "u:right", mood if mood in ("silent", "rude") else "working")
    listed = [f"{scheme}://{closed}", dead.url.replace("right", "wrong"), proxy().url]
    url = site.page("/a", HI)
    fetcher = client(url, proxy=listed, retry=NO_RETRY, concurrency=1, timeout={"connect": 3, "read": 3})
    assert [outcome.failure for outcome in fetcher.all([url] * 8)] == [None] * 8
    assert dead.connections == 1


def test_a_proxy_that_was_set_aside_is_tried_again_later(client, site, proxy, monkeypatch):
    monkeypatch.setattr(proxies, "FIRST_REST", 0.05)
    moody, url = proxy(mood="rude"), site.page("/a", HI)
    fetcher = client(url, proxy=[moody.url, proxy().url], concurrency=1)
    fetcher.get(url)
    moody.mood = "working"
    time.sleep(0.06)
    fetcher.all([url] * 6)
    assert moody.served == 3


def test_when_all_are_dead_the_failure_says_so_without_a_password(fetch, site, closed):
    outcome = fetch(site.url, proxy=[f"http://u:s3cret-pw@{closed}", f"socks5://u:s3cret-pw@{closed}"])
    assert "none of the 2 proxies works" in outcome.failure
    assert "`proxy`" in outcome.failure
    assert "s3cret" not in repr(outcome)
    assert (outcome.exhausted, site.visits) == (True, [])


def test_a_failing_host_is_not_blamed_on_the_proxies(client, site, proxy, closed):
    ways, url = [proxy("socks5") for _ in range(5)], site.page("/a", HI)
    fetcher = client(url, proxy=[way.url for way in ways], retry=NO_RETRY)
    fetcher.all([url] * 5)
    assert "`proxy`" not in fetcher.get(f"http://{closed}/").failure
    assert sum(way.served for way in ways) == 5 + 2
    before = [way.served for way in ways]
    fetcher.all([url] * 5)
    assert [way.served for way in ways] == [count + 1 for count in before]


def test_proxies_that_fall_silent_together_are_set_aside_too(client, site, proxy):
    ways, url = [proxy() for _ in range(3)], site.page("/a", HI)
    fetcher = client(url, proxy=[way.url for way in ways], concurrency=1)
    fetcher.all([url] * 3)
    ways[0].mood = ways[1].mood = "rude"
    assert [fetcher.get(url).failure for _ in range(6)] == [None] * 6
    assert [way.connections for way in ways] == [2, 2, 7]


def test_an_oauth_token_comes_through_the_proxies_too(fetch, site, proxy, closed):
    token_url = site.page("/token", Answer({"access_token": "t0ken-by-proxy"}, headers=HI.headers))
    way, auth = proxy(), {"type": "oauth2", "token_url": token_url, "client_id": "me"}
    assert fetch(site.page("/a", HI), auth=auth, proxy=[f"http://{closed}", way.url], retry=NO_RETRY).failure is None
    assert way.served == 2
