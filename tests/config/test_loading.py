"""A project's files become models that hold what was typed."""

import math
from datetime import timedelta
from decimal import Decimal

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from seed_assets.config.dataset import Dataset
from seed_assets.config.loading import load_project
from seed_assets.config.settings import Settings
from seed_assets.config.source import Source

API = "source_type: api\nurl: https://example.org/\n"


def load(folder, text):
    folder.write("config/sources/x.yaml", text)
    return folder.load().sources["x"]


def errors(folder):
    return [str(error) for error in load_project(folder.root).errors]


def test_scalars_stay_the_text_that_was_typed(folder):
    words = ["NO", "on", "08:30", "007", "1.10", "1e3", "2024-01-01", "null", "~", "0x1F", "="]
    source = load(folder, API + f"tags: [{', '.join(words)}]\nparams:\n  on: null\n  q:\n")
    assert (list(source.tags), source.params) == (words, {"on": ("null",), "q": ("",)})


def test_plain_values_in_a_body_are_exact_json(folder):
    source = load(folder, API + "body: {a: [&n 5, *n, 1.5, 1.10, true, null], b: ['5', 007, NO, !!str 5]}")
    assert source.body == {"a": [5, 5, 1.5, Decimal("1.10"), True, None], "b": ["5", "007", "NO", "5"]}


def test_null_leaves_a_key_unset_but_is_a_word_in_missing(folder):
    source = load(folder, API + "key:\nretry: null\nparse_rule: {fields: [{name: a, default: null, missing: null}]}")
    assert (source.key, source.retry.times, source.fields[0].default, source.fields[0].missing) == (
        (),
        5,
        None,
        ("null",),
    )


def test_anchors_and_merge_keys_work_and_own_keys_win(folder):
    fields = "[&a {name: a, type: int, max: 5}, &b {name: b, type: float}, {name: c, <<: [*b, *a]}, d]"
    *_, merged, bare = load(folder, API + f"parse_rule: {{fields: {fields}}}").fields
    assert (merged.name, merged.type, merged.max, bare.name) == ("c", "float", "5", "d")


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_saved_on_windows_reads_the_same(folder, encoding):
    folder.write("config/sources/x.YML", (API + "name: 天气\n").replace("\n", "\r\n").encode(encoding))
    folder.write("config/sources/._x.yaml", b"\0\xff")
    assert [source.name for source in folder.load().sources.values()] == ["天气"]


def test_a_file_in_another_encoding_names_the_line(folder):
    folder.write("config/sources/x.yaml", (API + "name: 天气\n").encode("gbk"))
    assert errors(folder) == ["config/sources/x.yaml:3: save the file as UTF-8"]


@pytest.mark.parametrize(("text", "rate"), [("5/s", 5), ("120 / min", 2), ("1/10s", 0.1), ("none", math.inf)])
def test_a_rate_is_requests_a_second(folder, text, rate):
    assert load(folder, API + f"rate_limit: {text}").rate_limit == rate


def test_sizes_and_durations_take_units(folder):
    folder.write("config/settings.yaml", "memory: 2GB\nbandwidth: 1.5 MB/s\nlimits: {reply_bytes: 1000}")
    partition = "partition: {by: day, start: 2024-01-01, lookback: 36h}\nparams: {d: '{start}'}"
    source, settings = load(folder, API + "timeout: {total: 2m}\n" + partition), folder.load().settings
    assert (settings.memory, settings.bandwidth, settings.limits.reply_bytes) == (2**31, 1.5 * 2**20, 1000)
    assert (source.timeout.total, source.partition.lookback) == (120, timedelta(hours=36))


def test_settings_give_the_zone_and_the_synonyms_of_every_level(folder):
    folder.write("config/settings.yaml", "timezone: Asia/Tokyo\nsynonyms: {b: bee}")
    source = load(folder, API + "target_dataset: d\nparse_rule: {fields: [a], detail: {url: '{a}', fields: [b]}}")
    assert (source.timezone, folder.load().datasets["d"].timezone) == ("Asia/Tokyo", "Asia/Tokyo")
    assert source.fields[1].selectors == ("b", "bee")


def test_graphql_braces_and_sql_functions_are_no_mistakes(folder):
    checks = ["day <= current_date", "len(list_filter([1], lambda n: n > ID)) = 0", "_url IS NOT NULL -- why"]
    body = {"query": "{ items {value} page {next} }"}
    folder.source("x", "api", "https://example.org", body=body, checks=checks, parse_rule={"fields": ["id", "day"]})
    assert folder.load().sources["x"].checks == tuple(checks)


def test_a_stack_takes_its_sources_key_unless_they_differ(folder):
    folder.source("a", "file", "a.csv", key=["k", "j"], target_dataset="all")
    folder.source("b", "file", "b.csv", key=["j", "k"], target_dataset="all")
    stack = folder.load().datasets["all"]
    assert (stack.inputs, stack.key) == (("a", "b"), ("k", "j"))
    folder.source("b", "file", "b.csv", key=["j"], target_dataset="all")
    assert "different keys: a [k, j], b [j]" in errors(folder)[0]
    assert list(load_project(folder.root).sources) == ["a", "b"]
    folder.dataset("all", key=["j"])
    assert folder.load().datasets["all"].key == ("j",)


