import subprocess
import sys

import pytest

from seed_assets.datasets.building import build_dataset
from seed_assets.datasets.staleness import is_stale
from tests.support.datasets import built, result_of, store, text_of
from tests.support.folder import Folder, fields


def stale(folder, name):
    project = folder.load()
    return is_stale(project, project.datasets[name])


def outputs(folder):
    return sorted(path.name for path in (folder.root / "data/output/d").iterdir())


def test_an_unchanged_dataset_writes_no_new_files(folder):
    store(folder, "a", "k,v\n1,x\n2,y\n", key=["k"], target_dataset="d")
    assert stale(folder, "d")
    first = folder.build("d")
    store(folder, "a", "k,v\n2,y\n1,x\n", key=["k"], target_dataset="d")
    assert not stale(folder, "d")
    second = folder.build("d")
    assert (first.changed, second.changed, second.files) == (True, False, first.files)
    assert len(outputs(folder)) == 4


def test_a_change_in_an_input_that_does_not_reach_the_table_writes_no_new_files(folder):
    store(folder, "a", "k,v\n1,x\n")
    built(folder, "d", sql="SELECT k FROM a", key=["k"])
    store(folder, "a", "k,v\n1,y\n")
    assert not folder.build("d").changed
    assert not stale(folder, "d")


def test_each_change_of_rows_or_config_gets_files_of_its_own(folder):
    store(folder, "a", "v\n1\n", target_dataset="d")
    results = [folder.build("d"), built(folder, "d", description="Now described")]
    store(folder, "a", "v\n2\n", target_dataset="d")
    results.append(folder.build("d"))
    assert len(outputs(folder)) == 12
    assert [result.files["result"] for result in results] == sorted({result.files["result"] for result in results})


@pytest.mark.parametrize("pattern", ["output/d/summary_*", "clean/datasets/d/rows.parquet"])
def test_a_deleted_file_is_written_again(folder, pattern):
    store(folder, "a", "v\n1\n", target_dataset="d")
    folder.build("d")
    next((folder.root / "data").glob(pattern)).unlink()
    assert stale(folder, "d")
    assert "all,v,1" in text_of(folder, folder.build("d"), "summary")
    assert folder.values("SELECT v FROM d") == [1]


def test_relinking_points_the_lineage_at_the_rows_stored_now(folder):
    store(folder, "a", "k\n1\n2\n", key=["k"], target_dataset="d")
    folder.build("d")
    store(folder, "a", "k\n2\n1\n", key=["k"], target_dataset="d")
    project, clean = folder.load(), folder.root / "data/clean"
    assert not build_dataset(project, project.datasets["d"], relink=True).changed
    assert folder.rows(f"SELECT k, _from_a_walk, _from_a_record FROM '{clean}/datasets/d/rows.parquet'") == folder.rows(
        f"SELECT k, _walk, _record FROM '{clean}/sources/a/rows.parquet' ORDER BY k"
    )


def test_a_source_that_stored_nothing_degrades_every_dataset_built_on_it(folder):
    store(folder, "up", "k,x\n1,1\n", key=["k"])
    folder.source("down", "file", "input/down.csv", parse_rule={"fields": fields(k="string", y="int")})
    folder.collect("down")
    pair = built(folder, "pair", join={"sources": ["up", "down"], "key": ["k"]})
    later = built(folder, "later", sql="FROM pair", key=["k"])
    assert folder.rows("SELECT k, x, y FROM later") == [(1, 1, None)]
    for result in (pair, later):
        assert (result.status, result_of(folder, result)["unavailable_sources"]) == ("degraded", ["down"])
        assert "input/down.csv" in text_of(folder, result, "report")

    folder.write("input/down.csv", "k,y\n1,5\n")
    folder.collect("down")
    assert [folder.build(name).status for name in ("pair", "later")] == ["ok", "ok"]
    assert folder.rows("SELECT k, x, y FROM later") == [(1, 1, 5)]


def test_a_source_whose_fields_are_not_known_yet_does_not_stop_the_dataset(folder):
    store(folder, "up", "k,x\n1,1\n", key=["k"])
    folder.source("down", "file", "input/down.csv")
    join = {"sources": ["up", "down"], "key": ["k"]}
    assert built(folder, "pair", join=join, checks=["y > x"], group_by=["region"]).status == "degraded"
    assert folder.rows("SELECT k, x, region, _suspect FROM pair") == [(1, 1, None, False)]


def test_a_dataset_whose_only_source_never_ran_is_empty_and_degraded(folder):
    folder.source("down", "file", "input/down.csv", target_dataset="d")
    result = folder.build("d")
    assert (result.status, result.error) == ("degraded", "source down has not run")
    assert result_of(folder, result)["records"] == []


def test_a_change_of_status_alone_writes_new_files(folder):
    store(folder, "a", "v\n1\n", target_dataset="d")
    folder.build("d")
    (folder.root / "input/a.csv").unlink()
    folder.collect("a")
    result = folder.build("d")
    assert (result.status, result.changed, result.rows) == ("degraded", True, 1)


def test_a_failed_dataset_is_not_stale_and_degrades_its_readers(folder):
    store(folder, "a", "k\n1\n", target_dataset="d")
    folder.build("d")
    assert built(folder, "d", group_by=["nothing"]).status == "failed"
    assert not stale(folder, "d")
    later = built(folder, "later", sql="FROM d", key=["k"])
    assert (later.status, later.error, later.rows) == ("degraded", "dataset d failed", 1)


def test_a_damaged_table_fails_the_dataset_and_names_its_source(folder):
    store(folder, "a", "k\n1\n", target_dataset="d")
    folder.write("data/clean/sources/a/rows.parquet", "cut off")
    assert "source a" in folder.build("d").error


def test_the_projects_path_may_hold_any_characters(tmp_path):
    folder = Folder(tmp_path / "it's [1]*" / "v=9" / "数据")
    store(folder, "a", "v\n1\n", target_dataset="d")
    assert result_of(folder, folder.build("d"))["records"][0]["v"] == 1
    assert folder.rows("FROM d") == [(1, False, [])]
    assert folder.values("SELECT source FROM raw.responses") == ["a"]


def test_building_imports_no_polars_and_asking_for_staleness_no_duckdb():
    code = """
import sys, seed_assets, seed_assets.datasets.staleness
assert "duckdb" not in sys.modules
import seed_assets.datasets.building
assert "polars" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", code], check=True)
