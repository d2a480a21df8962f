from datetime import UTC, date, datetime
from decimal import Decimal

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from seed_assets.cleaning.batch import clean, tidy
from seed_assets.cleaning.casts import dtype, literal
from seed_assets.cleaning.findings import FINDINGS, add_findings
from seed_assets.cleaning.knowledge import Knowledge, field_types
from seed_assets.config.rule import Field
from tests.support.cleaning import batch, cleaned, findings, read, refusal, source_of

TYPES = ["string", "int", "float", "decimal", "bool", "date", "datetime", "url", "json"]


@pytest.mark.parametrize(
    ("text", "expected"),
    [("\u00a0\u200b a  b\u3000\ufeff\n", "a  b"), (" \t", None), ("", None), ("ＡＢＣ－１２３（ｘ）", "ABC-123(x)"),
     ("5 m³ ½ ㎡ ①", "5 m³ ½ ㎡ ①"),
     ("你好，世界。（真的！）", "你好，世界。（真的！）"), ("第１号：５０％", "第1号：50%"),
     ("NA", "NA"), ("-", "-"), ("null", "null")],
)  # fmt: skip
def test_a_string_is_trimmed_and_folded_and_otherwise_left_alone(text, expected):
    assert read([text, "plain"], "string") == [expected, "plain"]


@pytest.mark.parametrize("kind", TYPES[1:])
def test_null_words_are_null_outside_strings(kind):
    assert read(["NA", " n/a ", "null", "NaN", "-", "", None], kind) == [None] * 7


@pytest.mark.parametrize("kind", TYPES)
@pytest.mark.parametrize("is_list", [False, True])
@pytest.mark.parametrize("height", [0, 2])
def test_a_column_with_no_values_still_has_its_type(kind, is_list, height):
    source = source_of({"name": "x", "type": kind, "all": is_list})
    empty = pl.Series([None] * height, dtype=pl.List(pl.String) if is_list else pl.String)
    rows = clean(batch({"x": empty}), source, Knowledge()).rows
    assert (rows.height, rows.schema["x"]) == (height, dtype(field_types(source, Knowledge())["x"]))


@pytest.mark.parametrize("kind", TYPES)
@given(values=st.lists(st.text("0123456789.,-+e:/ TZ()$年１a\0", max_size=14) | st.text(max_size=4), max_size=12))
def test_no_value_turns_null_without_a_word(kind, values):
    result = cleaned(values, kind)
    for text, value, found in zip(values, result.rows["x"].to_physical(), result.rows["_findings"], strict=True):
        assert value is None or found is None
        assert value is not None or found is not None or result.undecided or not any(map(str.isdigit, text))


def test_regex_keeps_its_first_group_or_the_whole_match():
    assert read(["In stock (22 left)", "NA", None], "int", regex=r"(\d+) (left)") == [22, None, None]
    assert read(["a12b"], "string", regex=r"\d+") == ["12"]
    assert read(["No. 4 北京"], "string", regex=r"(?<city>\p{Han}+)") == ["北京"]
    assert read(["ＮＯ．１２"], "int", regex=r"NO\.(\d+)") == read(["ＮＯ．１２"], "int", regex=r"ＮＯ．(\d+)") == [12]
    assert "regex" in refusal("sold out", "int", regex=r"\d+")


def test_a_failed_cast_quotes_what_the_regex_kept():
    assert refusal("a long line " * 20 + "[soon]", "date", regex=r"\[(.+)\]").startswith('x: "soon" is not a date')


def test_missing_case_and_default():
    assert read([" n.d. ", "Ab", None], "string", missing="n.d.", case="upper", default="none") == [
        "NONE",
        "AB",
        "NONE",
    ]
    assert read([None, " "], "string", default="") == ["", ""]
    assert read(["NA", "-9", "3"], "int", missing="-9", default="0") == [0, 0, 3]
    assert read([None, "1,5"], "decimal", decimal_mark=",", default="0.25") == [Decimal("0.25"), Decimal("1.5")]
    assert read([None], "date", format="%d/%m/%Y", default="2024-03-04") == [date(2024, 3, 4)]


def test_a_default_does_not_stand_in_for_a_value_that_could_not_be_read():
    assert "three" in refusal("three", "int", default="0")


def test_bools_as_people_type_them():
    assert read(["true", "TRUE", " Yes", "y", "1", "是", "on"], "bool") == [True] * 7
    assert read(["false", "No", "n", "0", "否", "Off"], "bool") == [False] * 6
    assert "neither" in refusal("2", "bool")


def test_json_is_checked_and_kept_as_it_is():
    assert read([' {"a": 1.10, "Ａ": [null]} ', "5", '""'], "json") == ['{"a": 1.10, "Ａ": [null]}', "5", '""']
    assert "JSON" in refusal("{a: 1}", "json")


def test_a_url_resolves_against_the_page_of_its_own_level():
    detail = {"url": "{link}", "fields": [{"name": "photo", "type": "url"}]}
    source = source_of(parse_rule={"fields": [{"name": "link", "type": "url"}], "detail": detail})
    text = batch({"link": [" ../c "], "photo": ["p.png"]}, base_1="https://example.net/d/")
    rows = clean(text, source, Knowledge()).rows
    assert rows.columns == ["link", "photo", "_walk", "_fetched_at", "_findings"]
    assert rows.row(0)[:2] == ("https://example.org/c", "https://example.net/d/p.png")
    assert "URL" in refusal("http://[", "url")


def test_a_list_is_cleaned_element_by_element():
    result = cleaned([["1", " ２ ", "x"], [], None, ["1,200"]], "int", all=True)
    assert result.rows["x"].to_list() == [[1, 2, None], [], None, [1200]]
    assert [found and found[0]["value"] for found in result.rows["_findings"].to_list()] == ["x", None, None, None]
    assert read([["3/4/2024"], ["3/25/2024"]], "date", all=True) == [[date(2024, 3, 4)], [date(2024, 3, 25)]]


def test_a_finding_has_the_original_text_and_joins_the_earlier_ones():
    earlier = pl.DataFrame({"_row": [1], "field": [None], "rule": "detail", "value": "u", "message": "gone"})
    text = add_findings(batch({"x": ["1", " ｘ "]}), earlier)
    result = clean(text, source_of({"name": "x", "type": "int"}), Knowledge())
    assert result.rows.schema["_findings"] == FINDINGS
    assert result.rows["_findings"][0] is None
    assert [(found["rule"], found["value"]) for found in findings(result)] == [("detail", "u"), ("type", " ｘ ")]


def test_tidy_does_all_but_the_cast():
    source = source_of({"name": "n", "type": "int", "regex": r"#(\d+)", "default": "0"}, {"name": "u", "type": "url"})
    text = batch({"n": [" #００７", "NA"], "u": ["c", None], "other": [" a ", ""]})
    assert tidy(text, source, ["u", "n", "other"]).rows() == [
        ("https://example.org/a/c", "007", "a"),
        (None, "0", None),
    ]


def test_a_config_value_takes_its_fields_type():
    def value(text, **keys):
        return literal(text, Field(name="x", **keys), "Asia/Shanghai")

    assert value("1.500", type="float", decimal_mark=",") == value("1,5", type="float") == 1.5
    assert value("1,000", type="int") == 1000
    assert value("Ａb", case="lower") == "ab"
    assert value("2024-03-25 08:00", type="datetime", format="epoch") == datetime(2024, 3, 25, tzinfo=UTC)
    for text, kind in [("x", "int"), ("1.500", "int"), ("NA", "float"), ("03/04/2024", "date")]:
        with pytest.raises(ValueError, match=text):
            value(text, type=kind)