def test_inputs_are_the_tables_that_the_sql_reads_and_come_first(folder):
    for id in ("a", "b", "c"):
        folder.source(id, "file", "a.csv")
    folder.dataset("z", sql="WITH a AS (FROM A), c AS (SELECT 1) FROM a, c WHERE 1 IN (FROM sources.b)")
    folder.dataset("y", sql="WITH RECURSIVE r AS (FROM z UNION ALL FROM r) FROM r, range(3)")
    assert [(name, d.inputs) for name, d in folder.load().datasets.items()] == [("z", ("a", "b")), ("y", ("z",))]


def test_a_shared_name_means_the_dataset_except_within_it(folder):
    folder.source("air", "file", "a.csv")
    folder.dataset("air", sql="FROM air")
    folder.dataset("bare", sql="FROM air")
    folder.dataset("qualified", sql="FROM sources.air")
    project = folder.load()
    reads = {name: ("air" in one.source_inputs, "air" in one.dataset_inputs) for name, one in project.datasets.items()}
    assert reads == {"air": (True, False), "bare": (False, True), "qualified": (True, False)}


@pytest.mark.parametrize("slip", ["zzz: 1", "key: [", "where: ("])
def test_a_broken_source_takes_out_what_depends_on_it_and_nothing_else(folder, slip):
    folder.write("config/sources/broken.yaml", API + f"target_dataset: stack\n{slip}")
    folder.source("sibling", "file", "a.csv", target_dataset="stack")
    folder.source("child", "file", "{value}.csv", partition={"values": {"from": "broken", "key": "k"}})
    folder.source("free", "file", "a.csv", target_dataset="kept")
    folder.dataset("above", sql="FROM stack")
    project = load_project(folder.root)
    assert (sorted(project.sources), list(project.datasets)) == (["free", "sibling"], ["kept"])
    assert [error[:29] for error in errors(folder)] == ["config/sources/broken.yaml:4:"]


def test_broken_settings_hold_back_everything(folder):
    folder.write("config/settings.yaml", "timezone: Mars")
    folder.source("a", "file", "a.csv")
    project = load_project(folder.root)
    assert (project.sources, len(project.errors)) == ({}, 1)


def test_a_circle_is_named_once(folder):
    for name, other in ("ab", "bc", "ca"):
        folder.dataset(name, sql=f"FROM {other}")
    assert errors(folder) == [
        "config/datasets/a.yaml:1: these depend on each other in a circle: a reads b reads c reads a"
    ]


def test_fields_of_a_supplying_source_are_checked(folder):
    folder.source("cities", "file", "a.csv", parse_rule={"fields": ["city", "lat"]})
    folder.source("x", "file", "{value.latt}.csv", partition={"values": {"from": "cities", "key": "town"}})
    assert [error.split('"')[1] for error in errors(folder)] == ["latt", "town"]


def test_names_that_differ_only_in_case_clash(folder):
    folder.source("a", "file", "a.csv", target_dataset="d")
    folder.source("b", "file", "a.csv", task_id="A")
    folder.source("c", "file", "a.csv", target_dataset="D")
    project = load_project(folder.root)
    assert (project.sources, project.datasets, len(project.errors)) == ({}, {}, 2)


def test_a_file_name_that_is_no_id_can_be_overridden(folder):
    folder.source("my-data", "file", "a.csv")
    assert 'as in "my_data"; rename the file, or set "task_id"' in errors(folder)[0]
    folder.source("my-data", "file", "a.csv", task_id="mine")
    assert list(folder.load().sources) == ["mine"]


def test_a_folder_that_is_no_project_says_where_one_is(folder):
    assert "`seed init`" in errors(folder)[0]
    folder.source("a", "file", "a.csv")
    assert f"the project is {folder.root}" in str(load_project(folder.root / "config").errors[0])


@pytest.mark.parametrize("model", [Source, Dataset, Settings])
def test_every_key_is_described_in_the_json_schema(model):
    schema = model.model_json_schema()
    keys = [key for part in (schema, *schema["$defs"].values()) for key in part["properties"].values()]
    assert len(keys) > 10
    assert [key for key in keys if not key.get("description")] == []


WORDS = ["type", "name", "url", "fields", "detail", "values", "from", "by", "ids", "start", "bearer", "day", "1", ""]
VALUES = st.recursive(
    st.sampled_from(WORDS) | st.none() | st.text(max_size=5),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(WORDS), inner, max_size=3),
)


@pytest.mark.parametrize("key", ["auth", "partition", "paginate", "parse_rule", "params", "method", "target_dataset"])
@given(value=VALUES)
def test_any_value_gives_a_source_or_an_error_with_a_line(tmp_path_factory, key, value):
    root = tmp_path_factory.getbasetemp() / "any-value"
    (root / "config/sources").mkdir(parents=True, exist_ok=True)
    (root / "config/sources/x.yaml").write_text(API + yaml.safe_dump({key: value}))
    project = load_project(root)
    assert bool(project.sources) != bool(project.errors)
    assert all(int(str(error).split(":")[1]) >= 3 for error in project.errors)
