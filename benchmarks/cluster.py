"""A crawl of many slow hosts by one worker, by four, and by four of which one is killed; and the same in scrapy-redis.

python benchmarks/cluster.py [seed] [scrapy-redis] [--scale 0.5]

It needs root, `ip`, Redis and Postgres. Each worker has a network namespace, and the hosts and databases share another.
"""

import asyncio
import os
import shutil
import signal
import subprocess
import sys
import tempfile
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import duckdb
import psutil
import redis
import yaml
from bench import PEERS, machine, options_for
from compare import install_peers
from measuring import BIN
from namespaces import HUB_ADDRESS, host_addresses, inside, network

HOSTS, PER_HOST, PAGES, LATENCY = 72, 8, 120, 1.0
AT_ONCE = 128  # requests of one worker: the product's own limit, which the peer is given too
STARTS = [f"http://{address}:8000/0" for address in host_addresses(HOSTS)]
REDIS, POSTGRES = f"redis://{HUB_ADDRESS}:6379/0", f"postgresql://seed@{HUB_ADDRESS}/postgres"
PEER = "scrapy-redis==0.9.1"

_NAMESPACES = "SEED_BENCHMARK_NAMESPACES"
_LONGEST = 600


class Site:
    """Each host's first page links to all of its others."""

    def __init__(self, pages: int) -> None:
        self.pages, self.loop = pages, asyncio.new_event_loop()
        self.forget()
        self.loop.run_until_complete(asyncio.start_server(self._serve, host_addresses(HOSTS), 8000))
        threading.Thread(target=self.loop.run_forever, daemon=True).start()

    def forget(self) -> None:
        self.times: list[float] = []
        self.busy, self.peak = Counter[str](), 0

    def rate(self) -> float:
        """Over the middle of the crawl, from a fifth of its requests to four fifths."""
        fifth = len(self.times) // 5
        return 3 * fifth / (self.times[4 * fifth] - self.times[fifth])

    async def _serve(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        host = writer.get_extra_info("sockname")[0]
        with suppress(asyncio.IncompleteReadError, ConnectionError):
            while path := (await reader.readuntil(b"\r\n\r\n")).split()[1].decode():
                self.times.append(time.monotonic())
                self.busy[host] += 1
                self.peak = max(self.peak, self.busy[host])
                await asyncio.sleep(LATENCY)
                self.busy[host] -= 1
                links = "".join(f'<a href="/{n}">{n}</a>' for n in range(1, self.pages)) if path == "/0" else ""
                body = f"<html><h1>{host}{path}</h1>{links}<p>{'Some text. ' * 200}</p></html>"
                head = f"HTTP/1.1 200 OK\r\nContent-Type: text/html\r\nContent-Length: {len(body)}\r\n\r\n"
                writer.write((head + body).encode())
        writer.close()


def main() -> None:
    tools = {"seed": with_seed, "scrapy-redis": with_scrapy}
    options = options_for(__doc__, tools).parse_args()
    chosen, python = options.names or list(tools), options.folder.resolve() / "environment/bin/python"
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    if _NAMESPACES not in os.environ:
        if "scrapy-redis" in chosen:
            install_peers(python)
            subprocess.run(["uv", "pip", "install", "-q", "--python", python, PEER], check=True)
        with network(4, HOSTS) as (hub, *machines):
            own = {
                k: v for k, v in os.environ.items() if not k.lower().endswith(("_proxy", "seed_home", "dagster_home"))
            }
            variables = own | {_NAMESPACES: " ".join(machines)}
            with started(inside(hub, sys.executable, *sys.argv), env=variables) as process:
                sys.exit(process.wait())
    machines, site = os.environ[_NAMESPACES].split(), Site(max(2, round(PAGES * options.scale)))
    print(f"{machine()}; {HOSTS * site.pages:,} pages on {HOSTS} hosts, each allowing {PER_HOST} requests at once\n")
    print("| Tool | Workers | Pages a second | Whole run, s | Most at once on a host | Lost | Twice | Fetched again |")
    print("|---" * 8 + "|")
    with tempfile.TemporaryDirectory() as scratch, databases():
        for tool in chosen:
            for count, kills in ((1, False), (4, False), (4, True)):
                site.forget()
                redis.Redis.from_url(REDIS).flushall()
                folder = Path(tempfile.mkdtemp(dir=scratch))
                seconds, titles = tools[tool](site, folder, machines[:count], kills, python)
                found = len(set(titles))
                figures = (f"{site.rate():.0f}", f"{seconds:.1f}", site.peak, HOSTS * site.pages - found)
                cells = (tool, f"{count}{', one killed' * kills}", *figures, len(titles) - found)
                print(
                    "|", " | ".join(map(str, (*cells, max(len(site.times) - HOSTS * site.pages, 0)))), "|", flush=True
                )


def with_seed(site: Site, folder: Path, machines: list[str], kills: bool, _: Path) -> tuple[float, list[str]]:
    source = {"source_type": "crawl", "url": STARTS, "concurrency": PER_HOST, "robots": False, "mode": "replace"}
    source["parse_rule"] = {"fields": [{"name": "title", "selector": "h1"}]}
    (folder / "config/sources").mkdir(parents=True)
    (folder / "config/sources/pages.yaml").write_text(yaml.safe_dump(source))
    (folder / "config/settings.yaml").write_text(yaml.safe_dump({"cluster": {"redis": REDIS, "postgres": POSTGRES}}))
    with ExitStack() as stack:
        commands = [inside(name, BIN / "seed", "worker", "--slots", 1) for name in machines]
        workers = [stack.enter_context(started(words, cwd=folder, stderr=subprocess.PIPE)) for words in commands]
        for worker in workers:
            expect(worker.stderr, b"has joined")
        began = time.monotonic()
        run = stack.enter_context(
            started([BIN / "seed", "run"], cwd=folder, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE)
        )
        if kills:
            kill_midway(site, workers[-1])
        if run.wait(_LONGEST):
            sys.exit(run.stderr.read().decode())
        seconds = time.monotonic() - began
    with duckdb.connect(folder / "data/warehouse.duckdb", read_only=True) as db:
        return seconds, [title for (title,) in db.sql("SELECT title FROM sources.pages").fetchall()]


def with_scrapy(site: Site, folder: Path, machines: list[str], kills: bool, python: Path) -> tuple[float, list[str]]:
    with ExitStack() as stack:
        workers = []
        for name in machines:
            words = inside(name, python, PEERS / "scrapy_redis_crawl.py", name, REDIS, AT_ONCE, PER_HOST, *STARTS)
            workers.append(
                stack.enter_context(started(words, cwd=folder, stdin=subprocess.PIPE, stdout=subprocess.PIPE))
            )
        for worker in workers:
            expect(worker.stdout, b"has joined")
        began = time.monotonic()
        for worker in workers:
            worker.stdin.close()
        if kills:
            kill_midway(site, workers[-1])
        # It has no end of its own. This waits longer than the product does for a dead worker.
        until(lambda: site.times and time.monotonic() - site.times[-1] > (60 if kills else 10))
    titles = [line for name in machines for line in (folder / name).read_text().splitlines()]
    return site.times[-1] + LATENCY - began, titles


def kill_midway(site: Site, worker: psutil.Popen) -> None:
    until(lambda: len(site.times) > HOSTS * site.pages / 2)
    kill(worker)


@contextmanager
def databases() -> Iterator[None]:
    initdb = shutil.which("initdb") or max(Path("/usr/lib/postgresql").glob("*/bin/initdb"))
    programs = Path(initdb).resolve().parent
    with tempfile.TemporaryDirectory() as home, ExitStack() as stack:
        shutil.chown(home, "nobody")
        as_nobody = {"cwd": home, "user": "nobody", "stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        subprocess.run([programs / "initdb", "-D", "db", "-U", "seed", "-E", "UTF8"], check=True, **as_nobody)
        Path(home, "db/pg_hba.conf").write_text("host all seed samenet trust\n")
        postgres = [programs / "postgres", "-D", "db", "-h", HUB_ADDRESS, "-k", "", "-N", "300"]
        stack.enter_context(started(postgres, signal.SIGQUIT, **as_nobody))
        stack.enter_context(started(["redis-server", "--bind", HUB_ADDRESS, "--protected-mode", "no"], **as_nobody))
        until(lambda: not subprocess.run([programs / "pg_isready", "-h", HUB_ADDRESS], **as_nobody).returncode)
        yield


@contextmanager
def started(words: list, stop: int = signal.SIGTERM, **options: object) -> Iterator[psutil.Popen]:
    with psutil.Popen(list(map(str, words)), **options) as process:
        try:
            yield process
        finally:
            with suppress(psutil.NoSuchProcess, psutil.TimeoutExpired):
                process.send_signal(stop)
                process.wait(20)
            kill(process)


def kill(process: psutil.Popen) -> None:
    with suppress(psutil.NoSuchProcess):
        for each in (process, *process.children(recursive=True)):
            with suppress(psutil.NoSuchProcess):
                each.kill()


def expect(stream: Iterator[bytes], text: bytes) -> None:
    said = b""
    for line in stream:
        if text in (said := said + line):
            return
    sys.exit(f"a worker did not start:\n{said.decode()}")


def until(condition: Callable[[], object]) -> None:
    deadline = time.monotonic() + _LONGEST
    while not condition():
        if time.monotonic() > deadline:
            sys.exit(f"nothing came of it in {_LONGEST} s")
        time.sleep(0.05)


if __name__ == "__main__":
    main()
