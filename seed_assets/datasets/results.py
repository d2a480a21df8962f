"""What the last build of a dataset came to."""

from datetime import datetime
from pathlib import Path
from typing import Literal

import msgspec

from seed_assets.checks.rules import Rule
from seed_assets.config.dataset import Dataset
from seed_assets.storage import paths
from seed_assets.storage.files import write_whole


class Origin(msgspec.Struct, frozen=True):
    """An input's field that a column took its values from."""

    input: str
    field: str


class DatasetResult(msgspec.Struct, frozen=True):
    """A failed build keeps the figures and files of the last one that ended."""

    status: Literal["ok", "degraded", "failed"]
    error: str | None = None  # why it is degraded or failed
    rows: int = 0
    suspect: int = 0
    quality: float = 0.0
    changed: bool = False  # this build wrote new files
    files: dict[str, str] = {}  # result, summary, anomalies and report, relative to the project
    columns: dict[str, str] = {}  # each field's DuckDB type, in order
    rules: dict[str, int] = {}  # rows that fail, by `Rule.id`; a rule that no row fails is left out
    imputed: int = 0
    holes: int = 0
    shares: dict[str, float] = {}  # the four factors of `quality`
    unavailable_sources: tuple[str, ...] = ()
    generated_at: datetime | None = None
    origins: dict[str, tuple[Origin, ...]] = {}  # by column; empty for `sql`
    flags: dict[str, str] = {}  # the `_imputed` column of each field that has one
    optional: tuple[str, ...] = ()  # the fields that completeness leaves out
    basis: str = ""  # a digest of the config and the inputs that it was built from
    content: str = ""  # a digest of the table and its findings that ignores row order and fetch times
    format: int = 1


def rules_of(dataset: Dataset) -> tuple[Rule, ...]:
    key = ", ".join(dataset.key)
    keyed = (
        Rule("key", key, "key", f"Every part of the key ({key}) has a value."),
        Rule("unique", key, "unique", f"Rows that share a key ({key}) do not differ."),
    )
    checks = (Rule(f"check_{n}", None, sql, sql) for n, sql in enumerate(dict.fromkeys(dataset.checks), 1))
    return (*(keyed if key else ()), *checks)


def read_result(root: Path, name: str) -> DatasetResult | None:
    """None for a dataset that has never been built."""
    try:
        return msgspec.json.decode(_path(root, name).read_bytes(), type=DatasetResult)
    except (FileNotFoundError, msgspec.DecodeError):
        return None


def write_result(root: Path, name: str, result: DatasetResult) -> None:
    write_whole(_path(root, name), msgspec.json.encode(result))


def _path(root: Path, name: str) -> Path:
    return paths.dataset_dir(root, name) / "status.json"
