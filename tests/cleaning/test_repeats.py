import polars as pl
import pytest

from seed_assets.cleaning.parsed import Parsed, sparingly
from tests.support.cleaning import cleaned

CASES = [
    ("string", {"case": "lower"}, [" Ｏｓｌｏ ", "OSLO", "", None], ["oslo", "oslo", None, None]),
    ("string", {"regex": "[0-9]+"}, ["no. 7", "none", None], ["7", None, None]),
    ("int", {}, ["1,200", "7", "+007", "12.0", "12.5", "N/A", None], [1200, 7, 7, 12, None, None, None]),
    ("float", {}, ["1.234", "1.5", "0.0", "1e-999", "x", None], [1.234, 1.5, 0.0, None, None, None]),
    ("float", {"default": "2"}, [None, None], [2.0, 2.0]),
    (None, {}, ["1.5", " 2 ", "NA", None], [1.5, 2.0, None, None]),
]


@pytest.mark.parametrize(("type", "keys", "texts", "values"), CASES)
def test_a_column_that_repeats_its_texts_has_the_values_and_findings_of_each(type, keys, texts, values):
    once, often = cleaned(texts, type, **keys).rows, cleaned(texts * 1500, type, **keys).rows
    assert often["x"].to_list() == values * 1500
    assert often["_findings"].to_list() == once["_findings"].to_list() * 1500


@pytest.mark.parametrize(("distinct", "read"), [(10, 10), (5000, 5000)])
def test_only_the_distinct_texts_are_read_where_they_are_few(distinct, read):
    text, lengths = pl.Series([str(n % distinct) for n in range(5000)]), []

    def as_numbers(texts):
        lengths.append(len(texts))
        return Parsed(texts.cast(pl.Int64))

    assert sparingly(text, as_numbers).values.to_list() == [n % distinct for n in range(5000)]
    assert lengths == [read]
