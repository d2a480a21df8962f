from datetime import date

import msgspec
import pytest

from seed_assets.cleaning.batch import clean
from seed_assets.cleaning.knowledge import Knowledge, combine
from tests.support.cleaning import batch, cleaned, read, refusal, source_of

APRIL_3, MARCH_4 = date(2024, 4, 3), date(2024, 3, 4)
NEXT = {"walk": 2}


def test_one_value_anywhere_in_the_column_settles_it():
    assert read(["03/04/2024"] * 3000 + ["25/04/2024"], "date")[0] == APRIL_3
    assert read(["03/04/2024", "04/25/2024"], "date")[0] == MARCH_4
    assert read(["1.234", "1,234", "5,5"], "float") == [1234, 1.234, 5.5]
    assert read(["1.234", "1,234", "5.5"], "float") == [1.234, 1234, 5.5]


def test_values_with_one_reading_need_no_settling():
    assert read(["01/01/2024", "25/03/2024", "03/25/2024"], "date") == [date(2024, 1, 1), *[date(2024, 3, 25)] * 2]
    assert read(["1,200", "5,000"], "int") == read(["1.200", "5.000"], "int") == [1200, 5000]
    assert read(["1,5", "2.5"], "float") == [1.5, 2.5]


@pytest.mark.parametrize(
    ("values", "kind", "words"),
    [(["03/04/2024"], "date", ["3 April 2024", "4 March 2024", '`format: "%d/%m/%Y"`', '`format: "%m/%d/%Y"`']),
     (["3.4.24 5:06:07 PM"], "datetime", ["%d.%m.%y %I:%M:%S %p"]),
     (["03/04/2024", "25/04/2024", "26/04/2024", "04/25/2024"], "date", ["disagree", "04/25/2024"]),
     (["1,234"], "float", ["1234 or 1.234", "decimal_mark"]), (["1.000"], "int", ["decimal_mark"]),
     (["03/04/2024"], None, ["parse_rule.fields", '{name: x, type: date, format: "%d/%m/%Y"}']),
     (["1,234"], None, ["{name: x, type: float, decimal_mark"])],
)  # fmt: skip
def test_two_readings_are_not_guessed_and_the_message_says_what_settles_them(values, kind, words):
    message = cleaned(values, kind).undecided[1]
    assert [word for word in ['field "x"', values[0], *words] if word not in message] == []


def test_a_reading_is_remembered_for_its_scope_and_own_values_beat_it():
    known = msgspec.json.decode(msgspec.json.encode(cleaned(["04/25/2024"], "date").known), type=Knowledge)
    assert read(["03/04/2024"], "date", known=known, hints=NEXT) == [MARCH_4]
    assert read(["03/04/2024", "25/04/2024"], "date", known=known, hints=NEXT)[0] == APRIL_3
    assert list(cleaned(["03/04/2024"], "date", known=known, hints={**NEXT, "scope": "other.csv"}).undecided) == [2]


def test_walks_and_scopes_in_one_batch_are_settled_apart():
    values = ["03/04/2024", "25/04/2024", "03/04/2024", "04/25/2024", "03/04/2024", "03/04/2024", "04/25/2024"]
    result = cleaned(values, "date", hints={"walk": [1, 1, 2, 2, 3, 4, 5], "scope": list("aaaabcc")})
    assert result.rows["x"].gather([0, 2, 5]).to_list() == [APRIL_3, MARCH_4, MARCH_4]
    assert list(result.undecided) == [3]


def test_an_undecided_walk_is_read_once_a_later_batch_has_shown_how():
    first = cleaned(["03/04/2024"], "date")
    later = cleaned(["04/25/2024"], "date", known=first.known, hints=NEXT)
    assert first.undecided
    assert read(["03/04/2024"], "date", known=combine(first.known, later.known)) == [MARCH_4]


def test_a_walk_that_contradicts_its_earlier_batch_is_undecided():
    first = cleaned(["03/04/2024", "25/04/2024"], "date")
    assert "04/25/2024" in cleaned(["04/25/2024"], "date", known=first.known).undecided[1]


def test_a_walk_read_from_memory_is_read_again_when_its_own_values_say_otherwise():
    known = cleaned(["25/04/2024"], "date", hints={"walk": 0}).known
    first = cleaned(["03/04/2024"], "date", known=known)
    second = cleaned(["04/25/2024"], "date", known=first.known)
    assert (list(first.undecided), list(second.undecided)) == ([], [1])
    assert read(["03/04/2024", "04/25/2024"], "date", known=second.known)[0] == MARCH_4


def test_a_stray_value_overturns_nothing_however_often_it_is_tried():
    values, known = ["1.234"] * 2000 + ["1,5"], cleaned(["2.5"], "float", hints={"walk": 0}).known
    for keys in ({"hints": {"mark": "."}}, {"known": known}):
        result = cleaned(values, "float", **keys)
        assert "1,5" in result.undecided[1]
        assert cleaned(values, "float", **{**keys, "known": result.known}).undecided


def test_the_format_settles_a_decimal_mark_that_the_values_leave_open():
    assert read(["1.234", "1,234"], "float", hints={"mark": "."}) == [1.234, 1234]
    assert read(["1.234", "1.234,5"], "float", hints={"mark": "."}) == [1234, 1234.5]
    assert "whole" in refusal("12.345", "int", hints={"mark": "."})


@pytest.mark.parametrize("fields", [(), ({"name": "a", "type": "float"}, {"name": "b", "type": "float"})])
def test_other_numeric_columns_settle_a_decimal_mark(fields):
    def result(other, **hints):
        return clean(batch({"a": ["1,234"], "b": [other]}, **hints), source_of(*fields), Knowledge())

    assert (result("2,5").rows["a"][0], result("2.5").rows["a"][0]) == (1.234, 1234)
    assert result("2").undecided
    assert result("2,5", mark=".").undecided


def test_whole_numbers_with_thousands_marks_settle_the_columns_beside_them():
    source = source_of({"name": "a", "type": "float"}, {"name": "b", "type": "int"})
    result = clean(batch({"a": ["1,234"], "b": ["5,678"]}), source, Knowledge())
    assert (result.rows.row(0)[:2], result.undecided) == ((1234, 5678), {})


@pytest.mark.parametrize("keys", [{"type": "float"}, {"type": "float", "decimal_mark": ","}, {}])
def test_a_number_of_the_documents_own_never_has_a_decimal_comma(keys):
    hints = {"mark": ".", "number_x": [True, False, False]}
    assert read(["1.234", "1.234", "2,5"], hints=hints, **keys) == [1.234, 1234, 2.5]


def test_a_missing_value_is_neither_evidence_nor_in_doubt():
    assert read(["9.999", "12"], "float", missing="9.999") == [None, 12]


@pytest.mark.parametrize("gap", ".,")
def test_counts_on_both_sides_of_a_thousand_show_their_thousands_mark(gap):
    thousands = [1613, 2480, 12345, 7001, 3999]
    texts = [f"{number:,}".replace(",", gap) for number in thousands]
    assert read([*texts, "953"]) == [*thousands, 953]
    assert all(cleaned([*texts, *others]).undecided for others in ([], ["2"], ["953", "4000"]))
