import socket
import time

import pytest
from hypothesis import given
from hypothesis import strategies as st

from seed_assets.config.access import Retry
from seed_assets.config.secrets import remember
from seed_assets.fetching.budgets.pauses import pause_asked
from seed_assets.fetching.messages import Request, Response
from seed_assets.fetching.retries import backoff
from tests.support.fleet import eventually
from tests.support.site import Answer

NOW = 1_700_000_000  # Tue, 14 Nov 2023 22:13:20 GMT


def first(answer, then="fine"):
    answers = iter([answer])
    return lambda visit: next(answers, then)


def test_waits_double_up_to_a_minute():
    assert [backoff(n, Retry()) for n in (0, 1, 2, 3, 4, 5, 6, 5000)] == [1, 2, 4, 8, 16, 32, 60, 60]


@pytest.mark.parametrize("status", [408, 429, 500, 503, 599, 409])
def test_a_passing_failure_is_retried(fetch, site, status):
    outcome = fetch(site.page("/a", first(Answer("no", status))), retry={"first_wait": 0.01, "statuses": [409]})
    assert (outcome.failure, outcome.response.body) == (None, b"fine")
    assert [attempt.status for attempt in outcome.earlier] == [status]


@pytest.mark.parametrize("status", [300, 400, 401, 403, 404, 410])
def test_a_lasting_failure_is_not(fetch, site, status):
    outcome = fetch(site.page("/a", Answer({"error": "why"}, status)))
    assert f"{site.url}/a: HTTP {status}" in outcome.failure
    assert "why" in outcome.failure
    assert (outcome.exhausted, len(site.visits)) == (False, 1)


def test_retries_run_out(fetch, site):
    outcome = fetch(site.page("/a", Answer("", 500)), retry={"times": 3, "first_wait": 0.02})
    assert (outcome.exhausted, len(outcome.earlier), len(site.visits)) == (True, 3, 4)
    assert site.visits[3].time - site.visits[2].time >= 0.08


def test_a_port_that_nobody_listens_on_is_retried(fetch):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        outcome = fetch(f"http://127.0.0.1:{unused.getsockname()[1]}/", timeout={"connect": 0.2})
    assert (outcome.exhausted, len(outcome.earlier), outcome.response.status) == (True, 1, 0)


def test_an_excerpt_is_short_plain_and_redacted(fetch, site):
    remember("excerpt-canary-91", "API_KEY")
    page = "<html><style>p {}</style><p>Bad &amp;\n\x1b[2J\u202e " + "x" * 175 + " excerpt-canary-91 " + "y" * 9999
    failure = fetch(site.page("/a", Answer(page, 400))).failure
    assert "(Bad & " in failure
    assert "excerpt-" not in failure
    assert failure.isprintable()
    assert len(failure) < 300


@pytest.mark.parametrize(
    ("status", "headers", "seconds"),
    [
        (429, {"retry-after": "7"}, 7),
        (429, {"retry-after": "7, 7"}, 7),
        (503, {"retry-after": "Tue, 14 Nov 2023 22:13:50 GMT"}, 30),
        (503, {"retry-after": "Tue Nov 14 22:13:50 2023"}, 30),
        (503, {"retry-after": "Mon, 01 Jan 2001 00:00:09 GMT", "date": "Mon, 01 Jan 2001 00:00:00 GMT"}, 9),
        (503, {"retry-after": "Mon, 01 Jan 2001 00:00:00 GMT"}, 0),
        (429, {"retry-after": "soon"}, None),
        (429, {"retry-after": "-5"}, None),
        (200, {"retry-after": "7"}, None),
        (200, {"x-ratelimit-remaining": "0", "x-ratelimit-reset": str(NOW + 40)}, 40),
        (403, {"x-rate-limit-remaining": "0", "x-rate-limit-reset": str(NOW * 1000 + 500)}, 0.5),
        (200, {"x-ratelimit-remaining": "0.0", "x-ratelimit-reset": "2023-11-14T22:13:25Z"}, 5),
        (200, {"x-ratelimit-remaining": "1", "x-ratelimit-reset": "40"}, None),
        (200, {"x-ratelimit-remaining": "0"}, None),
        (200, {"ratelimit-remaining": "0", "ratelimit-reset": "12"}, 12),
        (200, {"ratelimit": "limit=10, remaining=0, reset=3"}, 3),
        (200, {"ratelimit": '"day";r=10;t=999, "burst";r=0;t=4'}, 4),
    ],
)
def test_the_pause_that_a_reply_asks_for(status, headers, seconds):
    assert pause_asked(Response("", status, NOW, 0, headers)) == seconds


@given(
    st.text() | st.from_regex(r"[0-9]{1,30}|Mon, [0-9]{1,3} Jan [0-9]{1,22} 00:00:00 [+-][0-9]{1,9}", fullmatch=True)
)
def test_any_header_gives_a_sensible_pause_or_none(text):
    pause = pause_asked(Response("", 429, NOW, 0, {"retry-after": text, "date": text, "ratelimit": text}))
    assert pause is None or pause >= 0


@pytest.mark.parametrize(
    "answer",
    [
        Answer("", 429, {"Retry-After": "0.3"}),
        Answer("", 403, {"X-RateLimit-Remaining": "0", "X-RateLimit-Reset": "0.3"}),
        Answer("fine", 200, {"RateLimit-Remaining": "0", "RateLimit-Reset": "0.3"}),
    ],
)
def test_a_pause_holds_the_whole_host(client, site, answer):
    url = site.page("/a", first(answer))
    assert [outcome.failure for outcome in client(url, concurrency=1).all([url, url])] == [None] * 2
    assert site.visits[1].time - site.visits[0].time >= 0.3


def test_a_pause_holds_no_other_host(client, site, other_site):
    url, elsewhere = site.page("/a", first(Answer("", 429, {"Retry-After": "600"}))), other_site.page("/b", "fine")
    fetcher = client([url, elsewhere], concurrency=1, retry={"times": 0})
    assert fetcher.get(url).exhausted
    fetcher.submit(Request(url), "held")
    fetcher.submit(Request(elsewhere), "free")
    assert [ticket for ticket, _ in eventually(lambda: fetcher.poll(1))] == ["free"]
    assert len(site.visits) == 1


def test_a_pause_holds_other_fetchers_too(fetch, site):
    url = site.page("/a", first(Answer("", 429, {"Retry-After": "0.3"})))
    assert fetch(url, retry={"times": 0}).exhausted
    assert fetch(url).failure is None
    assert site.visits[1].time - site.visits[0].time >= 0.3


def test_the_caller_can_see_why_nothing_moves(client, site):
    fetcher = client(site.url)
    assert fetcher.get(site.page("/a", Answer(headers={"RateLimit": "remaining=0, reset=600"}))).failure is None
    assert fetcher.paused_for == 0
    fetcher.submit(Request(site.url), None)
    assert fetcher.poll(0) == []
    assert 500 < fetcher.paused_for <= 600


def test_a_pause_past_the_limit_fails_at_once_and_asks_no_more(client, fetch, site):
    url = site.page("/a", first(Answer("", 429, {"Retry-After": int(time.time()) + 86400})))
    outcomes = client(url, concurrency=1).all([url] * 3)
    assert all(outcome.exhausted and "`retry.max_wait`" in outcome.failure for outcome in outcomes)
    assert "HTTP 429" in outcomes[0].failure
    assert len(site.visits) == 1
    assert fetch(url).failure is None
