"""What packaging a million rows, with their delta, adds to `seed run`.

python benchmarks/publishing.py [ROWS] [FORMAT]
"""

import json
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import duckdb

from seed_assets.config.loading import load_project
from seed_assets.datasets.building import build_dataset
from seed_assets.publishing.shipping import ship
from seed_assets.sources.running import run_source

SOURCE = """
source_type: file
url: sales.csv
key: [id]
target_dataset: sales
parse_rule:
  fields:
    - {name: id, type: int}
    - {name: day, type: date}
    - {name: shop}
    - {name: item}
    - {name: units, type: int}
    - {name: price, type: float}
"""


def write_sales(root: Path, rows: int, edition: int) -> None:
    """From one edition to the next, one row in a hundred is added, one deleted and one changed."""
    first = edition * rows // 100
    duckdb.execute(f"""
        COPY (SELECT n AS id, DATE '2020-01-01' + (n % 1500)::INT AS day, 'shop ' || n % 300 AS shop,
                     'item ' || hash(n) % 50000 AS item, n % 17 + if(n % 100 = 0, {edition}, 0) AS units,
                     hash(n) % 100000 / 100 AS price
              FROM range({first}, {first + rows}) t(n)) TO '{root / "sales.csv"}'""")


def cpu() -> float:
    own, children = (resource.getrusage(who) for who in (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))
    return own.ru_utime + own.ru_stime + children.ru_utime + children.ru_stime


def timed(label: str, action) -> tuple[float, float]:
    wall, used = time.perf_counter(), cpu()
    action()
    wall, used = time.perf_counter() - wall, cpu() - used
    print(f"{label:<34}{wall:7.2f} s wall {used:7.2f} s CPU", flush=True)
    return wall, used


def main(rows: int = 1_000_000, format: str = "json") -> None:
    with tempfile.TemporaryDirectory() as folder:
        root = Path(folder)
        for kind in ("sources", "datasets"):
            (root / "config" / kind).mkdir(parents=True)
        (root / "config/sources/till.yaml").write_text(SOURCE)
        config = root / "config/datasets/sales.yaml"
        config.write_text(f"publish: {{format: {format}}}")
        project = load_project(root)
        dataset = project.datasets["sales"]
        write_sales(root, rows, 0)
        run_source(project, project.sources["till"])
        ship(project, dataset, build_dataset(project, dataset))

        write_sales(root, rows, 1)
        config.write_text("publish:")
        command = [Path(sys.executable).with_name("seed"), "run", "--json"]
        run = timed(
            "seed run, without publish", lambda: subprocess.run(command, cwd=root, capture_output=True, check=True)
        )
        result = build_dataset(project, dataset)
        added = timed(f"package and delta, as {format}", lambda: ship(project, dataset, result))
        [delta] = root.glob("data/packages/sales/*.delta.json")
        sizes = {
            part: len(entries) for part, entries in json.loads(delta.read_bytes()).items() if "version" not in part
        }
        print(
            f"{rows:,} rows, {sizes}: adds {added[0] / run[0]:.0%} of the wall time, {added[1] / run[1]:.0%} of the CPU"
        )


if __name__ == "__main__":
    main(*(int(word) if word.isdigit() else word for word in sys.argv[1:]))
