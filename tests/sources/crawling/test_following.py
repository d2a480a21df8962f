import gzip
import shutil
import threading
import time

import pytest

from tests.support.crawls import TITLE, asked, asked_once, crawl, issues, page, redirect, serve, titles
from tests.support.folder import fields
from tests.support.site import Answer, trusted_site


def sitemap(*urls, root="urlset", entry="url"):
    entries = "".join(f"<{entry}><loc> {url} </loc></{entry}>" for url in urls)
    return f'<?xml version="1.0"?><{root} xmlns="http://www.sitemaps.org/schemas/sitemap/0.9">{entries}</{root}>'


def test_every_spelling_of_a_link_is_one_page_and_other_hosts_are_left_alone(folder, site, other_site):
    spellings = "b ./b#top /x/../b %62 b?  c?x=1&y=2 c?y=2&x=1 mailto:a@example.org javascript:go() http://[bad"
    result = crawl(folder, serve(site, a=f"{spellings} {serve(other_site, z='')}", b="a", c=""))
    assert (result.status, result.counts.sound, result.requests) == ("ok", 3, 3)
    assert titles(folder) == ["a", "b", "c"]
    assert other_site.visits == []


def test_one_relative_link_means_another_page_in_another_folder(folder, site):
    for name in ("x", "y"):
        site.page(f"/{name}/", page(name, "leaf", "?p=2"))
        site.page(f"/{name}/leaf", page(f"{name} leaf"))
    site.page("/based", '<img src="pixel"><base href="/z/">' + page("based", "leaf"))
    site.page("/z/leaf", page("z leaf"))
    crawl(folder, serve(site, a="x/ y/ based"))
    assert titles(folder) == ["a", "based", "x", "x leaf", "y", "y leaf", "z leaf"]
    assert {"/x/?p=2", "/y/?p=2"} <= set(asked(site))


def test_a_crawl_without_a_parse_rule_lists_urls_and_titles(folder, site):
    site.page("/b", "<title>Second</title>")
    crawl(folder, serve(site, a="b"), parse_rule=None)
    assert folder.rows("SELECT url, title FROM sources.pages ORDER BY 1") == [
        (f"{site.url}/a", None),
        (f"{site.url}/b", "Second"),
    ]


def test_include_exclude_and_extract_choose_pages(folder, site):
    start = serve(site, home="list item3 about", list="item1 item2", item1="", item2="", item3="", about="")
    crawl(folder, start, crawl={"include": ["list", "item"], "exclude": "item3", "extract": "item"})
    assert titles(folder) == ["item1", "item2"]
    assert sorted(asked(site)) == ["/home", "/item1", "/item2", "/list"]


def test_ignored_parameters_are_dropped_from_links(folder, site):
    crawl(
        folder,
        serve(site, a="b?utm_source=x&n=1 b?n=1&SID=9 b;sid=4?n=1", b=""),
        crawl={"ignore_params": ["utm_*", "sid"]},
    )
    assert asked(site) == ["/a", "/b?n=1"]


@pytest.mark.parametrize(
    ("settings", "order"),
    [({}, "a b c d e f"), ({"order": "depth"}, "a b d e c f"), ({"priorities": {"/[cf]$": 5}}, "a c f b d e")],
)
def test_pages_are_fetched_in_the_order_asked_for(folder, site, settings, order):
    crawl(folder, serve(site, a="b c", b="d e", c="f", d="", e="", f=""), crawl=settings, concurrency=1)
    assert asked(site) == [f"/{name}" for name in order.split()]


def test_depth_is_the_shortest_distance_even_if_that_way_is_found_last(folder, site):
    start = serve(site, a="slow b", b="c", c="old", d="e", e="f", f="g", g="")
    site.page("/old", redirect("/d"))
    reached = threading.Event()
    site.page("/e", lambda _: (reached.set(), page("e", "f"))[1])
    site.page("/slow", lambda _: (reached.wait(60), time.sleep(0.05), page("slow", "old"))[2])
    assert crawl(folder, start, crawl={"max_depth": 4}).status == "ok"
    assert titles(folder) == ["a", "b", "c", "d", "e", "f", "slow"]
    assert asked_once(site)


