"""What packaging a million rows, with their delta, adds to `seed run`.

python benchmarks/publishing.py [ROWS] [FORMAT]
"""

import json
import sys
import tempfile
import time
from pathlib import Path

import duckdb
from measuring import compile_product, seed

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


def main(rows: int = 1_000_000, format: str = "json") -> None:
    compile_product()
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
        run = seed(root, "run").run()
        result, started, used = build_dataset(project, dataset), time.perf_counter(), time.process_time()
        ship(project, dataset, result)
        added = time.perf_counter() - started, time.process_time() - used
        for label, usage in (("seed run, without publish", run), (f"package and delta, as {format}", added)):
            print(f"{label:<34}{usage[0]:7.2f} s wall {usage[1]:7.2f} s CPU")
        [delta] = root.glob("data/packages/sales/*.delta.json")
        sizes = {
            part: len(entries) for part, entries in json.loads(delta.read_bytes()).items() if "version" not in part
        }
        print(
            f"{rows:,} rows, {sizes}: adds {added[0] / run[0]:.0%} of the wall time, {added[1] / run[1]:.0%} of the CPU"
        )


if __name__ == "__main__":
    main(*(int(word) if word.isdigit() else word for word in sys.argv[1:]))
