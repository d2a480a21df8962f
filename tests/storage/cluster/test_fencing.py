import signal
import time

import pytest

from seed_assets.errors import StaleError
from seed_assets.storage import database, fencing, files, locks
from seed_assets.storage.cluster import leases
from tests.support.folder import fields

SCHEMA = "CREATE TABLE words (word TEXT)"


def wake(process):
    """Gives the class of the error that it ends with."""
    process.send_signal(signal.SIGCONT)
    return process.communicate()[1].splitlines()[-1].partition(":")[0]


def test_a_lock_outlasts_the_heartbeat_and_a_restart_of_postgres(cluster):
    cluster.settings({"heartbeat": 4})
    holder = cluster.spawn("with locks.holding(root, 'x'): say('held'); input(); fencing.check()", until="held")
    cluster.postgres.restart()
    for _ in range(9):
        with pytest.raises(ZeroDivisionError), locks.holding(cluster.root, "x", on_wait=lambda: 1 / 0):
            pass
        time.sleep(0.5)
    assert holder.communicate("\n") == ("", "")
    with locks.holding(cluster.root, "x", on_wait=pytest.fail):
        pass


def test_a_killed_holder_loses_its_lock_long_before_the_heartbeat_is_over(cluster, monkeypatch):
    monkeypatch.setattr(leases, "_DISCONNECTED_FOR", 0.1)
    cluster.settings({"heartbeat": 3600})
    cluster.spawn("with locks.holding(root, 'x'): say('held'); input()", until="held").kill()
    with locks.holding(cluster.root, "x") as token:
        assert token


def test_a_holder_that_froze_within_a_transaction_loses_both(cluster):
    cluster.settings({"heartbeat": 1})
    script = f"""
        db = database.connect(root, "words", {SCHEMA!r})
        with locks.holding(root, "x"), database.transaction(db):
            db.execute("INSERT INTO words VALUES ('old')")
            freeze()
    """
    old, db = cluster.spawn(script, until="frozen"), database.connect(cluster.root, "words", SCHEMA)
    with locks.holding(cluster.root, "x"):
        db.execute("INSERT INTO words VALUES ('new')")
    assert (wake(old), list(db.execute("SELECT * FROM words"))) == ("seed_assets.errors.StaleError", [("new",)])


def test_a_step_that_froze_between_its_last_check_and_its_rename_overwrites_nothing(cluster):
    script = """
        rename = Path.replace
        with fencing.epoch(root, "datasets/d"), files.scratch(root / "work"):
            Path.replace = lambda *given: freeze() or rename(*given)
            files.write_whole(root / "table", b"old")
    """
    old = cluster.spawn(script, until="frozen")
    with fencing.epoch(cluster.root, "datasets/d"), files.scratch(cluster.root / "work") as work:
        files.write_whole(cluster.root / "table", b"new")
        assert (wake(old), work.exists()) == ("seed_assets.errors.StaleError", True)
    assert (cluster.root / "table").read_text() == "new"


def test_an_epoch_ends_with_its_own_share_or_its_commit_or_its_run_and_not_otherwise(cluster):
    root = cluster.root
    script = """
        from seed_assets.errors import StaleError
        while True:
            with fencing.epoch(root, "sources/a", 1):
                say("working")
                try:
                    while input():
                        fencing.check()
                        say("working")
                except StaleError:
                    say("stale")
            input()
    """
    step = cluster.spawn(script, until="working")

    def state():
        print("look", file=step.stdin, flush=True)
        return step.stdout.readline().strip()

    for other in [("sources/a", 0), ("sources/a", 10), ("sources/ab",), ("datasets/a",)]:
        with fencing.epoch(root, *other):
            assert state() == "working"
    for ending in (
        fencing.epoch(root, "sources/a", 1),
        fencing.epoch(root, "sources/a"),
        locks.holding(root, "source-a"),
    ):
        with ending:
            assert state() == "stale"
        assert state() == "working"
    fencing.revoke(root, "sources/a", 1)
    assert state() == "stale"


def test_a_step_that_comes_too_late_does_not_start(cluster):
    root = cluster.root
    with (
        locks.holding(root, "source-a") as token,
        fencing.epoch(root, "sources/a", under=token),
        pytest.raises(StaleError),
        fencing.epoch(root, "sources/a", 0, under=token),
    ):
        pass
    with locks.holding(root, "source-a"), pytest.raises(StaleError), fencing.epoch(root, "sources/a", under=token):
        pass


def test_a_replaced_step_still_saves_a_refresh_token_that_it_has_rotated(cluster):
    from seed_assets.fetching.auth.grants import Grants, Stored

    grants = Grants(cluster.root, "client")
    with fencing.epoch(cluster.root, "sources/a"), grants.locked():
        fencing.revoke(cluster.root, "sources/a")
        grants.save(Stored("rotated-0123456789"))
    grants.close()
    with grants.locked() as stored:
        assert stored.refresh_token == "rotated-0123456789"
    grants.close()


@pytest.mark.parametrize("moment", ["Ledger.note", "committing.write_table", "committing.write_status"])
def test_a_run_that_wakes_after_a_newer_one_leaves_every_newer_row_once(cluster, site, moment):
    cluster.settings({"heartbeat": 1})
    rows = [{"id": 1, "word": "old"}]
    cluster.source("a", "api", site.page("/a", lambda _: rows), parse_rule={"fields": fields(id="int", word="string")})
    script = f"""
        from seed_assets.config.loading import load_project
        from seed_assets.sources import committing, running
        from seed_assets.storage.walks import Ledger
        real = {moment}
        {moment} = lambda *given: freeze() or real(*given)
        running.run_source(project := load_project(root), project.sources["a"])
    """
    old = cluster.spawn(script, until="frozen")
    rows = [{"id": 1, "word": "new"}, {"id": 2, "word": "new"}]
    cluster.collect("a")  # ends what the frozen run began
    assert cluster.collect("a").status == "ok"

    def stored():
        return {path: path.read_bytes() for path in (cluster.root / "data/clean").rglob("*") if path.is_file()}

    before = stored()
    assert (wake(old), stored()) == ("seed_assets.errors.StaleError", before)
    assert cluster.collect("a", mode="replay").status == "ok"
    assert cluster.rows("SELECT id, word FROM sources.a ORDER BY id") == [(1, "new"), (2, "new")]
