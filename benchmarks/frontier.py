"""Fills a frontier, and shows what memory it takes and what a claim costs as it grows.

python benchmarks/frontier.py [URLS]

With `--redis` it instead reads that many pages through a cluster's frontier, on servers of its own, and shows all that
Redis then holds for each. A third argument is the `bloom` setting.

python -m benchmarks.frontier --redis [URLS [BLOOM]]
"""

import sys
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path

import psutil

from seed_assets.sources.crawling.identity import Identity
from seed_assets.storage.frontier.opening import leasing, open_frontier
from seed_assets.storage.frontier.protocol import Lead, Result, Terms

ADDED_AT_ONCE = 25_000
CLAIMED_AT_ONCE = 16
CLAIMS = 200
READ_AT_ONCE = 2000


def leads(first: int, last: int) -> list[Lead]:
    identity, parent = Identity(()), "https://example.org/catalogue/"
    urls = ((n, f"{parent}{n % 977}/item-{n}.html") for n in range(first, last))
    return [Lead(identity.of(url), url, "0", depth=len(str(n)), parent=parent) for n, url in urls]


def main(most: int) -> None:
    with tempfile.TemporaryDirectory() as folder, open_frontier(Path(folder), "pages") as frontier:
        frontier.begin(Terms(1, max_depth=1000, max_pages=most))
        memory, held = psutil.Process().memory_info().rss, 0
        print(f"{'URLs':>10} {'add, µs':>8} {'claim and finish, µs':>21} {'memory, MB':>11} {'disk, MB':>9}")
        for size in [*(size for size in (5_000, 50_000, 500_000) if size < most), most]:
            started = time.process_time()
            for first in range(held, size, ADDED_AT_ONCE):
                frontier.add(leads(first, min(size, first + ADDED_AT_ONCE)))
            adding, held = (time.process_time() - started) / (size - held), size
            with leasing(frontier) as worker:
                started = time.process_time()
                for _ in range(CLAIMS):
                    claimed = frontier.claim(worker, {"0": CLAIMED_AT_ONCE})
                    frontier.finish(worker, [Result(lead.id, "read") for lead in claimed], b"")
                claiming = (time.process_time() - started) / (CLAIMS * CLAIMED_AT_ONCE)
            grown = psutil.Process().memory_info().rss - memory
            disk = sum(file.stat().st_size for file in Path(folder).rglob("*.db"))
            print(f"{size:>10,} {adding * 1e6:>8.1f} {claiming * 1e6:>21.1f} {grown / 1e6:>11.0f} {disk / 1e6:>9.0f}")


def in_redis(most: int = 10_000_000, bloom: float | None = None) -> None:
    from seed_assets.storage.cluster.redis import ask
    from tests.support.cluster import ClusterFolder
    from tests.support.postgres import Postgres
    from tests.support.redis import Redis

    with ExitStack() as stack:
        root = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        servers = stack.enter_context(Postgres()), stack.enter_context(Redis())
        cluster = stack.enter_context(ClusterFolder(root, *servers))
        cluster.settings({"bloom": bloom} if bloom else {})
        place, frontier = cluster.place, stack.enter_context(open_frontier(root, "pages"))
        empty = ask(place, lambda client: client.info())
        frontier.begin(Terms(1, max_depth=1000, max_pages=most))
        worker, new = stack.enter_context(leasing(frontier)), 0
        print(f"{'URLs':>10} {'missed':>7} {'bytes each':>11} {'µs of Redis each':>17}")
        for first in range(0, most, READ_AT_ONCE):
            new += frontier.add(leads(first, held := min(most, first + READ_AT_ONCE)))
            claimed = frontier.claim(worker, {"0": READ_AT_ONCE})
            frontier.finish(worker, [Result(lead.id, "read", page=first) for lead in claimed], b"")
            if held == most or not held % 1_000_000:
                now = ask(place, lambda client: client.info())
                size, seconds = ((now[name] - empty[name]) / held for name in ("used_memory", "used_cpu_user"))
                print(f"{held:>10,} {held - new:>7,} {size:>11.1f} {seconds * 1e6:>17.1f}", flush=True)


if __name__ == "__main__":
    if sys.argv[1:2] == ["--redis"]:
        in_redis(*(kind(word) for kind, word in zip((int, float), sys.argv[2:], strict=False)))
    else:
        main(int(sys.argv[1]) if sys.argv[1:] else 5_000_000)
