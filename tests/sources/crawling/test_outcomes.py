import pytest

from seed_assets.config.loading import load_project
from seed_assets.sources.pruning import prune_source
from seed_assets.storage.pruning import Pruner
from tests.support.club import FORM, Club
from tests.support.crawls import TITLE, asked, crawl, issues, page, redirect, serve, titles
from tests.support.folder import fields
from tests.support.site import Answer

KEYED = {"parse_rule": {"fields": fields(url={"selector": "_url"}, title={"selector": "h1"})}, "key": "url"}


def test_a_dead_link_is_listed_with_the_page_that_has_it_also_after_a_replay(folder, site):
    assert crawl(folder, serve(site, a="b", b="dead")).status == "ok"
    assert issues(folder) == [("dead_link", f"{site.url}/dead", f"{site.url}/b")]
    assert folder.collect("pages", mode="replay").requests == 0
    assert issues(folder) == [("dead_link", f"{site.url}/dead", f"{site.url}/b")]


@pytest.mark.parametrize("mode", ["merge", "replace"])
def test_a_failed_page_keeps_its_rows_and_those_behind_it_until_it_is_back(folder, site, mode):
    crawl(folder, serve(site, a="b c", b="behind", c="", behind=""), mode=mode, **KEYED)
    site.page("/b", Answer("oops", 500))
    site.page("/c", page("c2"))
    for run in ("due", "due", "replay"):
        result = folder.collect("pages", mode=run)
        assert result.status == "partial"
        assert "1 page failed" in result.error
        assert titles(folder) == ["a", "b", "behind", "c2"]
        assert issues(folder) == [("failed_page", f"{site.url}/b", f"{site.url}/a")]
        prune_source(folder.root, "pages", Pruner(before=1e12))
    site.page("/b", page("b2"))
    assert folder.collect("pages").status == "ok"
    assert titles(folder) == (["a", "b2", "behind", "c2"] if mode == "merge" else ["a", "b2", "c2"])
    assert issues(folder) == []


@pytest.mark.parametrize(("status", "verdict"), [(404, "failed"), (503, "unavailable")])
def test_a_start_url_that_fails_replaces_nothing(folder, site, status, verdict):
    crawl(folder, serve(site, a="b", b=""), mode="replace")
    site.page("/a", Answer("", status))
    result = folder.collect("pages")
    assert (result.status, str(status) in result.error, titles(folder)) == (verdict, True, ["a", "b"])


def test_a_forbidden_start_url_is_an_error(folder, site):
    site.page("/robots.txt", b"User-agent: *\nDisallow: /")
    result = crawl(folder, serve(site, a=""))
    assert (result.status, "robots.txt" in result.error, asked(site)) == ("failed", True, [])


def test_a_page_without_records_is_no_failure_but_a_crawl_without_any_is(folder, site):
    site.page("/b", "<li>one</li><li>two</li>")
    rule = {"fields": fields(title={"selector": "."})}
    assert crawl(folder, serve(site, a="b"), parse_rule=rule | {"list_selector": "li"}).counts.sound == 2
    assert (
        '"dd" matches nothing'
        in crawl(folder, f"{site.url}/a", "other", parse_rule=rule | {"list_selector": "dd"}).error
    )
    assert "crawl.extract" in crawl(folder, f"{site.url}/a", "third", crawl={"extract": "nowhere"}).error


def test_a_redesign_is_refused(folder, site):
    names = [f"p{n}" for n in range(30)]
    crawl(folder, serve(site, a=" ".join(names), **dict.fromkeys(names, "")), **KEYED)
    for name in names:
        site.page(f"/{name}", "<h2>moved</h2>")
    assert 'the field "title"' in folder.collect("pages").error
    assert titles(folder) == sorted(["a", *names])


def test_new_rules_are_applied_to_the_archive_without_a_request(folder, site):
    crawl(folder, serve(site, a="b", b=""), crawl={"extract": "/b"})
    site.visits.clear()
    folder.source("pages", "crawl", f"{site.url}/a", parse_rule=TITLE)
    assert "1 row would be added" in folder.dry_run()
    folder.collect("pages", mode="replay")
    assert (titles(folder), site.visits) == (["a", "b"], [])


def test_an_unchanged_page_is_not_sent_again_and_still_gives_its_links(folder, site):
    def tagged(visit):
        return Answer("", 304) if visit.headers["If-None-Match"] else Answer(page("a", "b"), headers={"ETag": '"1"'})

    serve(site, b="")
    crawl(folder, site.page("/a", tagged), mode="replace")
    assert folder.collect("pages").counts.sound == 2
    assert folder.values("SELECT status FROM raw.responses WHERE url LIKE '%/a' ORDER BY fetched_at") == [200, 304]


def test_a_date_is_read_by_the_evidence_of_other_pages(folder, site):
    site.page("/b", page("25/03/2024"))
    crawl(
        folder,
        site.page("/a", page("01/02/2024", "b")),
        parse_rule={"fields": fields(title={"selector": "h1", "type": "date"})},
    )
    assert [str(day) for day in titles(folder)] == ["2024-02-01", "2024-03-25"]


