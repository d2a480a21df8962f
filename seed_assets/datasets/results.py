"""What the last build of a dataset came to."""

from datetime import datetime
from pathlib import Path
from typing import Literal

import msgspec

from seed_assets.checks.rules import Rule
from seed_assets.config.dataset import Dataset
from seed_assets.storage import paths
from seed_assets.storage.files import write_whole
from seed_assets.storage.formats import numbered, read


class Origin(msgspec.Struct, frozen=True):
    """An input's field that a column took its values from."""

    input: str
    field: str


class Column(msgspec.Struct, frozen=True, omit_defaults=True):
    type: str  # as DuckDB spells it
    origins: tuple[Origin, ...] = ()  # none under `sql`
    flagged: bool = False  # it has an `_imputed` column
    optional: bool = False
    structured: bool = False  # text that is a URL or JSON, for which `unknown` would be no value
    unit: str = ""
    description: str = ""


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
    fields: dict[str, Column] = {}  # without the `_imputed` columns
    lineage: dict[str, tuple[str, ...]] = {}  # for each input, the hidden columns that name the row it gave
    known: bool = True  # False while an input that declares no fields has stored nothing
    soundness: float = 1.0  # the share of sound rows, here or in the inputs
    basis: str = ""  # digests: of the config and the inputs' contents that it was built from,
    links: str = ""  # of the very files that `lineage` points into,
    content: str = ""  # of the table, ignoring row order and fetch times,
    outcome: str = ""  # and of all that decides whether the output files still hold


def rules_of(dataset: Dataset) -> tuple[Rule, ...]:
    key = ", ".join(dataset.key)
    keyed = (
        Rule("key", key, "key", f"Every part of the key ({key}) has a value."),
        Rule("unique", key, "unique", f"No two rows share a key ({key})."),
    )
    checks = (Rule(f"check_{n}", None, sql, sql) for n, sql in enumerate(dict.fromkeys(dataset.checks), 1))
    return (*(keyed if key else ()), *checks)


def read_result(root: Path, name: str) -> DatasetResult | None:
    """None for a dataset that has never been built."""
    try:
        return read(_path(root, name), DatasetResult)
    except (FileNotFoundError, msgspec.DecodeError):
        return None


def write_result(root: Path, name: str, result: DatasetResult) -> None:
    write_whole(_path(root, name), numbered(result))


def _path(root: Path, name: str) -> Path:
    return paths.dataset_dir(root, name) / "status.json"
