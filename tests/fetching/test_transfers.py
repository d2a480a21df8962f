import gzip
import os
import resource
import socket
import threading
import time
import zlib

import pytest
import trustme

from seed_assets.fetching import bodies
from seed_assets.fetching.building import build_request
from seed_assets.fetching.messages import Request
from tests.support.site import Answer, SecureSite

ONCE = {"times": 0}
OK = b"HTTP/1.1 200 OK\r\n"


def raw(start, drops=(), every=0.02, linger=0):
    def page(visit):
        visit.socket.sendall(start)
        for drop in drops:
            time.sleep(every)
            visit.socket.sendall(drop)
        time.sleep(linger)

    return page


@pytest.fixture
def spool(tmp_path, monkeypatch):
    monkeypatch.setattr(bodies, "IN_MEMORY", 1000)
    return lambda: list(tmp_path.glob("data/state/spool/*"))


def test_a_reply_has_its_body_headers_and_time(client, site):
    url = site.page(
        "/a",
        raw(b"HTTP/1.1 103 Early Hints\r\nLink: <x>\r\n\r\n" + OK + b"Link: <a>\r\nLINK: <b>\r\nX: caf\xe9\r\n\r\nhi"),
    )
    outcome = client(url).get(url + "#part")
    response = outcome.response
    assert (outcome.failure, response.url, response.status, response.body) == (None, url, 200, b"hi")
    assert response.headers == {"link": "<a>, <b>", "x": "café"}
    assert response.fetched_at == pytest.approx(time.time(), abs=30)
    assert site.visits[0].headers["User-Agent"].startswith("seed-assets/")


def test_requests_start_in_order_on_one_connection(client, site):
    url = site.page("/a", lambda visit: visit.query["n"])
    outcomes = client(url, concurrency=1).all(f"{url}?n={n}" for n in range(30))
    assert [int(o.response.body) for o in outcomes] == [int(v.query["n"]) for v in site.visits] == list(range(30))
    assert len({visit.socket for visit in site.visits}) == 1


def test_a_handle_keeps_nothing_of_its_last_request(client, site):
    url = site.page("/a", [])
    sent = [
        build_request(url, body={"a": 1}),
        Request(url),
        build_request(url, method="PUT", body="é\0x"),
        Request(url, "POST"),
    ]
    client(url, concurrency=1).all(sent)
    assert [(v.method, v.body, v.headers["Content-Type"]) for v in site.visits] == [
        ("POST", b'{"a":1}', "application/json"),
        ("GET", b"", None),
        ("PUT", "é\0x".encode(), None),
        ("POST", b"", None),
    ]


@pytest.mark.parametrize(
    ("given", "sent"),
    [
        ("/a?s=1%2c2&t=%7E+[]{}|'&&u", "/a?s=1%2c2&t=%7E+[]{}|'&&u"),
        ("/a b/é?q=中", "/a%20b/%C3%A9?q=%E4%B8%AD"),
        ("?a", "/?a"),
    ],
)
def test_a_url_is_changed_only_where_it_could_not_be_sent(fetch, site, given, sent):
    fetch(site.url + given)
    assert site.visits[0].target == sent


@pytest.mark.parametrize(
    "url",
    [
        "http://",
        "http://a b/",
        "http://127.0.0.1:99999/",
        "http://[::1/",
        pytest.param("http://127.0.0.1/" + "a" * 300_000, id="long"),
    ],
)
def test_what_is_no_url_fails_alone(client, site, url):
    bad, good = client(site.url).all([url, site.page("/a", [])])
    assert "no valid URL" in bad.failure
    assert good.failure is None


@pytest.mark.parametrize(
    ("coding", "packed"),
    [("gzip", gzip.compress(b"hi")), ("deflate", zlib.compress(b"hi")), ("br", b"\x8b\x00\x80hi\x03")],
    ids=["gzip", "deflate", "br"],
)
def test_bodies_are_decompressed(fetch, site, coding, packed):
    url = site.page("/a", Answer(packed, headers={"Content-Encoding": coding}))
    assert fetch(url, headers={"Accept-Encoding": "zstd"}).response.body == b"hi"
    assert coding in site.visits[0].headers["Accept-Encoding"]


