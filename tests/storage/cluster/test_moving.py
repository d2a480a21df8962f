import shutil
import subprocess
import sys

import pytest
from click.testing import CliRunner

from seed_assets.cli.main import main
from seed_assets.datasets.dry_run import changes
from seed_assets.errors import ClusterError, ConfigError
from seed_assets.publishing import audit, outbox, subscriptions
from seed_assets.server import tokens
from seed_assets.sources.pruning import prune_source
from seed_assets.storage import heartbeats, locks
from seed_assets.storage.cluster import postgres
from seed_assets.storage.pruning import Pruner
from tests.support.crawls import crawl, serve, titles
from tests.support.folder import Folder, fields
from tests.support.publishing import Shop, goods
from tests.support.served import Served, eventually


def alone(folder):
    folder.write_yaml("config/settings.yaml", {"timezone": "UTC"})
    folder.load()


def schemas(cluster):
    return len(postgres.ask(cluster.place, "SELECT 1 FROM pg_namespace"))


def test_a_project_carries_on_in_a_cluster_and_then_on_one_machine_again(cluster, site):
    root, shop, ids = cluster.root, Shop(cluster), [1, 2]
    url = site.page("/log", lambda visit: [{"id": id} for id in ids if id > int(visit.query["after"])])
    rule = {"fields": fields(id="int")}
    cluster.source("log", "api", url, incremental={"field": "id", "param": "after", "start": 0}, parse_rule=rule)
    days = {"by": "day", "start": "2020-01-01", "end": "2020-01-03"}
    cluster.source("days", "api", site.page("/day", [{"id": 1}]) + "?d={start}", partition=days, parse_rule=rule)
    alone(cluster)
    cluster.collect("days")
    token, text = tokens.create(root, "ann", "buyers", "admin", 600)
    shop.stock(goods(1))
    made = subscriptions.create(cluster.load(), "goods", {"manifest": "events.jsonl"}, team="buyers", admin=True)

    def work(round):
        cluster.collect("log")
        ids.append(ids[-1] + 1)
        assert cluster.collect("days").requests == 0
        assert (tokens.verify(root, text), subscriptions.read(root, made.id)) == (token, made)
        audit.record(root, token.actor, "round", str(round))
        shop.drain()
        shop.publish(goods(round + 2))
        rounds = audit.entries(root, 9, action="round")
        assert (outbox.size(root), len(shop.events()), len(rounds)) == (1, round, round + 1)

    work(0)
    cluster.settings()
    work(1)
    assert not [*root.rglob("*.db"), *root.glob("data/state/hosts/*.member")]
    project = cluster.load()
    assert list(changes(project, {"log": [""]}, [])) == ["source log: nothing would change"]
    alone(cluster)
    with pytest.raises(ConfigError, match="seed leave"):
        cluster.collect("log")
    cluster.settings()
    assert CliRunner(env={"SEED_HOME": str(root)}).invoke(main, ["leave"]).exit_code == 0
    alone(cluster)
    work(2)
    assert [visit.query["after"] for visit in site.visits_to("/log")] == ["0", "2", "3"]
    assert cluster.values("SELECT id FROM sources.log ORDER BY id") == [1, 2, 3, 4]


def test_processes_that_start_together_move_it_once(cluster, tmp_path_factory):
    before = schemas(cluster)
    shutil.rmtree(cluster.root / "data")
    alone(cluster)
    audit.record(cluster.root, None, "before", "")
    cluster.settings()
    script = """
        import psycopg, seed_assets.config.loading
        from seed_assets.publishing import audit
        say("ready"); input()
        audit.record(root, None, "after", "")
    """
    processes = [cluster.spawn(script) for _ in range(3)]
    assert [process.stdout.readline() for process in processes] == ["ready\n"] * 3
    for process in processes:
        print(file=process.stdin, flush=True)
    assert [process.communicate() for process in processes] == [("", "")] * 3
    assert schemas(cluster) == before + 1
    elsewhere = cluster.root.rename(tmp_path_factory.mktemp("mount") / "project")
    assert [entry.action for entry in audit.entries(elsewhere, 9)] == ["after"] * 3 + ["before"]


def test_it_does_not_move_while_it_is_in_use(cluster):
    alone(cluster)
    with locks.holding(cluster.root, "source-a"):
        cluster.settings()
        with pytest.raises(ClusterError, match="still holds source-a"):
            tokens.list_all(cluster.root)
    with locks.holding(cluster.root, "source-a"):
        refused = CliRunner(env={"SEED_HOME": str(cluster.root)}).invoke(main, ["leave"])
    assert (refused.exit_code, "in use" in refused.output) == (1, True)


def test_it_does_not_leave_while_an_idle_worker_is_up(cluster):
    heartbeats.write_worker(cluster.load().root, heartbeats.Worker("attic", "host", 1))
    refused = CliRunner(env={"SEED_HOME": str(cluster.root)}).invoke(main, ["leave"])
    assert (refused.exit_code, "in use" in refused.output) == (1, True)


def test_it_does_not_leave_until_an_idle_server_has_stopped(cluster):
    runner, place = CliRunner(env={"SEED_HOME": str(cluster.root)}), cluster.place
    with Served(cluster):
        eventually(lambda: heartbeats.live_servers(place), 5)
        refused = runner.invoke(main, ["leave"])
    assert (refused.exit_code, "in use" in refused.output) == (1, True)
    assert runner.invoke(main, ["leave"]).exit_code == 0


def test_a_database_without_the_state_is_not_taken_for_an_empty_project(cluster):
    tokens.list_all(cluster.root)
    cluster.settings({"postgres": f"{cluster.postgres.address}/template1"})
    with pytest.raises(ClusterError, match="lacks this project's state"):
        tokens.list_all(cluster.root)


def test_one_machine_imports_no_client(folder, site):
    folder.source("a", "crawl", site.page("/", "<h1>a</h1>"), parse_rule={"fields": fields(a={"selector": "h1"})})
    script = f"""
import sys, pathlib
from {Folder.__module__} import Folder
print(Folder(pathlib.Path(sys.argv[1])).collect("a").status, {{"redis", "psycopg", "psycopg2"}} & set(sys.modules))
"""
    assert subprocess.check_output([sys.executable, "-c", script, folder.root], text=True) == "ok set()\n"


def test_a_shared_seen_set_and_the_archive_s_index_move_too(cluster, site):
    serve(site, a="both only_a", b="both", both="", only_a="")
    shared = {"crawl": {"seen": "shop"}, "mode": "replace"}
    alone(cluster)
    crawl(cluster, f"{site.url}/a", "a", **shared)
    cluster.settings()
    crawl(cluster, f"{site.url}/b", "b", **shared)
    assert titles(cluster, "b") == ["b"]
    serve(site, a="only_a", only_a="a")
    for id in "ab":
        cluster.collect(id)
    prune_source(cluster.root, "a", pruner := Pruner(before=1e12))
    assert (pruner.files > 0, cluster.collect("a", mode="replay").status) == (True, "ok")
    assert (titles(cluster, "a"), titles(cluster, "b")) == (["a", "only_a"], ["b", "both"])
