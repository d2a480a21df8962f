import tempfile
from collections import Counter
from datetime import date
from decimal import Decimal
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support.datasets import built, result_of, store
from tests.support.folder import Folder, fields


def joined(folder, inputs, key, how="outer", **config):
    return built(folder, "pair", join={"sources": list(inputs), "key": key, "how": how}, **config)


@pytest.mark.parametrize(
    ("how", "rows"),
    [
        ("inner", [(2, 20, 21)]),
        ("left", [(1, 10, None), (2, 20, 21), (None, 99, None)]),
        ("outer", [(1, 10, None), (2, 20, 21), (3, None, 31), (None, 99, None), (None, None, 98)]),
    ],
)
def test_a_join_keeps_the_rows_that_its_kind_says_and_null_keys_never_meet(folder, how, rows):
    store(folder, "a", "k,temp\n1,10\n2,20\n,99\n", key=["k"])
    store(folder, "b", "k,temp\n2,21\n3,31\n,98\n", key=["k"])
    joined(folder, "ab", ["k"], how)
    assert folder.rows("SELECT k, a_temp, b_temp FROM pair ORDER BY ALL") == rows


def test_a_look_up_table_joins_on_part_of_the_key_wherever_it_is_listed(folder):
    store(folder, "cities", "city,region\nA,north\nB,south\n", key=["city"])
    store(folder, "rain", "city,day,mm\nA,1,5\n", key=["city", "day"])
    store(folder, "wind", "city,day,speed\nA,1,7\nB,2,9\nA,,3\n", key=["city", "day"])
    joined(folder, ["cities", "rain", "wind"], ["city", "day"])
    assert folder.rows("SELECT city, day, region, mm, speed, _suspect FROM pair") == [
        ("A", 1, "north", 5, 7, False),
        ("A", None, None, None, 3, True),
        ("B", 2, "south", None, 9, False),
    ]


def test_a_row_is_suspect_if_any_part_is_and_says_which(folder):
    store(
        folder, "a", "k,x\n1,1\n2,500\n", key=["k"], parse_rule={"fields": fields(k="int", x={"type": "int", "max": 9})}
    )
    store(folder, "b", "k,y\n1,1\n2,2\n", key=["k"])
    assert joined(folder, "ab", ["k"]).suspect == 1
    clean, (issue,) = folder.values("SELECT _issues FROM pair")
    assert clean == []
    assert issue.startswith("a: x") and "500" in issue


def test_repeated_keys_keep_every_row_but_do_not_multiply(folder):
    store(folder, "a", "k,x\n" + "".join(f"1,{n}\n" for n in range(300)) + "2,0\n")
    store(folder, "b", "k,y\n" + "".join(f"1,{n}\n" for n in range(300)) + "2,0\n")
    result = joined(folder, "ab", ["k"])
    assert (result.rows, result.suspect, result.rules) == (600, 599, {"unique": 599})
    assert folder.rows("SELECT count(DISTINCT x), count(DISTINCT y), count(x), count(y) FROM pair WHERE k = 1") == [
        (300, 300, 599, 599)
    ]


def test_every_row_that_meets_an_ambiguous_look_up_is_suspect(folder):
    store(folder, "days", "city,day\nA,1\nA,2\nB,1\n")
    store(folder, "cities", "city,region\nA,north\nA,south\nB,east\n")
    joined(folder, ["days", "cities"], ["city", "day"], "left")
    assert sorted(folder.rows("SELECT city, day, region, _suspect FROM pair")) == [
        ("A", 1, "north", True),
        ("A", 1, "south", True),
        ("A", 2, "north", True),
        ("B", 1, "east", False),
    ]


def keyed(folder, left, right):
    for id, (kind, *values) in {"a": left, "b": right}.items():
        lines = "".join(f"{value},1\n" for value in values)
        store(folder, id, f"k,v\n{lines}", parse_rule={"fields": fields(k=kind, v="int")})
    return joined(folder, "ab", ["k"], "inner")


@pytest.mark.parametrize(
    ("left", "right", "matched"),
    [
        (("int", 1, 2), ("string", 2, 3), [2]),
        (("int", 1, 2), ("string", 2, "A7"), ["2"]),
        (("int", 1, 2), ("float", 2.0, 1.4), [2.0]),
        (("int", 2**53 + 1, 5), ("float", 2**53, 5), [5]),
        (("decimal", "0.10", "0.25"), ("float", 0.1), [0.1]),
        (("decimal", "1.50"), ("decimal", "1.5"), [Decimal("1.5")]),
        (("date", "2024-01-02"), ("string", "2024-01-02"), [date(2024, 1, 2)]),
        (("date", "2024-01-02"), ("datetime", "2024-01-02T00:00:00Z"), [date(2024, 1, 2)]),
    ],
)
def test_keys_of_different_types_match_exactly(folder, left, right, matched):
    keyed(folder, left, right)
    assert folder.values("SELECT k FROM pair") == matched


