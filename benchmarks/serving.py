"""`seed serve` beside nginx on one download, and under many clients while versions are published.

python benchmarks/serving.py [--megabytes 1000] [--clients 50] [--seconds 60]
"""

import argparse
import hashlib
import io
import json
import os
import random
import statistics
import subprocess
import sys
import tempfile
import threading
import time
import zipfile
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from http.client import HTTPConnection
from pathlib import Path
from urllib.parse import urlsplit

import nginx
import requests
from measuring import BIN, compile_product, free_ports, seed

PACKAGE = "/api/datasets/goods/versions/latest/download"
PATHS = [
    PACKAGE,
    "/api/datasets?q=goods",
    "/api/datasets/goods/versions",
    "/api/status",
    "/metrics",
    "/",
    "/datasets/goods",
]
SOURCE = "source_type: file\nurl: goods.csv\nkey: id\ntarget_dataset: goods\n"


def publish(root, round):
    rows = (f"{n},item {n},{n % 97 + round * (n % 10 == 0)}\n" for n in range(20_000))
    (root / "goods.csv").write_text("id,name,price\n" + "".join(rows))
    seed(root, "run").run()


def large_package(root, megabytes):
    (folder := root / "data/packages/large").mkdir(parents=True)
    with zipfile.ZipFile(folder / "large_2025010101.zip", "w") as package:
        package.writestr("meta.json", json.dumps({"resource_id": "large", "version": "2025010101"}))
        with package.open("data.json", "w", force_zip64=True) as data:
            for _ in range(megabytes):
                data.write(os.urandom(2**20))


def download(url, token):
    """Megabytes a second, into one buffer: a slower client would hide the difference between the servers."""
    parts, buffer, size, began = urlsplit(url), bytearray(2**20), 0, time.perf_counter()
    with closing(HTTPConnection(parts.netloc)) as connection:
        connection.request("GET", parts.path, headers={"Authorization": f"Bearer {token}"})
        reply = connection.getresponse()
        assert reply.status == 200
        while count := reply.readinto(buffer):
            size += count
    return size / (time.perf_counter() - began) / 2**20


def compare_downloads(root, url, token, server):
    requests.get(f"{url}/healthz", timeout=60)
    memory = [server.memory_info().rss]
    with nginx.serving(root / "data/packages", root / "nginx") as stock, ThreadPoolExecutor(1) as pool:
        urls = (f"{url}/api/datasets/large/versions/latest/download", f"{stock.plain}/large/large_2025010101.zip")
        peer = stock.process
        began = [sum(process.cpu_times()[:2]) for process in (server, peer)]
        rounds = pool.submit(lambda: [[download(url, token) for url in urls] for _ in range(5)])
        while not rounds.done():
            memory.append(server.memory_info().rss)
            time.sleep(0.05)
        spent = [sum(process.cpu_times()[:2]) - at for process, at in zip((server, peer), began, strict=True)]
    print(f"CPU for five downloads: seed {spent[0]:.2f} s, nginx {spent[1]:.2f} s")
    ours, theirs = map(statistics.median, zip(*rounds.result(), strict=True))
    print(f"download: seed {ours:,.0f} MB/s, nginx {theirs:,.0f} MB/s, ratio {ours / theirs:.2f}")
    print(f"memory: {memory[0] / 2**20:.0f} MB before, {max(memory) / 2**20:.0f} MB at most")


def client(url, token, stop, number):
    choose, results = random.Random(number).choice, []
    with requests.Session() as session:
        session.headers["Authorization"], session.trust_env = f"Bearer {token}", False
        while not stop.is_set():
            path, began = choose(PATHS), time.monotonic()
            try:
                (reply := session.get(url + path, timeout=60)).raise_for_status()
                if path == PACKAGE:
                    with zipfile.ZipFile(io.BytesIO(reply.content)) as got:
                        assert (
                            json.loads(got.read("meta.json"))["sha256"]
                            == hashlib.sha256(got.read("data.json")).hexdigest()
                        )
                fault = None
            except Exception as error:
                fault = f"{path}: {error!r}"
            results.append((time.monotonic() - began, fault))
    return results


def load(root, url, token, clients, seconds):
    stop, began, published = threading.Event(), time.monotonic(), 0
    with ThreadPoolExecutor(clients) as pool:
        running = [pool.submit(client, url, token, stop, number) for number in range(clients)]
        try:
            while time.monotonic() - began < seconds:
                publish(root, published := published + 1)
        finally:
            stop.set()
    results = [result for one in running for result in one.result()]
    waits, faults = statistics.quantiles([wait for wait, _ in results], n=100), Counter(f for _, f in results if f)
    print(
        f"{clients} clients, {time.monotonic() - began:.0f} s, {published} versions: {len(results):,} requests,",
        end=" ",
    )
    print(f"{faults.total()} errors, median {waits[49] * 1000:.0f} ms, 99th percentile {waits[98] * 1000:.0f} ms")
    for fault, count in faults.most_common(5):
        print(f"  {count} times {fault}")
    return not faults


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    for option, default in (("--megabytes", 1000), ("--clients", 50), ("--seconds", 60)):
        parser.add_argument(option, type=int, default=default, help="0 leaves that part out")
    options = parser.parse_args()
    compile_product()
    with tempfile.TemporaryDirectory() as scratch:
        root, port = Path(scratch), free_ports(1)[0]
        for name, text in (("sources/till", SOURCE), ("datasets/goods", "publish: {owner: shop}\n")):
            (file := root / f"config/{name}.yaml").parent.mkdir(parents=True)
            file.write_text(text)
        create = [BIN / "seed", "token", "create", "--name", "benchmark", "--team", "shop", "--role", "admin"]
        token, url = (
            subprocess.check_output(create, env=os.environ | {"SEED_HOME": scratch}, text=True).strip(),
            f"http://127.0.0.1:{port}",
        )
        with seed(root, "serve", "--port", port).listening(port) as server:
            if options.megabytes:
                large_package(root, options.megabytes)
                compare_downloads(root, url, token, server)
            if options.clients and options.seconds:
                publish(root, 0)
                sys.exit(not load(root, url, token, options.clients, options.seconds))


if __name__ == "__main__":
    main()
