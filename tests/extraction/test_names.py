import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from seed_assets.extraction.names import comparable, snake_case, unique_names


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("dailyAQIValue", "daily_aqi_value"),
        (" PM2.5 (ug/m³)", "pm2_5_ug_m3"),
        ("_IDs", "ids"),
        ("２０２４年", "2024年"),
    ],
)
def test_names_become_snake_case(name, expected):
    assert snake_case(name) == expected


@settings(max_examples=100, derandomize=True, deadline=None)
@given(st.lists(st.text("aA_2 %", max_size=3)))
def test_names_are_unique_and_never_private(names):
    unique = unique_names(names)
    assert len(set(unique)) == len(names)
    assert all(name and not name.startswith("_") for name in unique)


def test_case_spaces_and_width_do_not_tell_names_apart():
    assert comparable("Ｃｌｏｓｉｎｇ Date ") == comparable("closing_date") != comparable("closing")
