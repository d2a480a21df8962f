import re
from datetime import date, timedelta

import pytest
import turbohtml

from seed_assets.datasets.report.drawing import figure, percent
from tests.support.datasets import built, result_of, store, text_of
from tests.support.folder import fields


def words(folder, result):
    return " ".join(" ".join(turbohtml.parse(text_of(folder, result, "report")).select_one("body").strings).split())


def test_collected_text_stays_text_and_nothing_is_fetched(folder):
    markup = "<img src=x onerror=go()>"
    rule = {"fields": fields(**{"who": "string", "<b>n": {"selector": "n", "type": "int"}})}
    store(folder, "a", f"who,n\n{markup},1\n北京,{markup}\n", parse_rule=rule, key=["who"], target_dataset="d")
    result = built(folder, "d", group_by=["who"], description="<script>go()</script>", impute={})
    page = turbohtml.parse(text_of(folder, result, "report"))
    assert not page.select("img, script, link, [src], [href], [onerror]")
    assert all(text in words(folder, result) for text in (markup, "北京", "<b>n", "<script>go()</script>"))


def test_the_report_tells_of_issues_gaps_and_the_change_since_last_time(folder):
    rule = {"fields": fields(t="int", v={"type": "float", "max": 100})}
    store(folder, "b", "t,w\n1,1\n2,1\n3,1\n4,1\n", key=["t"])
    store(folder, "a", "t,v\n1,1\n2,2\n3,3\n4,4\n", parse_rule=rule, key=["t"])
    built(folder, "d", join={"sources": ["a", "b"], "key": ["t"]}, time="t", impute={"numeric": "linear"})
    store(folder, "a", "t,v\n1,1\n2,two\n3,3\n4,1048\n17,5\n", parse_rule=rule, key=["t"])
    text = words(folder, folder.build("d"))
    for told in ("Validity 75.6% ▼ 24.4 points", "1048", "two", "b t with empty fields 1 1 17", "v all rows 4 16 13"):
        assert told in text


def test_charts_mark_trends_and_outliers_and_their_data_is_in_the_result(folder):
    days = [date(2024, 1, 1) + timedelta(n) for n in range(60)]
    lines = [
        f"{day},{city},{n + (n * 7) % 3 + 200 * (n == 30)},{100 if city == 'F' else n % 2}"
        for n, day in enumerate(days)
        for city in "ABCDEF"
    ]
    store(folder, "a", "\n".join(["day,city,v,w", *lines]), key=["day", "city"], target_dataset="d")
    result = built(folder, "d", time="day", group_by=["city"])
    charts = result_of(folder, result)["statistics"]
    spread, v, w = charts["distributions"]["v"], *charts["time"]["fields"].values()
    assert (sum(spread["counts"]), spread["above"], spread["outliers"]) == (354, 6, 6)
    assert spread["max_at"] == "2024-01-31, A"
    assert (v["trend"]["direction"], v["outliers"], w["trend"]["direction"]) == ("rising", ["2024-01-31"], None)
    assert charts["groups"]["fields"]["w"]["outliers"] == ["F"]
    page = turbohtml.parse(text_of(folder, result, "report"))
    assert page.select("rect.far") and page.select("circle.far") and page.select("i.far")


@pytest.mark.parametrize(
    "values",
    [[0], [5, 5], [-1, -9], [1e-9, 3e-9], [1e300, -1e300], [1e-320], [2**62, 2**62 + 1], [0] * 9 + [1e12], [""]],
)
def test_any_numbers_can_be_drawn(folder, values):
    lines = "".join(f"{n},g{n % 2},{value}\n" for n, value in enumerate(values * 3))
    rule = {"fields": fields(t="int", g="string", v="float")}
    store(folder, "a", f"t,g,v\n{lines}", parse_rule=rule, target_dataset="d")
    result = built(folder, "d", time="t", group_by=["g"])
    assert not re.search(r"\b(nan|inf|None(?! is))\b", words(folder, result))
    for chart in result_of(folder, result)["statistics"]["distributions"].values():
        assert sum(chart["counts"]) + chart["below"] + chart["above"] == 3 * len(values)


def test_a_dataset_of_text_shows_its_commonest_values(folder):
    store(folder, "a", "sky\n晴\n雨\n晴\n", target_dataset="d")
    assert "Rows by sky 晴 2 雨 1" in words(folder, folder.build("d"))


def test_numbers_read_as_people_write_them():
    assert list(map(figure, [1234567, 1200.0, 1234.567, 0.012345, 1.5e-9, None])) == [
        *("1,234,567", "1,200", "1,234.57", "0.01235", "1.5e-09", "–")
    ]
    assert list(map(percent, [1, 0.99999, 0.5, 0.00001, 0])) == ["100%", "99.9%", "50%", "<0.1%", "0%"]
