import base64
import itertools
import stat
import time
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import parse_qsl

import pytest

from seed_assets.config.secrets import redact
from seed_assets.fetching.messages import Request
from tests.support.site import Answer

IN_QUERY = {"type": "api_key", "name": "key", "value": "k+/=1", "in": "query"}


def basic(text):
    return "Basic " + base64.b64encode(text.encode()).decode()


@pytest.mark.parametrize(
    ("keys", "name", "value"),
    [
        ({"auth": {"type": "bearer", "token": "t0ken\n"}}, "Authorization", "Bearer t0ken"),
        ({"auth": {"type": "basic", "username": "zoë", "password": "p:w"}}, "Authorization", basic("zoë:p:w")),
        ({"auth": {"type": "api_key", "name": "X-Key", "value": "k3y"}}, "X-Key", "k3y"),
        ({"headers": {"X-Team": "blue"}}, "X-Team", "blue"),
        ({"headers": {"X-Empty": ""}}, "X-Empty", ""),
    ],
)
def test_credentials_and_headers_reach_the_own_origin_alone(client, site, other_site, keys, name, value):
    back = other_site.page("/b", Answer(status=302, headers={"Location": site.page("/c", "")}))
    url = site.page("/a", Answer(status=302, headers={"Location": back}))
    fetcher = client(url, **keys)
    fetcher.get(url)
    fetcher.get(back, linked_from=url)
    assert [visit.headers[name] for visit in site.visits] == [value] * 3
    assert [visit.headers[name] for visit in other_site.visits] == [None] * 2


def test_origins_that_the_config_names_are_own(client, site, other_site):
    keys = {"headers": {"X-Team": "blue"}}
    detailed = client(site.url, parse_rule={"detail": {"url": other_site.url + "/{id}"}}, **keys)
    detailed.get(other_site.url + "/1", linked_from=site.url)
    templated = client("http://127.0.0.1:{value}/", **keys)
    templated.get(other_site.url + "/2", linked_from=site.url)
    templated.get(other_site.url + "/3")
    assert [visit.headers["X-Team"] for visit in other_site.visits] == ["blue", None, "blue"]


def test_headers_given_with_a_request_replace_the_sources(client, site):
    fetcher = client(site.url, headers={"X-Day": "{start}"})
    fetcher.submit(Request(site.url), 1, {"x-day": "Monday", "user-agent": "mine"})
    fetcher.submit(Request(site.url), 2, {"X-Day": "a\r\nX-Admin: 1"})
    assert "line break" in fetcher.drain()[2].failure
    assert [(v.headers.get_all("X-Day"), v.headers.get_all("User-Agent")) for v in site.visits] == [
        (["Monday"], ["mine"])
    ]


def test_a_login_in_the_url_serves_its_origin_and_is_not_shown(client, site):
    url = site.page("/a", Answer("", 400)).replace("//", "//me:p%40ss@")
    fetcher = client(url)
    outcome = fetcher.get(url)
    fetcher.get(site.url + "/next", linked_from=outcome.response.url)
    assert [visit.headers["Authorization"] for visit in site.visits] == [basic("me:p@ss")] * 2
    assert "me:" not in repr(outcome)


@pytest.mark.parametrize(
    ("query", "sent", "shown"),
    [
        ("", "?key=k%2B%2F%3D1", ""),
        ("?p=a%2cb", "?p=a%2cb&key=k%2B%2F%3D1", "?p=a%2cb"),
        ("?key=k%2B%2F%3D1&p=2", "?p=2&key=k%2B%2F%3D1", "?p=2"),
        ("?key=k+/=1&p=2", "?p=2&key=k%2B%2F%3D1", "?p=2"),
    ],
)
def test_a_key_in_the_query_is_sent_once_and_never_shown(client, site, query, sent, shown):
    url = site.page("/a", "")
    outcome = client(url, auth=IN_QUERY).get(url + query, linked_from=url)
    assert (site.visits[0].target, outcome.response.url) == ("/a" + sent, url + shown)


def test_a_key_that_a_server_copies_into_a_redirect_stays_behind(fetch, site, other_site):
    fetch(
        site.page("/a", lambda v: Answer(status=302, headers={"Location": other_site.url + v.target})) + "?p=1",
        auth=IN_QUERY,
    )
    assert other_site.visits[0].target == "/a?p=1"


