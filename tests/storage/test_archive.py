"""The archive's index, in SQLite and in Postgres."""

import hashlib
import random

import polars as pl
import pytest

from seed_assets.storage import archive as module
from seed_assets.storage import database
from seed_assets.storage.archive import Archive, Arrival
from seed_assets.storage.archive_index import Entry


@pytest.fixture(params=["folder", "cluster"])
def root(request):
    return request.getfixturevalue(request.param).root


def arrival(walk, page, role, request, body):
    entry = Entry(walk, page, role, request, "/", 200, 0.0, hashlib.sha256(body).hexdigest(), {}, "")
    return Arrival(entry, "", "GET", 0, "{}", body)


def test_many_requests_are_looked_up_as_each_would_be_alone(root, monkeypatch):
    monkeypatch.setattr(database, "AT_ONCE", 7)
    monkeypatch.setattr(module, "_GROUP_BYTES", 20)
    chance, requests = random.Random(1), [bytes([number]) for number in range(40)]
    roles = ["page", "detail", "kept", "unused"]
    arrivals = [
        arrival(walk, page, chance.choice(roles), chance.choice(requests[:35]), b"body %d" % chance.randrange(60))
        for walk in range(3)
        for page in range(50)
    ]
    with Archive(root, "other") as other, Archive(root, "s") as archive:
        other.add("a", [arrival(9, 0, "page", request, b"theirs") for request in requests])
        other.index()
        for start in range(0, len(arrivals), 30):
            archive.add(f"file{start}", arrivals[start : start + 30])
        assert archive.latest(requests) == {}
        archive.index()
        entries = [each.entry for each in arrivals]
        assert archive.latest(requests) == {e.request: e for e in entries if e.role in ("page", "detail")}
        assert archive.within(1, requests * 2) == {
            request: [e for e in entries if (e.walk, e.request) == (1, request)] for request in requests
        }
        assert list(map(archive.body, entries)) == [each.body for each in arrivals]
    stored = pl.read_parquet(root / "data/raw/s/*.parquet")["body"].drop_nulls()
    assert sorted(stored) == sorted({each.body for each in arrivals})


def test_a_reply_whose_file_is_gone_is_not_the_latest(root):
    with Archive(root, "s") as archive:
        archive.add("gone", [arrival(1, 0, "page", b"a", b"first")])
        archive.add("kept", [arrival(1, 1, "page", b"b", b"second")])
        archive.index()
        (root / "data/raw/s/gone.parquet").unlink()
        assert list(archive.latest([b"a", b"b"])) == [b"b"]
