"""What every job works with: a folder, a server, a scale and the peers' environment."""

import argparse
import os
import platform
import re
import shutil
import tempfile
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from importlib.metadata import version
from pathlib import Path

import nginx
import psutil
from measuring import Command, compile_product, seed
from nginx import Server

PEERS = Path(__file__).resolve().parent / "peers"
LIBRARIES = ("seed-assets", "dagster", "polars", "duckdb", "pandera", "pycurl", "turbohtml", "msgspec")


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
        folder = self.folder / "peers" / "-".join([script, *variables.values()])
        words = [[self.python, PEERS / f"{script}.py", *arguments] for arguments in processes]
        return Command(folder, words, lambda: emptied(folder), variables)


def options_for(description: str, names: Collection[str]) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("names", nargs="*", metavar="NAME", help=", ".join(names))
    parser.add_argument("--scale", type=float, default=1, help="multiplies the size of each input")
    kept = Path(tempfile.gettempdir(), "seed-benchmarks")
    parser.add_argument("--folder", type=Path, default=kept, help="where inputs and peers are kept between runs")
    return parser


@contextmanager
def benching(options: argparse.Namespace) -> Iterator[Bench]:
    compile_product()
    print(machine(), ", ".join(f"{name} {version(name)}" for name in LIBRARIES), sep="\n")
    folder = options.folder.resolve()
    with nginx.serving(folder / "site", folder / "nginx") as server:
        yield Bench(folder, server, options.scale, folder / "environment/bin/python")


def machine() -> str:
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    return (
        f"{len(os.sched_getaffinity(0))} cores ({model[1] if model else platform.machine()}), "
        f"{psutil.virtual_memory().total / 2**30:.0f} GB, Python {platform.python_version()}, nginx {nginx.version()}"
    )


def first_run(root: Path) -> Command:
    """Of a project that has no data yet, not even Dagster's history."""
    return seed(root, "run", prepare=lambda: shutil.rmtree(root / "data", ignore_errors=True))


def emptied(folder: Path) -> Path:
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    return folder