class Provider:
    """Each token that it issues ends the one before."""

    def __init__(self, site, refresh_token=None, secret_in_body=False, **extra):
        self.site, self.refresh_token, self.secret_in_body, self.extra = site, refresh_token, secret_in_body, extra
        self.serial, self.valid = itertools.count(1), None
        self.url = site.page("/data", self.data)
        self.auth = {"type": "oauth2", "token_url": site.page("/token", self.token), "client_id": "id"}
        self.auth |= {"client_secret": "s3", "scope": ["a", "b"], "refresh_token": refresh_token}

    def token(self, visit):
        form = dict(parse_qsl(visit.body.decode()))
        in_body = (form.get("client_id"), form.get("client_secret")) == ("id", "s3")
        if not (in_body if self.secret_in_body else visit.headers["Authorization"] == basic("id:s3")):
            return Answer({"error": "invalid_client"}, 401)
        grant = "refresh_token" if self.refresh_token else "client_credentials"
        if (form["grant_type"], form.get("refresh_token"), form["scope"]) != (grant, self.refresh_token, "a b"):
            return Answer({"error": "invalid_grant"}, 400)
        n = next(self.serial)
        self.valid, self.refresh_token = f"access-{n}-x9", self.refresh_token and f"refresh-{n}-x9"
        return {"access_token": self.valid, "refresh_token": self.refresh_token} | self.extra

    def data(self, visit):
        return "data" if visit.headers["Authorization"] == f"Bearer {self.valid}" else Answer("expired", 401)

    @property
    def asked(self):
        return len(self.site.visits_to("/token"))


@pytest.mark.parametrize("in_body", [False, True])
def test_one_token_serves_until_it_is_refused(client, site, in_body):
    provider = Provider(site, secret_in_body=in_body)
    fetcher = client(provider.url, auth=provider.auth, retry={"times": 0})
    for asked in range(1, 6):
        assert [outcome.failure for outcome in fetcher.all([provider.url] * 8)] == [None] * 8
        assert provider.asked == asked + in_body
        assert provider.valid not in redact(provider.valid)
        provider.valid = None


def test_a_token_is_renewed_before_it_expires(client, site):
    provider = Provider(site, expires_in="0.05")
    fetcher = client(provider.url, auth=provider.auth)
    fetcher.get(provider.url)
    asked = provider.asked
    time.sleep(0.06)
    assert fetcher.get(provider.url).earlier == ()
    assert provider.asked > asked


def test_a_rotated_refresh_token_is_stored_privately_before_use(client, site, tmp_path):
    provider, found = Provider(site, "first"), []

    def data(visit):
        (path,) = tmp_path.rglob("tokens.json")
        found.append((stat.S_IMODE(path.stat().st_mode), provider.refresh_token in path.read_text()))
        return provider.data(visit)

    for _ in range(2):
        with client(provider.url, auth=provider.auth) as fetcher:
            assert fetcher.get(site.page("/data", data)).failure is None
    assert found == [(0o600, True)] * 2
    assert [path for path in tmp_path.rglob("*") if path.is_file() and b"access-" in path.read_bytes()] == []


def test_a_new_refresh_token_in_the_config_supersedes_the_stored_one(fetch, site):
    provider = Provider(site, "first")
    assert fetch(provider.url, auth=provider.auth).failure is None
    provider.refresh_token, provider.valid = "reissued", None
    assert fetch(provider.url, auth=provider.auth | {"refresh_token": "reissued"}).failure is None


def test_fetchers_share_a_token_and_renew_it_once(client, site):
    provider = Provider(site, "first")
    fetchers = [client(provider.url, auth=provider.auth) for _ in range(4)]
    with ThreadPoolExecutor(4) as pool:
        for asked in (1, 2):
            batches = pool.map(lambda fetcher: fetcher.all([provider.url] * 5), fetchers)
            assert {outcome.failure for batch in batches for outcome in batch} == {None}
            assert provider.asked == asked
            provider.valid = None


def test_a_server_that_refuses_every_token_does_not_get_endless_renewals(client, site):
    provider = Provider(site)
    outcomes = client(provider.url, auth=provider.auth).all([site.page("/data", Answer("never", 401))] * 20)
    assert all("HTTP 401" in outcome.failure for outcome in outcomes)
    assert provider.asked == 3


def test_a_refused_grant_is_asked_for_once_and_says_why(client, site):
    provider = Provider(site, "first")
    outcomes = client(provider.url, auth=provider.auth | {"refresh_token": "stale"}).all([provider.url] * 20)
    assert all("invalid_grant" in outcome.failure and "`auth`" in outcome.failure for outcome in outcomes)
    assert len(site.visits) == 1


def test_a_token_server_that_is_down_is_retried(fetch, site):
    provider, answers = Provider(site), iter([Answer("down", 503)] * 3)
    site.page("/token", lambda visit: next(answers, None) or provider.token(visit))
    assert fetch(provider.url, auth=provider.auth).exhausted
    assert fetch(provider.url, auth=provider.auth).failure is None


@pytest.mark.parametrize("reply", ["<html>", [], {"access_token": 5}, {"token": "hidden"}, b"\xff"])
def test_a_reply_without_a_token_is_a_clear_failure(fetch, site, reply):
    provider = Provider(site)
    site.page("/token", reply)
    failure = fetch(provider.url, auth=provider.auth).failure
    assert "no access_token" in failure
    assert "hidden" not in failure
