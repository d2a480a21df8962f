import json
from decimal import Decimal

import pytest

from seed_assets.datasets.building import summary_of as stored_summary
from seed_assets.datasets.outputs import json_object
from seed_assets.storage import sql
from seed_assets.storage.warehouse import columns_of
from tests.support.datasets import built, result_of, store, summary_of, text_of
from tests.support.folder import fields


def test_the_summary_leaves_out_keys_and_suspect_rows(folder):
    rule = {"fields": fields(id="int", city="string", v={"type": "float", "max": 100})}
    rows = "id,city,v\n1,A,10\n2,A,20\n3,B,60\n4,B,\n5,B,900\n6,C,900\n"
    store(folder, "a", rows, parse_rule=rule, key=["id"], target_dataset="d")
    result = built(folder, "d", group_by=["city"])
    assert text_of(folder, result, "summary").splitlines() == [
        "\ufeffscope,city,field,count,missing,imputed,sum,mean,median,stddev,min,max",
        "all,,v,3,1,0,90.0,30.0,20.0,26.457513110645905,10.0,60.0",
        "group,A,v,2,0,0,30.0,15.0,15.0,7.0710678118654755,10.0,20.0",
        "group,B,v,1,1,0,60.0,60.0,60.0,,60.0,60.0",
        "group,C,v,0,0,0,,,,,,",
    ]
    project = folder.load()
    assert [tuple(row.values()) for row in stored_summary(project, project.datasets["d"])] == folder.rows(
        "FROM summaries.d"
    )


def test_large_ints_and_decimals_keep_every_digit_everywhere(folder):
    rows = f"n,price\n{2**63 - 1},12345678901234567.10\n{2**63 - 2},0.25\n"
    store(folder, "a", rows, parse_rule={"fields": fields(n="int", price="decimal")}, target_dataset="d")
    result = folder.build("d")
    sums = [2**64 - 3, Decimal("12345678901234567.35")]
    assert [(row["sum"], row["median"]) for row in summary_of(folder, result)] == [
        (str(sums[0]), f"{2**63 - 2}.5"),
        (str(sums[1]), "6172839450617283.675"),
    ]
    assert folder.values("SELECT sum FROM summaries.d") == sums
    written = result_of(folder, result)
    assert [row["sum"] for row in written["statistics"]["summary"]] == sums
    assert (written["records"][0]["n"], written["records"][0]["price"]) == (2**63 - 1, Decimal("12345678901234567.10"))


@pytest.mark.parametrize("value", ["=1+1", "+86 10", "-x", "@SUM(A1)"])
def test_text_in_the_summary_is_no_formula(folder, value):
    store(folder, "a", f"who,n\n{value},-5\n北京,1\n", target_dataset="d")
    summary = summary_of(folder, built(folder, "d", group_by=["who"]))
    assert [(row["who"], row["sum"]) for row in summary] == [("", "-4"), (f"'{value}", "-5"), ("北京", "1")]


def test_a_group_named_like_a_column_of_the_summary_gets_its_own(folder):
    store(folder, "a", "field,n\noil,1\n", target_dataset="d")
    group = summary_of(folder, built(folder, "d", group_by=["field"]))[1]
    assert (group["group_field"], group["field"]) == ("oil", "n")


def test_the_result_and_the_anomalies_hold_rows_in_key_order(folder):
    rule = {"fields": fields(id="int", at="datetime", note="string")}
    rows = 'id,at,note\n3,2024-01-01T08:00:00.25+08:00,"a ""b"", \\ c"\n1,2024-01-01T00:00:00Z,你好\n'
    store(folder, "a", rows, parse_rule=rule, key=["id"], target_dataset="d")
    result = built(folder, "d", checks=["id < 3"])
    written = result_of(folder, result)
    assert list(written) == [
        "format_version",
        "dataset",
        "generated_at",
        "quality",
        "unavailable_sources",
        "statistics",
        "records",
    ]
    issues = ["the check `id < 3` is false: id = 3"]
    assert written["records"] == [
        {"id": 1, "at": "2024-01-01T00:00:00Z", "note": "你好", "_suspect": False, "_issues": []},
        {"id": 3, "at": "2024-01-01T00:00:00.25Z", "note": 'a "b", \\ c', "_suspect": True, "_issues": issues},
    ]
    assert list(map(json.loads, text_of(folder, result, "anomalies").splitlines())) == written["records"][1:]
    assert result.rules == {"check_1": 1}


def test_a_dataset_with_no_rows_has_all_of_its_files(folder):
    store(folder, "a", "id,v,city\n1,2,A\n")
    result = built(folder, "d", sql="FROM a WHERE false", key=["id"], time="id", group_by=["city"], impute={})
    assert result_of(folder, result)["records"] == []
    assert text_of(folder, result, "anomalies") == ""
    assert [row["count"] for row in summary_of(folder, result)] == ["0"]
    assert "no rows" in text_of(folder, result, "report")
    assert result.quality == 0


def test_fields_may_have_awkward_names(folder):
    names = ["order", 'a "b"', "it's", "气温", "value", "number", "points", "r", "count"]
    rule = {"fields": [{"name": name, "selector": f"c{n}", "type": "int"} for n, name in enumerate(names)]}
    header = ",".join(f"c{n}" for n in range(len(names)))
    store(
        folder, "a", f"{header}\n1{',1' * 8}\n2{',' * 7},1\n", parse_rule=rule, key=["order"], target_dataset="select"
    )
    result = built(folder, "select", time="order", group_by=["count"], impute={"numeric": "mean"})
    assert result.imputed == 7, result.error
    assert list(result_of(folder, result)["records"][1].items())[:9] == [("order", 2), *((n, 1) for n in names[1:])]


def test_every_imputed_value_is_listed_while_they_fit(folder):
    store(folder, "a", "k,v,w\n0,1,\n" + "".join(f"{k},,1\n" for k in range(1, 400)), key="k", target_dataset="d")
    assert len(result_of(folder, built(folder, "d", impute={}))["quality"]["imputations"]) == 400


def test_the_median_of_whole_numbers_is_exact_for_any_count(folder):
    counts = [*range(1, 9), 2000, 2001]
    rows = "".join(f"{count},{3 * n}\n" for count in counts for n in range(count))
    store(folder, "a", "size,v\n" + rows, target_dataset="d")
    summary = summary_of(folder, built(folder, "d", group_by=["size"]))
    medians = [Decimal(row["median"]) for row in summary if row["scope"] == "group" and row["field"] == "v"]
    assert medians == [Decimal("1.5") * (count - 1) for count in counts]


@pytest.mark.parametrize(
    "value",
    ["-7::BIGINT", "true", "1e21::DOUBLE", "1.50", "'a\"é' || chr(10)", "DATE '2024-02-29'", "[1, NULL]", "{'a': 'b'}"],
)
def test_a_row_is_written_as_duckdb_writes_a_whole_object(value):
    rows = f"""(SELECT {value} AS "a""\\é'", CASE WHEN false THEN {value} END AS b)"""
    with sql.connect() as db:
        ours, whole = db.sql(f"SELECT {json_object(columns_of(db, rows))}, to_json(r) FROM {rows} AS r").fetchall()[0]
    assert ours == whole
