import pytest

from seed_assets.config.secrets import remember
from seed_assets.fetching import addresses
from seed_assets.fetching.building import build_request
from tests.support.site import Answer, Site


def moved(location, status=302, **headers):
    return Answer("moved", status, {"Location": location} | headers)


@pytest.mark.parametrize(
    ("status", "method", "then"),
    [
        (301, "POST", "GET"),
        (302, "POST", "GET"),
        (302, "PUT", "PUT"),
        (303, "PUT", "GET"),
        (307, "POST", "POST"),
        (308, "PUT", "PUT"),
    ],
)
def test_the_status_decides_whether_method_and_body_are_kept(client, site, status, method, then):
    url, end = site.page("/a", moved("b", status)), site.page("/b", "here")
    (outcome,) = client(url).all([build_request(url, method=method, body=[1])])
    last = site.visits[-1]
    assert (last.method, last.body, "Content-Type" in last.headers) == (
        then,
        b"" if then == "GET" else b"[1]",
        then != "GET",
    )
    assert (outcome.response.url, outcome.response.body) == (end, b"here")
    assert [(hop.url, hop.status, hop.body) for hop in outcome.earlier] == [(url, status, b"")]


def test_a_loop_and_an_endless_chain_end(fetch, site):
    site.page("/b", moved("/a"))
    assert "loop" in fetch(site.page("/a", moved("/b"))).failure
    url = site.page("/n", lambda visit: moved(visit.target + "1"))
    assert "`limits.redirects`" in fetch(url + "?", settings={"limits": {"redirects": 3}}).failure
    assert len(site.visits_to("/n")) == 4


@pytest.mark.parametrize(("location", "cause"), [("", "no Location"), ("http://[", "no URL"), ("mailto:a", "not http")])
def test_a_redirect_to_nowhere_says_so(fetch, site, location, cause):
    assert cause in fetch(site.page("/a", moved(location))).failure


def test_nothing_from_the_network_leads_to_a_local_file(client, site, folder):
    path = folder.root / folder.write("a.txt", "private")
    url = site.page("/a", moved(path.as_uri()))
    fetcher = client(url)
    outcomes = [fetcher.get(url), *(fetcher.get(link, linked_from=url) for link in (path.as_uri(), str(path), "a.txt"))]
    assert all(outcome.forbidden and "private'" not in repr(outcome) for outcome in outcomes)


def test_cookies_of_the_own_origin_are_kept_and_go_nowhere_else(client, site, other_site):
    url = site.page("/a", lambda v: "in" if "s=1" in v.headers["Cookie"] else moved("/a", **{"Set-Cookie": "s=1"}))
    elsewhere = other_site.page("/b", Answer(headers={"Set-Cookie": "planted=1"}))
    fetcher = client(url, headers={"Cookie": "mine=2"})
    outcome = fetcher.get(url)
    assert outcome.response.body == b"in"
    assert "set-cookie" not in outcome.earlier[0].headers
    fetcher.get(elsewhere, linked_from=url)
    fetcher.all([url] * 4)
    assert "Cookie" not in other_site.visits[0].headers
    assert {tuple(visit.headers.get_all("Cookie")) for visit in site.visits[1:]} == {("s=1; mine=2",)}


def test_a_body_with_a_secret_is_not_redirected_to_another_origin(client, site, other_site):
    remember("b0dy-secret-77", "API_KEY")
    url = site.page("/a", moved(other_site.url, 307))
    (outcome,) = client(url).all([build_request(url, body={"key": "b0dy-secret-77"})])
    assert (outcome.forbidden, other_site.visits) == (True, [])


