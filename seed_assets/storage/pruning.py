"""Deletes files that are old enough, and counts what it frees."""

import shutil
import time
from dataclasses import dataclass
from pathlib import Path

from seed_assets.storage import paths


@dataclass
class Pruner:
    before: float  # nothing that was written after this time is removed
    dry_run: bool = False
    files: int = 0
    bytes: int = 0

    def is_old(self, path: Path) -> bool:
        return path.exists() and path.stat().st_mtime < self.before

    def remove(self, path: Path) -> None:
        if not self.is_old(path):
            return
        inside = [file for file in path.rglob("*") if file.is_file()] if path.is_dir() else [path]
        self.files += len(inside)
        self.bytes += sum(file.stat().st_size for file in inside)
        if self.dry_run:
            return
        if path.is_dir():
            shutil.rmtree(path)
        else:
            path.unlink()

    def remove_drafts(self, *folders: Path) -> None:
        """What a killed run left half written. The caller holds the lock of whatever writes there."""
        for folder in folders:
            for draft in folder.rglob(".*.tmp"):
                self.remove(draft)

    def remove_abandoned_spool(self, root: Path) -> None:
        """Downloads of runs that were killed. No lock covers them, so a day of silence is the test."""
        for file in paths.spool_dir(root).rglob("*"):
            if file.is_file() and file.stat().st_mtime < time.time() - 24 * 3600:
                self.remove(file)
