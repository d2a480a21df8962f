import os
import socket
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from seed_assets.config.loading import load_project
from seed_assets.config.secrets import redact
from seed_assets.errors import ClusterError, SeedError
from seed_assets.storage import database, heartbeats, locks
from seed_assets.storage.cluster import outages
from tests.support.cluster import ClusterFolder
from tests.support.postgres import free_port
from tests.support.relay import Relay

SCHEMA = "CREATE TABLE things (name TEXT PRIMARY KEY, n INTEGER, share REAL, body BLOB) WITHOUT ROWID"


def things(root, version=1):
    return database.connect(root, "things", SCHEMA, version)


def count_up(db):
    with database.transaction(db):
        (n,) = db.execute("SELECT n FROM things").fetchone()
        db.execute("UPDATE things SET n = ?", [n + 1])


@pytest.fixture
def counter(cluster):
    with Relay(cluster.postgres) as relay:
        cluster.settings({"postgres": relay.url})
        things(cluster.root).execute("INSERT INTO things (name, n) VALUES ('a', 0)")
        yield relay, things(cluster.root)


@pytest.mark.parametrize("where", ["folder", "cluster"])
def test_a_store_keeps_values_and_their_order_and_forgets_a_failed_transaction(request, where):
    rows = [("100% ?", -(2**63), 0.1, b"\0\xff"), ("Z", 2**63 - 1, 1798883591.3192194, b""), ("a", 0, None, None)]
    with closing(things(request.getfixturevalue(where).root)) as db:
        db.executemany(database.upsert("things", "name", "n, share, body"), [("a", 1, 1, b"old"), *reversed(rows)])
        with pytest.raises(KeyError), database.transaction(db):
            assert db.execute("DELETE FROM things WHERE name IN (SELECT value FROM json_each(?))", ['["Z"]']).rowcount
            raise KeyError
        assert db.execute("SELECT * FROM things ORDER BY name").fetchall() == rows
        assert db.execute("SELECT n FROM things WHERE name = ?", ["a\0"]).fetchone() is None


def test_transactions_take_turns(counter, cluster):
    with ThreadPoolExecutor(4) as threads:
        list(threads.map(lambda _: count_up(things(cluster.root)), range(20)))
    assert list(counter[1].execute("SELECT n FROM things")) == [(20,)]


@pytest.mark.parametrize("delivers", [True, False])
@pytest.mark.parametrize("word", [b"UPDATE things", b"COMMIT"])
def test_a_transaction_whose_connection_breaks_is_applied_once(counter, word, delivers):
    relay, db = counter
    relay.cut_at(word, delivers)
    count_up(db)
    assert (relay.word, list(db.execute("SELECT n FROM things"))) == (None, [(1,)])


def test_a_transaction_is_not_made_again_if_what_it_read_has_changed(counter, cluster):
    _, db = counter
    with pytest.raises(ClusterError, match="changed"), database.transaction(db):
        (n,) = db.execute("SELECT n FROM things").fetchone()
        cluster.postgres.restart()
        count_up(things(cluster.root))
        db.execute("UPDATE things SET n = ?", [n + 10])
    assert list(db.execute("SELECT n FROM things")) == [(1,)]


def test_projects_that_share_the_servers_share_nothing_else(counter, cluster, tmp_path_factory):
    with ClusterFolder(tmp_path_factory.mktemp("other"), cluster.postgres, cluster.redis) as other:
        with locks.holding(cluster.root, "x"), locks.holding(other.root, "x", on_wait=pytest.fail):
            assert list(things(other.root).execute("SELECT * FROM things")) == []
        assert other.place.prefix != cluster.place.prefix


def test_a_store_of_a_newer_format_is_refused(cluster):
    things(cluster.root, version=2)
    with pytest.raises(SeedError, match="newer"):
        things(cluster.root)


def test_a_server_that_is_not_there_or_refuses_is_named_without_its_password(cluster, monkeypatch):
    monkeypatch.setattr(outages, "FIRST_PATIENCE", 0.05)
    monkeypatch.setattr(outages, "PATIENCE", 0.05)
    for url, said in [
        (f"postgresql://seed:s3cr3t-w0rd@127.0.0.1:{free_port()}/x", "has not answered"),
        (cluster.postgres.address.replace("seed@", "seed:s3cr3t-w0rd@") + "/absent", 'refuses.*"absent" does not'),
    ]:
        cluster.settings({"postgres": url})
        with pytest.raises(ClusterError, match=f"Postgres {said}.*`cluster.postgres`") as raised:
            things(cluster.root)
        assert "s3cr3t" not in f"{raised.value} {cluster.load().settings} {redact('s3cr3t-w0rd')}"


@pytest.mark.parametrize("wrong", [{"redis": "localhost:6379"}, {"postgres": "postgresql://me:hun/ter2@db/x"}])
def test_an_address_that_is_no_url_is_a_mistake_in_the_config(folder, wrong):
    folder.write_yaml("config/settings.yaml", {"cluster": {"redis": "redis://r", "postgres": "postgresql://p"} | wrong})
    (error,) = map(str, load_project(folder.root).errors)
    assert "must look like" in error and "ter2" not in error


def test_heartbeats_are_timed_by_postgres_and_an_outage_counts_against_nobody(cluster):
    root, host = cluster.root, socket.gethostname()
    heartbeats.write(root, heartbeats.Heartbeat(host, os.getpid(), "run", "step", "sources/a", "building", 0, load=0.5))
    heartbeats.write_worker(root, heartbeats.Worker("w", host, 1, memory=7))
    cluster.postgres.stop()
    heartbeats.write_worker(root, heartbeats.Worker("unheard", host, 2))
    (starting := threading.Thread(target=cluster.postgres.start)).start()
    (step,), (worker,) = heartbeats.read_all(root), heartbeats.read_workers(root)
    starting.join()
    assert (step.load, worker.memory) == (0.5, 7)
    assert 0 < step.at < worker.at + 1 and worker.at + worker.silent < time.time()
    heartbeats.erase(root, os.getpid())
    heartbeats.erase_worker(root, "w")
    assert (heartbeats.read_all(root), heartbeats.read_workers(root)) == ([], [])
