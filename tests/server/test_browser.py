"""The catalogue in a real browser. A script error, a breach of the policy or a request elsewhere fails any test."""

import os
import shutil
import socket
import time
import zipfile
from concurrent.futures import ThreadPoolExecutor

import pytest
from playwright.sync_api import expect, sync_playwright

from seed_assets.storage import heartbeats
from tests.support.folder import Folder
from tests.support.publishing import goods, write_package

CHROMIUM = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
pytestmark = pytest.mark.skipif(not CHROMIUM, reason="no Chromium on PATH")

MARKUP = "<img src=x onerror=alert(1)>'</textarea><script>alert(2)</script>"


class FolderBesidePlaywright(Folder):
    def collect(self, id):
        """On another thread, since Playwright keeps an event loop running on this one."""
        with ThreadPoolExecutor(1) as pool:
            return pool.submit(super().collect, id).result()


@pytest.fixture
def folder(tmp_path):
    return FolderBesidePlaywright(tmp_path)


@pytest.fixture(scope="module")
def browser():
    expect.set_options(timeout=30_000)
    with sync_playwright() as playwright:
        loopback_only = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost"
        yield playwright.chromium.launch(executable_path=CHROMIUM, args=[loopback_only, "--no-proxy-server"])


@pytest.fixture
def page(browser, served):
    faults = []
    with browser.new_context(base_url=served.url) as context:
        page = context.new_page()
        page.on("pageerror", faults.append)
        page.on("console", lambda said: "Content Security Policy" in said.text and faults.append(said.text))
        page.on("dialog", lambda box: box.accept() if box.type == "confirm" else (faults.append(box), box.dismiss()))
        page.on("request", lambda request: "//127.0.0.1:" in request.url or faults.append(request.url))
        yield page
    assert faults == []


def enter(page, token, path="/"):
    page.goto(path)
    page.get_by_label("Token").fill(token)
    press(page, "Sign in")


def press(within, name):
    within.get_by_role("button", name=name, exact=True).click()


def follow(page, name):
    page.get_by_role("link", name=name).first.click()


def test_an_analyst_finds_reads_downloads_and_follows_a_dataset(shop, served, page):
    shop.settings(smtp={"host": "127.0.0.1"})
    shop.publish("1,绿茶,3\n2,rice,5\n", description="商店的每日价格", tags=["零售"])
    latest = shop.publish("1,绿茶,4\n2,rice,5\n3,oil,9\n")
    enter(page, "wrong")
    expect(page.get_by_role("alert")).to_contain_text("not a token")
    enter(page, served.token("sales"))
    assert page.evaluate("document.cookie") == ""
    for words, found in (("天气", 0), ("商店价格", 1)):
        page.get_by_role("searchbox").fill(words)
        press(page, "Search")
        expect(page.locator("article")).to_have_count(found)
    follow(page, "零售")
    follow(page, "goods")
    expect(page.locator("#preview")).to_contain_text("绿茶")
    expect(page.locator("#fields")).to_contain_text("EUR")
    expect(page.locator("#quality circle")).to_have_count(2)
    expect(page.get_by_text("Manage")).to_have_count(0)
    with page.expect_download() as download:
        follow(page, "Download JSON")
    assert download.value.suggested_filename == f"goods_{latest.version}.zip" and zipfile.is_zipfile(
        download.value.path()
    )
    follow(page, "1 added, 1 changed")
    follow(page, "goods")
    page.locator("#preview").get_by_role("link", name="1", exact=True).click()
    expect(page.locator("dd").first).to_have_text("3 → 4")
    follow(page, "goods")
    follow(page, "Subscribe")
    page.get_by_label("Keywords").fill("茶，tea")
    page.locator("[name=address]").fill("nobody")
    press(page, "Subscribe")
    expect(page.get_by_role("alert")).to_contain_text("e-mail address")
    page.locator("[name=address]").fill("ana@example.org")
    press(page, "Subscribe")
    expect(page.locator("td .tag")).to_have_text(["茶", "tea"])
    press(page, "Unsubscribe")
    expect(page.get_by_text("No subscriptions yet")).to_be_visible()
    press(page, "Sign out")
    page.goto("/datasets/goods")
    expect(page.get_by_label("Token")).to_be_visible()


