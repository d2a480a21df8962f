"""Runs the product and its peers in turn, whole command against whole command, and checks that they agree.

python benchmarks/compare.py [JOB...] [--scale 0.1] [--rounds 3] [--alone]
"""

import argparse
import contextlib
import os
import platform
import re
import subprocess
import sys
import tempfile
from importlib.metadata import version
from pathlib import Path

import duckdb
import nginx
import psutil
from bench import PEERS, Bench, Entrant, Race
from jobs import days, pages, records, tables
from measuring import in_turns

JOBS = {
    "pages": pages.listed,
    "records": records.race,
    "tables": tables.race,
    "days": days.race,
    "latency": pages.late,
    "crawl": pages.crawled,
    "tls": pages.secure,
}
LIBRARIES = ("seed-assets", "dagster", "polars", "duckdb", "pandera", "pycurl", "selectolax", "msgspec")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("jobs", nargs="*", metavar="JOB", help=", ".join(JOBS))
    parser.add_argument("--scale", type=float, default=1, help="multiplies the size of each job")
    parser.add_argument("--rounds", type=int, default=3, help="of which the median is shown")
    parser.add_argument("--alone", action="store_true", help="leaves the peers out")
    parser.add_argument("--folder", type=Path, default=Path(tempfile.gettempdir(), "seed-benchmarks"))
    options = parser.parse_args()
    folder = options.folder.resolve()
    print(machine(), ", ".join(f"{name} {version(name)}" for name in LIBRARIES), sep="\n")
    if not options.alone:
        print(install_peers(folder / "environment"))
    print("\n| Job | Tool | Seconds | Processor seconds | Peak MB | Ratio |\n|---|---|---|---|---|---|")
    with nginx.serving(folder) as server:
        bench = Bench(folder, server, options.scale, folder / "environment/bin/python")
        for name in options.jobs or JOBS:
            race = JOBS[name](bench)
            run(name, race, {} if options.alone else race.peers, options.rounds)


def run(job: str, race: Race, peers: dict[str, Entrant], rounds: int) -> None:
    ours, *theirs = in_turns([entrant.command for entrant in (race.product, *peers.values())], rounds)
    expected = results_of(race.product)
    if expected[0][0] != race.rows:
        sys.exit(f"{job}: the product gave {expected[0][0]:,} rows of {race.rows:,}")
    limit = f"{race.least_seconds / ours.seconds:.0%} of the limit" if race.least_seconds else ""
    print(f"| {job} | Seed Assets | {ours} | {limit} |", flush=True)
    for (name, peer), usage in zip(peers.items(), theirs, strict=True):
        if (found := results_of(peer)) != expected[-len(found) :]:
            sys.exit(f"{job}: {name} gave {found}, but the product {expected} (rows, and a hash of their values)")
        part = f", {peer.share:.1%} of the job" if peer.share < 1 else ""
        print(f"| | {name}{part} | {usage} | {usage.seconds / peer.share / ours.seconds:.1f}× |", flush=True)


def results_of(entrant: Entrant) -> list[tuple[int, int]]:
    with contextlib.chdir(entrant.command.folder), duckdb.connect() as db:
        db.execute("SET TimeZone = 'UTC'")
        for file in (*Path().glob("data/*.duckdb"), *Path().glob("*.duckdb")):
            db.execute(f"ATTACH '{file}' AS stored (READ_ONLY); USE stored")
        return [db.sql(f"SELECT count(*), sum(hash(*COLUMNS(*))) FROM ({q})").fetchall()[0] for q in entrant.results]


def install_peers(environment: Path) -> str:
    """Apart from the project's own, which has neither pandas nor pyarrow. Gives their versions."""
    if not environment.exists():
        subprocess.run(["uv", "venv", "-q", "--python", sys.executable, environment], check=True)
    needs = PEERS / "requirements.txt"
    install = ["uv", "pip", "install", "-q", "--compile-bytecode", "--python", environment / "bin/python", "-r", needs]
    subprocess.run(install, check=True)
    return ", ".join(re.sub(r"(\[.*\])?==", " ", line) for line in needs.read_text().split())


def machine() -> str:
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    return (
        f"{len(os.sched_getaffinity(0))} cores ({model[1] if model else platform.machine()}), "
        f"{psutil.virtual_memory().total / 2**30:.0f} GB, Python {platform.python_version()}, nginx {nginx.version()}"
    )


if __name__ == "__main__":
    main()
