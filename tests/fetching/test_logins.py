import hashlib
import time

import pytest

from seed_assets.config.secrets import redact
from seed_assets.fetching.auth.forms import login_form, shows
from seed_assets.fetching.messages import Request, Response
from tests.support.club import PASSWORD, REFUSALS, Club
from tests.support.folder import fields
from tests.support.site import Answer


def bodies(outcomes):
    return [outcome.failure or outcome.response.body.decode() for outcome in outcomes]


def pages(club, count):
    return [f"{club.url}?n={n}" for n in range(count)], [f"<h1>page {n}</h1>" for n in range(count)]


@pytest.mark.parametrize("refusal", REFUSALS)
def test_a_lapsed_login_is_renewed_once_for_all_requests(client, site, refusal):
    club = Club(site, refusal)
    site.page("/robots.txt", b"User-agent: *\nDisallow: /login\nDisallow: /enter")
    fetcher, (urls, wanted) = client(club.url, auth=club.auth, robots=True, concurrency=8), pages(club, 30)
    for logins in (1, 2, 3, 4):
        assert (bodies(fetcher.all(urls)), club.logins) == (wanted, logins)
        club.session = None


def test_a_session_that_lasts_a_few_requests_loses_no_page(client, site):
    club, seen = Club(site, "redirect"), []

    def page(visit):
        seen.append(visit)
        if len(seen) % 7 == 0:
            club.session = None
        return f"<h1>page {visit.query['n']}</h1>"

    site.page("/p", club.private(page))
    urls, wanted = pages(club, 60)
    assert bodies(client(club.url, auth=club.auth, concurrency=3).all(urls)) == wanted


def test_workers_share_one_session_and_it_leaves_the_disk_with_the_last(client, site, tmp_path):
    club = Club(site)
    workers, (urls, wanted) = [client(club.url, auth=club.auth) for _ in range(3)], pages(club, 10)
    for logins in (1, 2):
        outcomes, deadline = [], time.monotonic() + 30
        for worker in workers:
            for url in urls:
                worker.submit(Request(url), None)
        while any(worker.pending for worker in workers) and time.monotonic() < deadline:
            outcomes += [outcome for worker in workers for _, outcome in worker.poll(0.002)]
        assert (sorted(bodies(outcomes)), club.logins) == (sorted(wanted * 3), logins)
        club.session = None
    (stored,) = tmp_path.rglob("tokens.json")
    assert stored.stat().st_mode & 0o077 == 0
    for worker in workers:
        assert stored.exists()
        worker.__exit__()
    assert not stored.exists()


@pytest.mark.parametrize(
    ("answer", "cause"),
    [(None, "showed its form again"), (Answer("Bad password", 403), "Bad password"), (Answer(status=422), "HTTP 422")],
)
def test_a_refused_login_is_tried_once_and_fails_every_request(client, site, answer, cause):
    club = Club(site)
    if answer:
        site.page("/enter", answer)
    auth = club.auth | {"fields": {"usr": "ann", "pw": "wr0ng-horse"}}
    failures = bodies(client(club.url, auth=auth).all([club.url] * 9) + client(club.url, auth=auth).all([club.url]))
    assert all(cause in each and "`auth.fields`" in each and "no input usr" in each for each in failures)
    assert (len(site.visits_to("/enter")), site.visits_to("/p")) == (1, [])


@pytest.mark.parametrize("refusal", REFUSALS)
def test_a_login_that_does_not_help_is_not_repeated_for_ever(client, site, refusal):
    club = Club(site, refusal)
    site.page("/p", club.refusal)
    outcomes = client(club.url, auth=club.auth).all([club.url] * 20)
    assert all("even after a fresh login" in outcome.failure for outcome in outcomes)
    assert not any(b"<form" in each.body for outcome in outcomes for each in (outcome.response, *outcome.earlier))
    assert club.logins == 2


def test_a_page_that_the_account_may_not_see_fails_alone(client, site):
    club = Club(site)
    urls, wanted = pages(club, 10)
    first, *rest = bodies(client(club.url, auth=club.auth).all([site.page("/admin", Answer("no", 403)), *urls]))
    assert ("HTTP 403" in first, rest, club.logins) == (True, wanted, 2)


@pytest.mark.parametrize(
    ("page", "cause"), [("<p>nothing</p>", "has no form"), (Answer(status=404), "404"), (Answer(status=500), "500")]
)
def test_a_login_page_without_a_form_says_so(fetch, site, page, cause):
    club = Club(site)
    site.page("/login", page)
    outcome = fetch(club.url, auth=club.auth)
    assert (cause in outcome.failure, outcome.exhausted) == (True, cause == "500")


