import re
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from seed_assets.config.loading import load_project
from tests.support.folder import fields

MANUAL = (Path(__file__).parents[2] / "docs/python.md").read_text()


@pytest.fixture
def documented(folder, monkeypatch):
    for content, name in re.findall(r"```\w+\n(# (\S+)\n.*?)```", MANUAL, re.DOTALL):
        folder.write(name, content)
    folder.write("films.csv", "title,length\nShort,1h05\nLong,3h\nOdd,soon\nNone,\n")
    monkeypatch.chdir(folder.root)
    return folder


def function(folder, code, **config):
    folder.write("own.py", code)
    folder.write_yaml("config/sources/s.yaml", {"source_type": "python", "function": "own.py:rows"} | config)


def test_the_documented_source_is_incremental_and_replays_without_its_function(documented):
    for id in (1, 2):
        with closing(sqlite3.connect("shop.db")) as db, db:
            db.execute("CREATE TABLE IF NOT EXISTS orders (id, total)")
            db.execute("INSERT INTO orders VALUES (?, ?)", [id, id * 1.5])
        assert documented.collect("orders").rows == id
    Path("shop.db").unlink()
    assert documented.collect("orders", mode="replay").status == "ok"
    assert documented.rows("SELECT id, total, _url FROM sources.orders ORDER BY id")[1] == (2, 3, "shop.py:orders")


def test_the_documented_cleaning_step_logs_what_it_refuses_and_an_edit_rebuilds(documented):
    documented.collect("films")
    assert documented.values("SELECT length FROM sources.films ORDER BY title") == [180, None, None, 65]
    assert documented.rows("SELECT rule, value FROM quality.issues") == [("function", "soon")]
    documented.write("tidy.py", Path("tidy.py").read_text().replace("60", "10"))
    documented.collect("films")
    assert documented.values("SELECT max(length) FROM sources.films") == [30]


def test_a_cleaning_step_is_called_once_for_each_text(folder):
    folder.write("own.py", "import itertools\ncalls = itertools.count()\ndef number(text):\n    return next(calls)\n")
    folder.csv("s", "v\na\nb\na\n", parse_rule={"fields": [{"name": "v", "function": "own.py:number"}]})
    folder.collect("s")
    assert folder.values("SELECT v FROM sources.s") == ["0", "1", "0"]


@pytest.mark.parametrize("own_executor", [False, True])
def test_the_assets_merge_into_a_users_definitions(documented, own_executor):
    if own_executor:
        assets = "[*seed_assets.definitions.defs.assets, longest_film]"
        alone = f"defs = dg.Definitions({assets}, executor=dg.in_process_executor)\n"
        documented.write("my_definitions.py", Path("my_definitions.py").read_text() + alone)
    select = ("--select", "sources/films,longest_film")
    done = documented.command("dagster", "asset", "materialize", "-m", "my_definitions", *select)
    assert "Materialized value longest_film" in done.stderr


def test_partitions_reach_the_function_and_frames_keep_their_values(folder):
    code = """
import datetime, decimal
import polars as pl

def rows(day):
    yield {"day": datetime.date.fromisoformat(day), "price": decimal.Decimal("1.10"), "id": 2**53 + 1}
    yield pl.DataFrame({"day": [day], "price": ["2.25"], "id": [1]})
"""
    partition = {"by": "day", "start": "2024-01-01", "end": "2024-01-02"}
    rule = {"fields": fields(day="date", price="decimal", id="int")}
    function(folder, code, params={"day": "{start}"}, partition=partition, parse_rule=rule)
    assert folder.collect("s").counts.sound == 4
    assert folder.rows("SELECT max(day)::VARCHAR, sum(price)::VARCHAR, max(id) FROM sources.s") == [
        ("2024-01-02", "6.70", 2**53 + 1)
    ]


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ("yield {'id': 2}\n    raise KeyError('gone')", "own.py:3: KeyError: 'gone'"),
        ("return 5", "must return or yield dicts"),
        ("return [{'id': object()}]", "cannot be stored"),
        ("raise SystemExit(3)", "own.py:2: SystemExit"),
        ("return []", "allow_empty"),
    ],
)
def test_a_function_that_fails_loses_nothing(folder, body, cause):
    function(folder, "def rows():\n    return [{'id': 1}]\n")
    folder.collect("s")
    function(folder, f"def rows():\n    {body}\n")
    assert cause in folder.collect("s").error
    assert folder.values("SELECT id FROM sources.s") == [1]
    assert list(folder.root.glob("data/state/spool/*")) == []


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("own.py:row_s", 'did you mean "rows"'),
        ("other.py:rows", "cannot be read"),
        ("own.rows", "does not name a function"),
        ("../own.py:rows", "inside the project"),
        ("data/inbox/s/own.py:rows", "not under data/"),
    ],
)
def test_a_function_that_cannot_be_found_is_a_config_error_and_no_code_runs(folder, name, cause):
    function(folder, "raise SystemExit\ndef rows(): ...\n", function=name)
    [error] = map(str, load_project(folder.root).errors)
    assert error.startswith("config/sources/s.yaml:2:")
    assert cause in error


def test_a_relative_path_in_a_function_is_relative_to_the_project(folder):
    folder.write("ids.txt", "1 2")
    code = "from pathlib import Path\nEARLY = Path('ids.txt').read_text()\ndef rows():\n"
    function(folder, code + "    return [{'id': id} for id in (EARLY + Path('ids.txt').read_text()).split()]\n")
    before = Path.cwd()
    assert (folder.collect("s").rows, Path.cwd()) == (3, before)


@pytest.mark.parametrize("kind", ["dataclasses.make_dataclass", "collections.namedtuple"])
def test_a_record_may_be_an_object_with_named_parts(folder, kind):
    function(folder, f"import collections, dataclasses\ndef rows():\n    yield {kind}('R', ['id', 'to'])(1, 'x')\n")
    folder.collect("s")
    assert folder.rows('SELECT id, "to" FROM sources.s') == [(1, "x")]


def test_an_async_function_is_refused_in_plain_words(folder):
    function(folder, "async def rows():\n    return []\n")
    assert "not an `async def`" in folder.collect("s").error


@pytest.mark.parametrize(
    ("code", "is_sound"),
    [
        ("def all_rows(): ...", False),
        ("def f():\n    rows = 1", False),
        ("from json import loads as rows", True),
        ("from other import *", True),
    ],
)
def test_a_function_must_be_a_name_that_its_file_binds(folder, code, is_sound):
    function(folder, code)
    assert ("s" in load_project(folder.root).sources) == is_sound