def test_files_and_huge_pages_are_left_unread(folder, site):
    def endless(kind):
        def send(visit):
            visit.socket.sendall(f"HTTP/1.1 200 OK\r\nContent-Type: {kind}\r\n\r\n".encode())
            while True:
                visit.socket.sendall(b"<p>" + b"x" * 60_000)

        return send

    site.page("/film", endless("video/mp4"))
    site.page("/huge", endless("text/html"))
    site.page("/data", {"a": 1})
    result = crawl(folder, serve(site, a="film huge data"), crawl={"max_page_size": "1MB"})
    assert (result.status, titles(folder)) == ("partial", ["a"])
    assert "2 skipped" in result.warnings[0]
    assert len(folder.values("SELECT 1 FROM quality.issues WHERE message LIKE '%huge%max_page_size%'")) == 1
    assert max(folder.values("SELECT size FROM raw.responses")) <= 2**16


def test_max_pages_counts_pages_and_not_dead_links(folder, site):
    result = crawl(folder, serve(site, a="dead b c d", b="", c="", d=""), crawl={"max_pages": 3})
    assert (result.status, result.partitions[""].stopped) == ("ok", "reached max_pages")
    assert titles(folder) == ["a", "b", "c"]


def test_an_endless_calendar_ends_and_only_a_chosen_limit_is_a_success(folder, site):
    start = site.page("/day", lambda visit: page(visit.query["n"], f"?n={int(visit.query['n']) + 1}")) + "?n=0"
    result = crawl(folder, start)
    assert (result.status, result.rows, "crawl.max_depth" in result.error) == ("partial", 1001, True)
    result = crawl(folder, start, "near", crawl={"max_depth": 3})
    assert (result.status, result.rows, result.partitions[""].stopped) == ("ok", 4, "reached max_depth")
    folder.write_yaml("config/settings.yaml", {"limits": {"pages": 5}})
    result = crawl(folder, start, "few")
    assert (result.status, result.rows, "limits.pages" in result.error) == ("partial", 5, True)


def test_growing_urls_end(folder, site):
    for depth in range(9):
        site.page("/" + "more/" * depth, page(depth, "more/"))
    assert "crawl.max_repeats" in crawl(folder, f"{site.url}/").error
    assert titles(folder) == ["0", "1", "2", "3"]
    start = site.page("/q", lambda visit: page("q", visit.target + "x" * 500)) + "?x"
    assert "crawl.max_url_length" in crawl(folder, start, "long").error


@pytest.mark.parametrize(
    ("config", "said"),
    [
        ({"crawl": {"include": "("}}, "regular expression"),
        ({"crawl": {"max_dept": 1}}, "max_depth"),
        ({"crawl": {"hosts": "example.org/docs"}}, "not one host"),
        ({"paginate": {"type": "link_header"}}, "crawl.follow"),
        ({"source_type": "web_list", "crawl": {"max_depth": 1}}, "source_type: crawl"),
        ({"crawl": {"rules": [{"match": "x", "parse_rule": {"fields": fields(title="int")}}]}}, "one column"),
    ],
)
def test_mistakes_in_a_crawl_are_found_before_it_runs(folder, config, said):
    source = {"source_type": "crawl", "url": "http://127.0.0.1/", "parse_rule": TITLE}
    folder.write_yaml("config/sources/pages.yaml", source | config)
    (error,) = load_project(folder.root).errors
    assert said in str(error)


def test_a_posted_start_url_and_a_link_to_it_are_two_pages_also_in_a_replay(folder, site):
    start = site.page("/search", lambda visit: page(visit.method, "search"))
    assert crawl(folder, start, form={"q": "x"}).counts.records == 2
    folder.collect("pages", mode="replay")
    assert titles(folder) == ["GET", "POST"]


def test_a_further_host_that_does_not_speak_http_is_a_failure_and_no_skipped_page(folder, site, other_site):
    other_site.page("/robots.txt", lambda visit: visit.socket.sendall(b"this is no HTTP\r\n\r\n"))
    result = crawl(folder, serve(site, a=serve(other_site, z="")), crawl={"hosts": other_site.url})
    assert (result.status, "robots.txt" in result.error) == ("partial", True)


def test_bytes_that_are_sent_as_html_make_no_row_but_wide_text_does(folder, site):
    site.page("/bytes", Answer(bytes(range(7, 256)) + bytes(range(256)) * 9, headers={"Content-Type": "text/html"}))
    site.page("/wide", Answer(page("wide").encode("utf-16"), headers={"Content-Type": "text/html"}))
    assert crawl(folder, serve(site, a="bytes wide")).status == "ok"
    assert titles(folder) == ["a", "wide"]


def test_a_page_that_outgrows_the_limit_keeps_its_rows_and_those_behind_it(folder, site):
    crawl(folder, serve(site, a="b", b="c", c=""), mode="replace", crawl={"max_page_size": "100KB"})
    site.page("/b", page("b", "c") + "<p>more" * 50_000)
    result = folder.collect("pages")
    assert (result.status, "crawl.max_page_size" in result.error, titles(folder)) == ("partial", True, ["a", "b", "c"])


