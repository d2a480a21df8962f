"""Workers are used again, and no step may be the worse for it."""

import signal

from seed_assets.config.loading import load_project
from seed_assets.orchestration import capacity
from seed_assets.sources import planning
from seed_assets.storage import locks, paths
from tests.support.site import Answer

FORM = '<form method="post"><input name="password" type="password"></form>'
COOKIE = {"Set-Cookie": "session_region=eu-west-1"}
OWN_ASSETS = """
import os, time
import dagster as dg
import seed_assets.definitions

@dg.asset
def broken():
    raise ValueError("my own mistake")

@dg.asset
def patient():
    time.sleep(5)
    os.environ["LEFT_BEHIND"] = "1"

@dg.asset(deps=[patient, dg.AssetKey(["sources", "films"])])
def titles():
    with seed_assets.connect() as db, open("titles.txt", "w") as file:
        file.write(repr((db.sql("SELECT title FROM sources.films").fetchall(), os.environ.get("LEFT_BEHIND"))))

defs = dg.Definitions.merge(seed_assets.definitions.defs, dg.Definitions(assets=[broken, patient, titles]))
"""


def test_a_source_gets_neither_the_modules_nor_the_cookies_of_the_one_before(folder, site):
    site.page("/login", lambda visit: Answer("Hello", headers=COOKIE) if visit.body else FORM)
    auth = {"type": "form", "url": f"{site.url}/login", "fields": {"password": "open sesame"}}
    folder.source("a", "api", site.page("/a", [{"id": 1}]), priority=4, auth=auth)
    folder.source("b", "api", site.page("/b", [{"id": "eu-west-1"}]), priority=3)
    for priority, shop in enumerate(("east", "west"), 1):
        folder.write(f"{shop}/shop_names.py", f"NAME = {shop!r}")
        folder.write(f"{shop}/shop.py", "import shop_names\ndef rows():\n    return {'name': shop_names.NAME}")
        config = {"source_type": "python", "function": f"{shop}/shop.py:rows", "priority": priority}
        folder.write_yaml(f"config/sources/{shop}.yaml", config)
    folder.seed("run", "--workers", "1")
    assert folder.rows("SELECT id, east.name, west.name FROM sources.b, sources.east, sources.west") == [
        ("eu-west-1", "east", "west")
    ]


def test_a_projects_own_assets_run_as_under_dagsters_executor(folder, start):
    folder.csv("films", "title\nUp\n")
    folder.write("mine.py", OWN_ASSETS)
    words = ("asset", "materialize", "-f", "mine.py", "--select", "*")
    said = start(*words, program="dagster", DAGSTER_DISABLE_TELEMETRY="1", SEED_SILENCE_SECONDS="4").communicate()[1]
    assert "my own mistake" in said
    assert (folder.root / "titles.txt").read_text() == "([('Up',)], None)"


def test_requests_begin_before_dagster_is_ready_and_rows_are_stored_only_by_its_run(folder, site, start, eventually):
    folder.source("rows", "api", site.page("/rows", [{"id": 1}]))
    with locks.holding(folder.root, "dagster"):
        interrupted = start("run")
        project = load_project(folder.root)
        eventually(lambda: planning.needs_commit(project, project.sources["rows"]))
        assert capacity.is_running(folder.root, "rows")
        assert not paths.source_table(folder.root, "rows").exists()
        interrupted.send_signal(signal.SIGINT)
        assert interrupted.wait() == 130
    assert folder.run()["sources"]["rows"]["records"] == 1
    assert len(site.visits_to("/rows")) == 1


def test_a_source_whose_worker_dies_every_time_fails_alone(folder):
    folder.write("fatal.py", "import os\ndef rows():\n    print(file=open('tries', 'a'), flush=True)\n    os._exit(9)")
    folder.write_yaml("config/sources/fatal.yaml", {"source_type": "python", "function": "fatal.py:rows"})
    folder.csv("good", "id\n1\n")
    sources = folder.run(status=1)["sources"]
    assert "its worker died three times" in sources["fatal"]["error"]
    assert (sources["good"]["status"], (folder.root / "tries").read_text()) == ("ok", "\n" * 3)
