from datetime import UTC, datetime
from decimal import Decimal

import pytest

from tests.support.datasets import built, store
from tests.support.folder import fields


def test_sources_are_stacked_by_column_name(folder):
    store(folder, "a", "id,x\n1,p\n", target_dataset="pile")
    store(folder, "b", "y,id\nq,2\n", target_dataset="pile")
    folder.build("pile")
    assert folder.rows("FROM pile") == [(1, "p", None, False, []), (2, None, "q", False, [])]


def test_the_key_is_unique_across_the_stack_and_equal_rows_collapse(folder):
    store(folder, "a", "id,v\n1,same\n2,one\n", key=["id"], target_dataset="pile")
    store(folder, "b", "id,v\n1,same\n2,other\n3,own\n", key=["id"], target_dataset="pile")
    assert folder.build("pile").rules == {"unique": 2}
    assert folder.rows("SELECT id, _suspect FROM pile") == [(1, False), (2, True), (2, True), (3, False)]
    assert folder.rows("SELECT dataset, field, rule, value FROM quality.issues") == [("pile", "id", "unique", "2")] * 2


def test_without_a_key_every_row_stays_in_the_order_it_came(folder):
    store(folder, "a", "v\nz\na\nz\n", target_dataset="pile")
    folder.build("pile")
    assert folder.values("SELECT v FROM pile") == ["z", "a", "z"]


def test_a_conflict_that_the_source_found_is_listed_once(folder):
    store(folder, "a", "id,v\n1,x\n1,y\n", key=["id"], target_dataset="pile")
    assert folder.build("pile").rules == {"unique": 2}
    assert folder.values("SELECT len(_issues) FROM pile") == [1, 1]
    assert folder.values("SELECT source FROM quality.issues") == ["a", "a"]


@pytest.mark.parametrize(
    ("left", "right", "values"),
    [
        (("int", "1"), ("float", "2.5"), [1.0, 2.5]),
        (("int", "9007199254740993"), ("float", "0.1"), [Decimal(9007199254740993), Decimal("0.1")]),
        (("int", "9007199254740993"), ("float", "1e-30"), ["9007199254740993", "1e-30"]),
        (("decimal", "1.5"), ("decimal", "0.125"), [Decimal("1.5"), Decimal("0.125")]),
        (("int", "7"), ("string", "007"), ["7", "007"]),
        (("int", "7"), ("bool", "true"), ["7", "true"]),
        (("string", ""), ("int", "7"), [None, 7]),
        (
            ("date", "2024-01-02"),
            ("datetime", "2024-01-02T08:00:00Z"),
            [datetime(2024, 1, 2, tzinfo=UTC), datetime(2024, 1, 2, 8, tzinfo=UTC)],
        ),
    ],
)
def test_types_that_differ_widen_without_loss(folder, left, right, values):
    for id, (kind, value) in {"a": left, "b": right}.items():
        store(
            folder,
            id,
            f"id,v\n{id},{value}\n",
            parse_rule={"fields": fields(id="string", v=kind)},
            target_dataset="pile",
        )
    built(folder, "pile", key=["id"])
    found = folder.values("SELECT v FROM pile")
    assert (found, type(found[1])) == (values, type(values[1]))


@pytest.mark.parametrize(
    ("rows", "stored"),
    [
        ("a,1\na,2\nb,1\n", [("a", 1), ("a", 2), ("b", 1)]),
        ("a,1\nb,2\nb,1\n", [("a", 1), ("b", 1), ("b", 2)]),
        ("a,\na,1\nb,1\n", [("a", 1), ("a", None), ("b", 1)]),
    ],
)
def test_rows_are_stored_in_key_order_whether_or_not_they_came_so(folder, rows, stored):
    store(folder, "a", "place,before\n" + rows, key=["place", "before"], target_dataset="pile")
    folder.build("pile")
    assert folder.rows("SELECT place, before FROM pile") == stored
