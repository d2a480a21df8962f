from decimal import Decimal

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support.cleaning import cleaned, findings, read, refusal

SPELLINGS = {
    "12": "12", " 12\u00a0": "12", "+12": "12", "−12": "-12", "- 12": "-12", "007": "7", "１２．５": "12.5",
    ".5": "0.5",
    "-.5": "-0.5", "5.": "5", "1e3": "1000", "1.5E-3": "0.0015", "1,5e2": "150", "12,5": "12.5", "0,125": "0.125",
    "1,234.50": "1234.5", "1.234,50": "1234.5", "1,234,567": "1234567", "1.234.567": "1234567", "1 234,5": "1234.5",
    "1\u202f234": "1234", "1'234.5": "1234.5", "1’234": "1234", "12,34,567.5": "1234567.5", "(12.5)": "-12.5",
    "$1,234.50": "1234.5", "-$5": "-5", "$-5": "-5", "($5.10)": "-5.1", "$(5)": "-5", "12,50 €": "12.5", "£.5": "0.5",
    "US$ 3": "3", "￥１２": "12", "CHF 1'200": "1200", "30元": "30", "12%": "12", "12,5 %": "12.5",
    "1234,567": "1234.567", "5-": "-5", "7.25-": "-7.25", "1.234,50-": "-1234.5", "12,50 €-": "-12.5",
}  # fmt: skip


@pytest.mark.parametrize(("text", "number"), SPELLINGS.items())
def test_a_number_is_read_however_it_is_written(text, number):
    assert read([text], "decimal") == [Decimal(number)]
    assert read([text], "float") == [float(number)]


@pytest.mark.parametrize("kind", ["int", "float", "decimal"])
@pytest.mark.parametrize(
    "text",
    ["three", "1,23,4", "12 34", "1.2.3", "1,234 567", "inf", "-Infinity", "--5", "(-5)", "(5", "-5-", "1e",
     "$", ".", "0x10", "1_000", "5 kg", "<5", "1e99999", "3万", "01,234,567"],
)  # fmt: skip
def test_what_is_no_number_is_a_finding(text, kind):
    assert "is not a number" in refusal(text, kind)


def test_an_int_is_exact():
    texts = ["12.0", "1e3", "1.25e2", "9007199254740993.0", "-9223372036854775808", "1,200", ".0", "12,00"]
    assert [read([text], "int")[0] for text in texts] == [12, 1000, 125, 2**53 + 1, -(2**63), 1200, 0, 12]
    assert "whole" in refusal("12.7", "int")
    assert "whole" in refusal("1e-1", "int")
    assert "whole" in refusal("1.0000000000000000000001", "int")
    assert "64 bits" in refusal("9223372036854775808", "int")


@pytest.mark.parametrize("text", ["1e400", "1e-400"])
def test_a_float_out_of_range_is_neither_infinity_nor_zero(text):
    assert "range" in refusal(text, "float")


def test_a_decimal_takes_the_widest_scale_and_is_never_rounded():
    assert cleaned(["1.10", "2"], "decimal").rows.schema["x"] == pl.Decimal(38, 2)
    assert read(["9" * 38], "decimal") == [Decimal("9" * 38)]
    assert read(["0." + "1" * 38], "decimal") == [Decimal("0." + "1" * 38)]
    assert read(["1.5" + "0" * 50], "decimal") == [Decimal("1.5")]
    assert "38 digits" in refusal("9" * 39, "decimal")
    assert "38 digits" in refusal("0." + "1" * 39, "decimal")


def test_one_long_fraction_does_not_crowd_out_the_other_decimals():
    result = cleaned(["100.5", "0." + "1" * 38, "200"], "decimal")
    assert result.rows["x"].to_list() == [Decimal("100.5"), None, 200]
    assert len(findings(result)) == 1


@pytest.mark.parametrize("kind", ["int", "float", "decimal"])
def test_a_missing_number_is_matched_by_value(kind):
    assert read(["-200", "-200,0", "-200.00", "20", "?", "-2000"], kind, missing=["-200", "?"]) == [
        None, None, None, 20, None, -2000]  # fmt: skip
    assert read(["-200"], kind, missing="-200,0") == [None]


def test_a_declared_mark_is_the_only_one():
    assert read(["1.234", "1,234"], "float", decimal_mark=",") == [1234, 1.234]
    assert read(["1.234", "1,234"], "float", decimal_mark=".") == [1.234, 1234]
    assert "decimal mark" in refusal("1.5", "float", decimal_mark=",")


@given(
    st.lists(st.integers(-(10**14), 10**14), min_size=1, max_size=8),
    st.sampled_from([("", "."), (",", "."), (" ", "."), ("'", "."), ("", ","), (".", ","), ("\u00a0", ",")]),
    st.sampled_from(["-{}", "−{}", "({})", "-${}", "-{} €"]),
)
def test_amounts_survive_every_spelling(cents, marks, negative):
    amounts = [Decimal(number).scaleb(-2) for number in cents]
    texts = [f"{abs(amount):,}".translate(dict(zip(b",.", marks, strict=True))) for amount in amounts]
    texts = [negative.format(text) if amount < 0 else text for text, amount in zip(texts, amounts, strict=True)]
    assert read(texts, "decimal") == amounts
    assert read(texts, "float") == [float(amount) for amount in amounts]


@given(st.integers(-(10**12), 10**12), st.integers(-20, 20))
def test_an_exponent_moves_the_point_exactly(digits, power):
    number = Decimal(digits).scaleb(power)
    assert read([f"{number:e}", f"{digits}E{power}"], "decimal") == [number, number]
