import json
import select
import shutil
import socket
import subprocess
import sys
import threading
import time

import psutil
import pytest

from seed_assets.fetching import addresses
from seed_assets.fetching.browser import launching
from seed_assets.sources.fingerprints import RequestPrints
from tests.support.club import FORM, Club
from tests.support.fleet import eventually
from tests.support.folder import fields
from tests.support.proxies import Proxy
from tests.support.site import Answer

needs_browser = pytest.mark.skipif(not shutil.which("chromium"), reason="there is no chromium on PATH")
H1 = {"wait_for": "h1"}


def app(script):
    """A page whose heading is what the body of an async function returns."""
    show = "said => document.body.innerHTML = `<h1>${said}</h1>`"
    return f"<body><script>(async () => {{{script}}})().catch(() => 'refused').then({show})</script></body>"


def reads(url):
    return app(f"return (await fetch('{url}')).text()")


def heading(outcome):
    assert outcome.failure is None
    return outcome.response.body.decode().rpartition("<h1>")[2].partition("</h1>")[0]


def script(text):
    return Answer(text, headers={"Content-Type": "text/javascript"})


def moved(url):
    return Answer(status=302, headers={"Location": url})


@needs_browser
def test_a_page_comes_back_as_its_scripts_drew_it(client, site):
    site.page("/data", moved(site.page("/data2", "données")))
    site.page("/echo", lambda visit: f"{visit.body.decode()} {visit.headers['X-Mine']} {visit.headers['Cookie']}")
    post = (
        "document.cookie = 'js=1'; return (await fetch('/echo', {method: 'POST', body: 'b', headers: {'X-Mine': 'm'}}))"
    )
    legacy = Answer(app("return '北京'").encode("gbk"), headers={"Content-Type": "text/html; charset=gbk", "ETag": "x"})
    site.page("/go", moved(site.page("/there/", app("return location.pathname"))))
    pages = {
        site.page("/a", reads("/data")): "données",
        site.page("/b", app(post + ".text()")): "b m js=1",
        site.page("/c", legacy): "北京",
        site.page("/d", app("return location.hash")) + "#/view": "#/view",
        site.page("/e", "<script>location = '/go'</script>"): "/there/",
    }
    fetcher = client(site.url, render=H1)
    outcomes = fetcher.all(pages)
    assert [heading(outcome) for outcome in outcomes] == list(pages.values())
    assert {outcome.response.headers["content-type"] for outcome in outcomes} == {"text/html; charset=utf-8"}
    assert ("etag" in outcomes[2].response.headers, outcomes[4].response.url) == (False, site.url + "/there/")
    fetcher.get(site.url + "/c", etag="x")
    assert "If-None-Match" not in site.visits_to("/c")[-1].headers
    assert fetcher.get(site.page("/list", [1])).response.body == b"[1]"
    assert "HTTP 404" in fetcher.get(site.url + "/missing").failure


@needs_browser
def test_without_a_selector_a_page_is_taken_when_it_comes_to_rest(fetch, site):
    site.page("/slow", lambda visit: time.sleep(0.8) or "late")
    assert heading(fetch(site.page("/a", reads("/slow")), render=True)) == "late"


@needs_browser
def test_pages_are_drawn_side_by_side_and_fetch_a_script_once(client, site):
    together = threading.Barrier(3, timeout=20)
    site.page("/meet", lambda visit: str(together.wait()))
    site.page("/lib.js", script("var x"))
    url = site.page("/a", "<script src=/lib.js></script>" + reads("/meet"))
    fetcher = client(url, render=H1, user_agent=["a", "b", "c"], timeout={"read": 25})
    assert sorted(map(heading, fetcher.all([url] * 3))) == ["0", "1", "2"]
    assert sorted(visit.headers["User-Agent"] for visit in site.visits_to("/meet")) == ["a", "b", "c"]
    asked = len(site.visits_to("/lib.js"))
    assert heading(fetcher.get(site.page("/b", "<script src=/lib.js></script>" + app("return 'x' in self")))) == "true"
    assert len(site.visits_to("/lib.js")) == asked


@needs_browser
def test_a_page_that_is_never_drawn_fails_alone_and_says_why(client, site):
    site.page("/robots.txt", b"User-agent: *\nDisallow: /private")
    site.page("/down", Answer(status=500))
    pages = [
        site.page("/a", "<script src=/private.js></script>"),
        site.page("/b", "<script>while (true);</script>"),
        site.page("/c", reads("/down")),
        site.page("/d", app("return 'fine'.repeat(9999)")),
    ]
    render, settings = {"wait_for": "h1:contains(fine)", "timeout": 4}, {"limits": {"reply_bytes": 9999}}
    fetcher = client(site.url, settings, render=render, robots=True)
    never, endless = fetcher.all(pages[:2])
    down, huge = client(site.url, settings, render=render | {"timeout": 25}, robots=True).all(pages[2:])
    assert all(words in never.failure for words in ("h1:contains(fine)", "`render.wait_for`", "robots.txt"))
    assert "`render.timeout`" in endless.failure
    assert ("HTTP 500" in down.failure, down.exhausted, len(site.visits_to("/down"))) == (True, True, 2)
    assert "`limits.reply_bytes`" in huge.failure
    assert site.visits_to("/private") == []
    fine = site.page("/e", app("return 'fine'"))
    assert heading(eventually(lambda: not (outcome := fetcher.get(fine)).failure and outcome)) == "fine"


