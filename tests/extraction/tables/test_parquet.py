import io
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal

import polars as pl
import pytest

from seed_assets.errors import SourceError
from seed_assets.extraction.tables import parquet
from tests.support.tables import read

NESTED = {"id": [1, 2], "place": [{"city": "Oslo", "at": {"lat": 59.9}}, None], "tags": [["a", 'b"'], None]}


def saved(columns, **options):
    pl.DataFrame(columns).write_parquet(body := io.BytesIO(), **options)
    return body.getvalue()


@pytest.mark.parametrize(
    ("value", "text"),
    [
        (2**63 - 1, "9223372036854775807"),
        (0.1 + 0.2, "0.30000000000000004"),
        (Decimal("1.50"), "1.50"),
        (True, "true"),
        (date(2024, 3, 4), "2024-03-04"),
        (datetime(2024, 3, 4, 5, 6, 7, 8, UTC), "2024-03-04T05:06:07.000008+00:00"),
        (datetime.fromisoformat("2024-03-04 05:06"), "2024-03-04T05:06:00"),
        (time(8, 30), "08:30:00"),
        (timedelta(hours=36), "P1DT12H"),
        (b"\x00\xff", "00ff"),
        ([{"raw": b"\x01"}], '[{"raw":"01"}]'),
        (None, None),
    ],
)
def test_a_value_is_exact_text(value, text):
    assert read(saved({"Some Value": [value, None]}), kind="parquet").frame["some_value"].to_list() == [text, None]


def test_nested_values_are_flattened_or_json():
    table = read(saved(NESTED), kind="parquet")
    assert table.names == ["id", "place_city", "place_at_lat", "tags"]
    assert table.rows == [("1", "Oslo", "59.9", '["a","b\\""]'), ("2", None, None, None)]
    assert table.frame["_number_place_at_lat"][0]


def test_fields_reach_into_nested_values():
    fields = [{"name": "lat", "selector": "place.at.lat"}, "place_city", "place", {"name": "tags", "all": True}]
    assert read(saved(NESTED), *fields, kind="parquet").rows[0] == (
        "59.9",
        "Oslo",
        '{"city":"Oslo","at":{"lat":59.9}}',
        ["a", 'b"'],
    )


def test_a_large_file_is_read_in_order_in_batches(monkeypatch, tmp_path):
    monkeypatch.setattr(parquet, "BATCH_CELLS", 100)
    (path := tmp_path / "a[1].parquet").write_bytes(saved({"n": range(1000)}, row_group_size=150))
    table = read(path, kind="parquet")
    assert len(table.chunks) > 5
    assert table.rows == [(str(n),) for n in range(1000)]


def test_a_cut_off_file_is_refused():
    with pytest.raises(SourceError, match="cut off"):
        read(saved(NESTED)[:-20], kind="parquet")
