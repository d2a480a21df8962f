"""A small network of namespaces round one bridge. It has no link to the machine's own, and no route out."""

import os
import subprocess
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

HUB_ADDRESS = "10.77.0.1"


def host_addresses(count: int) -> list[str]:
    return [f"10.77.1.{n + 1}" for n in range(count)]


@contextmanager
def network(machines: int, hosts: int) -> Iterator[list[str]]:
    """Gives the names of the namespaces: first the hub, which has the hosts' addresses, and then each machine."""
    hub, *others = names = [f"seed-{os.getpid()}-{n}" for n in range(machines + 1)]
    with ExitStack() as stack:
        for name in names:
            _ip(f"netns add {name}")
            stack.callback(_ip, f"netns delete {name}")
            _ip(f"-n {name} link set lo up")
        _ip(f"-n {hub} link add hub up type bridge")
        for address in (HUB_ADDRESS, *host_addresses(hosts)):
            _ip(f"-n {hub} address add {address}/16 dev hub")
        for n, name in enumerate(others):
            _ip(f"-n {hub} link add port{n} up master hub type veth peer name eth0 netns {name}")
            _ip(f"-n {name} address add 10.77.0.{n + 2}/16 dev eth0")
            _ip(f"-n {name} link set eth0 up")
        yield names


def inside(name: str, *words: object) -> list[str]:
    return ["ip", "netns", "exec", name, *map(str, words)]


def _ip(line: str) -> None:
    subprocess.run(["ip", *line.split()], check=True)
