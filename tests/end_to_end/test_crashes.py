"""Whatever ends a run, the next one gives exactly the rows of a run that nothing disturbed."""

import os
import random
import shutil
import signal
import subprocess
import time

import psutil
import pytest

from seed_assets.publishing import events
from seed_assets.sources import committing, staging
from seed_assets.storage import archive, walks
from tests.support.folder import BIN, Folder, fields
from tests.support.publishing import Shop, goods

DAYS, PAGES = 12, 3
EXPECTED = [(f"2024-01-{day:02}", n, n * n) for day in range(1, DAYS + 1) for n in range(PAGES * 2)]


def define(folder, site, pause=0.0):
    def rows(visit):
        time.sleep(pause)
        return [{"day": visit.query["d"], "n": n} for n in range(PAGES * 2)][int(visit.query["o"]) :][:2]

    site.page("/square", lambda v: {"square": int(v.query["n"]) ** 2})
    detail = {"url": "/square?n={n}&d={day}", "fields": fields(square="int")}
    folder.source(
        "days", "api", site.page("/rows", rows) + "?d={start}", target_dataset="calendar",
        partition={"by": "day", "start": "2024-01-01", "end": f"2024-01-{DAYS}"},
        paginate={"type": "offset", "param": "o"},
        parse_rule={"fields": fields(day="string", n="int"), "detail": detail},
    )  # fmt: skip


def stored(folder, table="calendar"):
    return folder.rows(f"SELECT day, n, square FROM {table} ORDER BY ALL")


def start(folder):
    command = [BIN / "seed", "run", "--workers", "2"]
    output = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    return subprocess.Popen(command, cwd=folder.root, env=folder.env, start_new_session=True, **output)


def wait_for_visits(site, count, run):
    while len(site.visits) < count and run.poll() is None:
        time.sleep(0.005)


class CrashError(BaseException):
    pass


STEPS = [
    (archive.Archive, "_write"),
    (archive.Archive, "add"),
    (staging.Stager, "_stage"),
    (walks.Ledger, "note"),
    (committing, "write_table"),
    (committing, "write_status"),
    (walks.Ledger, "commit"),
]


@pytest.mark.parametrize(("owner", "step"), STEPS, ids=[step for _, step in STEPS])
def test_a_crash_after_any_write_loses_and_doubles_nothing(folder, site, monkeypatch, owner, step):
    define(folder, site)
    calls, write = iter(range(10**6)), getattr(owner, step)
    fatal = random.Random(step).randrange(6) if owner is not committing and step != "commit" else 0

    def crashing(*args):
        result = write(*args)
        if next(calls) == fatal:
            raise CrashError
        return result

    with monkeypatch.context() as patch:
        patch.setattr(staging, "BATCH_BYTES", 600)
        patch.setattr(owner, step, crashing)
        with pytest.raises(CrashError):
            folder.collect("days")
    assert folder.collect("days").status == "ok"
    assert stored(folder, "sources.days") == EXPECTED
    folder.collect("days", mode="replay")
    assert stored(folder, "sources.days") == EXPECTED


@pytest.mark.parametrize("key", [[], ["k"]])
def test_a_table_that_was_written_just_before_a_crash_is_replaced_by_the_next_fetch(folder, monkeypatch, key):
    def crashing(*_):
        raise CrashError

    folder.csv("s", "k,v\n1,old\n", key=key)
    with monkeypatch.context() as patch:
        patch.setattr(walks.Ledger, "commit", crashing)
        with pytest.raises(CrashError):
            folder.collect("s")
    folder.csv("s", "k,v\n1,new\n", key=key)
    folder.collect("s")
    assert folder.rows("SELECT k, v, _suspect FROM sources.s") == [(1, "new", False)]


def test_a_version_that_was_placed_just_before_a_crash_is_followed_by_the_right_one(folder, monkeypatch):
    def crashing(*_):
        raise CrashError

    shop = Shop(folder)
    first = shop.publish(goods(3))
    with monkeypatch.context() as patch:
        patch.setattr(events, "announce", crashing)
        with pytest.raises(CrashError):
            shop.publish(goods(3, price=2))
    assert shop.publish(goods(3)).meta.sha256 == first.meta.sha256