def test_a_page_has_one_row_whatever_its_title_and_its_session_were(folder, site):
    for run in ("1", "2"):
        site.page("/b", f"<title>{run}</title>")
        crawl(folder, site.page("/", redirect(f"/b?sid={run}")), parse_rule=None, crawl={"ignore_params": "sid"})
    assert folder.rows("SELECT url, title FROM sources.pages") == [(f"{site.url}/b", "2")]


def test_a_wall_is_a_failed_page_but_the_login_page_and_an_article_on_walls_are_not(folder, site):
    site.page("/login", page("Log in"))
    site.page("/help", page("Rate limits", "/"))
    start = site.page("/", "<li>one</li>" + page("home", "login", "help", "wall"))
    site.page("/wall", page("Are you a robot?"))
    crawl(folder, start, parse_rule={"list_selector": "li", "fields": fields(title={"selector": "."})})
    assert issues(folder) == [("failed_page", f"{site.url}/wall", start)]


@pytest.mark.parametrize("sent_to", ["/", "/welcome", "{other}/sso/signin?next=1"])
def test_a_login_that_lapses_is_renewed_wherever_the_site_sends_strangers(folder, site, other_site, sent_to):
    def member(visit):
        club.session = "lapsed" if visit.query["n"] == "2" else club.session
        return page(visit.query["n"])

    club, home = Club(site), page("home", *(f"/p?n={n}" for n in range(5)))
    club.refusal = redirect(sent_to.format(other=other_site.url))
    site.page("/p", club.private(member))
    start = site.page("/", lambda visit: home if club.session in visit.headers["Cookie"] else FORM)
    assert crawl(folder, start, auth=club.auth, concurrency=1, crawl={"include": "/p"}).status == "ok"
    assert (titles(folder), other_site.visits) == ([*"01234", "home"], [])


def test_a_cookie_given_by_hand_is_not_logged_out_and_its_lapse_is_a_failure(folder, site):
    start = serve(site, a="logout login b", logout="", login="", b="")
    assert crawl(folder, start, mode="replace", headers={"Cookie": "sid=by-hand"}).status == "ok"
    site.page("/b", redirect("/login?next=/b"))
    result = folder.collect("pages")
    assert (result.status, "renew the Cookie" in result.error) == ("partial", True)
    assert (titles(folder), site.visits_to("/logout")) == (["a", "b", "login"], [])


@pytest.mark.parametrize(
    ("wall", "paths", "status", "said"),
    [
        (page("Down for maintenance"), "a", "failed", 'only says "Down for maintenance"'),
        (page("You have been blocked", "b", "/"), "a", "failed", 'now says "You have been blocked"'),
        (page("Gleich wieder da", "a", "mailto:it@example.org"), "a", "failed", "fell from 2 to 0"),
        (page("Gleich wieder da", "a", "b"), "abc", "failed", "all 2 URLs answer with the same page"),
        (page("Access denied", "a"), "b", "partial", 'now says "Access denied"'),
    ],
)
def test_a_maintenance_page_replaces_nothing(folder, site, wall, paths, status, said):
    links = {"a": "b c", "b": "d", "c": "", "d": ""}
    crawl(folder, serve(site, **links), mode="replace", **KEYED)
    for path in paths:
        site.page(f"/{path}", wall)
    for _ in range(2):
        result = folder.collect("pages")
        assert (result.status, titles(folder)) == (status, [*"abcd"])
        assert said in result.error
    folder.collect("pages", mode="replay")
    assert titles(folder) == [*"abcd"]
    serve(site, **links | {"a": "b"})
    assert (folder.collect("pages").status, titles(folder)) == ("ok", [*"abd"])


def test_one_start_page_that_loses_its_links_keeps_what_lay_behind_it_until_that_is_allowed(folder, site):
    starts = [serve(site, a="b", b=""), serve(site, x="y", y="")]
    crawl(folder, starts, mode="replace")
    site.page("/x", page("Fermé"))
    assert (folder.collect("pages").status, titles(folder)) == ("partial", [*"abxy"])
    for config in ({"allow_empty": True}, {}):
        assert (crawl(folder, starts, mode="replace", **config).status, titles(folder)) == ("ok", ["Fermé", "a", "b"])


def test_an_article_on_walls_may_change(folder, site):
    for text in ("one", "two"):
        site.page("/b", page("Rate limits", "a") + text)
        assert (crawl(folder, serve(site, a="b"), mode="replace").status, titles(folder)) == (
            "ok",
            ["Rate limits", "a"],
        )


def test_a_wall_is_not_the_record_of_a_single_page_either(folder, site):
    folder.source("pages", "web_list", site.page("/", page("Offer")), mode="replace", parse_rule=TITLE)
    folder.collect("pages")
    site.page("/", page("Maintenance"))
    assert ('only says "Maintenance"' in folder.collect("pages").error, titles(folder)) == (True, ["Offer"])
