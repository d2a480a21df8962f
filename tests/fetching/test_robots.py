import pytest

from tests.support.site import Answer

PAGES = {"source_type": "web_list"}


@pytest.mark.parametrize(
    ("robots", "allowed"),
    [
        ("\ufeffUser-agent: *\nDisallow: /a", False),
        (b"# caf\xe9\rUser-agent: *\rDisallow: /*.html$", False),
        ("User-agent: *\nDisallow: /\nAllow: /a", True),
        ("User-agent: *\nDisallow: /\n\nUser-agent: Seed-Assets\nDisallow: /b", True),
        ("User-agent: other\nDisallow: /", True),
        pytest.param("#" * 510_000 + "\nUser-agent: *\nDisallow: /\n" + "#" * 3_000_000, False, id="huge"),
        pytest.param("User-agent: *\nDisallow: /b\n" + "#" * 3_000_000, True, id="huge but open"),
        ("<html>Welcome</html>", True),
        (Answer("Disallow: /", 403), True),
        (Answer(status=302, headers={"Location": "/robots.txt"}), True),
        (Answer(status=429), False),
        (Answer(status=503), False),
        (None, False),
    ],
)
def test_what_robots_txt_allows(fetch, site, robots, allowed):
    site.page("/robots.txt", robots)
    outcome = fetch(site.page("/a.html", "page"), **PAGES)
    assert (outcome.forbidden, len(site.visits_to("/a"))) == (not allowed, allowed)
    assert outcome.failure is None if allowed else "robots.txt" in outcome.failure


def test_a_site_that_is_down_has_run_out_of_retries(fetch, site):
    site.page("/robots.txt", Answer(status=500))
    outcome = fetch(site.url, **PAGES)
    assert outcome.exhausted
    assert "HTTP 500" in outcome.failure


def test_it_is_fetched_once_and_the_order_holds(client, site):
    client(site.url, concurrency=1, **PAGES).all(f"{site.url}/{n}" for n in range(4))
    assert [visit.path for visit in site.visits] == ["/robots.txt", "/0", "/1", "/2", "/3"]


@pytest.mark.parametrize(
    ("keys", "obeyed"), [({}, False), ({"robots": True}, True), (PAGES | {"robots": False}, False)]
)
def test_only_sources_that_obey_it_ask_for_it(fetch, site, keys, obeyed):
    fetch(site.url, **keys)
    assert len(site.visits_to("/robots.txt")) == obeyed


def test_every_hop_is_checked_against_its_own_origins_rules(fetch, site, other_site):
    other_site.page("/robots.txt", Answer(status=301, headers={"Location": "/rules"}))
    other_site.page("/rules", "User-agent: *\nDisallow: /b")
    outcome = fetch(site.page("/a", Answer(status=302, headers={"Location": other_site.url + "/b"})), **PAGES)
    assert (outcome.forbidden, other_site.visits_to("/b")) == (True, [])


def test_the_group_for_the_users_own_agent_applies(fetch, site):
    site.page("/robots.txt", "User-agent: mybot\nDisallow: /")
    assert fetch(site.url, user_agent="Mozilla/5.0 (compatible; MyBot/2)", **PAGES).forbidden


def test_crawl_delay_spaces_the_requests(client, site):
    site.page("/robots.txt", "User-agent: *\nCrawl-delay: 0.1")
    fetcher = client(site.url, rate_limit="none", **PAGES)
    times = [outcome.response.fetched_at for outcome in fetcher.all([site.url] * 4)]
    assert times[-1] - times[0] > 0.25


def test_a_crawl_delay_of_days_is_a_failure_and_no_hang(fetch, site):
    site.page("/robots.txt", "User-agent: *\nCrawl-delay: 604800")
    assert "604800 s between requests" in fetch(site.url, **PAGES).failure
