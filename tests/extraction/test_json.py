import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from seed_assets.errors import SourceError
from tests.support.reading import document, opened, present, read, reader_for

VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False, allow_infinity=False) | st.text(max_size=6),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=3), inner, max_size=3),
    max_leaves=5,
)


def test_numbers_keep_every_digit():
    numbers = ["1.10", "9007199254740993", "1" * 40, "-0", "1E+400", "0.1234567890123456789012"]
    assert read("[" + ",".join(f'{{"n": {number} }}' for number in numbers) + "]") == {"n": numbers}


@settings(max_examples=80, derandomize=True, deadline=None)
@given(st.lists(VALUES, min_size=1, max_size=5), st.booleans())
def test_any_value_comes_out_as_it_went_in(values, only_ascii):
    body = json.dumps([{"v": value} for value in values], ensure_ascii=only_ascii)
    columns = read(body, {"v": None, "raw": {"selector": "v", "type": "json"}})
    written = [None if value is None else json.dumps(value, ensure_ascii=only_ascii) for value in values]
    assert columns["raw"] == written
    assert columns["v"] == [v if isinstance(v, str) else text for v, text in zip(values, written, strict=True)]


KEYS = ["a", "b", "é", 'q"', "\\", ""]
OBJECTS = st.dictionaries(st.sampled_from(KEYS), st.integers(0, 9), max_size=3)
RECORDS = st.lists(st.fixed_dictionaries({}, optional={"o": st.none() | st.just(7) | OBJECTS}), min_size=1, max_size=3)


@settings(max_examples=40, derandomize=True, deadline=None)
@given(st.lists(RECORDS, min_size=2, max_size=3))
def test_a_page_gives_its_own_values_whatever_keys_earlier_pages_had(pages):
    declared, inferred = reader_for({f"f{at}": f"o['{key}']" for at, key in enumerate(KEYS)}), reader_for()
    for page in pages:
        inner = [record["o"] if isinstance(record.get("o"), dict) else {} for record in page]
        frame = declared.frame(list(declared.open(document(page)).chunks()))
        assert frame.rows() == [tuple(str(own[key]) if key in own else None for key in KEYS) for own in inner]
        [chunk] = inferred.open(document(page)).chunks()
        digits = sorted(filter(str.isdigit, b"".join(chunk.columns.values()).decode()))
        values = [value for own in inner for value in own.values()] + [7] * page.count({"o": 7})
        assert digits == sorted(map(str, values))


def test_the_order_of_a_pages_columns_owes_nothing_to_earlier_pages():
    reader = reader_for()
    list(reader.open(document([{"a": 1, "b": 1, "c": 1, "d": 1}])).chunks())
    [chunk] = reader.open(document([{"b": 1}, {"d": 1, "c": 1}, {"a": 1}])).chunks()
    assert list(chunk.columns) == ["b", "d", "c", "a"]


def test_the_word_null_an_empty_text_and_a_null_stay_apart():
    assert read([{}, {"v": "null"}, {"v": ""}, {"v": None}, {}]) == {"v": [None, "null", "", None, None]}


def test_numbers_are_told_from_text_that_looks_like_them():
    reader = reader_for({"n": {"type": "float"}})
    frame = reader.frame(list(reader.open(document([{"n": 1.234}, {"n": "1.234"}])).chunks()))
    assert frame["_number_n"].to_list() == [True, False]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-be", "utf-32", "gbk"])
def test_the_encoding_makes_no_difference(encoding):
    assert read('[{"城市": "北京市朝阳区的天气"}]'.encode(encoding)) == {"城市": ["北京市朝阳区的天气"]}


def test_what_python_and_javascript_write_is_read():
    body = r'[{"v": NaN}, {"v": -Infinity}, {"v": "a NaN"}, {"v": "\ud83d"}, {"v": "\ud83d\ude00"}]'
    assert read(body) == {"v": ["NaN", "-Infinity", "a NaN", "\ufffd", "😀"]}


@pytest.mark.parametrize(
    ("selector", "expected"),
    [
        ("a.b", "1"),
        ("list[1].id", "8"),
        ("list[-1].id", "9"),
        ("list[5].id", None),
        ("list[*].id", "7"),
        ("$.zone", "UTC"),
        ("x.y", "whole"),
        ('a["c.d"]', "2"),
        ("price [usd]", "3"),
        ("a.b.c", None),
        (["gone", "nothing", "a.b"], "1"),
        ("_url", "http://site.test/data"),
        ("_fetched_at", "1970-01-02T00:00:00+00:00"),
    ],
)
def test_a_selector_finds_its_value(selector, expected):
    record = {"a": {"b": 1, "c.d": 2}, "list": [{"id": 7}, {"id": 8}, {"id": 9}], "x.y": "whole", "x": {"y": "nested"}}
    body = {"zone": "UTC", "rows": [record | {"price [usd]": 3, "nothing": None}] * 2}
    assert read(body, {"v": selector}, list_selector="rows") == {"v": [expected] * 2}


