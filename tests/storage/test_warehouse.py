import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import duckdb
import pytest

import seed_assets
from seed_assets.config.loading import load_project
from seed_assets.errors import SeedError
from seed_assets.storage import paths, warehouse
from tests.support.datasets import built, store
from tests.support.folder import Folder, fields


def identity(folder):
    return warehouse.stamp(paths.warehouse(folder.root))


def test_every_name_exists_before_anything_is_stored(folder):
    folder.csv("a", "", parse_rule={"fields": fields(n="int", day="date")}, target_dataset="d")
    warehouse.refresh(folder.load())
    for view in ("d", "summaries.d", "raw.responses", "quality.issues", "quality.holes"):
        assert folder.rows(f"FROM {view}") == []
    assert folder.values("SELECT column_name FROM (DESCRIBE sources.a)") == [
        *("n", "day", "_suspect", "_issues", "_url", "_fetched_at", "_partition")
    ]


def test_an_open_connection_sees_new_rows_and_the_file_is_swapped_only_for_new_columns(folder):
    store(folder, "a", "v\n1\n")
    before = identity(folder)
    with duckdb.connect(paths.warehouse(folder.root), read_only=True) as notebook:
        store(folder, "a", "v\n1\n2\n")
        assert notebook.sql("SELECT v, _issues FROM sources.a ORDER BY v").fetchall() == [(1, []), (2, [])]
        assert identity(folder) == before
        store(folder, "a", "v,w\n1,x\n2,y\n")
        with seed_assets.connect(folder.root) as later:
            assert later.sql("SELECT max(w) FROM sources.a").fetchall() == [("y",)]


def test_connect_is_read_only_and_in_the_projects_zone(folder, monkeypatch):
    folder.write("config/settings.yaml", "timezone: Asia/Shanghai\n")
    store(folder, "a", "at\n2024-01-01T20:00:00Z\n")
    monkeypatch.setenv("SEED_HOME", str(folder.root))
    with seed_assets.connect() as db:
        assert db.sql('SELECT day("at") FROM sources.a').fetchall() == [(2,)]
        with pytest.raises(duckdb.Error, match="read-only"):
            db.execute("DROP VIEW sources.a")


def test_connect_before_the_first_run_says_what_to_do(folder):
    folder.csv("a", "v\n1\n")
    with pytest.raises(SeedError, match="seed run"):
        seed_assets.connect(folder.root)


def test_a_moved_project_works_again(tmp_path):
    old, new = Folder(tmp_path / "old"), Folder(tmp_path / "new")
    store(old, "a", "v\n1\n", target_dataset="d")
    old.build("d")
    shutil.move(old.root, new.root)
    assert not new.build("d").changed
    assert new.rows("SELECT d.v, a.v FROM d, sources.a") == [(1, 1)]


def test_a_broken_source_keeps_its_view_and_a_removed_one_loses_it(folder):
    store(folder, "a", "v\n1\n")
    store(folder, "b", "v\n2\n")
    folder.write("config/sources/a.yaml", "source_type: [")
    warehouse.refresh(load_project(folder.root))
    assert folder.values("SELECT v FROM sources.a") == [1]
    (folder.root / "config/sources/a.yaml").unlink()
    warehouse.refresh(folder.load())
    assert folder.values("SELECT table_name FROM information_schema.tables WHERE table_schema = 'sources'") == ["b"]


@pytest.mark.parametrize("name", ["warehouse", "main", "order", "work"])
def test_a_dataset_may_be_named_like_a_schema_or_a_keyword(folder, name):
    store(folder, "a", "v\n1\n", target_dataset=name)
    folder.build(name)
    built(folder, "later", sql=f'SELECT n.v FROM "{name}" AS n, sources.a', key=["v"])
    assert folder.rows(f'SELECT n.v, s.count, l.v FROM "{name}" n, summaries."{name}" s, later l') == [(1, 1, 1)]


@pytest.mark.parametrize("file", ["warehouse.duckdb", "warehouse.duckdb.wal", "state/warehouse.json"])
def test_a_damaged_file_is_made_good(folder, file):
    store(folder, "a", "v\n1\n")
    folder.write(f"data/{file}", "rubbish" * 1000)
    warehouse.refresh(folder.load())
    assert folder.values("SELECT v FROM sources.a") == [1]


def test_a_table_that_a_user_wrote_survives_even_in_the_log_of_a_killed_notebook(folder):
    store(folder, "a", "v\n1\n")
    code = """
import duckdb, os
db = duckdb.connect("warehouse.duckdb")
db.execute("CREATE TABLE mine AS SELECT 7")
os._exit(0)
"""
    subprocess.run([sys.executable, "-c", code], cwd=folder.root / "data", check=True)
    assert (folder.root / "data/warehouse.duckdb.wal").exists()
    store(folder, "b", "v\n2\n")
    assert folder.rows("SELECT mine.*, v FROM mine, sources.b") == [(7, 2)]


def test_many_may_refresh_at_once(folder):
    folder.csv("a", "", target_dataset="d")
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(warehouse.refresh, [folder.load()] * 4))
    assert folder.rows("FROM d") == []
    assert sorted(path.name for path in (folder.root / "data").iterdir()) == ["state", "warehouse.duckdb"]
