"""The names under which sources and datasets appear in Dagster."""

import re
import zlib
from collections.abc import Iterable

import dagster as dg

from seed_assets.config.secrets import redact

SOURCES, DATASETS, SUMMARIES = "sources", "datasets", "summaries"


def source_key(id: str) -> dg.AssetKey:
    return dg.AssetKey([SOURCES, id])


def dataset_key(name: str) -> dg.AssetKey:
    return dg.AssetKey([DATASETS, name])


def summary_key(name: str) -> dg.AssetKey:
    return dg.AssetKey([SUMMARIES, name])


def built_keys(names: Iterable[str]) -> list[dg.AssetKey]:
    return [key(name) for name in names for key in (dataset_key, summary_key)]


def legal(text: str) -> str:
    """Dagster's names are ASCII words. Texts that differ still differ afterwards."""
    word = re.sub(r"[^A-Za-z0-9_]+", "_", text)
    return word if word == text else f"{word[:48]}_{zlib.crc32(text.encode()):08x}"


def tags(texts: Iterable[str]) -> dict[str, str]:
    """The description of an asset has them as they were typed."""
    return {
        text if re.fullmatch(r"[\w.-]{1,63}", text, re.ASCII) else legal(text[:63] + "?"): ""
        for text in map(redact, texts)
    }