def test_redirects_give_no_page_twice_and_do_not_leave_the_hosts(folder, site, other_site):
    start = serve(site, a="b to_b to_c away", b="", c="c to_c")
    site.page("/to_b", redirect("/b"))
    site.page("/to_c", redirect("/c"))
    site.page("/away", redirect(serve(other_site, z="")))
    result = crawl(folder, start)
    assert (result.status, result.counts.records) == ("ok", 3)
    assert asked_once(site)
    assert other_site.visits == []
    assert issues(folder) == [("skipped_page", f"{site.url}/away", start)]


def test_a_redirect_that_only_sets_a_cookie_is_followed_back(folder, site):
    site.page("/gate", redirect("/b", **{"Set-Cookie": "in=1"}))
    site.page("/b", lambda visit: page("b") if visit.headers.get("Cookie") else redirect("/gate"))
    assert crawl(folder, serve(site, a="b")).status == "ok"
    assert titles(folder) == ["a", "b"]


@pytest.mark.parametrize("links", ["x", "x y"])
def test_a_redirect_loop_is_a_failed_page(folder, site, links):
    site.page("/x", redirect("/y"))
    site.page("/y", redirect("/x"))
    result = crawl(folder, serve(site, a=links))
    assert result.status == "partial"
    assert "in a loop" in result.error


def test_a_start_url_that_redirects_to_another_host_says_what_to_do(folder, site, other_site):
    result = crawl(folder, site.page("/", redirect(serve(other_site, z=""))))
    assert result.status == "failed"
    assert "crawl.hosts" in result.error


def test_a_start_url_may_move_to_its_www_twin_which_gets_no_credentials(folder, site):
    bare, www = (f"http://{name}:{site.server_port}" for name in ("localhost", "www.localhost"))  # libcurl's loopback
    links = {"a": ["b", f"{bare}/c"], "b": [f"{bare}/a"], "c": ["d"], "d": []}

    def on_www(visit):
        name = visit.path[1:]
        return page(name, *links[name]) if "www" in visit.headers["Host"] else redirect(www + visit.path)

    site.pages |= {f"/{name}": on_www for name in links}
    result = crawl(folder, f"{bare}/a", auth={"type": "bearer", "token": "t0ken"}, rate_limit="none")
    assert (result.status, result.counts.records, titles(folder)) == ("ok", 4, ["a", "b", "c", "d"])
    assert all(("www" in visit.headers["Host"]) != ("Authorization" in visit.headers) for visit in site.visits)
    site.page("/map.xml", sitemap(f"{www}/c"))
    crawl(folder, f"{bare}/map.xml", "mapped", rate_limit="none")
    assert titles(folder, "mapped") == ["c", "d"]
    site.page("/stays", page("stays", f"{www}/d"))
    crawl(folder, f"{bare}/stays", "home")
    assert titles(folder, "home") == ["stays"]


def test_a_start_url_may_move_to_https(folder, site, monkeypatch):
    with trusted_site(folder.root, monkeypatch) as secure:
        site.page("/c", redirect(f"{secure.url}/c"))
        result = crawl(folder, site.page("/", redirect(serve(secure, a="b", b=f"a {site.url}/c", c=""))))
    assert (result.status, result.counts.records, titles(folder)) == ("ok", 3, ["a", "b", "c"])


def test_a_page_that_only_sends_the_browser_on_gives_no_row(folder, site):
    def refreshing(to):
        return f'<meta http-equiv="Refresh" content="{to}">'

    site.page("/b", refreshing("0; url=/b") + page("b"))
    site.page("/c", refreshing("600; url=/z") + page("c"))
    site.page("/d", f"<noscript>{refreshing('0;url=/z')}</noscript>" + page("d"))
    crawl(folder, site.page("/", refreshing(f"0;URL='{serve(site, a='b c d', z='')}'") + page("moved")))
    assert titles(folder) == ["a", "b", "c", "d"]
    assert folder.collect("pages", mode="replay").counts.records == 4


def test_a_query_is_spelled_in_the_encoding_of_its_page(folder, site):
    html = page("城市列表", "/京?c=北京").encode("gbk")
    crawl(folder, site.page("/", Answer(html, headers={"Content-Type": "text/html; charset=gbk"})))
    assert asked(site) == ["/", "/%E4%BA%AC?c=%B1%B1%BE%A9"]


