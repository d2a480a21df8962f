"""Runs the product and its peers in turn, whole command against whole command, and checks that they agree.

python benchmarks/compare.py [JOB...] [--scale 0.1] [--rounds 3] [--alone]
"""

import contextlib
import re
import subprocess
import sys
from pathlib import Path

import duckdb
from bench import PEERS, Entrant, Race, benching, options_for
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


def main() -> None:
    parser = options_for(__doc__, JOBS)
    parser.add_argument("--rounds", type=int, default=3, help="of which the median is shown")
    parser.add_argument("--peers", metavar="PATTERN", default="", help="runs only the peers whose name has this in it")
    parser.add_argument("--alone", action="store_true", help="leaves the peers out")
    options = parser.parse_args()
    with benching(options) as bench:
        if not options.alone:
            print(install_peers(bench.python))
        print("\n| Job | Tool | Seconds | Processor seconds | Peak MB | Ratio |\n|---|---|---|---|---|---|")
        for name in options.names or JOBS:
            race = JOBS[name](bench)
            peers = {tool: peer for tool, peer in race.peers.items() if re.search(options.peers, tool)}
            run(name, race, {} if options.alone else peers, options.rounds)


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


def install_peers(python: Path) -> str:
    """Apart from the project's own, which has neither pandas nor pyarrow. Gives their versions."""
    if not python.exists():
        subprocess.run(["uv", "venv", "-q", "--python", sys.executable, python.parents[1]], check=True)
    needs = PEERS / "requirements.txt"
    install = ["uv", "pip", "install", "-q", "--compile-bytecode", "--python", python, "-r", needs]
    subprocess.run(install, check=True)
    return ", ".join(re.sub(r"(\[.*\])?==", " ", line) for line in needs.read_text().split())


if __name__ == "__main__":
    main()