@needs_browser
def test_a_selector_that_is_none_says_so(fetch, site):
    assert "`render.wait_for` is no CSS" in fetch(site.page("/a", "<p>"), render={"wait_for": "p[["}).failure


@needs_browser
def test_requests_of_a_page_keep_to_the_budget_and_the_proxy_and_their_wait_is_no_time_out(fetch, site):
    site.page("/n", Answer("n", headers={"Connection": "close"}))
    page = app("await Promise.all([...'12345678'].map(n => fetch('/n?' + n))); return 'all'")
    began = time.monotonic()
    with Proxy() as proxy:
        url = site.page("/a", Answer(page, headers={"Connection": "close"}))
        assert heading(fetch(url, render=H1 | {"timeout": 6}, rate_limit="1/s", proxy=proxy.url)) == "all"
    assert (site.visits[-1].time - began > 7.9, proxy.served) == (True, 9)


@needs_browser
def test_credentials_serve_the_own_pages_alone(client, site, other_site):
    club = Club(site)
    site.page("/data", club.private(lambda visit: "secret " + visit.headers["X-Key"]))
    other_site.page("/lib.js", script(""))
    own = site.page("/a", club.private(f"<script src={other_site.url}/lib.js></script>" + reads("/data")))
    fetcher = client(own, render=H1, auth=club.auth, headers={"X-Key": "k"})
    assert heading(fetcher.get(own)) == "secret k"
    site.page("/open", "open")
    foreign = other_site.page("/b", reads(site.url + "/open"))
    assert heading(fetcher.get(foreign, linked_from=own)) == "refused"
    for visit in (*other_site.visits, *site.visits_to("/open")):
        assert ("Cookie" in visit.headers, "X-Key" in visit.headers) == (False, False)


@needs_browser
@pytest.mark.parametrize(
    "asking", ["location = '/login'", f"document.body.innerHTML = `{FORM}`"], ids=["goes", "draws"]
)
def test_a_script_that_asks_for_the_login_gets_a_new_one(client, site, asking):
    club = Club(site)
    club.refusal = f"<body><script>{asking.replace('<', '<`+`')}</script>"
    url = site.page("/a", club.private(app("return 'inside'")))
    fetcher = client(url, render=True, auth=club.auth)
    assert heading(fetcher.get(url)) == "inside"
    club.session = None
    assert (heading(fetcher.get(url)), club.logins) == ("inside", 2)
    outcome = fetcher.get(site.page("/never", club.refusal))
    assert ("login" in outcome.failure, outcome.forbidden) == (True, False)


@needs_browser
def test_a_request_that_outlasts_its_page_gives_its_place_back(client, site):
    over = threading.Event()
    site.page("/news", lambda visit: over.wait(60) and "")
    url = site.page("/a", app("fetch('/news'); await new Promise(go => setTimeout(go, 500)); return 'drawn'"))
    keys = {"concurrency": 1, "timeout": {"read": 60}}
    assert heading(client(url, render=H1, **keys).get(url)) == "drawn"
    assert client(url, **keys).get(url).failure is None
    over.set()


@needs_browser
def test_a_forbidden_script_is_not_passed_over_unless_a_selector_shows_that_the_page_is_whole(fetch, site):
    site.page("/robots.txt", b"User-agent: *\nDisallow: /app.js")
    url = site.page("/a", "<h1>shell</h1><script src=/app.js></script>")
    assert "robots.txt" in fetch(url, render=True, robots=True).failure
    assert heading(fetch(url, render=H1, robots=True)) == "shell"


@needs_browser
def test_the_browser_has_no_way_round_the_fetcher(client, site, tmp_path, monkeypatch):
    monkeypatch.setattr(addresses, "is_private", lambda address: address != "127.0.0.1")
    (tmp_path / "mine.txt").write_text("mine")
    with socket.create_server(("127.0.0.2", 0)) as inner:
        place = "{}:{}".format(*inner.getsockname())
        site.page("/jump", moved(f"http://{place}/"))
        site.page("/worker.js", script(f"new WebSocket('ws://{place}'); fetch('http://{place}/')"))
        markup = f"""<img src=/picture.png><video src=/picture.mp4></video><link rel=preconnect href=http://{place}>
            <link rel=prefetch href=http://{place}/p><iframe src=http://{place}/></iframe><iframe src=/jump></iframe>"""
        tries = f"""new WebSocket('ws://{place}'); new Worker('/worker.js'); window.open('http://{place}/');
            navigator.sendBeacon('http://{place}/'); navigator.serviceWorker.register('/picture.js').catch(() => 0);
            await new Promise(go => setTimeout(go, 1000));
            const urls = ['http://{place}/', '/jump', '{(tmp_path / "mine.txt").as_uri()}'];
            return (await Promise.allSettled(urls.map(url => fetch(url, {{mode: 'no-cors'}})))).map(r => r.status)"""
        fetcher = client(site.url, render=H1)
        outcome = fetcher.get(site.page("/a", markup + app(tries).replace("innerHTML =", "innerHTML +=")))
        assert heading(outcome) == "rejected,rejected,rejected"
        assert fetcher.get(site.page("/b", f"<script>location = 'http://{place}/'</script>")).forbidden
        assert (select.select([inner], [], [], 0)[0], site.visits_to("/picture")) == ([], [])


