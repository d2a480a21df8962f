"""The rate and concurrency that a project's sources allow for each host: the strictest wins."""

import sys
from collections import defaultdict
from typing import NamedTuple

from seed_assets.config.project import Project
from seed_assets.config.source import Source
from seed_assets.fetching.origins import Target, configured, target_of

_PAGES_A_SECOND = 5


class Allowance(NamedTuple):
    concurrency: int
    public_interval: float  # seconds between two requests, if the host is public
    private_interval: float


class Allowances:
    def __init__(self, project: Project, source: Source) -> None:
        self._own = _allowance(source)
        stated = source.model_fields_set
        self._others: defaultdict[tuple[str, int], set[Allowance]] = defaultdict(set)
        for other in project.sources.values():
            if other.id != source.id:
                for target in (*configured(other), *_further_hosts(other)):
                    self._others[target.origin.host, target.origin.port].add(_binding(other, stated))

    def of(self, host: str, port: int) -> Allowance:
        concurrency, public, private = zip(self._own, *self._others.get((host, port), ()), strict=True)
        return Allowance(int(min(concurrency)), max(public), max(private))


def _binding(other: Source, stated: set[str]) -> Allowance:
    """Another source's mere default gives way to a key that this one states."""
    allowance, waived = _allowance(other), stated - other.model_fields_set
    if "concurrency" in waived:
        allowance = allowance._replace(concurrency=sys.maxsize)
    return allowance._replace(public_interval=0) if "rate_limit" in waived else allowance


def _further_hosts(source: Source) -> list[Target]:
    hosts = source.crawl.hosts
    return [
        target_of(host if "://" in host else f"{scheme}://{host}") for host in hosts for scheme in ("http", "https")
    ]


def _allowance(source: Source) -> Allowance:
    if source.rate_limit is not None:
        return Allowance(source.concurrency, 1 / source.rate_limit, 1 / source.rate_limit)
    reads_pages = source.source_type not in ("api", "file", "feed")
    return Allowance(source.concurrency, 1 / _PAGES_A_SECOND if reads_pages else 0, 0)
