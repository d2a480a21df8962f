"""What a run costs besides its data: whole commands, in turns, on files of one row.

python benchmarks/overhead.py [--rounds N]
"""

import argparse
import os
import resource
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import date, timedelta
from pathlib import Path

BIN = Path(sys.executable).parent
FIRST_DAY = date(2010, 1, 1)
EMPTY_ASSET = """
import dagster as dg

@dg.asset
def empty(): ...

defs = dg.Definitions(assets=[empty], executor=dg.multiprocess_executor)
"""


@dataclass
class Case:
    folder: Path
    words: list[str]
    prepare: Callable[[], object] = lambda: None
    variables: dict[str, str] = field(default_factory=dict)

    def run(self) -> tuple[float, float]:
        """The seconds that passed, and the processor's seconds in all of its processes."""
        self.prepare()
        inherited = {name: value for name, value in os.environ.items() if name not in ("SEED_HOME", "DAGSTER_HOME")}
        started, used = time.perf_counter(), processor_seconds()
        subprocess.run(
            [BIN / self.words[0], *self.words[1:]],
            cwd=self.folder,
            env=inherited | self.variables,
            check=True,
            capture_output=True,
        )
        return time.perf_counter() - started, processor_seconds() - used


def processor_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def stock(folder: Path) -> Case:
    folder.mkdir()
    (folder / "stock.py").write_text(EMPTY_ASSET)
    (folder / "dagster.yaml").write_text("telemetry: {enabled: false}\n")
    words = ["dagster", "asset", "materialize", "-f", "stock.py", "--select", "empty"]
    return Case(folder, words, variables={"DAGSTER_HOME": str(folder), "DAGSTER_DISABLE_TELEMETRY": "1"})


def define(folder: Path, days: int) -> None:
    """A daily source, and a dataset built on it."""
    (folder / "config/sources").mkdir(parents=True, exist_ok=True)
    for number in range(days):
        day = FIRST_DAY + timedelta(number)
        if not (file := folder / f"{day}.csv").exists():
            file.write_text(f"day,n\n{day},{number}\n")
    (folder / "config/sources/days.yaml").write_text(
        'source_type: file\nurl: "{start}.csv"\nkey: day\ntarget_dataset: calendar\n'
        f"partition: {{by: day, start: {FIRST_DAY}, end: {FIRST_DAY + timedelta(days - 1)}}}\n"
    )


def tiny(folder: Path) -> Case:
    (folder / "config/sources").mkdir(parents=True)
    (folder / "rows.csv").write_text("id,name\n1,one\n")
    (folder / "config/sources/rows.yaml").write_text("source_type: file\nurl: rows.csv\n")
    return Case(folder, ["seed", "run"])


def first_run(folder: Path, days: int) -> Case:
    define(folder, days)
    return Case(folder, ["seed", "run"], lambda: shutil.rmtree(folder / "data", ignore_errors=True))


def with_history(folder: Path, days: int) -> tuple[Case, Case]:
    """A run with nothing to do, and one with a new day."""
    define(folder, days)
    counts = iter(range(days + 1, days + 1000))
    return Case(folder, ["seed", "run"]), Case(folder, ["seed", "run"], lambda: define(folder, next(counts)))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=5)
    rounds = parser.parse_args().rounds
    with tempfile.TemporaryDirectory() as scratch:
        root = Path(scratch)
        long, short = with_history(root / "long", 3650), with_history(root / "short", 10)
        pairs = {
            "A tiny source : stock Dagster, one empty asset": (tiny(root / "tiny"), stock(root / "stock"), 0.5),
            "365 daily partitions : one": (first_run(root / "year", 365), first_run(root / "day", 1), 4),
            "Nothing to do, 3,650 stored : 10": (long[0], short[0], 2),
            "One new partition, 3,650 stored : 10": (long[1], short[1], 2),
        }
        for title, (ours, other, limit) in pairs.items():
            ours.run(), other.run()  # not counted: sets up Dagster's history, and collects the stored partitions
            samples = [(*ours.run(), *other.run()) for _ in range(rounds)]
            wall, cpu, other_wall, other_cpu = map(statistics.median, zip(*samples, strict=True))
            print(f"{title} (goal: at most {limit})")
            print(f"  elapsed   {wall:5.2f} s : {other_wall:5.2f} s = {wall / other_wall:4.2f}")
            print(f"  processor {cpu:5.2f} s : {other_cpu:5.2f} s = {cpu / other_cpu:4.2f}", flush=True)


if __name__ == "__main__":
    main()
