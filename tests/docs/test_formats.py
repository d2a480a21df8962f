"""What docs/formats.md says of the files under data/."""

import json
import shutil
import sqlite3
from contextlib import closing

import polars as pl
import pytest

from tests.support.manual import spans

NAMED = set(spans("docs/formats.md"))
ROWS = "SELECT * EXCLUDE (_issues) FROM airport_hours"


def rerun_without(example, *parts):
    """How many requests that took."""
    for path in (example.root / "data" / part for part in parts):
        shutil.rmtree(path) if path.is_dir() else path.unlink()
    results = [example.collect(id) for id in ("weather", "delays")]
    assert [result.status for result in (*results, example.build("airport_hours"))] == ["ok"] * 3
    return sum(result.requests for result in results)


def test_all_state_and_every_internal_column_is_described(checkout):
    state = [path for path in (checkout.root / "data/state").iterdir() if not path.name.endswith(("-wal", "-shm"))]
    columns = pl.read_parquet_schema(checkout.root / "data/clean/sources/weather/rows.parquet")
    assert {path.name + "/" * path.is_dir() for path in state} <= NAMED
    assert {name for name in columns if name.startswith("_")} <= NAMED


def test_the_versions_are_those_stated(example):
    files = [*example.root.glob("data/clean/**/*.json"), *example.root.glob("data/output/*/*.json")]
    assert {json.loads(file.read_text())["format_version"] for file in files} == {1}
    assert {pl.read_parquet_metadata(file)["format"] for file in example.root.glob("data/raw/*/*.parquet")} == {"1"}
    for name in ("walks", "archive"):
        with closing(sqlite3.connect(example.root / f"data/state/{name}.db")) as db:
            assert db.execute("PRAGMA user_version").fetchone() == (1,)


@pytest.mark.parametrize(
    ("parts", "requests"),
    [
        (["clean", "output", "warehouse.duckdb", "state/dagster", "state/locks", "state/warehouse.json"], 0),
        (["state/walks.db"], 56),
    ],
)
def test_a_copy_without_these_comes_to_the_same_rows(checkout, example, parts, requests):
    assert rerun_without(example, *parts) == requests
    assert example.rows(ROWS) == checkout.rows(ROWS)
    assert example.values("SELECT count(*) FROM sources.weather") == [2010]
    assert list(example.root.glob("data/output/airport_hours/report_*.html"))


def test_a_deleted_table_comes_back_with_the_rows_that_have_left_the_page(folder, site):
    for ids in ([1, 2], [2, 3]):
        folder.source("news", "api", site.page("/", [{"id": id} for id in ids]), key="id", mode="merge")
        folder.collect("news")
    shutil.rmtree(folder.root / "data/clean")
    assert folder.collect("news").status == "ok"
    assert folder.values("SELECT id FROM sources.news ORDER BY id") == [1, 2, 3]
