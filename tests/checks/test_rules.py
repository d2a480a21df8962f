import re
import subprocess
import sys

from hypothesis import given
from hypothesis import strategies as st

from seed_assets.checks.rules import rules_of
from seed_assets.config.source import Source


def source(*fields, **config):
    return Source(task_id="s", source_type="file", url="s.csv", parse_rule={"fields": fields}, **config)


def test_every_rule_of_the_yaml_is_listed():
    temp = {"name": "temp", "required": True, "min": "0", "max": "9"}
    city = {"name": "city", "allowed": ["a"], "pattern": "."}
    rules = rules_of(source(temp, city, key=["city", "temp"], checks=["temp > 1"]))
    assert [(rule.id, rule.field, rule.rule) for rule in rules] == [
        ("types", None, "type"),
        ("temp_required", "temp", "required"),
        ("temp_min", "temp", "min"),
        ("temp_max", "temp", "max"),
        ("city_allowed", "city", "allowed"),
        ("city_pattern", "city", "pattern"),
        ("city_key", "city", "key"),
        ("check_1", None, "temp > 1"),
        ("unique", "city, temp", "unique"),
    ]


NAMES = st.sampled_from(["气温", "湿度", "a b", "a-b", "a_b"]) | st.text(
    st.characters(min_codepoint=32, codec="utf-8")
).map("a{}z".format)


@given(st.lists(NAMES, unique=True))
def test_any_field_names_give_distinct_legal_check_names(names):
    ids = [rule.id for rule in rules_of(source(*({"name": name, "max": "1"} for name in names), key=names))]
    assert len(set(ids)) == len(ids)
    assert all(re.fullmatch(r"[A-Za-z0-9_]+", id) for id in ids)


def test_rules_and_drift_load_without_polars():
    script = "import sys, seed_assets.checks.drift; sys.exit('polars' in sys.modules or 'pandera' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0
