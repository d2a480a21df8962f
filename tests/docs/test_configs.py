"""Every YAML block of the manual loads, and fits the schema that editors use."""

import re

import pytest
import yaml

from seed_assets.config.schema import MODELS
from tests.support.manual import PAGES, blocks
from tests.support.schemas import complaints

YAML = blocks(*PAGES, language="yaml")
RUN_CONFIGS = [block for block in YAML if block.text.startswith("execution:")]
CONFIGS = [block for block in YAML if block not in RUN_CONFIGS]
FILES = {"settings": "config/settings.yaml", "source": "config/sources/s.yaml", "dataset": "config/datasets/d.yaml"}
NEEDED = {
    "settings": {},
    "source": {"source_type": "api", "url": "https://example.org/"},
    "dataset": {"sql": "FROM rows"},
}
VALUES = {
    "DSN|POSTGRES": "postgresql://seed:long-password@db.example.org/seed",
    "REDIS": "redis://queue.example.org/0",
    "^HOOK$": "whsec_" + "c2VlZC1hc3NldHMt" * 2,
    "HOOK|URL": "https://example.org/hook",
    "": "some-value-1234",
}


def kind_of(block):
    if block.file:
        return next(kind for kind in FILES if f"config/{kind}" in block.file)
    keys = set(yaml.safe_load(block.text))
    return min(FILES, key=lambda kind: len(keys - set(MODELS[kind].model_fields)))


def completed(block):
    """A fragment, with the keys that no file of its kind can do without."""
    given = set(yaml.safe_load(block.text))
    given |= {"url"} if "function" in given else {"sql"} if "join" in given else set()
    return block.text + "".join(f"{k}: {v}\n" for k, v in NEEDED[kind_of(block)].items() if k not in given)


def inputs_of(text):
    config = yaml.safe_load(text)
    return config["join"]["sources"] if "join" in config else re.findall(r"FROM (\w+)", config["sql"])


@pytest.mark.parametrize("block", CONFIGS, ids=str)
def test_a_config_loads_and_fits_the_schema(folder, block):
    kind, text = kind_of(block), completed(block)
    folder.write(block.file or FILES[kind], text)
    for name in inputs_of(text) if kind == "dataset" else ():
        folder.csv(name, "")
    for code in blocks(block.page, language="python"):
        if code.file:
            folder.write(code.file, code.text)
    names = re.findall(r"\$\{(\w+)\}", text)
    values = {name: next(value for like, value in VALUES.items() if re.search(like, name)) for name in names}
    folder.write(".env", "".join(f"{name}={value}\n" for name, value in values.items()))
    folder.load()
    assert complaints(kind, text) == []


@pytest.mark.parametrize("block", [block for block in CONFIGS if "sql" in yaml.safe_load(block.text)], ids=str)
def test_a_datasets_query_runs_on_the_example(example, block):
    example.write(FILES["dataset"], block.text)
    result = example.build("d")
    assert (result.status, result.error, result.suspect) == ("ok", None, 0)
    assert result.rows > 0


@pytest.mark.parametrize("block", RUN_CONFIGS, ids=str)
def test_dagster_takes_a_run_config(example, block):
    import dagster

    from seed_assets.orchestration.factory import definitions_of

    job = definitions_of(example.load()).resolve_implicit_global_asset_job_def()
    assert dagster.validate_run_config(job, yaml.safe_load(block.text))["execution"]
