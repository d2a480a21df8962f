"""A placeholder's value stays one value, wherever it stands."""

import json
from datetime import UTC, datetime
from urllib.parse import parse_qsl, unquote, urlsplit
from xml.etree import ElementTree

import pytest
from hypothesis import given
from hypothesis import strategies as st

from seed_assets.errors import SourceError
from seed_assets.sources.placeholders import Moment, fill, fill_body, names

TEXTS = st.text("ab/?#&=%+.<>\"'\\{} 北", min_size=1).filter(lambda text: text not in (".", ".."))


@given(TEXTS)
def test_a_value_in_a_url_comes_back_whole(value):
    url = urlsplit(fill("https://example.org/a/{value}/b?q={value}&z=1", {"value": value}, "url"))
    assert [unquote(step) for step in url.path.split("/")] == ["", "a", value, "b"]
    assert parse_qsl(url.query) == [("q", value), ("z", "1")]


@given(TEXTS)
def test_a_value_in_a_body_comes_back_whole(value):
    values = {"value": value}
    assert fill_body({"a": ["{value}", 5, None]}, values) == {"a": [value, 5, None]}
    assert json.loads(fill_body('{"a": {"b": "{value}"}}', values)) == {"a": {"b": value}}
    assert ElementTree.fromstring(fill_body('<a b="{value}"/>', values)).get("b") == value
    assert parse_qsl(fill_body("a={value}&b=1", values)) == [("a", value), ("b", "1")]


def test_a_value_cannot_move_a_request_to_another_host():
    assert fill("https://{value}.example.org/", {"value": "a.test/@"}, "url") == "https://a.test%2F%40.example.org/"


def test_a_leading_placeholder_is_a_url_and_a_dates_format_may_make_folders():
    values = {"link": "../a?b=c%20d", "id": "x/y", "start": Moment(datetime(2024, 1, 2, tzinfo=UTC), is_day=True)}
    assert fill("{link}&id={id}", values, "url") == "../a?b=c%20d&id=x%2Fy"
    assert fill("/{start:%Y/%m}?t={start:%H:%M%z}", values, "url") == "/2024/01?t=00%3A00%2B0000"


def test_a_value_in_a_path_is_no_glob():
    assert fill("in/{value}/*.csv", {"value": "a[1]*"}, "path") == "in/a[[]1][*]/*.csv"


@pytest.mark.parametrize(
    ("template", "value", "place"),
    [
        ("https://example.org/a/{value}/b", "..", "url"),
        ("in/{value}.csv", "../../x", "path"),
        ("in/{value}.csv", "..\\x", "path"),
        ("{value}.csv", "/x", "path"),
        ("{value}.csv", "~/x", "path"),
        ("a {value}", "b\r\nX: y", "header"),
        ("{value}", None, "text"),
        ("{value.lat}", "Oslo", "text"),
        ("{value:05d}", "Oslo", "text"),
    ],
)
def test_a_value_that_cannot_stand_in_its_place_is_an_error(template, value, place):
    with pytest.raises(SourceError, match="value"):
        fill(template, {"value": value}, place)


def test_other_braces_are_text_and_a_value_is_not_filled_again():
    assert fill('{ a {id} {value: 1} {"value":1} {{value}}', {"value": "{value}"}, "text") == (
        '{ a {id} {value: 1} {"value":1} {{value}}'
    )
    assert names('{"a": {start:%Y}, {value.lat} {start} {编号}}') == ["start", "value.lat", "编号"]