@pytest.mark.parametrize(("robots", "found"), [(None, "a b c list"), (False, "a b c list no")])
def test_robots_txt_closes_pages_but_hints_to_search_engines_do_not(folder, site, robots, found):
    serve(site, b="", c="", no="")
    site.page("/robots.txt", b"User-agent: *\nDisallow: /no")
    site.page("/list", '<meta name="robots" content="noindex, nofollow">' + page("list", "c"))
    start = site.page("/a", page("a", "list", "no") + '<a rel="next nofollow" href="b">b</a>')
    assert crawl(folder, start, robots=robots).status == "ok"
    assert titles(folder) == found.split()


def test_robots_txt_is_an_index_of_the_sitemaps_that_it_names(folder, site):
    listing = sitemap(serve(site, a="")).replace("?>", f"?><!-- {'licence ' * 500}-->")
    site.page("/old.xml", redirect(site.page("/map.xml", listing)))
    start = site.page("/robots.txt", f"User-agent: *\r\nDisallow: /x\r\nSitemap: {site.url}/old.xml\r\n".encode())
    assert crawl(folder, start, crawl={"include": "/a$"}).status == "ok"
    assert titles(folder) == ["a"]


@pytest.mark.parametrize(("broken", "status"), [("/part", "partial"), ("/index.xml", "failed")])
def test_a_page_in_the_place_of_a_sitemap_loses_no_rows(folder, site, broken, status):
    parts = site.page("/part", sitemap(serve(site, a=""))), site.page("/other", sitemap(serve(site, b="")))
    crawl(folder, site.page("/index.xml", sitemap(*parts, root="sitemapindex", entry="sitemap")), mode="replace")
    site.page(broken, page("Back soon"))
    result = folder.collect("pages")
    assert (result.status, "no sitemap" in result.error, titles(folder)) == (status, True, ["a", "b"])


def test_sitemaps_and_their_indexes_are_start_urls(folder, site, other_site):
    serve(site, a="deeper", b="", c="", deeper="")
    one = site.page("/one.xml", sitemap(f"{site.url}/a", serve(other_site, z="")))
    two = site.page("/two.xml.gz", gzip.compress(sitemap(f"{site.url}/b", f"{site.url}/a").encode()))
    three = site.page("/three.txt", f"{site.url}/c\r\n".encode())
    index = site.page("/index.xml", sitemap(one, two, three, "/index.xml", root="sitemapindex", entry="sitemap"))
    assert crawl(folder, index, crawl={"max_depth": 0, "max_pages": 3, "include": "/[a-z]+$"}).status == "ok"
    assert titles(folder) == ["a", "b", "c"]
    assert other_site.visits == []


def test_a_folder_of_files_is_crawled_without_leaving_it(folder):
    folder.write("private.html", page("private"))
    folder.write("site/sub/index.html", page("sub", "../index.html", "../../private.html", "/etc/hostname"))
    assert crawl(folder, folder.write("site/index.html", page("home", "sub/"))).status == "ok"
    assert titles(folder) == ["home", "sub"]


def test_rules_lead_from_site_to_site_and_credentials_stay_at_home(folder, site, other_site, monkeypatch):
    monkeypatch.setenv("CRAWL_TOKEN", "a1b2c3d4e5f6g7h8i9")
    maker = other_site.page(
        "/maker", '<b>Acme</b><i>since 1901</i><a href="/more">x</a><a id=x href="/maker?t=${CRAWL_TOKEN}">'
    )
    site.page("/item", f'<h1>Anvil</h1><p>12</p><a class="maker" href="{maker}">by</a><a href="/not">x</a>')
    item = fields(name={"selector": "h1"}, price={"selector": "p", "type": "int", "required": True})
    firm = fields(name={"selector": "b", "case": "upper"}, since={"selector": "i", "regex": r"(\d+)", "type": "int"})
    rules = [
        {"match": "/item", "follow": "a.maker", "parse_rule": {"fields": item}},
        {"match": "/maker", "follow": "#x", "parse_rule": {"fields": firm}},
        {"match": "/never", "parse_rule": {"fields": fields(other={"selector": "u"})}},
    ]
    config = {"crawl": {"hosts": other_site.url, "rules": rules}, "auth": {"type": "bearer", "token": "${CRAWL_TOKEN}"}}
    assert crawl(folder, serve(site, a="item"), parse_rule=None, **config).status == "ok"
    query = "SELECT name, price, since, _suspect FROM sources.pages ORDER BY 1"
    assert folder.rows(query) == [("ACME", None, 1901, False), ("Anvil", 12, None, False)]
    assert (asked(site), asked(other_site)) == (["/a", "/item"], ["/maker"])
    assert all(visit.headers["Authorization"] for visit in site.visits)
    assert not any(visit.headers["Authorization"] for visit in other_site.visits)
    assert folder.collect("pages", mode="replay").counts.sound == 2
    assert "since 1901" in folder.seed("why", "pages", "name=ACME").stdout


