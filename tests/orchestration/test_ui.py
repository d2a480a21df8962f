"""`seed ui`, with its daemon, through a real browser."""

import re
import shutil
import signal
import socket
from urllib.parse import urlsplit

import dagster as dg
import pytest
from playwright.sync_api import expect, sync_playwright
from starlette.datastructures import Headers

from seed_assets.orchestration import partitioning
from seed_assets.orchestration.same_site import is_allowed
from tests.support.site import Answer

CHROMIUM = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
PATIENCE = 90_000  # milliseconds


@pytest.fixture
def page():
    if not CHROMIUM:
        pytest.skip("there is no Chromium on PATH")
    with sync_playwright() as playwright:
        nowhere_else = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"
        browser = playwright.chromium.launch(executable_path=CHROMIUM, args=[nowhere_else])
        page = browser.new_page(viewport={"width": 1400, "height": 900})
        page.set_default_timeout(PATIENCE)
        page.route(lambda url: urlsplit(url).hostname != "127.0.0.1", lambda route: route.abort())
        yield page
        browser.close()


def address_of(ui):
    line = ui.stderr.readline()
    assert "Dagster is at" in line, line + ui.stderr.read()
    return re.search(r"http://\S+", line)[0]


def test_a_backfill_from_the_browser_shows_two_bad_days_and_mends_just_those(
    folder, site, page, start, eventually, instance, colours
):
    bad = {"2023-03-05", "2023-09-17"}
    url = site.page("/day", lambda v: Answer("", 404) if v.query["d"] in bad else [{"day": v.query["d"]}])
    year = {"by": "day", "start": "2023-01-01", "end": "2023-12-31"}
    folder.source("days", "api", url + "?d={start}", partition=year, key="day", target_dataset="calendar")
    scheme = partitioning.definition(folder.load().sources["days"])
    ui = start("ui", "--port", "0")
    partitions_page = address_of(ui) + "/assets/sources/days?view=partitions"

    def backfill(choice):
        page.goto(partitions_page)
        page.get_by_role("button", name="Materialize…").click()
        page.get_by_role("dialog").get_by_role("button", name=choice, exact=True).click()
        page.get_by_role("button", name=re.compile("^Launch (backfill|\\d)")).click()

    def rows_built():
        record = instance.get_latest_materialization_event(dg.AssetKey(["datasets", "calendar"]))
        return record and record.asset_materialization.metadata["dagster/row_count"].value

    backfill("All")
    eventually(lambda: rows_built() == 363, 120)
    page.goto(partitions_page)
    expect(page.get_by_text("Failed (2)")).to_be_visible(timeout=PATIENCE)
    assert colours("days", scheme)[1] == sorted(bad)

    mended = sorted(bad)
    bad.clear()
    site.visits.clear()
    backfill("Failed")
    eventually(lambda: rows_built() == 365, 120)
    page.goto(partitions_page)
    expect(page.get_by_text("Materialized (365)")).to_be_visible(timeout=PATIENCE)
    assert sorted(visit.query["d"] for visit in site.visits) == mended

    folder.csv("late", "id\n1\n")
    folder.write("data/inbox/late/more.csv", "id\n2\n")
    eventually(lambda: instance.get_latest_materialization_event(dg.AssetKey(["sources", "late"])), 120)
    assert folder.values("SELECT id FROM sources.late ORDER BY id") == [1, 2]

    ui.send_signal(signal.SIGINT)
    _, said = ui.communicate()
    lines = [line for line in said.splitlines() if not line.startswith(("sources/", "datasets/"))]
    assert (ui.returncode, lines) == (0, ["The config changed, and was loaded again.", "Stopped."])


def test_a_port_that_is_taken_is_bad_usage(folder):
    folder.csv("rows", "id\n1\n")
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert "--port" in folder.seed("ui", "--port", str(taken.getsockname()[1]), status=2).stderr


@pytest.mark.parametrize(
    ("headers", "path", "allowed"),
    [
        ({"host": "127.0.0.1:3000"}, "/graphql", True),
        ({"host": "localhost:80", "origin": "http://localhost:80", "sec-fetch-site": "same-origin"}, "/graphql", True),
        ({"host": "[::1]:3000", "sec-fetch-site": "cross-site"}, "/assets", True),
        ({"host": "127.0.0.1:3000", "sec-fetch-site": "cross-site"}, "/graphql", False),
        ({"host": "127.0.0.1:3000", "origin": "https://elsewhere.example"}, "/graphql", False),
        ({"host": "elsewhere.example:3000"}, "/assets", False),
    ],
)
def test_another_site_cannot_steer_the_ui(headers, path, allowed):
    assert is_allowed(Headers(headers), path, "127.0.0.1") == allowed
