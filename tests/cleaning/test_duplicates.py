import polars as pl
import pytest

from seed_assets.cleaning.duplicates import loosened


def match(one, other):
    return pl.DataFrame({"text": [one, other]}).select(loosened(pl.col("text"))).n_unique() == 1


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("Acme, Inc.", "ACME INC"),
        ("O’Brien-Smith", "obrien smith"),
        ("《红楼梦》。", "红楼　梦"),
        ("Straße", "STRASSE"),
        ("ΟΔΟΣ Α", "οδος-α"),
        ("İzmir", "izmir"),
        ("Cafe\u0301", "CAFÉ"),
        ("zero\u200bwidth", "zerowidth"),
        ("(555) 123-4567", "5551234567"),
        ("Store #5", "store 5"),
        ("v1.5.", "V 1.5"),
    ],
)
def test_case_spaces_and_punctuation_are_ignored_in_any_script(one, other):
    assert match(one, other)


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("1.5", "15"),
        ("1,5 l", "15 l"),
        ("1.2.3", "1.23"),
        ("1/2", "12"),
        ("-5", "5"),
        (".5", "5"),
        ("???", "!!!"),
        ("C++", "C"),
        ("C#", "C"),
        ("$5", "€5"),
        ("北京", "上海"),
        ("कल", "काल"),
        ("resume", "résumé"),
    ],
)
def test_marks_that_change_the_meaning_are_kept(one, other):
    assert not match(one, other)