def test_an_owner_reviews_releases_shares_and_retracts(shop, served, page):
    shop.publish(goods(10))
    shop.publish(goods(2))
    enter(page, served.token("buyers", "publisher"), "/review")
    expect(page.locator("#goods")).to_contain_text("loses 8 of the 10 rows")
    follow(page, "Full report")
    expect(page.locator("h1")).to_contain_text("goods")
    page.go_back()
    press(page, "Release")
    page.get_by_label("Other teams").fill("sales, board")
    press(page, "Save teams")
    page.get_by_label("Retract").fill("too few")
    press(page, "Deprecate")
    expect(page.locator("#versions .badge")).to_have_text(["deprecated", "latest"])
    assert served.client("board").get("/api/datasets/goods").json()["rows"] == 10


def test_an_admin_adds_a_source_and_uploads_a_file_and_a_package(folder, served, page):
    enter(page, served.token("ops", "admin"), "/sources")
    typed = page.get_by_role("textbox").input_value()
    page.get_by_role("textbox").fill(typed + "kee: id\n")
    press(page, "Check and save")
    expect(page.get_by_role("alert")).to_contain_text("sales.yaml:4:")
    page.get_by_role("textbox").fill(typed)
    press(page, "Check and save")
    follow(page, "Uploads")
    page.get_by_label("A file for sales").set_input_files(folder.root / folder.write("三月.csv", "id,n\n1,2\n"))
    page.get_by_label("Run now").uncheck()
    press(page, "Upload")
    expect(page.locator("#sales table")).to_contain_text("三月.csv")
    page.get_by_label("Dataset").fill("menu")
    page.get_by_label("Version").fill("2025.03.07")
    page.get_by_label("The package").set_input_files(write_package(folder.root / "p.zip", b'[{"dish": "soup"}]'))
    press(page, "Publish")
    expect(page.locator("#preview")).to_contain_text("soup")
    follow(page, "Audit")
    expect(page.locator("td:nth-child(4)")).to_have_text(["publish", "upload", "create_source", "sign_in"])


def test_progress_moves_without_a_reload(shop, served, page):
    shop.stock(goods(1))
    enter(page, served.token("sales"), "/progress")
    expect(page.locator("#work")).to_contain_text("Nothing is running")
    names = (socket.gethostname(), os.getpid(), "r", "s", "sources/till", "working", time.time())
    heartbeats.write(shop.root, heartbeats.Heartbeat(*names, partitions=8, done=3, records=1200))
    expect(page.locator("#work")).to_contain_text("3 of 8 partitions, 1,200 records")
    shop.folder.collect("till")
    expect(page.locator("#sources .badge")).to_have_text("ok")


def test_collected_text_stays_text_and_fits_a_phone(shop, served, page):
    shop.key = ["name"]
    shop.fields = shop.fields | {"id": {"type": "int", "description": MARKUP, "unit": MARKUP}}
    shop.publish(f"1,{MARKUP},3\n", description=MARKUP, tags=[MARKUP], use_cases=[MARKUP])
    shop.publish(f"1,{MARKUP},4\n")
    page.set_viewport_size({"width": 380, "height": 800})
    enter(page, served.token("ops", "admin"))
    for step in (
        lambda: follow(page, MARKUP),
        lambda: follow(page, "goods"),
        lambda: follow(page, "1 changed"),
        lambda: follow(page, MARKUP),
        lambda: page.goto("/sources/till"),
    ):
        step()
        page.wait_for_load_state()
        expect(page.locator("main img, main script")).to_have_count(0)
        assert "onerror" in page.content() and page.evaluate("document.documentElement.scrollWidth") <= 380


def test_a_page_on_another_port_cannot_act_for_whoever_is_signed_in(shop, served, owner, page, site):
    shop.publish(goods(1))
    enter(page, served.token("buyers", "publisher"))
    form = f'<form method="post" action="{served.url}/datasets/goods/share"><button name="teams" value="x">Win</button>'
    page.goto(site.page("/", f"<!doctype html>{form}</form>"))
    press(page, "Win")
    expect(page.get_by_role("alert")).to_contain_text("not sent from a page of the catalogue")
    assert owner.get("/api/datasets/goods/visible_scope").json()["visible_scope"] == ["sales"]