@pytest.mark.parametrize(
    ("left", "right", "named"),
    [
        (("int", 7), ("string", "007"), '"007" of b'),
        (("date", "2024-01-02"), ("datetime", "2024-01-02T08:00:00Z"), "08:00"),
        (("date", "2024-01-02"), ("string", "02/01/2024"), "02/01/2024"),
        (("date", "2024-01-02"), ("int", 20240102), "date in a and int in b"),
    ],
)
def test_keys_that_could_only_match_by_a_guess_are_an_error(folder, left, right, named):
    result = keyed(folder, left, right)
    assert result.status == "failed"
    assert named in result.error and "`type`" in result.error


@pytest.mark.parametrize(
    ("a", "b", "key", "message"),
    [
        ("k,v\n1,1\n", "key,w\n1,1\n", ["k"], "no field of b"),
        ("k,v\n1,1\n", "k,w\n1,1\n", ["k", "day"], '"day", which none of the inputs has'),
        ("x,v\n1,1\n", "y,w\n1,1\n", ["x", "y"], "share no field"),
        ("k,v,b_v\n1,1,1\n", "k,v\n1,1\n", ["k"], 'two columns would be named "b_v"'),
    ],
)
def test_a_join_that_cannot_be_made_says_why(folder, a, b, key, message):
    store(folder, "a", a)
    store(folder, "b", b)
    assert message in joined(folder, "ab", key).error


@pytest.mark.parametrize("how", ["inner", "outer"])
def test_unmatched_keys_are_counted_whether_the_join_drops_or_keeps_them(folder, how):
    store(folder, "sales", "shop,day\nA,1\nB,1\nB,2\n")
    store(folder, "shops", "shop,size\nA,1\n")
    result = joined(folder, ["sales", "shops"], ["shop", "day"], how)
    assert result_of(folder, result)["quality"]["unmatched_keys"] == [
        {"missing_from": "shops", "key": ["shop"], "keys": 1, "rows": 2, "examples": ["B"]}
    ]


def test_hidden_columns_name_the_stored_row_of_each_input(folder):
    store(folder, "a", "k,v\n2,x\n1,y\n", key=["k"])
    store(folder, "b", "k,v\n1,p\n2,q\n", key=["k"])
    built(folder, "copy", sql="FROM b", key=["k"])
    result = joined(folder, ["a", "copy"], ["k"])
    assert [(origin.input, origin.field) for origin in result.fields["copy_v"].origins] == [("copy", "v")]
    clean = folder.root / "data/clean"
    assert folder.rows(f"""
        SELECT d.a_v, s.v, d.copy_v, c.v FROM '{clean}/datasets/pair/rows.parquet' d
        JOIN '{clean}/sources/a/rows.parquet' s ON ({", ".join(result.lineage["a"])}) = (s._walk, s._page, s._record)
        JOIN read_parquet('{clean}/datasets/copy/rows.parquet') c ON {result.lineage["copy"][0]} = c.file_row_number
        ORDER BY 1""") == [("x", "x", "q", "q"), ("y", "y", "p", "p")]
    assert list(result_of(folder, result)["records"][0]) == ["k", "a_v", "copy_v", "_suspect", "_issues"]


KEYS = st.lists(st.tuples(st.sampled_from([1, 2, 3, None]), st.sampled_from([1, 2, None])), min_size=1, max_size=6)


@settings(max_examples=15)
@given(st.lists(KEYS, min_size=2, max_size=3), st.sampled_from(["inner", "left", "outer"]))
def test_a_join_agrees_with_a_plain_model(inputs, how):
    by_key, expected = {}, []
    for side, keys in enumerate(inputs):
        for number, key in enumerate(keys):
            by_key.setdefault(key if None not in key else (side, number, key), {}).setdefault(side, []).append(number)
    for key, sides in by_key.items():
        if {"inner": len(sides) == len(inputs), "left": 0 in sides, "outer": True}[how]:
            first = [sides[side][0] if side in sides else None for side in range(len(inputs))]
            further = [[*first[:side], n, *first[side + 1 :]] for side, numbers in sides.items() for n in numbers[1:]]
            shown = key[2] if len(key) == 3 else key
            expected += [(*shown, *row, bool(further) or None in shown) for row in [first, *further]]

    with tempfile.TemporaryDirectory() as root:
        folder, names = Folder(Path(root)), "abc"[: len(inputs)]
        for id, keys in zip(names, inputs, strict=True):
            lines = "".join(f"{x or ''},{y or ''},{n}\n" for n, (x, y) in enumerate(keys))
            store(folder, id, f"x,y,n\n{lines}", parse_rule={"fields": fields(x="int", y="int", n="int")})
        joined(folder, names, ["x", "y"], how)
        assert Counter(folder.rows("SELECT * EXCLUDE (_issues) FROM pair")) == Counter(expected)


def test_repeats_are_found_under_a_key_that_the_source_was_not_stored_with(folder):
    store(folder, "a", "k,n,x\n1,1,5\n1,2,6\n2,1,7\n", key=["k", "n"])
    store(folder, "b", "k,y\n1,8\n2,9\n2,10\n", key=["k"])
    folder.csv("a", "k,n,x\n", key=["k"])
    joined(folder, "ab", ["k"])
    rows = [(1, 5, 8, True), (1, 6, 8, True), (2, 7, 9, True), (2, 7, 10, True)]
    assert folder.rows("SELECT k, x, y, _suspect FROM pair ORDER BY ALL") == rows
