"""Where everything under `data/` is."""

from pathlib import Path


def state_dir(root: Path) -> Path:
    return root / "data" / "state"


def spool_dir(root: Path) -> Path:
    return state_dir(root) / "spool"


def cluster_dir(root: Path) -> Path:
    return state_dir(root) / "cluster"


def raw_dir(root: Path, source: str) -> Path:
    return root / "data" / "raw" / source


def source_dir(root: Path, source: str) -> Path:
    return root / "data" / "clean" / "sources" / source


def source_table(root: Path, source: str) -> Path:
    return source_dir(root, source) / "rows.parquet"


def source_notes(root: Path, source: str) -> Path:
    return source_dir(root, source) / "notes.parquet"


def manifest_dir(root: Path, source: str) -> Path:
    return source_dir(root, source) / "manifests"


def staging_dir(root: Path, source: str) -> Path:
    return state_dir(root) / "staged" / source


def dataset_dir(root: Path, dataset: str) -> Path:
    return root / "data" / "clean" / "datasets" / dataset


def output_dir(root: Path, dataset: str) -> Path:
    return root / "data" / "output" / dataset


def inbox_dir(root: Path, source: str) -> Path:
    return root / "data" / "inbox" / source


def warehouse(root: Path) -> Path:
    return root / "data" / "warehouse.duckdb"
