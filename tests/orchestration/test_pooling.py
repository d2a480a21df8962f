"""Workers are used again, and no step may be the worse for it."""

import json
import signal
import sys

from dagster import DagsterEventType

from seed_assets.config.loading import load_project
from seed_assets.orchestration import capacity, home
from seed_assets.sources import planning
from seed_assets.storage import locks, paths
from tests.support.site import Answer

FORM = '<form method="post"><input name="password" type="password"></form>'
COOKIE = {"Set-Cookie": "session_region=eu-west-1"}
OWN_ASSETS = """
import os, sqlite3, time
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

@dg.success_hook(required_resource_keys={"db"})
def note(context):
    context.resources.db.execute(f"CREATE TABLE {context.op.name} (done)")

own = dict(
    assets=[broken, patient, titles],
    jobs=[dg.define_asset_job("everything", hooks={note})],
    resources={"db": dg.resource(lambda _: sqlite3.connect("notes.db"))},
)
defs = dg.Definitions.merge(seed_assets.definitions.defs, dg.Definitions(**own))
"""
FREEZING = """
import os, signal

def rows():
    if not os.path.exists("frozen"):
        open("frozen", "w").close()
        os.kill(os.getpid(), signal.SIGSTOP)
    os.kill(os.getppid(), signal.SIGSTOP)
    return {"id": 1}

def chatter():
    print("no JSON", flush=True)
    return {"id": 1}
"""
EDITING = """
import pathlib, sys

def edit(event, arguments):
    if event == "import" and arguments[0] == "dagster":
        pathlib.Path("config/sources/rows.yaml").write_text("half: [typed")

sys.addaudithook(edit)
from seed_assets.cli.main import main
main()
"""


def test_what_a_source_leaves_in_its_worker_reaches_neither_the_next_nor_the_history(folder, site, instance):
    login = {"type": "oauth2", "token_url": site.page("/token", {"access_token": "swordfish"}), "client_id": "me"}
    echo = site.page("/echo", [{"id": "swordfish", "swordfish": n} for n in (1, 2)])
    folder.source("echo", "api", echo, priority=5, key="id", auth=login | {"client_secret": "open sesame"})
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
    assert not [run for run in instance.get_run_ids() if "swordfish" in str(instance.all_logs(run))]


def test_a_projects_own_assets_hooks_and_resources_run_as_under_dagsters_executor(folder, start):
    folder.csv("films", "title\nUp\n")
    folder.write("mine.py", OWN_ASSETS)
    words = ("job", "execute", "-f", "mine.py", "-j", "everything")
    said = start(*words, program="dagster", DAGSTER_DISABLE_TELEMETRY="1", SEED_SILENCE_SECONDS="4").communicate()[1]
    assert "my own mistake" in said
    assert (folder.root / "titles.txt").read_text() == "([('Up',)], None)"
    assert b"sources__films__commit" in (folder.root / "notes.db").read_bytes()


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


def test_a_run_keeps_to_the_config_that_it_began_with(folder):
    folder.csv("rows", "id\n1\n")
    folder.command(sys.executable, "-c", EDITING, "run")
    assert folder.values("SELECT id FROM sources.rows") == [1]


def test_a_run_outlasts_a_frozen_head_start_and_a_frozen_fork_server(folder, start):
    folder.write("own.py", FREEZING)
    # The first file has the head start and the only seat, while Dagster begins with the first id.
    folder.write_yaml("config/sources/a.yaml", {"task_id": "z", "source_type": "python", "function": "own.py:rows"})
    folder.csv("b", "id\n1\n")
    folder.write_yaml("config/sources/c.yaml", {"source_type": "python", "function": "own.py:chatter", "priority": -1})
    printed, said = start("run", "--json", "--workers", "1", SEED_SILENCE_SECONDS="2").communicate(timeout=60)
    assert [source["status"] for source in json.loads(printed)["sources"].values()] == ["ok"] * 3, said


def test_ctrl_c_does_not_wait_for_the_fork_server(folder, start, eventually):
    folder.csv("rows", "id\n1\n")
    with locks.holding(folder.root, "dagster"):
        run = start("run")
        eventually(lambda: [child for child in run.children() if "forkserver" in str(child.cmdline())])[0].suspend()
        # Not by trying the source's lock, which could keep the run from giving a head start.
        eventually(home.own_home(folder.root).exists)
        run.send_signal(signal.SIGINT)
        assert run.wait(60) == 130


def test_a_source_whose_worker_dies_every_time_fails_alone(folder, instance):
    folder.write("fatal.py", "import os\ndef rows():\n    print(file=open('tries', 'a'), flush=True)\n    os._exit(9)")
    folder.write_yaml("config/sources/fatal.yaml", {"source_type": "python", "function": "fatal.py:rows"})
    folder.csv("good", "id\n1\n")
    sources = folder.run(status=1)["sources"]
    assert "its worker died three times" in sources["fatal"]["error"]
    assert (sources["good"]["status"], (folder.root / "tries").read_text()) == ("ok", "\n" * 3)
    # All steps share Dagster's stock resources, as setting them up for each takes time.
    assert len(instance.all_logs(*instance.get_run_ids(), of_type=DagsterEventType.RESOURCE_INIT_STARTED)) == 1
