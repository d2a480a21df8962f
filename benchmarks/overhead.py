"""What a run costs besides its data: whole commands, in turns, on files of one row.

python benchmarks/overhead.py [--rounds N]
"""

import argparse
import tempfile
from datetime import date, timedelta
from pathlib import Path

from bench import first_run
from measuring import BIN, Command, compile_product, in_turns, seed

FIRST_DAY = date(2010, 1, 1)
EMPTY_ASSET = """
import dagster as dg

@dg.asset
def empty(): ...

defs = dg.Definitions(assets=[empty], executor=dg.multiprocess_executor)
"""


def stock(folder: Path) -> Command:
    folder.mkdir()
    (folder / "stock.py").write_text(EMPTY_ASSET)
    (folder / "dagster.yaml").write_text("telemetry: {enabled: false}\n")
    words = [BIN / "dagster", "asset", "materialize", "-f", "stock.py", "--select", "empty"]
    return Command(folder, [words], variables={"DAGSTER_HOME": str(folder)})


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


def tiny(folder: Path) -> Command:
    (folder / "config/sources").mkdir(parents=True)
    (folder / "rows.csv").write_text("id,name\n1,one\n")
    (folder / "config/sources/rows.yaml").write_text("source_type: file\nurl: rows.csv\n")
    return seed(folder, "run")


def new_project(folder: Path, days: int) -> Command:
    define(folder, days)
    return first_run(folder)


def with_history(folder: Path, days: int) -> tuple[Command, Command]:
    """A run with nothing to do, and one with a new day."""
    define(folder, days)
    counts = iter(range(days + 1, days + 1000))
    return seed(folder, "run"), seed(folder, "run", prepare=lambda: define(folder, next(counts)))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=5)
    rounds = parser.parse_args().rounds
    compile_product()
    with tempfile.TemporaryDirectory() as scratch:
        root = Path(scratch)
        long, short = with_history(root / "long", 3650), with_history(root / "short", 10)
        pairs = {
            "A tiny source : stock Dagster, one empty asset": (tiny(root / "tiny"), stock(root / "stock"), 0.5),
            "365 daily partitions : one": (new_project(root / "year", 365), new_project(root / "day", 1), 4),
            "Nothing to do, 3,650 stored : 10": (long[0], short[0], 2),
            "One new partition, 3,650 stored : 10": (long[1], short[1], 2),
        }
        for title, (ours, other, limit) in pairs.items():
            ours.run(), other.run()  # not counted: sets up Dagster's history, and collects the stored partitions
            (wall, cpu, _), (other_wall, other_cpu, _) = in_turns([ours, other], rounds)
            print(f"{title} (goal: at most {limit})")
            print(f"  elapsed   {wall:5.2f} s : {other_wall:5.2f} s = {wall / other_wall:4.2f}")
            print(f"  processor {cpu:5.2f} s : {other_cpu:5.2f} s = {cpu / other_cpu:4.2f}", flush=True)


if __name__ == "__main__":
    main()
