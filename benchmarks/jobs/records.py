"""A million JSON records in 1,000 numbered pages, with 13 typed fields and a key."""

import random
from pathlib import Path

import msgspec
from bench import Bench, Entrant, Race, first_run

ON_A_PAGE = 1000
SOURCE = """
source_type: api
url: {url}
paginate: {{type: page, param: page}}
key: id
parse_rule:
  list_selector: data
"""
FIELDS = """\
  fields:
    - {name: id, type: int}
    - {name: name}
    - {name: email}
    - {name: status}
    - {name: created, type: datetime}
    - {name: updated, type: datetime}
    - {name: amount, type: float}
    - {name: score, type: float}
    - {name: quantity, type: int}
    - {name: active, type: bool}
    - {name: note}
    - {name: address_city, selector: address.city}
    - {name: address_floor, selector: address.floor, type: int}
"""
_COLUMNS = "SELECT id, name, email, status, created, updated, amount, score, quantity, active, note"


def race(bench: Bench) -> Race:
    url = serve(bench)
    root = bench.project("records", {"sources/records": SOURCE.format(url=url) + FIELDS})
    product = Entrant(first_run(root), [f"{_COLUMNS}, address_city, address_floor FROM sources.records"])
    dlt = Entrant(bench.peer("dlt_records", [url]), [f"{_COLUMNS}, address__city, address__floor FROM api.records"])
    return Race(product, bench.scaled(1000) * ON_A_PAGE, {"dlt": dlt})


def serve(bench: Bench) -> str:
    pages = bench.scaled(1000)
    site = bench.input(f"api-{pages}", lambda folder: _write(folder / "records", pages))
    return f"{bench.server.plain}/{site.name}/records"


def _write(folder: Path, pages: int) -> None:
    folder.mkdir()
    chance = random.Random(2).random
    times = [f"2024-{n % 12 + 1:02}-{n % 28 + 1:02}T{n % 24:02}:{n % 59:02}:{n % 53:02}Z" for n in range(100_003)]
    for page in range(pages + 1):
        records = [
            {
                "id": n,
                "name": f"Customer {n * 7919 % 1_000_003}",
                "email": f"user{n}@example.org",
                "status": ("new", "paid", "sent", "closed")[n % 4],
                "created": times[n % len(times)],
                "updated": times[n * 7 % len(times)],
                "amount": round(chance() * 5000, 2),
                "score": round(chance(), 4),
                "quantity": n % 50,
                "active": n % 3 > 0,
                "note": None if n % 5 else f'Asked for "express" on order {n}',
                "address": {"city": f"City {n % 300}", "floor": n % 40},
            }
            for n in range(page * ON_A_PAGE, min(page + 1, pages) * ON_A_PAGE)
        ]
        (folder / f"{page + 1}.json").write_bytes(msgspec.json.encode({"page": page + 1, "data": records}))