def test_a_killed_walk_goes_on_from_its_last_archived_page(folder, site, monkeypatch):
    url = site.page("/r", lambda v: [{"id": v.query["p"]}] if int(v.query["p"]) <= 30 else [])
    folder.source("s", "api", url, paginate={"type": "page", "param": "p"})
    add = staging.Stager.add

    def crashing(stager, piece):
        if piece.origin.walk.records == 25:
            raise CrashError
        add(stager, piece)

    with monkeypatch.context() as patch:
        patch.setattr(staging, "BATCH_BYTES", 1)
        patch.setattr(staging, "_FILES_PER_BATCH", 1)
        patch.setattr(staging.Stager, "add", crashing)
        with pytest.raises(CrashError):
            folder.collect("s")
    site.visits.clear()
    assert folder.collect("s").counts.records == 30
    assert len(site.visits) <= 6
    assert folder.values("SELECT id FROM sources.s ORDER BY id") == list(range(1, 31))


def test_runs_killed_at_random_moments(folder, site):
    define(folder, site, pause=0.15)
    dice = random.Random(7)
    for _ in range(4):
        run = start(folder)
        wait_for_visits(site, len(site.visits) + dice.randrange(1, 70), run)
        time.sleep(dice.random() * 0.5)
        if run.poll() is None:
            os.killpg(run.pid, signal.SIGKILL)
        run.communicate()
    folder.run()
    assert stored(folder) == EXPECTED


def test_one_worker_killed_at_a_random_moment(folder, site):
    define(folder, site, pause=0.1)
    run = start(folder)
    wait_for_visits(site, random.Random(3).randrange(10, 80), run)
    workers = [child for child in psutil.Process(run.pid).children(recursive=True) if child.net_connections("tcp")]
    workers[0].kill()
    output, _ = run.communicate()
    assert run.returncode == 0, output
    assert stored(folder) == EXPECTED


def test_ctrl_c(folder, site):
    define(folder, site, pause=0.1)
    run = start(folder)
    wait_for_visits(site, 40, run)
    os.killpg(run.pid, signal.SIGINT)
    output, _ = run.communicate()
    assert (run.returncode, "Traceback" in output) == (130, False), output
    folder.run()
    assert stored(folder) == EXPECTED


def test_two_runs_at_once(folder, site):
    define(folder, site)
    runs = [start(folder), start(folder)]
    outputs = [run.communicate()[0] for run in runs]
    assert [run.returncode for run in runs] == [0, 0], outputs
    assert stored(folder) == EXPECTED
    assert len(site.visits_to("/rows")) == DAYS * (PAGES + 1)


@pytest.fixture
def small_disk(tmp_path):
    mount = shutil.which("mount")
    if (
        not mount
        or subprocess.run([mount, "-t", "tmpfs", "-o", "size=16m", "seed", tmp_path], capture_output=True).returncode
    ):
        pytest.skip("mounting a small disk needs root on Linux")
    yield Folder(tmp_path)
    subprocess.run(["umount", "--lazy", tmp_path], check=True)


@pytest.mark.parametrize("visits", [0, 60])
def test_a_full_disk(small_disk, site, visits):
    define(small_disk, site, pause=0.05)
    ballast = small_disk.root / "ballast"

    def fill():
        with pytest.raises(OSError, match="No space"), ballast.open("wb", buffering=0) as file:
            while True:
                file.write(bytes(2**16))

    if not visits:
        fill()
    run = start(small_disk)
    if visits:
        wait_for_visits(site, visits, run)
        fill()
    output, _ = run.communicate(timeout=120)
    assert (run.returncode, "Traceback" in output, "disk" in output) == (1, False, True), output
    ballast.unlink()
    small_disk.run()
    assert stored(small_disk) == EXPECTED