def test_all_takes_every_match():
    rows = [{"t": ["a", 'b"', 1], "i": [{"t": ["x"]}, {"t": ["y"]}, {}]}, {"t": [], "i": []}, {"t": "one"}, {"t": None}]
    assert read(rows, {"t": {"all": True}, "i": {"selector": "i[*].t", "all": True}}) == {
        "t": [["a", 'b"', "1"], [], ["one"], None],
        "i": [["x", "y"], [], None, None],
    }


def test_a_field_finds_its_name_however_the_key_is_spelled():
    rows = [{"user_name": "a"}, {"userName": "b"}, {"User Name": "c"}, {"user": {"name": "d"}}, {"nick": "e"}]
    assert read(rows, {"user_name": {"synonyms": ["nick"]}}) == {"user_name": list("abcde")}
    with pytest.raises(SourceError, match=r"Id and ID.*selector"):
        read([{"Id": 1, "ID": 2}], {"id": None})


def test_a_null_is_present_and_so_is_what_lies_under_it():
    fields = {"a": None, "b": "user.login", "c": "tags[0]", "d": None, "e": "x.gone", "f": "xs[*].gone"}
    assert present([{"a": None, "user": None, "tags": [], "x": {}, "xs": [{}]}] * 2, fields) == {"a", "b", "c"}


def test_without_fields_objects_are_flattened_and_arrays_stay_json():
    rows = [{"_id": 1, "id": 2, "homeTown": {"geo": {"lat": 1.5}}, "tags": ["a"]}, {"homeTown": "?", "late": True}]
    assert read(rows) == {
        "id_2": ["1", None],
        "id": ["2", None],
        "home_town": [None, "?"],
        "home_town_geo_lat": ["1.5", None],
        "tags": ['["a"]', None],
        "late": [None, "true"],
    }


def test_keys_that_have_clashed_keep_their_names_on_a_page_with_only_one():
    reader = reader_for()
    pages = [[{"a_b": 2, "a": {"b": 3}}], [{"a": {"b": 1}}]]
    frame = reader.frame([chunk for page in pages for chunk in reader.open(document(page)).chunks()])
    assert (frame["a_b"].to_list(), frame["a_b_2"].to_list()) == (["2", None], ["3", "1"])


def test_a_page_on_which_an_object_is_null_adds_no_column():
    reader = reader_for()
    pages = [[{"a": None}], [{}], [{"a": {"b": 3}}]]
    frame = reader.frame([chunk for page in pages for chunk in reader.open(document(page)).chunks()])
    assert (frame["a_b"].to_list(), "a" in frame) == ([None, None, "3"], False)


def test_records_with_no_values_are_counted():
    reader = reader_for()
    pages = [[{}, {}], "<r><i><a>1</a></i></r>"]
    chunks = [chunk for page in pages for chunk in reader.open(document(page)).chunks()]
    assert (reader.frame(chunks[:1]).height, reader.frame(chunks)["a"].to_list()) == (2, [None, None, "1"])


def test_records_may_be_scalars_or_arrays():
    assert read([1, None, "a"]) == {"value": ["1", None, "a"]}
    assert read([[1, "a"], [2]]) == {"column_1": ["1", "2"], "column_2": ["a", None]}
    assert read([[1, "a"], [2, "b"]], {"v": "[1]"}, list_selector="[*]") == {"v": ["a", "b"]}


@pytest.mark.parametrize(
    ("body", "selector", "ids"),
    [
        ({"rows": {"id": 1}}, "rows", ["1"]),
        ({"rows": None}, "rows", []),
        ({"rows": []}, "rows[*].items", []),
        ([{"page": 1}, [{"id": 1}]], "[1]", ["1"]),
        ([{"page": 1}, None], "[1]", []),
        ({"g": [{"i": [{"id": 1}]}, {"i": None}, {"i": [{"id": 2}]}]}, "g[*].i", ["1", "2"]),
        ({"by_id": {"a": {"id": 1}, "b": {"id": 2}}}, "by_id.*", ["1", "2"]),
        ({"new": [{"id": 1}]}, ["old", "new"], ["1"]),
        ({"id": 1, "data": []}, ".", ["1"]),
    ],
)
def test_list_selector_finds_the_records(body, selector, ids):
    assert read(body, {"id": None}, list_selector=selector) == {"id": ids}