@needs_browser
def test_a_drawn_page_is_archived_and_replayed(folder, site):
    url = site.page("/a", Answer(app("return 'é'").encode("cp1252"), headers={"Content-Type": "text/html"}))
    rule = {"fields": fields(title={"selector": "h1"})}
    folder.source("s", "web_list", url, render=H1, parse_rule=rule, source_encoding="windows-1252")
    assert folder.collect("s").status == folder.collect("s", mode="replay").status == "ok"
    assert (folder.values("SELECT title FROM sources.s"), len(site.visits_to("/a"))) == (["é"], 1)


def test_how_a_page_is_drawn_is_part_of_its_request(folder):
    def fingerprint(render):
        folder.source("s", "web_list", "https://example.org/", render=render)
        return RequestPrints(folder.load().sources["s"]).of({})

    assert len({fingerprint(render) for render in (False, True, H1, H1 | {"timeout": 60})}) == 3


WORKER = """
import json, sys
from pathlib import Path
from seed_assets.config.loading import load_project
from seed_assets.fetching.fetcher import Fetcher, Request

project = load_project(Path(sys.argv[1]))
with Fetcher(project, project.sources["s"]) as fetcher:
    while url := input():
        fetcher.submit(Request(url), None)
        while fetcher.pending:
            for _, outcome in fetcher.poll(1):
                print(json.dumps(outcome.failure), flush=True)
"""


@needs_browser
def test_a_browser_or_driver_that_dies_is_replaced_and_one_whose_worker_dies_ends(folder, site):
    url = site.page("/a", app("return 1"))
    folder.source("s", "web_list", url, render=H1)
    words = [sys.executable, "-c", WORKER, folder.root]
    with subprocess.Popen(words, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as worker:

        def draw():
            print(url, file=worker.stdin, flush=True)
            assert json.loads(worker.stdout.readline()) is None

        try:
            draw()
            (driver,) = psutil.Process(worker.pid).children()
            for browser in driver.children():
                browser.kill()
            draw()
            (driver,) = psutil.Process(worker.pid).children()
            orphans = driver.children(recursive=True)
            driver.kill()
            draw()
            (driver,) = psutil.Process(worker.pid).children()
            family = [*orphans, driver, *driver.children(recursive=True)]
        finally:
            worker.kill()

    def is_alive(process):
        try:
            return process.status() != psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return False

    deadline = time.monotonic() + 20
    while any(map(is_alive, family)):
        assert time.monotonic() < deadline
        time.sleep(0.05)


def test_a_missing_browser_or_library_names_the_fix(fetch, site, monkeypatch):
    url = site.page("/a", "<p>")
    assert "no program" in fetch(url, render=True, settings={"browser": "nowhere/chrome"}).failure
    assert "does not start" in fetch(url, render=True, settings={"browser": "false"}).failure
    monkeypatch.setenv("PATH", "")
    assert "`browser` in settings.yaml" in fetch(url, render=True).failure
    monkeypatch.setattr(launching, "find_spec", lambda name: None)
    assert 'extra "browser"' in fetch(url, render=True).failure


@needs_browser
@pytest.mark.parametrize("call", ["replaceState", "pushState"])
def test_a_page_that_shows_another_pages_url_keeps_its_record(folder, site, call):
    site.page("/", '<h1>home</h1><a href="/a">a</a> <a href="/shop/b">b</a>')
    site.page("/a", f"""<script>history.{call}(null, "", "/shop/b")</script><h1>a</h1><a href="c">c</a>""")
    site.page("/shop/b", "<h1>b</h1>")
    site.page("/shop/c", "<h1>c</h1>")
    rule = {"fields": fields(url={"selector": "_url"}, title={"selector": "h1"})}
    folder.source("s", "crawl", site.url + "/", render=H1 | {"timeout": 120}, parse_rule=rule, key="url")
    assert folder.collect("s").error is None
    paths = {"/": "home", "/a": "a", "/shop/b": "b", "/shop/c": "c"}
    assert dict(folder.rows("SELECT url, title FROM sources.s")) == {site.url + p: t for p, t in paths.items()}
