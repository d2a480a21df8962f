"""Short ways to store a source, build a dataset and read its files."""

import csv
import json
from decimal import Decimal


def store(folder, id, content, **config):
    folder.csv(id, content, **config)
    result = folder.collect(id)
    assert result.status == "ok", result.error


def built(folder, name, **config):
    folder.dataset(name, **config)
    return folder.build(name)


def text_of(folder, result, kind):
    assert result.status != "failed", result.error
    return (folder.root / result.files[kind]).read_text(encoding="utf-8")


def result_of(folder, result):
    def refuse(constant):
        raise AssertionError(f"{constant} is not JSON")

    return json.loads(text_of(folder, result, "result"), parse_float=Decimal, parse_constant=refuse)


def summary_of(folder, result):
    assert result.status != "failed", result.error
    with (folder.root / result.files["summary"]).open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))
