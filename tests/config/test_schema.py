import json
from pathlib import Path

import jsonschema
import pytest

from seed_assets.config.schema import MODELS, schema_of
from tests.support.schemas import complaints

ROOT = Path(__file__).parents[2]


@pytest.mark.parametrize("kind", MODELS)
def test_a_schema_is_valid_and_describes_every_key(kind):
    schema = schema_of(kind)
    jsonschema.Draft202012Validator.check_schema(schema)
    models = [schema, *schema["$defs"].values()]
    assert [key for m in models for key, about in m.get("properties", {}).items() if "description" not in about] == []


@pytest.mark.parametrize("path", sorted(ROOT.glob("config/[sd]*s/*.yaml")), ids=lambda path: path.name)
def test_the_example_fits(path):
    assert complaints(path.parent.name[:-1], path.read_text()) == []


def test_short_spellings_fit():
    text = """
source_type: api
url: https://example.org/
key: id
paginate: none
render: true
concurrency: ${N}
params: {size: 100, all: true, tag: [a, b]}
parse_rule: {fields: [id, {name: n, type: int, min: 0, allowed: [1, 2]}]}
"""
    assert complaints("source", text) == []


@pytest.mark.parametrize("line", ["rate_limt: 5/s", "mode: append", "concurrency: many", "paginate: {type: pages}"])
def test_mistakes_do_not_fit(line):
    assert complaints("source", f"source_type: api\nurl: x\n{line}") != []


def test_seed_schema_keeps_a_users_editor_settings(folder):
    folder.csv("s", "a\n1\n")
    folder.write(".vscode/settings.json", "{}")
    assert "yaml.schemas" in folder.seed("schema").stdout
    assert (folder.root / ".vscode/settings.json").read_text() == "{}"
    assert json.loads((folder.root / "config/.schemas/source.json").read_text()) == schema_of("source")
