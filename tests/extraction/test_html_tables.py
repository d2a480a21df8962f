from functools import partial

import pytest

from seed_assets.errors import SourceError
from tests.support import reading

read = partial(reading.read, kind="web_table")
HEAD = "<tr><th>a<th>b<th>c"


def test_spanning_cells_repeat():
    page = f"<table>{HEAD}<tr><td rowspan=2>r<td colspan=2>p<tr><td>x<td rowspan=0>y<tr><td>1<td>2"
    assert read(page) == {"a": ["r", "r", "1"], "b": ["p", "x", "2"], "c": ["p", "y", "y"]}


def test_absurd_spans_end_with_the_table():
    page = f"<table>{HEAD}<tr><td rowspan=999999999>r<td colspan=999999999>p<tr><td colspan=x>1<td colspan=0>2"
    assert read(page) == {"a": ["r", "r"], "b": ["p", "1"], "c": ["p", "2"]}


def test_a_header_of_several_rows_gives_joined_names():
    page = "<table><tr><th rowspan=2>City<th colspan=2>Temp<tr><th>Min<th>Max<tr><th>Oslo<td>1<td>2"
    assert read(page) == {"city": ["Oslo"], "temp_min": ["1"], "temp_max": ["2"]}


def test_titles_sections_repeated_headers_and_footers_are_shown_as_skipped():
    page = f"""<table><tfoot><tr><td>Sum<td>5<td>7</tfoot><thead><tr><th colspan=3>Title{HEAD}</thead>
        <tr><td>x<td>1<td>2<tr><td colspan=3>Section{HEAD}<tr><td>y<td>4<td>5</table>"""
    assert read(page) == {"a": ["x", "y"], "b": ["1", "4"], "c": ["2", "5"]}
    opened = reading.opened(page, kind="web_table")
    list(opened.chunks())
    assert {"Title", "Section", "Sum 5 7"} < {line.text for line in opened.skipped}


def test_sort_keys_and_footnote_marks_are_left_out_but_hidden_rows_are_not():
    page = """<table><tr><th>Name<sup>[a]</sup><th>Area<br>km<sup>2</sup>
        <tr><td>x<sup class=reference><a href="#n1">1</a></sup><td><span style="display:none">0012</span>12
        <tr style="display:none"><td>y<sup>*</sup><td>3"""
    assert read(page) == {"name": ["x", "y"], "area_km2": ["12", "3"]}


def test_the_largest_table_wins_over_layout_and_over_tables_inside_it():
    data = f"<table>{HEAD}<tr><td>1<td><table><tr><td>in<td>side</table><td>3<tr><td>4<td>5<td>6</table>"
    page = f"<table><tr><td>menu<td>{data}<tr><td>foot<td>er</table>"
    assert read(page) == {"a": ["1", "4"], "b": ["in side", "5"], "c": ["3", "6"]}


@pytest.mark.parametrize(
    ("selector", "values"),
    [
        ("#t", ["1", "4"]),
        ("div", ["1", "4"]),
        ("#t tbody tr", ["1", "4"]),
        ("tr.odd", ["4"]),
        ("table", ["1", "4", "7"]),
    ],
)
def test_list_selector_may_name_a_table_its_rows_or_what_holds_it(selector, values):
    page = f"""<div><table id=t>{HEAD}<tr><td>1<td>2<td>3<tr class=odd><td>4<td>5<td>6</table></div>
        <table>{HEAD}<tr><td>7<td>8<td>9</table><table><tr><th>z<tr><td>0</table>"""
    assert read(page, {"a": None}, list_selector=selector) == {"a": values}


def test_a_column_gives_its_link():
    page = "<table><tr><th>Name<th>N<tr><td><b><a href=/x>x</a></b><td>1<tr><td>y<td>2"
    fields = {"name": None, "link": {"selector": "Name", "attr": "href"}}
    assert read(page, fields) == {"name": ["x", "y"], "link": ["/x", None]}


def test_cells_may_be_chosen_by_css():
    assert read("<table><tr><td>1<td>2", {"v": "td:last-child"}, list_selector="tr") == {"v": ["2"]}


def test_a_note_that_there_are_no_results_is_no_record():
    assert read("<table><tr><th>a<th>b<tr><td colspan=2>None found", {"a": None}) == {"a": []}


def test_a_first_record_with_empty_cells_is_not_part_of_the_header():
    assert read(f"<table>{HEAD}<tr><th>x<th>y<td><tr><th>x<th>z<td>1", {"b": None}) == {"b": ["y", "z"]}


def test_a_header_need_not_be_marked():
    assert read("<table><tr><td>name<td>n<tr><td>x<td>1") == {"name": ["x"], "n": ["1"]}


def test_a_page_with_no_table_is_an_error():
    with pytest.raises(SourceError, match=r"no table.*Back soon"):
        read("<h1>Back soon</h1>")