def test_neither_password_nor_cookie_goes_to_another_origin(client, fetch, site, other_site):
    club = Club(site)
    client(club.url, auth=club.auth).get(other_site.page("/x", "x"), linked_from=club.url)
    assert "Cookie" not in other_site.visits.pop().headers
    site.page("/enter", Answer(status=307, headers={"Location": other_site.url}))
    assert "secret" in fetch(club.url, auth=club.auth | {"fields": {"pw": "x1"}}).failure
    site.page("/login", f'<form method=post action="{other_site.url}"><input name=pw type=password></form>')
    assert "another origin" in fetch(club.url, auth=club.auth | {"fields": {"pw": "x2"}}).failure
    assert other_site.visits == []


def test_links_to_the_login_and_logout_pages_are_passed_over(client, site):
    club = Club(site)
    links = [Request(site.url + path, linked_from=club.url) for path in ("/logout", "/?do=sign_out", "/login")]
    assert all(outcome.forbidden for outcome in client(club.url, auth=club.auth).all(links))
    assert (site.visits_to("/logout"), club.logins) == ([], 1)


def test_no_password_or_session_is_stored_with_the_pages(folder, site):
    club = Club(site)
    site.page("/p", club.private(lambda visit: f"<h1>{visit.headers['Cookie']} {PASSWORD}</h1>"))
    folder.source("s", "web_list", club.url, auth=club.auth, parse_rule={"fields": fields(said={"selector": "h1"})})
    assert folder.collect("s").status == "ok"
    assert folder.values("SELECT said FROM sources.s") == ["sid=${session_cookie} ${password}"]
    assert folder.values("SELECT url FROM raw.responses") == [club.url]
    assert redact("?page=1&who=ann") == "?page=1&who=ann"


def test_a_session_that_changes_with_each_page_is_not_stored_either(folder, site):
    club, given = Club(site), []

    def rotating(visit):
        given.append(hashlib.md5(visit.target.encode() + club.session.encode()).hexdigest())
        club.session = given[-1]
        said = f"<h1>{club.session} 0123456789abcdef0</h1>"
        cookie = f"last_author=0123456789abcdef0\r\nSet-Cookie: sid={club.session}; Path=/"
        return Answer(said, headers={"Set-Cookie": cookie})

    site.page("/p", club.private(rotating))
    urls, rule = [f"{club.url}?n={n}" for n in range(70)], {"fields": fields(said={"selector": "h1"})}
    folder.source("s", "web_list", urls, auth=club.auth, parse_rule=rule, concurrency=1)
    assert folder.collect("s").status == "ok"
    assert folder.values("SELECT said FROM sources.s") == ["${session_cookie} 0123456789abcdef0"]
    assert [redact(given[0]), redact(given[-2])] == [given[0], "${session_cookie}"]


def page_of(html, url="http://a.test/x/login"):
    return Response(url, 200, 0, 0, {"content-type": "text/html"}, html.encode())


@pytest.mark.parametrize(
    ("html", "url", "body"),
    [
        ("<form><input name=pw></form>", "/x/login", "pw=p"),
        ("<base href=/y/><form action=in><input name=pw></form>", "/y/in", "pw=p"),
        ("<form id=f action=/in></form><input form=f type=hidden name=t value=1>", "/in", "t=1&pw=p"),
        ("<table><form><tr><td><input type=hidden name=t value=1></td></tr></form></table>", "/x/login", "t=1&pw=p"),
        (
            "<form><input type=checkbox name=a checked><input type=checkbox name=b><input name=c disabled>"
            "<select name=d><option>x<option selected value=y>Y</select><textarea name=e>z</textarea>"
            "<input type=submit name=f value=1><input type=submit name=g value=2></form>",
            "/x/login",
            "a=on&d=y&e=z&f=1&pw=p",
        ),
    ],
)
def test_a_form_is_sent_as_a_browser_would(html, url, body):
    request = login_form(page_of(html), {"pw": "p"}).filled({"pw": "p"})
    assert (request.method, request.url, request.body) == ("POST", "http://a.test" + url, body.encode())


def test_another_form_with_a_password_is_no_sign_of_a_lapse():
    inputs = "<input name=mail><input name=pw type=password>"
    login = login_form(page_of(f"<form action=/in>{inputs}</form>"), {"pw": "p"}).likeness
    assert shows(page_of(f"<form action='/in?next=1'>{inputs}</form>"), login)
    assert not shows(page_of(f"<form action=/change-mail>{inputs}</form>"), login)
    assert not shows(page_of(f"<form action=/in>{inputs}<input name=new></form>"), login)