@pytest.mark.parametrize(
    "sent",
    [
        b"",
        OK + b"Content-Type: text/csv\r\n",
        OK + b"Content-Length: 9\r\n\r\na,b\n",
        OK + b"Transfer-Encoding: chunked\r\n\r\n4\r\na,b\n\r\n",
        OK + b"Content-Encoding: gzip\r\n\r\n" + gzip.compress(str(list(range(999))).encode(), mtime=0)[:900],
    ],
    ids=["nothing", "headers", "length", "chunks", "gzip"],
)
def test_a_reply_that_is_cut_off_is_retried_and_never_taken_for_whole(fetch, site, sent):
    outcome = fetch(site.page("/a", raw(sent)))
    assert outcome.exhausted
    assert "cut off" in outcome.failure or "without a reply" in outcome.failure
    assert len(site.visits) == 2


@pytest.mark.parametrize(
    ("page", "timeout", "key"),
    [
        (raw(b"", linger=60), {"read": 0.1}, "read"),
        (raw(OK + b"Content-Length: 9\r\n\r\na", linger=60), {"read": 0.1}, "read"),
        (raw(OK, [b"X: y\r\n"] * 3000), {"total": 0.15}, "total"),
        (raw(OK + b"X: ", [b"y"] * 3000), {"total": 0.15}, "total"),
        (raw(OK + b"\r\n", [b"y"] * 3000), {"total": 0.15}, "total"),
    ],
)
def test_a_server_that_stalls_or_drips_is_given_up(fetch, site, page, timeout, key):
    outcome = fetch(site.page("/a", page), timeout=timeout, retry=ONCE)
    assert outcome.exhausted
    assert f"`timeout.{key}`" in outcome.failure


def test_a_content_encoding_that_names_no_compression_is_ignored(fetch, site):
    outcome = fetch(site.page("/a", Answer(b"a,b", headers={"Content-Encoding": "UTF-8"})), retry=ONCE)
    assert (outcome.failure, outcome.response.body) == (None, b"a,b")


def test_a_handshake_that_never_ends_meets_the_connect_timeout(fetch):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        outcome = fetch(f"https://127.0.0.1:{silent.getsockname()[1]}/", timeout={"connect": 0.1}, retry=ONCE)
    assert "`timeout.connect`" in outcome.failure
    assert outcome.response.status == 0


def test_a_download_has_a_lowest_speed_in_place_of_a_total(fetch, site):
    options = {"source_type": "file", "timeout": {"read": 1}, "retry": ONCE}
    assert "bytes a second" in fetch(site.page("/slow", raw(OK + b"\r\n", [b"y"] * 3000)), **options).failure
    steady = site.page("/steady", raw(OK + b"\r\n", [b"y" * 1000] * 170))
    assert len(fetch(steady, **options).response.body) == 170_000
    assert "`timeout.total`" in fetch(steady, **options | {"timeout": {"total": 0.1}}).failure


def test_a_busy_caller_is_neither_a_timeout_nor_latency(client, site):
    def answers_once_the_caller_is_back(visit):
        back.wait(60)
        return b"hi"

    back, url = threading.Event(), site.page("/a", answers_once_the_caller_is_back)
    fetcher = client(url, timeout={"total": 2}, retry=ONCE)
    fetcher.submit(Request(url), "a")
    while not site.visits:
        assert fetcher.poll(0.02) == []
    time.sleep(2.5)
    assert fetcher.poll(0.02) == []
    back.set()
    response = fetcher.drain()["a"].response
    assert (response.body, response.error) == (b"hi", None)
    assert response.latency_ms < 2500


@pytest.mark.parametrize("status", [200, 302, 500])
@pytest.mark.parametrize(("kind", "key"), [("api", "reply_bytes"), ("file", "file_bytes")])
def test_the_size_limit_counts_inflated_bytes_of_any_reply(fetch, site, spool, status, kind, key):
    bomb = Answer(gzip.compress(bytes(2_000_000)), status, {"Content-Encoding": "gzip", "Location": "/b"})
    outcome = fetch(site.page("/a", bomb), source_type=kind, settings={"limits": {key: 100_000}})
    assert f"`limits.{key}`" in outcome.failure
    assert (len(site.visits), outcome.exhausted, spool()) == (1, False, [])


def test_a_promised_size_past_the_limit_is_refused_unread(fetch, site):
    outcome = fetch(site.page("/a", raw(OK + b"Content-Length: 99999999999\r\n\r\n", linger=60)))
    assert "`limits.reply_bytes`" in outcome.failure


def test_a_large_body_is_a_file_for_the_receiver(fetch, site, spool):
    content = os.urandom(300_000)
    response = fetch(site.page("/a", content)).response
    assert (response.temporary, response.body.read_bytes(), spool()) == (True, content, [response.body])


