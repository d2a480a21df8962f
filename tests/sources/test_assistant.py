import random

import psutil
import pytest

from seed_assets.sources import assistant
from tests.support.folder import fields

ITEMS = 60
RULE = {
    "list_selector": "li",
    "fields": fields(link={"selector": "a", "attr": "href"}),
    "detail": {
        "url": "{link}",
        "fields": fields(n={"selector": "b", "type": "int"}, up={"selector": "a", "attr": "href", "type": "url"}),
    },
}


def assistants():
    return [child for child in psutil.Process().children() if "serve(" in " ".join(child.cmdline())]


@pytest.fixture
def reads(monkeypatch):
    """What the assistant gave for each page. It starts at the first, and the walk waits until it is ready."""
    given, read, start = [], assistant.Assistant.read, assistant.Assistant._start

    async def noting(self, *args):
        asked = read(self, *args)
        given.append(found := asked and await asked)
        return found

    def starting(self):
        start(self)
        self._line.poll(60)

    monkeypatch.setattr(assistant, "BUSY_SECONDS", 0)
    monkeypatch.setattr(assistant, "BUSY_SHARE", 0)
    monkeypatch.setattr(assistant.Assistant, "read", noting)
    monkeypatch.setattr(assistant.Assistant, "_start", starting)
    return given


@pytest.fixture
def shop(folder, site):
    for n in range(ITEMS):
        site.page(f"/item/{n}", f'<base href="/base/{n}/"><b>{n}</b><a href="up">up</a>')
    url = site.page("/list", "".join(f'<li><a href="item/{n}">x</a></li>' for n in range(ITEMS)))
    folder.source("s", "web_list", url, parse_rule=RULE)
    folder.write_yaml("config/settings.yaml", {"workers": 2})
    return [(n, f"{site.url}/base/{n}/up") for n in range(ITEMS)]


def test_pages_that_the_assistant_reads_give_the_same_rows(folder, shop, reads):
    assert folder.collect("s").status == "ok"
    assert folder.rows("SELECT n, up FROM sources.s ORDER BY n") == shop
    assert len(list(filter(None, reads))) == ITEMS
    assert assistants() == []


def test_a_page_that_the_assistant_cannot_read_has_its_usual_error(folder, site, shop, reads):
    site.page("/item/7", b"%PDF-1.7")
    assert f"{site.url}/item/7: the body is not JSON, HTML" in folder.collect("s").error
    assert reads.count(None) == 1


def test_the_worker_reads_on_alone_when_its_assistant_dies(folder, site, shop, reads):
    page = site.pages["/item/30"]
    site.page("/item/30", lambda _: [child.kill() for child in assistants()] and page)
    assert folder.collect("s").status == "ok"
    assert folder.rows("SELECT n, up FROM sources.s ORDER BY n") == shop
    assert reads[-1] is None


def test_pages_of_many_times_the_shared_memory_each_keep_their_own_text(folder, site, shop, reads):
    chance = random.Random(1)
    for n in range(ITEMS):
        filler = "x" * chance.randrange(900_000)
        site.page(f"/item/{n}", f'<base href="/base/{n}/"><!--{filler}--><b>{n}</b><a href="up">up</a>')
    folder.source("s", "web_list", f"{site.url}/list", parse_rule=RULE, concurrency=3)
    assert folder.collect("s").status == "ok"
    assert folder.rows("SELECT n, up FROM sources.s ORDER BY n") == shop
    assert len(list(filter(None, reads))) > ITEMS / 2


def test_the_worker_reads_on_alone_when_its_assistant_stalls(folder, site, shop, reads, monkeypatch):
    page = site.pages["/item/30"]

    def freezing(_):
        monkeypatch.setattr(assistant, "_PATIENCE", 0.2)
        return [child.suspend() for child in assistants()] and page

    site.page("/item/30", freezing)
    assert folder.collect("s").status == "ok"
    assert folder.rows("SELECT n, up FROM sources.s ORDER BY n") == shop
    assert assistants() == []


def test_a_replay_has_an_assistant_too(folder, shop, reads):
    folder.collect("s")
    reads.clear()
    assert folder.collect("s", mode="replay").status == "ok"
    assert folder.rows("SELECT n, up FROM sources.s ORDER BY n") == shop
    assert len(list(filter(None, reads))) == ITEMS


def test_a_crawl_and_its_replay_give_the_same_rows_with_an_assistant(folder, site, shop, reads):
    site.page("/item/5", '<meta http-equiv="refresh" content="0; url=/moved/item/5"><b>-1</b>')
    site.page("/moved/item/5", '<base href="/base/5/"><b>5</b><a href="up">up</a>')
    rule = {"fields": RULE["detail"]["fields"]}
    folder.source("s", "crawl", f"{site.url}/list", crawl={"follow": "li a", "extract": "/item/"}, parse_rule=rule)
    for mode, pages in (("due", ITEMS + 2), ("replay", ITEMS + 1)):
        reads.clear()
        assert folder.collect("s", mode=mode).status == "ok"
        assert folder.rows("SELECT n, up FROM sources.s ORDER BY n") == shop
        assert len(list(filter(None, reads))) == pages
        assert assistants() == []


def test_a_single_worker_has_no_assistant(folder, shop, reads):
    folder.write_yaml("config/settings.yaml", {"workers": 1})
    assert folder.collect("s").rows == ITEMS
    assert reads == []
