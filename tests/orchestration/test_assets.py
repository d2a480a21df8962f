"""The assets, run in this process."""

import logging
import sqlite3
from contextlib import closing

import dagster as dg

from seed_assets.orchestration import naming, partitioning
from seed_assets.orchestration.factory import definitions_of
from tests.support.folder import fields
from tests.support.site import Answer

WEEK = {"by": "day", "start": "2024-01-01", "end": "2024-01-07"}
DAYS = [f"2024-01-0{day}" for day in range(1, 8)]


def materialize(folder, instance, first=None, last=None, selection=None):
    tags = {"dagster/asset_partition_range_start": first, "dagster/asset_partition_range_end": last} if first else {}
    assets = definitions_of(folder.load()).assets
    quiet = {"loggers": {"console": {"config": {"log_level": "CRITICAL"}}}}
    return dg.materialize(assets, quiet, instance, tags=tags, selection=selection, raise_on_error=False)


def latest(instance, asset, partition=None):
    wanted = dg.AssetRecordsFilter(dg.AssetKey(asset.split("/")), asset_partitions=partition and [partition])
    [record] = instance.fetch_materializations(wanted, limit=1).records
    return {name: entry.value for name, entry in record.asset_materialization.metadata.items()}


def test_each_partition_has_its_own_colour_and_counts(folder, site, instance, colours):
    bad = {"2024-01-03"}
    url = site.page("/", lambda v: Answer("", 404) if v.query["d"] in bad else [{"n": 1}] * int(v.query["d"][-1]))
    folder.source("days", "api", url + "?d={start}", partition=WEEK, target_dataset="calendar")
    scheme = partitioning.definition(folder.load().sources["days"])

    assert not materialize(folder, instance, DAYS[0], DAYS[4]).success
    assert colours("days", scheme) == ([*DAYS[:2], *DAYS[3:5]], ["2024-01-03"])
    assert latest(instance, "sources/days", "2024-01-04")["records"] == 4

    bad.clear()
    assert materialize(folder, instance, DAYS[2], DAYS[2]).success
    assert colours("days", scheme) == (DAYS[:5], [])
    assert latest(instance, "datasets/calendar")["dagster/row_count"] == 15


def test_a_suspect_row_fails_its_check_and_not_the_run(folder, instance):
    rule = {"fields": fields(id="int", temp={"type": "float", "max": 60})}
    folder.csv("air", "id,temp\n1,20\n2,999\n", parse_rule=rule, key="id", target_dataset="clean")
    result = materialize(folder, instance)
    assert result.success
    [failed] = [check for check in result.get_asset_check_evaluations() if not check.passed]
    assert (failed.check_name, failed.severity.value, failed.metadata["failed_rows"].value) == ("temp_max", "WARN", 1)


def test_assets_show_their_columns_first_rows_and_quality(folder, instance):
    folder.csv("air", "id,temp\n1,20.5\n2,21.5\n", key="id", target_dataset="clean")
    assert materialize(folder, instance).success
    for asset in ("sources/air", "datasets/clean"):
        shown = latest(instance, asset)
        assert [column.name for column in shown["dagster/column_schema"].columns] == ["id", "temp"]
        assert {record.data["temp"] for record in shown["preview"].records} == {"20.5", "21.5"}
    assert latest(instance, "datasets/clean")["quality"] == 1
    assert latest(instance, "summaries/clean")["preview"].records[0].data["field"] == "temp"


def test_a_column_of_any_type_has_a_preview(folder, instance):
    folder.csv("rows", "id\n1\n")
    folder.dataset("spans", sql="SELECT id, INTERVAL 1 DAY AS span, [id] AS ids FROM rows", key="id")
    assert materialize(folder, instance).success
    assert latest(instance, "datasets/spans")["preview"].records[0].data == {"id": "1", "span": "1 day", "ids": "[1]"}


def test_a_supplier_gives_dagster_the_partitions_that_it_now_holds(folder, instance):
    folder.source("air", "api", "http://127.0.0.1:9/{value}", partition={"values": {"from": "cities", "key": "city"}})
    for cities in (["Oslo", "Rome"], ["Lima", "Rome"]):
        folder.csv("cities", "\n".join(["city", *cities]))
        assert materialize(folder, instance, selection=[naming.source_key("cities")]).success
        scheme = partitioning.definition(folder.load().sources["air"])
        assert sorted(scheme.get_partition_keys(dynamic_partitions_store=instance)) == cities


def test_starting_a_run_leaves_the_logging_of_other_threads_alone(folder, instance):
    class Busy(logging.NullHandler):
        flushed = False

        def flush(self):  # called, under the lock of all logging, by whatever sets it up again
            self.flushed = True

    folder.csv("rows", "id\n1\n")
    other_runs = Busy()
    assert materialize(folder, instance).success
    assert not other_runs.flushed


def test_no_secret_reaches_the_history(folder, site, instance):
    secret = folder.root.name  # so that it is in the text of the system's errors too
    folder.write(".env", f"TOKEN={secret}\n")
    folder.source("refused", "api", site.url + "/missing?key=${TOKEN}", description="with ${TOKEN}", tags=["${TOKEN}"])
    folder.source("echo", "api", site.page("/echo", lambda v: [v.query]) + "?key=${TOKEN}", target_dataset="echoes")
    folder.source("blocked", "api", site.url + "/echo?key=${TOKEN}")
    folder.write("data/raw/blocked", "a file where a folder belongs")
    result = materialize(folder, instance)
    assert len(result.get_step_failure_events()) == 2
    for name in ("event_log", "runs"):
        with closing(sqlite3.connect(folder.root / f"data/state/dagster/{name}.db")) as db:
            assert secret not in "".join(db.iterdump())
    assert secret not in str(instance.get_job_snapshot(result.dagster_run.job_snapshot_id))
