import pytest

from seed_assets.errors import SourceError
from seed_assets.extraction.page import Document
from seed_assets.extraction.tables.grid import from_cells
from tests.support.tables import read, rule_of


def field(selector, **keys):
    return {"name": "x", "selector": selector, **keys}


@pytest.mark.parametrize(
    ("heading", "selector"),
    [
        ("Closing Date", "closing_date"),
        (" CLOSING\u00a0DATE ", "closingDate"),
        ('"Closing\ndate"', "Closing date"),
        ("ＰＭ２．５", "pm2.5"),
        ("CO(GT)", "co_gt"),
        ("Nickname", ["user", "nickname"]),
    ],
)
def test_a_column_is_found_however_its_name_is_spelled(heading, selector):
    assert read(f"id,{heading}\n1,found\n", field(selector)).rows == [("found",)]


def test_synonyms_are_tried_after_the_name():
    assert read("用户,age\n甲,1\n", {"name": "user", "synonyms": ["用户"]}).rows == [("甲",)]


def test_an_exact_name_wins_and_equal_candidates_are_refused():
    text = "Rate,RATE,n,n\na,b,c,d\n"
    assert read(text, "RATE", "n_2").rows == [("b", "d")]
    with pytest.raises(SourceError, match=r'field "rate".*"Rate" \(column 1\) and "RATE" \(column 2\)'):
        read(text, "rate")
    with pytest.raises(SourceError, match="selector to column_3 or column_4"):
        read(text, "n")
    assert read(text, "RATE", field("column_3")).rows == [("b", "c")]
    assert read(text, field("n", all=True)).rows == [(["c", "d"],)]


def test_the_last_part_of_a_name_must_be_unique():
    with pytest.raises(SourceError, match="temp max or rain max"):
        read("city,temp,,rain,\n,min,max,min,max\nOslo,1,2,3,4\n", "max")


def test_signs_tell_columns_apart():
    assert read("id,change\n1,2\n", "id", field("change %")).chunks[0].present == {"id"}


def test_a_missing_column_is_not_present_and_the_others_are_named():
    table = read("City,Amount\nOslo,\n", "amount", "price", {"name": "constant", "value": "1"})
    assert (table.names, table.rows) == (["amount", "price"], [(None, None)])
    assert (table.chunks[0].present, table.columns) == ({"amount"}, ["City", "Amount"])


def test_a_record_has_its_origin_and_its_whole_text():
    fields = [
        {"name": name, "selector": selector} for name, selector in zip("abc", ["_url", "_fetched_at", "."], strict=True)
    ]
    assert read("k,n\nOslo,1\n", *fields).rows == [("in/table", "1970-01-02T00:00:00+00:00", "Oslo 1")]


def test_unpivot_turns_columns_into_rows_in_reading_order():
    text, unpivot = "Land,y2023,y2024\nPeru,1,\nChad,3,4\n", {"columns": r"\d{4}", "name": "year", "value": "gdp"}
    rows = [("Peru", "y2023", "1"), ("Peru", "y2024", None), ("Chad", "y2023", "3"), ("Chad", "y2024", "4")]
    assert read(text, "land", "year", "gdp", unpivot=unpivot).rows == rows
    table = read(text, unpivot=unpivot)
    assert (table.names, table.rows) == (["land", "year", "gdp"], rows)


def test_unpivot_makes_its_own_columns_even_where_the_table_has_their_names():
    assert read("name,q1\nAl,5\n", "name", "value", unpivot={"columns": "q", "name": "quarter"}).rows == [("Al", "5")]
    with pytest.raises(SourceError, match=r'already has a column "name".*unpivot'):
        read("name,q1\nAl,5\n", unpivot={"columns": "q"})


def test_unpivot_must_match_a_column():
    with pytest.raises(SourceError, match="matches no column; the table has a, b"):
        read("a,b\n1,2\n", unpivot={"columns": r"\d"})


def cells(rows, header_rows, *fields, attributes=None):
    return from_cells(rows, header_rows, rule_of(*fields), Document("page", b""), attributes)


@pytest.mark.parametrize("header_rows", [3, None])
def test_html_cells_lose_their_caption_and_their_footnote(header_rows):
    rows = [["Weather"] * 3, ["City", "Temp", "Temp"], ["City", "Min", "Max"], ["Oslo", "1", "2"], ["Rome", "3", "4"]]
    chunk, skipped, names = cells([*rows, ["Source: a survey"] * 3], header_rows)
    assert chunk.frame.to_dicts()[1] == {"city": "Rome", "temp_min": "3", "temp_max": "4"}
    assert ([line.place for line in skipped], names) == (["row 1", "row 6"], ["City", "Temp Min", "Temp Max"])


def test_an_html_table_of_nothing_but_records_has_numbered_columns():
    chunk, _, _ = cells([["Oslo", "1"], ["Rome", "2"]], None)
    assert chunk.frame.to_dicts()[0] == {"column_1": "Oslo", "column_2": "1"}


def test_the_only_row_of_an_html_table_is_a_record():
    assert cells([["Oslo", "Norway"]], None)[0].frame.rows() == [("Oslo", "Norway")]


def test_attr_reads_the_cell_of_the_same_record():
    rows, links = (
        [["Name", "n"], [None, None], ["Al", "1"], ["Bo"]],
        [[None, None], [None, None], ["/al", None], ["/bo"]],
    )
    chunk, _, _ = cells(rows, 1, "name", field("name", attr="href"), attributes={"href": links})
    assert chunk.frame.rows() == [("Al", "/al"), ("Bo", "/bo")]


@pytest.mark.parametrize("rows", [[], [[]], [["a", "b"]]])
def test_an_html_table_may_have_no_records(rows):
    assert cells(rows, None, "a")[0].count == 0
