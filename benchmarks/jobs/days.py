"""A backfill of 365 daily partitions, each one request for 100 records."""

from datetime import date, timedelta
from pathlib import Path

import msgspec
from bench import Bench, Entrant, Race, first_run

_FIRST = date(2010, 1, 1)
_IN_A_DAY = 100
_SAMPLED = 10  # days that stock Dagster does: each costs it the same
_SOURCE = """
source_type: api
url: {url}/{{start}}.json
partition: {{by: day, start: {first}, end: {last}}}
key: [day, sensor]
parse_rule:
  fields: [{{name: day, type: date}}, {{name: sensor, type: int}}, {{name: reading, type: float}}]
"""
_COLUMNS = "SELECT day::DATE, sensor::BIGINT, reading::DOUBLE"


def race(bench: Bench) -> Race:
    days = dates(bench)
    site = bench.input(f"days-{len(days)}", lambda folder: _write(folder, days))
    url, sampled = f"{bench.server.plain}/{site.name}", days[:_SAMPLED]
    root = bench.project("days", {"sources/days": _SOURCE.format(url=url, first=days[0], last=days[-1])})
    stored = f"{_COLUMNS} FROM sources.days"
    product = Entrant(first_run(root), [stored, f"{stored} WHERE day <= '{sampled[-1]}'"])
    stock = Entrant(bench.peer("dagster_days", [url, *sampled]), [f"{_COLUMNS} FROM '*.csv'"], len(sampled) / len(days))
    return Race(product, len(days) * _IN_A_DAY, {"stock Dagster": stock})


def dates(bench: Bench) -> list[date]:
    return [_FIRST + timedelta(number) for number in range(bench.scaled(365))]


def _write(folder: Path, days: list[date]) -> None:
    for day in days:
        records = [{"day": day, "sensor": n, "reading": day.toordinal() * n % 997 / 4} for n in range(_IN_A_DAY)]
        (folder / f"{day}.json").write_bytes(msgspec.json.encode(records))