def test_no_spooled_file_outlives_a_failure_or_the_fetcher(client, fetch, site, spool):
    start = OK + b"Content-Length: 9999\r\n\r\n" + bytes(5000)
    assert fetch(site.page("/cut", raw(start))).exhausted
    assert fetch(site.page("/error", Answer(bytes(5000), 404))).response.body == bytes(5000)
    with client(site.url) as fetcher:
        fetcher.submit(Request(site.page("/stall", raw(start, linger=5))), None)
        while not spool():
            assert fetcher.poll(0.01) == []
    assert spool() == []


def test_an_interrupt_in_mid_transfer_is_not_swallowed(fetch, site, monkeypatch):
    def interrupted(self, chunk):
        raise KeyboardInterrupt

    monkeypatch.setattr(bodies.Body, "write", interrupted)
    with pytest.raises(KeyboardInterrupt):
        fetch(site.page("/a", "hi"))


def test_a_disk_that_takes_no_more_is_a_clear_failure(client, site, spool):
    url = site.page("/a", bytes(3_000_000))
    fetcher, before = client(url), resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (2_000_000, before[1]))
    try:
        outcome = fetcher.get(url)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)
    assert "cannot be written to" in outcome.failure
    assert (len(site.visits), spool()) == (1, [])


def test_bandwidth_is_capped_and_the_wait_is_no_timeout(client, site):
    url = site.page("/a", bytes(100_000))
    fetcher = client(url, settings={"bandwidth": 150_000}, timeout={"total": 2})
    started = time.monotonic()
    assert [outcome.failure for outcome in fetcher.all([url] * 5)] == [None] * 5
    assert time.monotonic() - started > 2.6
    assert len(site.visits) == 5


def test_a_conditional_request_may_be_answered_with_304(client, site):
    url = site.page("/a", Answer(status=304))
    fetcher = client(url)
    assert fetcher.get(url, etag='W/"1"', last_modified="Mon, 01 Jan 2024 00:00:00 GMT").failure is None
    assert site.visits[0].headers["If-None-Match"] == 'W/"1"'
    assert site.visits[0].headers["If-Modified-Since"] == "Mon, 01 Jan 2024 00:00:00 GMT"
    assert "304" in fetcher.get(url).failure


def test_user_agents_take_turns(client, site):
    client(site.url, user_agent=["a", "b"], concurrency=1).all([site.url] * 3)
    assert [visit.headers["User-Agent"] for visit in site.visits] == ["a", "b", "a"]


def test_the_proxy_of_the_environment_is_used_unless_the_host_is_exempt(fetch, site, other_site, monkeypatch):
    url = site.page("/a", "direct")
    other_site.page("/a", "proxied")
    monkeypatch.setenv("http_proxy", other_site.url)
    monkeypatch.setenv("no_proxy", "example.org")
    assert fetch(url).response.body == b"proxied"
    monkeypatch.setenv("no_proxy", "127.0.0.0/8")
    assert fetch(url).response.body == b"direct"


@pytest.fixture
def authority(tmp_path, monkeypatch):
    for name in ("REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "SSL_CERT_FILE", "SSL_CERT_DIR"):
        monkeypatch.delenv(name, raising=False)
    made = trustme.CA()
    made.cert_pem.write_to_path(tmp_path / "ca.pem")
    return made


@pytest.mark.parametrize("variable", ["REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "SSL_CERT_FILE"])
def test_a_certificate_must_come_from_a_trusted_authority(fetch, authority, tmp_path, monkeypatch, variable):
    with SecureSite(authority.issue_cert("127.0.0.1")) as secure:
        url = secure.page("/a", "hi")
        refused = fetch(url)
        monkeypatch.setenv(variable, str(tmp_path / "ca.pem"))
        assert fetch(url).response.body == b"hi"
    assert "certificate is not trusted" in refused.failure
    assert not refused.exhausted


def test_a_certificate_for_another_host_is_refused(fetch, authority, tmp_path, monkeypatch):
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "ca.pem"))
    with SecureSite(authority.issue_cert("example.org")) as secure:
        assert "certificate" in fetch(secure.page("/a", "hi")).failure
        assert secure.visits == []


def test_credentials_follow_an_upgrade_to_https_but_no_downgrade(fetch, site, authority, tmp_path, monkeypatch):
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "ca.pem"))
    auth = {"type": "bearer", "token": "t0ken"}
    with SecureSite(authority.issue_cert("127.0.0.1")) as secure:
        fetch(site.page("/up", Answer(status=301, headers={"Location": secure.page("/a", "")})), auth=auth)
        fetch(secure.page("/down", Answer(status=301, headers={"Location": site.page("/b", "")})), auth=auth)
    assert secure.visits_to("/a")[0].headers["Authorization"] == "Bearer t0ken"
    assert "Authorization" not in site.visits_to("/b")[0].headers
