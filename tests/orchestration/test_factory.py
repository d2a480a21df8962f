from datetime import UTC, datetime, timedelta

import dagster as dg
import pytest
from hypothesis import given
from hypothesis import strategies as st

from seed_assets.config.loading import load_project
from seed_assets.orchestration import naming, partitioning
from seed_assets.orchestration.factory import definitions_of
from seed_assets.sources import partitions
from tests.support.folder import fields


def graph_of(project):
    definitions = definitions_of(project)
    dg.Definitions.validate_loadable(definitions)
    return definitions.resolve_asset_graph()


def parents(graph):
    return {
        node.key.to_user_string(): sorted(key.to_user_string() for key in node.parent_keys)
        for node in graph.asset_nodes
    }


def test_lineage_runs_from_suppliers_through_sources_and_datasets_to_summaries(folder):
    folder.csv("cities", "city\nOslo\n", key="city", target_dataset="cities")
    folder.source("air", "api", "http://127.0.0.1:9/{value}", partition={"values": {"from": "cities", "key": "city"}})
    folder.dataset("joined", join={"sources": ["cities", "air"], "key": "city"})
    assert parents(graph_of(folder.load())) == {
        "sources/cities": [],
        "sources/air": ["sources/cities"],
        "datasets/cities": ["sources/cities"],
        "summaries/cities": ["datasets/cities"],
        "datasets/joined": ["datasets/cities", "sources/air"],
        "summaries/joined": ["datasets/joined"],
    }


def test_every_rule_is_a_check_that_blocks_nothing(folder):
    rule = {"fields": fields(id="int", temp={"type": "float", "max": 60})}
    folder.csv("air", "id,temp\n", parse_rule=rule, key="id", target_dataset="clean")
    folder.dataset("clean", checks=["temp > 0"])
    graph = graph_of(folder.load())
    assert {(key.asset_key.path[0], key.name) for key in graph.asset_check_keys} >= {
        ("sources", "temp_max"),
        ("sources", "unique"),
        ("datasets", "check_1"),
    }
    assert not any(graph.get(key).blocking for key in graph.asset_check_keys)


def test_an_asset_has_its_description_tags_and_declared_columns(folder):
    rule = {"fields": fields(temp={"type": "float", "description": "Of the air", "unit": "°C"})}
    folder.csv("air", "temp\n", description="Hourly readings", tags=["weather", "空气 质量"], parse_rule=rule)
    node = graph_of(folder.load()).get(naming.source_key("air"))
    assert "Hourly readings" in node.description and "空气 质量" in node.description
    assert "weather" in node.tags
    [column] = node.metadata["dagster/column_schema"].columns
    assert (column.name, column.type, column.description) == ("temp", "float", "Of the air (°C)")
    assert node.backfill_policy.max_partitions_per_run is None


def test_a_broken_file_leaves_the_other_assets_and_shows_its_mistake(folder):
    folder.csv("good", "id\n1\n")
    folder.write("config/sources/bad.yaml", "source_type: api\nurl: http://127.0.0.1:9/\nrate_limt: 5/s\n")
    graph = graph_of(load_project(folder.root))
    assert sorted(parents(graph)) == ["config_errors/bad", "sources/good"]
    assert "bad.yaml:3" in graph.get(dg.AssetKey(["config_errors", "bad"])).description


def test_a_secret_cannot_become_a_partitions_key(folder):
    folder.write(".env", "ACCOUNT_TOKEN=hunter2-0123456789\nCITY=Oslo\n")
    for id, value in (("accounts", "${ACCOUNT_TOKEN}"), ("cities", "${CITY}")):
        folder.source(id, "api", "http://127.0.0.1:9/{value}", partition={"values": [value]})
    graph = graph_of(load_project(folder.root))
    assert sorted(parents(graph)) == ["config_errors/accounts", "sources/cities"]
    assert "hunter2" not in graph.get(dg.AssetKey(["config_errors", "accounts"])).description


@pytest.mark.parametrize(
    "rule",
    [
        {"by": "day", "start": "2024-02-27", "end": "2024-03-12"},
        {"by": "hour", "start": "2023-11-05", "end": "2023-11-05"},
        {"by": "hour", "start": "2024-03-10", "end": "2024-03-10"},
        {"by": "week", "start": "2024-01-03", "end": "2024-03-20"},
        {"by": "week", "start": "2024-01-07"},
        {"by": "month", "start": "2023-11-15", "end": "2024-02-01"},
        {"by": "year", "start": "2020-06-01"},
        {"by": "day", "start": f"{datetime.now(UTC) - timedelta(3):%Y-%m-%d}", "end": "2099-01-01"},
        {"by": "day", "start": "2099-01-01"},
        {"ids": [1, 1050], "size": 100},
        {"values": ["b", "a...z", "北京"]},
        {"by": "day", "start": "2024-01-01", "end": "2024-01-02", "values": ["Washington, DC", "a|b"]},
    ],
)
@pytest.mark.parametrize("zone", ["America/New_York", "Asia/Kolkata"])
def test_dagster_has_the_same_partition_keys_as_the_engine(folder, rule, zone):
    url = "http://127.0.0.1:9/?" + ("s={start}&" if rule.keys() - {"values"} else "") + "v={value}" * ("values" in rule)
    folder.source("rows", "api", url, partition=rule, timezone=zone)
    source = folder.load().sources["rows"]
    theirs = partitioning.definition(source).get_partition_keys()
    assert partitioning.in_order(source, reversed(theirs)) == partitions.keys(source, datetime.now(UTC))


@given(st.text(min_size=1), st.text(min_size=1))
def test_any_two_texts_have_different_legal_names(one, other):
    assert naming.legal(one).isascii() and ("_" + naming.legal(one)).isidentifier()
    assert (naming.legal(one) == naming.legal(other)) == (one == other)


@given(st.text())
def test_dagster_takes_any_tag(tag):
    assert len(dg.AssetSpec("a", tags=naming.tags([tag])).tags) == 1