@pytest.mark.parametrize(
    ("body", "selector", "message"),
    [
        ({"results": [], "n": 0}, "rows", r'"rows".*results, n'),
        ({"data": {"users": []}}, "data.rows", r'"data" has the keys users'),
        ({"data": None, "errors": ["no"]}, "data.rows", "errors"),
        ([{"message": "bad key"}], "[1]", "bad key"),
        ({"g": [{"x": 1}]}, "g[*].i", "keys x"),
        ({"g": [{"x": 1}]}, "g[*].i[*]", "keys x"),
        ({"rows": "denied"}, "rows", "denied.*neither a list"),
    ],
)
def test_a_missing_list_is_an_error_that_says_what_is_there(body, selector, message):
    with pytest.raises(SourceError, match=message):
        read(body, list_selector=selector)


@pytest.mark.parametrize(
    ("body", "advice"),
    [
        ({"count": 1, "people": [{"id": 1}]}, "list_selector: people`"),
        ({"id": "request", "result": {"records": [{"id": 1}]}}, "list_selector: result.records`"),
        ({"data": []}, "list_selector: data`"),
        ({"hourly": {"time": [1, 2], "temp": [3, 4]}}, "list_selector: hourly` and `layout: columns"),
        ([{"page": 1}, [{"id": 1}]], r'list_selector: "\[1\]"'),
    ],
)
def test_an_envelope_does_not_become_a_row(body, advice):
    with pytest.raises(SourceError, match=advice):
        read(body)


def test_an_envelope_is_not_the_record_just_because_it_has_the_fields_too():
    body = {"id": "request", "data": [{"id": 1}, {"id": 2}]}
    with pytest.raises(SourceError, match="list_selector: data`"):
        read(body, {"id": None})
    assert read(body, {"id": None, "last": "data[-1].id"}) == {"id": ["request"], "last": ["2"]}


def test_a_lone_record_is_a_row():
    assert read({"id": 1, "labels": [{"a": 1}]}) == {"id": ["1"], "labels": ['[{"a": 1}]']}


def test_parallel_arrays_become_rows():
    body = {"zone": "Z", "h": {"t": [1, 2], "100%": [0.5, None], "site": "x"}}
    fields = {"t": None, "p": "100%", "site": None, "zone": "$.zone"}
    columns = read(body, fields, list_selector="h", layout="columns")
    assert columns == {"t": ["1", "2"], "p": ["0.5", None], "site": ["x", "x"], "zone": ["Z", "Z"]}
    with pytest.raises(SourceError, match="t has 2, v has 1"):
        read({"t": [1, 2], "v": [1]}, layout="columns")


def test_json_lines_are_records_or_envelopes():
    assert read('{"a": 1}\r\n\r\n{"b": 2}\n') == {"a": ["1", None], "b": [None, "2"]}
    lines = '{"k": "x", "r": [1, 2]}\n{"k": "y", "r": [3]}'
    assert read(lines, {"k": "$.k", "v": "."}, list_selector="r") == {"k": ["x", "x", "y"], "v": ["1", "2", "3"]}
    assert read('{"data": [{}]}', url="one.jsonl") == {"data": ["[{}]"]}


def test_values_of_the_whole_document():
    page = opened({"data": [{"id": 1}, {"id": 2}], "@odata.nextLink": "/2", "n": {"href": "/3"}, "no": None})
    assert [page.value(s) for s in ("data[-1].id", "@odata.nextLink", "no", "gone")] == ["2", "/2", None, None]
    assert (page.typed("data[0]"), page.link("n")) == ({"id": 1}, "/3")


def test_equal_records_have_equal_digests_whatever_surrounds_them():
    def digest(page, id):
        return next(opened({"page": page, "r": [{"id": id, "v": 0}]}, {"v": None}, list_selector="r").chunks()).digest

    assert digest(1, 1) == digest(2, 1) != digest(2, 2)


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ('[{"a": 1},\n {"a": oops}]', "line 2, column 8.*oops"),
        ('[{"a": 1},\n {"a": "x', "cut off.*line 2"),
        ('{"a": 1}\n{"a": 2}\n{"a"', "cut off.*line 3"),
        ('{"a": 1},{"a": 2}', "line 1, column 9"),
        ("[" * 201 + "]" * 201, "limits.nesting"),
        ('{"a":' * 100_000, "limits.nesting"),
        ({str(n): n for n in range(6000)}, "different keys"),
    ],
    ids=["malformed", "cut", "cut lines", "unbracketed", "deep", "bottomless", "wide"],
)
def test_bad_json_is_refused_with_its_place(body, message):
    with pytest.raises(SourceError, match=message):
        read(body)


def test_brackets_in_text_are_not_nesting():
    assert read([{"v": '\\"' + "[" * 500}]) == {"v": ['\\"' + "[" * 500]}
