import pytest
from hypothesis import given
from hypothesis import strategies as st

from seed_assets.publishing.meta import Field, Meta
from seed_assets.server.search import search

SHELF = [
    Meta(resource_id="flights", description="Delays, and the weather at München", tags=("Travel",), sources=("tower",)),
    Meta(
        resource_id="air",
        description="北京市空气质量，每小时更新",
        tags=("环境", "weather"),
        fields=(Field("pm25", description="PM2.5 浓度"),),
    ),
    Meta(resource_id="weather", use_cases=("Crop planning",), technical_tags=("time_series",)),
]


@pytest.mark.parametrize(
    ("text", "tags", "found"),
    [
        ("", [], "flights air weather"),
        ("WEATHER", [], "weather air flights"),
        ("weather delay", [], "flights"),
        ("munchen", [], "flights"),
        ("crop", [], "weather"),
        ("tower", [], "flights"),
        ("空气", [], "air"),
        ("北京空气", [], "air"),
        ("北京ＰＭ２．５", [], "air"),
        ("空气，环境", [], "air"),
        ("上海空气", [], ""),
        ("气空", [], ""),
        ("%", [], ""),
        ("", ["travel"], "flights"),
        ("", ["time_series"], "weather"),
        ("", ["环境", "weather"], "air"),
        ("", ["环"], ""),
        ("crop", ["travel"], ""),
    ],
)
def test_words_and_tags_find_what_has_them_all_the_best_first(text, tags, found):
    assert [meta.resource_id for meta in search(SHELF, text, tags)] == found.split()


@given(st.text(min_size=1))
def test_a_dataset_is_found_by_its_own_description(text):
    meta = Meta(resource_id="x", description=text)
    assert search([meta], text) == [meta]