def test_a_stalled_host_holds_up_no_other(folder, site, other_site):
    ended = threading.Event()
    waited = []
    other_site.page("/stall", lambda _: (waited.append(ended.wait(60)), page("stall"))[1])
    serve(site, **{f"p{n}": f"p{n + 1}" for n in range(10)})
    site.page("/p10", lambda _: (ended.set(), page("last"))[1])
    stalling = " ".join(f"{other_site.url}/stall?n={n}" for n in range(40))
    crawl(folder, serve(site, a=f"{stalling} p0"), crawl={"hosts": other_site.url})
    assert waited == [True] * 40


def test_sources_that_share_a_seen_set_keep_their_own_pages_from_run_to_run(folder, site):
    serve(site, a="both x", b="both y", both="", x="", y="")
    for _ in range(2):
        for id in "ab":
            crawl(folder, f"{site.url}/{id}", id, crawl={"seen": "shop"}, mode="replace")
        assert (titles(folder, "a"), titles(folder, "b")) == (["a", "both", "x"], ["b", "y"])
    serve(site, a="x")
    folder.collect("a")
    folder.collect("b")
    assert (titles(folder, "a"), titles(folder, "b")) == (["a", "x"], ["b", "both", "y"])


def test_a_preview_crawls_just_far_enough_and_stores_nothing(folder, site):
    site.page("/p", lambda visit: page(f"p{visit.query['n']}", f"?n={int(visit.query['n']) + 1}"))
    folder.source("pages", "crawl", f"{site.url}/p?n=1", parse_rule=TITLE)
    assert "p3" in folder.seed("preview", "pages").stdout
    assert len(site.visits) < 50
    assert not list(folder.root.rglob("*.parquet")) + list(folder.root.rglob("frontier*"))


def test_follow_may_name_a_part_of_a_link_and_is_reported_if_it_matches_none(folder, site):
    serve(site, b="")
    start = site.page("/a", '<h1>a</h1><a href="b"><b><i class="next">more</i></b></a>')
    assert crawl(folder, start, crawl={"follow": ".next"}).warnings == ()
    assert titles(folder) == ["a", "b"]
    assert '".nxt" matches no link' in crawl(folder, start, crawl={"follow": ".nxt"}).warnings[0]


def test_an_empty_sitemap_is_named_as_the_cause(folder, site):
    assert "its sitemaps list none" in crawl(folder, site.page("/map.xml", sitemap())).error


@pytest.mark.skipif(not shutil.which("chromium"), reason="there is no chromium on PATH")
def test_a_drawn_crawl_follows_its_scripts_within_its_hosts_and_is_replayed(folder, site, other_site):
    for name, to in {"old": "/b", "back": "/a", "away": serve(other_site, z="")}.items():
        site.page(f"/{name}", f"<script>location.replace('{to}')</script>")
    serve(site, b="")
    start = site.page("/a", f"<body><script>document.body.innerHTML = {page('a', 'old', 'back', 'away')!r}</script>")
    assert crawl(folder, start, render={"wait_for": "h1"}).status == "ok"
    assert folder.collect("pages", mode="replay").counts.records == 2
    assert (titles(folder), asked_once(site), other_site.visits) == (["a", "b"], True, [])
    assert issues(folder) == [("skipped_page", f"{site.url}/away", start)]


@pytest.mark.parametrize(("concurrency", "second"), [(1, "/item"), (2, "/list")])
def test_a_link_that_leads_on_goes_before_its_pages_records_unless_the_order_is_exact(
    folder, site, concurrency, second
):
    start = serve(site, home="item list", item="", list="")
    crawl(folder, start, crawl={"extract": "item", "max_pages": 2}, concurrency=concurrency, allow_empty=True)
    assert asked(site) == ["/home", second]
