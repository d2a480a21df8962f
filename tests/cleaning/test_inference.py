from datetime import UTC, date, datetime
from decimal import Decimal
from functools import reduce

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from seed_assets.cleaning.batch import clean
from seed_assets.cleaning.casts import dtype
from seed_assets.cleaning.knowledge import Knowledge, combine, field_types, outdated
from tests.support.cleaning import batch, cleaned, findings, read, source_of


def type_of(known):
    return field_types(source_of(), known)["x"]


@pytest.mark.parametrize(
    ("texts", "kind", "values"),
    [(["1", " -2 ", "NA", "３", "0"], "int", [1, -2, None, 3, 0]), (["9007199254740993"], "int", [2**53 + 1]),
     (["1.10", "2", "1e-7"], "float", [1.1, 2, 1e-7]), (["0.30000000000000004", "1e300"], "float", [0.1 + 0.2, 1e300]),
     (["9007199254740993", "1.5"], "decimal", [2**53 + 1, Decimal("1.5")]),
     (["0.1234567890123456789012"], "decimal", [Decimal("0.1234567890123456789012")]),
     (["1,200.50", "1,200"], "float", [1200.5, 1200]), (["1.200,50", "3"], "float", [1200.5, 3]),
     (["1,200,300", "1,200"], "int", [1200300, 1200]), (["TRUE", "false", "-"], "bool", [True, False, None]),
     (["2024-03-25", "3/26/24", "27 Mar 2024"], "date", [date(2024, 3, day) for day in (25, 26, 27)]),
     (["2024-03-25T00:00:00"], "date", [date(2024, 3, 25)]), (["20240325"], "int", [20240325]),
     (["2024-03-25", "Mon, 25 Mar 2024 01:00:00 GMT"],
      "datetime", [datetime(2024, 3, 25, h, tzinfo=UTC) for h in (0, 1)])],
)  # fmt: skip
def test_a_column_gets_the_narrowest_type_that_loses_nothing(texts, kind, values):
    assert (type_of(cleaned(texts).known), read(texts)) == (kind, values)


@pytest.mark.parametrize(
    "texts",
    [["1", "007"], ["+4930123456"], ["1", "1" * 20], ["US", "NA"], ["NA", "-"], ["$5"], ["12%"], ["(5)"], ["1."],
     ["true", "1"], ["yes", "NO"], ["1.2.10"], ["192.168.100.200"], ["2024-03"], ["2024-03-25", "2024-02-30"],
     ["2024-03-25", "5"], ["1e300", "9007199254740993"], ["1e999"], ["inf"], ["12:30"], ["555 1234"],
     ["2024-03-25T01:02:03.123456789Z"], ["1,234", "x"], ["03/04/2024", "x"], ["1"] * 5000 + ["x"]],
)  # fmt: skip
def test_what_a_type_would_change_stays_text(texts):
    assert read(texts) == texts


def test_a_time_that_the_zone_cannot_place_stays_text():
    assert read(["2024-11-03 01:30"], timezone="America/New_York") == ["2024-11-03 01:30"]


def test_a_column_keeps_its_type_and_place_in_a_batch_that_lacks_it():
    known = clean(batch({"a": ["1"], "b": ["x"]}), source_of(), Knowledge()).known
    rows = clean(batch({"c": ["1.5"], "b": ["2"]}), source_of(), known).rows
    assert list(rows.schema.items())[:3] == [("a", pl.Int64), ("b", pl.String), ("c", pl.Float64)]


@pytest.mark.parametrize(
    ("before", "after", "expected"),
    [(None, "1", False), ("NA", "x", False), ("1", "1.5", False), ("9007199254740993", "1.5", False), ("1", "2", False),
     ("NA", "1", True), ("1.50", "x", True), ("2024-03-25", "2024-03-25 01:00", True),
     ("1.5", "9007199254740993", True)],
)  # fmt: skip
def test_rows_are_outdated_only_where_a_new_cast_could_differ(before, after, expected):
    used = cleaned([before]).known
    assert outdated(used.types, cleaned([after], known=used).known.types) is expected


NUMBERS = st.one_of(
    st.integers(-(10**20), 10**20).map(str),
    st.integers(-99, 99).map(str),
    st.floats(allow_nan=False, allow_infinity=False).map(repr),
    st.decimals(-(10**12), 10**12, places=9).map("{:f}".format),
)
VALUES = NUMBERS | st.sampled_from([None, "NA", "x", "007", "true", "2024-03-25", "2024-03-25 01:00", "1,200.5"])
POINT = {"mark": "."}


@given(st.lists(NUMBERS, min_size=1, max_size=4))
def test_inference_loses_no_digit(texts):
    assert [Decimal(str(value)) for value in read(texts, hints=POINT)] == [Decimal(text) for text in texts]


@given(st.lists(st.lists(VALUES, min_size=1, max_size=2), min_size=2, max_size=3))
def test_the_result_does_not_depend_on_how_rows_are_split_into_batches(parts):
    whole = cleaned([value for part in parts for value in part], hints=POINT)
    apart = [cleaned(part, hints=POINT) for part in parts]
    known = reduce(combine, (result.known for result in apart))
    assert known.types == whole.known.types == reduce(combine, (result.known for result in apart[::-1])).types
    values = []
    for part, result in zip(parts, apart, strict=True):
        if outdated(result.known.types, known.types):
            result = cleaned(part, known=known, hints=POINT)
        column = result.rows["x"]
        values += (column if type_of(known) == "decimal" else column.cast(dtype(type_of(known)))).to_list()
    assert (values, findings(whole)) == (whole.rows["x"].to_list(), [])
