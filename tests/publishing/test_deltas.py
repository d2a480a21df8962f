import json
import tempfile
from collections import Counter
from datetime import UTC
from decimal import Decimal
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec.structs import replace

from seed_assets.config.settings import Settings
from seed_assets.datasets.workspace import workspace_in
from seed_assets.publishing import formats, snapshots
from seed_assets.publishing.deltas import Side, apply_delta, write_delta
from seed_assets.publishing.meta import Field, Meta
from seed_assets.storage.sql import name

TEXTS = st.sampled_from(["", "=1", "'=1", "a,b", 'q"', "x\ny", "\r", "007", " 茶 ", "null", "\\", "\x01"]) | st.text(
    max_size=3
)
VALUES = {
    "BIGINT": st.integers(-(2**63), 2**63 - 1) | st.integers(0, 2),
    "VARCHAR": TEXTS,
    "DOUBLE": st.floats(),
    "DECIMAL(38,20)": st.decimals(-(10**6), 10**6, places=20),
    "DECIMAL(38,2)": st.decimals(-9, 9, places=2),
    "BOOLEAN": st.booleans(),
    "DATE": st.dates(),
    "TIMESTAMP WITH TIME ZONE": st.datetimes(timezones=st.just(UTC)).map(lambda time: time.isoformat()),
    "VARCHAR[]": st.lists(TEXTS, max_size=2),
}
TYPES = st.dictionaries(st.sampled_from(["a", 'b "c"', "价格", "fields"]), st.sampled_from(list(VALUES)), max_size=3)


@st.composite
def two_tables(draw):
    old = draw(TYPES)
    new = draw(st.just(old) | TYPES)
    keyed = draw(st.booleans())
    pools = {kind: [None, *draw(st.lists(values, min_size=2, max_size=2))] for kind, values in VALUES.items()}
    tables = []
    for types in (old, new):
        ids = draw(st.lists(st.integers(0, 3), unique=keyed, max_size=5))
        cells = [st.sampled_from(pools[kind]) for kind in types.values()]
        rows = [(id, *map(draw, cells), draw(st.sampled_from([False, False, True]))) for id in ids]
        tables.append(({"key": "BIGINT"} | types, rows))
    return ("key",) * keyed, tables


def side_of(work, label, types, rows, key, format):
    work.run(f"CREATE TABLE {label} ({', '.join(f'{name(n)} {kind}' for n, kind in types.items())}, _suspect BOOLEAN)")
    for row in rows:
        work.db.execute(f"INSERT INTO {label} VALUES ({', '.join('?' * len(row))})", row)
    meta = Meta(version=label, format=format, key=key, fields=tuple(Field(n, sql_type=k) for n, k in types.items()))
    return Side(meta, snapshots.rows_in(label, types), snapshots.rows_in(label, types, suspect=True))


def workspace():
    return workspace_in(Path(tempfile.mkdtemp()), Settings(workers=1), "UTC")


@pytest.mark.parametrize("format", ["json", "jsonl", "csv", "parquet"])
@settings(max_examples=25)
@given(two_tables())
def test_a_data_file_plus_its_delta_is_the_next_file_byte_for_byte(format, case):
    key, tables = case
    with workspace() as work:
        old, new = (side_of(work, f"v{n}", *table, key, format) for n, table in enumerate(tables))
        delta, _ = write_delta(work, old, new)
        expected = formats.write_data(work, new.rows, new.meta).read_bytes()
        file = formats.write_data(work, old.rows, old.meta).rename(work.folder / "old")
        copy = Side(old.meta, formats.read_data(work, file, format, old.meta.types))
        assert formats.write_data(work, apply_delta(work, copy, delta, new.meta), new.meta).read_bytes() == expected


@given(two_tables())
def test_a_delta_can_be_applied_with_nothing_but_a_json_parser(case):
    key, tables = case
    with workspace() as work:
        old, new = (side_of(work, f"v{n}", *table, key, "json") for n, table in enumerate(tables))
        file, changes = write_delta(work, old, new)
        delta = json.loads(file.read_bytes(), parse_float=Decimal)
        rows, expected = (
            json.loads(formats.write_data(work, side.rows, side.meta).read_bytes(), parse_float=Decimal)
            for side in (old, new)
        )
    for gone in delta["deleted"] + delta["withheld"]:
        rows.remove(next(row for row in rows if all(row[field] == value for field, value in gone.items())))
    for change in delta["changed"]:
        next(row for row in rows if row["key"] == change["key"]["key"]).update(change["fields"])
    rows = [{f: v for f, v in row.items() if f not in delta.get("removed_fields", ())} for row in rows] + delta["added"]

    def counted(rows):
        return Counter(frozenset((f, tuple(v) if isinstance(v, list) else v) for f, v in row.items()) for row in rows)

    assert counted(rows) == counted(expected)
    assert changes.added == len(delta["added"])


def test_more_decimal_places_change_no_value_and_a_new_key_replaces_every_row():
    with workspace() as work:
        old = side_of(work, "v0", {"id": "BIGINT", "x": "DECIMAL(38,1)"}, [(1, Decimal("1.5"), False)], ("id",), "json")
        new = side_of(work, "v1", {"id": "BIGINT", "x": "DECIMAL(38,3)"}, [(1, Decimal("1.5"), False)], ("id",), "json")
        assert str(write_delta(work, old, new)[1]) == "0 added, 0 changed, 0 deleted, 0 withheld"
        rekeyed = Side(replace(new.meta, key=("x",)), new.rows)
        assert str(write_delta(work, old, rekeyed)[1]) == "1 added, 0 changed, 1 deleted, 0 withheld"
