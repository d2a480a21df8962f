from datetime import UTC, date, datetime
from decimal import Decimal

import polars as pl
import pytest

from seed_assets.cleaning.batch import clean
from seed_assets.cleaning.casts import dtype
from seed_assets.cleaning.expressions import evaluate
from seed_assets.cleaning.knowledge import Knowledge, field_types
from seed_assets.errors import SourceError
from tests.support.cleaning import batch, findings, source_of

FIELDS = ({"name": "n", "type": "int"}, {"name": "seen", "type": "datetime"})


def derived(expr, **keys):
    source = source_of(*FIELDS, {"name": "x", "expr": expr, **keys}, timezone="Asia/Tokyo")
    return source, clean(batch({"n": ["5"], "seen": ["2024-03-25T20:00Z"]}), source, Knowledge())


@pytest.mark.parametrize(
    ("expr", "kind", "value"),
    [("n * 2", "int", 10), ("n / 3", "float", 5 / 3), ("n + 0.125", "decimal", Decimal("5.125")),
     ("n > 1", "bool", True),
     ("seen::DATE", "date", date(2024, 3, 26)), ("seen", "datetime", datetime(2024, 3, 25, 20, tzinfo=UTC)),
     ("seen::TIMESTAMP", "datetime", datetime(2024, 3, 25, 20, tzinfo=UTC)), ("'#' || n", "string", "#5"),
     ("[n, 1]", "list<int>", [5, 1]), ("{'a': n}", "string", '{"a":5}'), ("to_days(n)", "string", "5 days"),
     ("year(_fetched_at) -- a comment", "int", 2024), ("NULL", "string", None)],
)  # fmt: skip
def test_an_expr_without_a_type_keeps_its_own(expr, kind, value):
    source, result = derived(expr)
    assert (field_types(source, result.known)["x"], result.rows["x"].to_list()) == (kind, [value])
    assert result.rows.schema["x"].base_type() == dtype(kind).base_type()


def test_an_expr_with_a_type_is_cast_like_any_value():
    assert derived("n / 5", type="int")[1].rows["x"].to_list() == [1]
    assert derived("n", type="string")[1].rows["x"].to_list() == ["5"]
    assert derived("seen", type="date")[1].rows["x"].to_list() == [date(2024, 3, 26)]
    assert derived("nullif(n, 5)", default="0")[1].rows["x"].to_list() == [0]
    assert [found["value"] for found in findings(derived("n / 2", type="int")[1])] == ["2.5"]
    assert "format" in derived("n || '/4/2024'", type="date")[1].undecided[1]


def test_an_expr_sees_the_fields_before_it_and_no_others():
    fields = [{"name": "a", "expr": "1"}, {"name": "n", "type": "int"}, {"name": "b", "expr": "a + N"}]
    assert clean(batch({"n": ["5", "6"]}), source_of(*fields), Knowledge()).rows["b"].to_list() == [6, 7]
    with pytest.raises(SourceError, match=r'field "b".*no field "a"'):
        clean(batch({"n": ["5"]}), source_of(*reversed(fields)), Knowledge())


def test_where_counts_what_it_leaves_out_by_walk():
    text = batch({"n": ["1", "5", None, "0"], "later": [None] * 4}, walk=[1, 1, 2, 2])
    for source in (
        source_of(FIELDS[0], where="n > 1"),
        source_of(where="n > 1 OR later > 3 OR later = 'x' OR later LIKE 'a%'"),
    ):
        result = clean(text, source, Knowledge())
        assert (result.rows["n"].to_list(), result.filtered) == ([5], {1: 1, 2: 2})


@pytest.mark.parametrize("where", ["n +", "n", "sum(n) > 1", "unnest([true, true])", "'x'::INT > n"])
def test_a_faulty_where_is_named(where):
    with pytest.raises(SourceError, match="where"):
        clean(batch({"n": ["1"]}), source_of(FIELDS[0], where=where), Knowledge())


def test_sql_reaches_no_file(tmp_path):
    (tmp_path / "note.txt").write_text("private")
    with pytest.raises(SourceError, match="disabled"):
        evaluate(pl.DataFrame({"n": [1]}), [f"(SELECT content FROM read_text('{tmp_path}/note.txt'))"], "UTC")


def test_results_are_in_row_order_even_after_a_window():
    (ranks,) = evaluate(pl.DataFrame({"n": [3, 1, 2]}), ["rank() OVER (ORDER BY n)"], "UTC")
    assert ranks.to_list() == [3, 1, 2]