@pytest.mark.parametrize(
    "address",
    [
        "127.0.0.1",
        "127.9.9.9",
        "0.0.0.0",
        "10.1.2.3",
        "172.16.0.1",
        "192.168.1.1",
        "169.254.1.1",
        "100.64.0.1",
        "224.0.0.1",
        "255.255.255.255",
        "::",
        "::1",
        "fe80::1%lo",
        "fd00::1",
        "fec0::1",
        "ff02::1",
        "::ffff:127.0.0.1",
        "::10.0.0.1",
        "64:ff9b::10.0.0.1",
        "64:ff9b:1::1",
        "2002:a00:1::",
    ],
)
def test_these_addresses_are_private(address):
    assert addresses.is_private(address)


@pytest.mark.parametrize(
    "address", ["93.184.216.34", "172.32.0.1", "2606:2800::1", "::ffff:93.184.216.34", "64:ff9b::5db8:d822"]
)
def test_these_addresses_are_public(address):
    assert not addresses.is_private(address)


def test_a_host_that_was_public_once_stays_so():
    known = addresses.Addresses()
    known.reached("example.org", "93.184.216.34")
    known.reached("example.org", "10.0.0.1")
    assert known.is_public("example.org")


@pytest.fixture
def public(monkeypatch):
    """A site at 127.0.0.1, which counts as public, beside an `inner` one at 127.0.0.2, which does not."""
    monkeypatch.setattr(addresses, "is_private", lambda address: address != "127.0.0.1")
    with Site() as server:
        yield server


class InnerSite(Site):
    connections = 0

    def server_bind(self):
        self.server_address = ("127.0.0.2", 0)
        super().server_bind()

    def get_request(self):
        self.connections += 1
        return super().get_request()


@pytest.fixture
def inner():
    try:
        server = InnerSite()
    except OSError:
        pytest.skip("this system has one loopback address")
    server.url = f"http://127.0.0.2:{server.server_port}"
    with server:
        yield server


@pytest.mark.parametrize("spelling", ["127.0.0.2", "2130706434", "0x7f.2"])
@pytest.mark.parametrize("kind", ["api", "web_list"])
def test_a_public_host_cannot_lead_to_a_private_address(client, public, inner, spelling, kind):
    hidden = inner.page("/b", "hidden").replace("127.0.0.2", spelling)
    url = public.page("/a", moved(hidden))
    fetcher = client(url, source_type=kind, rate_limit="none")
    for outcome in (fetcher.get(hidden, linked_from=url), fetcher.get(url)):
        assert (outcome.forbidden, outcome.exhausted) == (True, False)
        assert "private address" in outcome.failure
    assert inner.connections == 0
    assert fetcher.get(public.page("/c", "open"), linked_from=url).response.body == b"open"
    assert fetcher.get(hidden).response.body == b"hidden"


def test_an_open_connection_is_no_way_round_the_rule(client, public, inner):
    hidden = inner.page("/b", "hidden")
    fetcher = client([public.url, hidden])
    assert fetcher.get(hidden).failure is None
    assert fetcher.get(hidden, linked_from=public.url).forbidden
    assert len(inner.visits) == 1


def test_a_private_host_loses_its_standing_on_the_way_through_a_public_one(client, public, inner):
    url = inner.page("/a", moved(public.page("/b", moved(inner.page("/c", "hidden")))))
    fetcher = client(url)
    assert fetcher.get(url).forbidden
    assert fetcher.get(inner.url + "/c", linked_from=url).response.body == b"hidden"


def test_the_rule_judges_the_target_and_not_the_proxy(client, public, inner, monkeypatch):
    monkeypatch.setenv("http_proxy", inner.url)
    monkeypatch.setenv("no_proxy", "example.org")
    inner.page("/a", "proxied")
    fetcher = client(public.url)
    assert fetcher.get(public.url + "/a", linked_from=public.url).response.body == b"proxied"
    assert fetcher.get(inner.url + "/a", linked_from=public.url).forbidden


def test_a_public_link_to_another_public_host_opens_a_connection_and_leaves_no_socket_open(client, public, other_site):
    url = public.page("/away", Answer(status=302, headers={"Location": other_site.page("/there", b"there")}))
    assert client(url).get(url).response.body == b"there"
