import json
import sqlite3
import uuid
from contextlib import closing
from datetime import UTC, date, datetime
from decimal import Decimal

import psycopg
import pytest

from seed_assets.publishing import standing
from tests.support.publishing import goods

TYPED = {
    "id": "int",
    "code": "string",
    "cost": "decimal",
    "share": "float",
    "ok": "bool",
    "day": "date",
    "at": "datetime",
}
ROW = '9007199254740993,"007\n\\.""",12345678901234567890.123456,0.1,true,2025-03-07,2025-03-07T08:30:00.5+01:00\n'
COST = "12345678901234567890.123456"


@pytest.fixture
def server(postgres_server):
    return postgres_server.address


class Database:
    def __init__(self, export, connect):
        self.export, self._connect = export, connect

    def __call__(self, statement):
        with closing(self._connect()) as db:
            found = db.execute(statement)
            return found.fetchall() if found.description else None


@pytest.fixture
def postgres(server):
    name = f"db_{uuid.uuid4().hex}"
    with psycopg.connect(f"{server}/postgres", autocommit=True) as db:
        db.execute(f"CREATE DATABASE {name}")
    return Database({"postgres": f"{server}/{name}"}, lambda: psycopg.connect(f"{server}/{name}", autocommit=True))


@pytest.fixture
def sqlite(shop):
    return Database({"sqlite": "shop.db"}, lambda: sqlite3.connect(shop.root / "shop.db", isolation_level=None))


@pytest.fixture(params=["sqlite", "postgres"])
def database(request):
    return request.getfixturevalue(request.param)


def test_every_type_arrives_exactly(shop, sqlite, postgres):
    shop.fields = TYPED
    shop.publish(ROW + "1,,,,,,\n", export=[sqlite.export, postgres.export, {"jsonl": "out/goods.jsonl"}])
    start, empty, query = (9007199254740993, '007\n\\."'), (1, *[None] * 6), "SELECT * FROM goods ORDER BY id"
    at = datetime(2025, 3, 7, 7, 30, 0, 500_000, UTC)
    assert postgres(query) == [empty, (*start, Decimal(COST), 0.1, True, date(2025, 3, 7), at)]
    assert sqlite(query) == [empty, (*start, COST, 0.1, 1, "2025-03-07", "2025-03-07T07:30:00.5Z")]
    line = json.loads((shop.root / "out/goods.jsonl").read_text().splitlines()[1], parse_float=Decimal)
    assert list(line.values()) == [*start, Decimal(COST), Decimal("0.1"), True, "2025-03-07", "2025-03-07T07:30:00.5Z"]


def test_suspect_rows_go_only_where_they_are_asked_for(shop, database):
    shop.publish("1,a,1\n2,b,-1\n", export=[database.export, database.export | {"table": 'All "%s"', "rows": "all"}])
    assert database("SELECT id FROM goods") == [(1,)]
    [(id, issues)] = database('SELECT id, _issues FROM "All ""%s""" WHERE _suspect')
    assert id == 2 and "price" in str(issues)


def test_the_users_tables_views_and_indexes_outlive_a_new_column(shop, database):
    database("CREATE TABLE notes AS SELECT 'mine' AS note")
    shop.publish(goods(2), export=[database.export])
    database("CREATE VIEW names AS SELECT name FROM goods")
    database("CREATE UNIQUE INDEX by_name ON goods (name)")
    shop.fields = shop.fields | {"extra": "int"}
    shop.publish("1,new,1,5\n")
    assert database("SELECT * FROM names, notes") == [("new", "mine")] and database("SELECT extra FROM goods") == [(5,)]
    database("DROP INDEX by_name")


def test_a_table_that_someone_else_made_is_left_alone(shop, database):
    database("CREATE TABLE goods AS SELECT 'mine' AS note")
    shop.publish(goods(2), export=[database.export, {"jsonl": "goods.jsonl"}])
    assert shop.status == "failed" and "did not make it" in shop.error
    assert database("SELECT * FROM goods") == [("mine",)] and (shop.root / "goods.jsonl").exists()


def test_a_failure_half_way_changes_nothing_and_is_made_good_without_new_data(shop, database):
    shop.publish(goods(2), export=[database.export])
    database("CREATE UNIQUE INDEX by_name ON goods (name)")
    shop.publish(goods(50) + "50,item 0,1\n")
    project = shop.folder.load()
    assert shop.status == "failed" and database("SELECT count(*) FROM goods") == [(2,)]
    assert standing.is_due(project, project.datasets["goods"])
    database("DROP INDEX by_name")
    shop.ship()
    assert shop.status == "ok" and database("SELECT count(*) FROM goods") == [(51,)]
    assert not standing.is_due(project, project.datasets["goods"])


def test_a_table_that_was_dropped_comes_back_without_new_data(shop, database):
    shop.publish(goods(2), export=[database.export])
    database("DROP TABLE goods")
    project = shop.folder.load()
    assert standing.is_due(project, project.datasets["goods"])
    shop.ship()
    assert database("SELECT count(*) FROM goods") == [(2,)]


def test_a_foreign_key_never_cascades_into_the_users_table(shop, postgres):
    shop.publish(goods(2), export=[postgres.export])
    postgres(
        "CREATE UNIQUE INDEX ON goods (id); CREATE TABLE orders (id bigint REFERENCES goods (id) ON DELETE CASCADE)"
    )
    postgres("INSERT INTO orders VALUES (1)")
    shop.publish(goods(3))
    assert "foreign key" in shop.error and postgres("SELECT * FROM orders") == [(1,)]


def test_the_password_is_in_no_error(shop, server):
    shop.publish(goods(1), export=[{"postgres": server.replace("seed@", "seed:s3cr3t%zzPass@") + "/none"}])
    assert "export to Postgres failed" in shop.error and "s3cr3t" not in shop.error


def test_a_file_that_was_removed_is_written_again(shop):
    shop.publish(goods(2), export=[{"jsonl": "goods.jsonl"}])
    (shop.root / "goods.jsonl").unlink()
    shop.ship()
    assert len(shop.events("goods.jsonl")) == 2
