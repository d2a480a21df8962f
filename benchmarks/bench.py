"""What every job works with: a folder, a server, a scale and the peers' environment."""

import shutil
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from measuring import Command, seed
from nginx import Server

PEERS = Path(__file__).resolve().parent / "peers"


@dataclass(frozen=True)
class Entrant:
    command: Command
    results: list[str]  # queries over what it wrote, whose rows must equal the other entrants'
    share: float = 1  # of the job that it does, where all of it would take too long


@dataclass(frozen=True)
class Race:
    product: Entrant
    rows: int  # that the first result must have
    peers: dict[str, Entrant] = field(default_factory=dict)
    least_seconds: float | None = None  # that the server allows


@dataclass(frozen=True)
class Bench:
    folder: Path
    server: Server
    scale: float
    python: Path  # of the peers

    def scaled(self, count: int) -> int:
        return max(2, round(count * self.scale))

    def input(self, name: str, write: Callable[[Path], object]) -> Path:
        """A folder of the site, written only once."""
        folder = self.server.site / name
        if not folder.exists():
            write(emptied(self.folder / "draft"))
            (self.folder / "draft").rename(folder)
        return folder

    def project(self, name: str, files: Mapping[str, str]) -> Path:
        """`files` are named as in `sources/pages`."""
        root = emptied(self.folder / "projects" / name)
        for file, text in files.items():
            (path := root / "config" / f"{file}.yaml").parent.mkdir(parents=True, exist_ok=True)
            path.write_text(text)
        return root

    def peer(self, script: str, *processes: list[object], **variables: str) -> Command:
        folder = self.folder / "peers" / script
        words = [[self.python, PEERS / f"{script}.py", *arguments] for arguments in processes]
        return Command(folder, words, lambda: emptied(folder), variables)


def first_run(root: Path) -> Command:
    """Of a project that has no data yet, not even Dagster's history."""
    return seed(root, "run", prepare=lambda: shutil.rmtree(root / "data", ignore_errors=True))


def emptied(folder: Path) -> Path:
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    return folder
