"""Removes a dataset's earlier output files."""

import re
from pathlib import Path

from seed_assets.datasets.results import read_result
from seed_assets.storage import locks, paths
from seed_assets.storage.pruning import Pruner

_OUTPUT = re.compile(r"(result|summary|anomalies|report)_\d{8}_\d{6}\.(json|csv|jsonl|html)")


def prune_dataset(root: Path, dataset: str, pruner: Pruner) -> None:
    """Keeps the current ones, and any file that a user put beside them."""
    with locks.holding(root, f"dataset-{dataset}"):
        if not (result := read_result(root, dataset)):
            return
        current = {root / file for file in result.files.values()}
        for file in sorted(paths.output_dir(root, dataset).glob("*")):
            if _OUTPUT.fullmatch(file.name) and file not in current:
                pruner.remove(file)
        pruner.remove_drafts(paths.output_dir(root, dataset), paths.dataset_dir(root, dataset))
