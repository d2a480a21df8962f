"""Describe a website, API or file in YAML; get a clean, checked, joined dataset."""

from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import duckdb


def connect(root: str | Path | None = None) -> "duckdb.DuckDBPyConnection":
    """A read-only connection to the warehouse of the project in `root`, in `SEED_HOME`, or around here."""
    from seed_assets.storage import warehouse

    return warehouse.connect(None if root is None else Path(root).expanduser())
