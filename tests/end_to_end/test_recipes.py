"""Each config of docs/recipes.md, against a local server that answers in the service's manner."""

import re
from datetime import date
from pathlib import Path

import pytest

from tests.support.site import Answer

PAGE = (Path(__file__).parents[2] / "docs/recipes.md").read_text()
RECIPES = dict(re.findall(r"^## (.+?)\n.*?```yaml\n(.*?)```", PAGE, re.DOTALL | re.MULTILINE))


@pytest.fixture
def run(folder, site):
    def run(title):
        folder.write("config/sources/s.yaml", re.sub(r"https://[^/]+", site.url, RECIPES[title]))
        return folder.collect("s")

    return run


def test_every_recipe_is_tried_here():
    assert [title for title in RECIPES if f'run("{title}")' not in Path(__file__).read_text()] == []


def test_github(folder, site, run):
    def issues(visit):
        if visit.headers["Authorization"] != "Bearer test-token-1234":
            return Answer({"message": "Bad credentials"}, 401)
        number = int(visit.query.get("page", 1))
        issue = {"number": number, "title": "A fault", "user": {"login": "someone"}, "labels": [{"name": "bug"}]}
        link = {"Link": f'<{site.url}{visit.path}?page=2>; rel="next"'} if number == 1 else {}
        return Answer([issue | {"updated_at": f"2024-03-0{4 - number}T10:00:00Z"}], headers=link)

    site.page("/repos/dagster-io/dagster/issues", issues)
    folder.write(".env", "GITHUB_TOKEN=test-token-1234")
    assert [run("GitHub issues").rows for _ in range(2)] == [2, 2]
    assert site.visits[2].query["since"] == "2024-03-03T10:00:00Z"
    assert folder.rows("SELECT author, labels FROM sources.s WHERE number = 2") == [("someone", ["bug"])]


def test_world_bank(folder, site, run):
    def population(visit):
        page = int(visit.query["page"])
        return [
            {"page": page, "pages": 2, "total": 2},
            [{"country": {"id": "NA"}, "date": f"202{page}", "value": page}],
        ]

    site.page("/v2/country/all/indicator/SP.POP.TOTL", population)
    site.page("/v2/country/all/indicator/NY.GDP.MKTP.CD", [{"message": [{"id": "175", "value": "No such series"}]}])
    result = run("World Bank indicators")
    assert (result.failed_partitions, "No such series" in result.error) == (["NY.GDP.MKTP.CD"], True)
    assert folder.rows("SELECT country, year, value FROM sources.s ORDER BY year") == [("NA", 2021, 1), ("NA", 2022, 2)]


def test_open_meteo(folder, site, run):
    def archive(visit):
        times = [visit.query["start_date"] + "T00:00", visit.query["end_date"] + "T23:00"]
        return {"latitude": 52.5, "hourly": {"time": times, "temperature_2m": [1.5, None], "precipitation": [0, 0.2]}}

    site.page("/v1/archive", archive)
    assert run("Open-Meteo hourly weather").counts.sound == 4
    assert folder.rows("SELECT max(time)::VARCHAR, sum(temp) FROM sources.s") == [("2024-02-29 23:00:00+00", 3)]


def test_notice_board(folder, site, run):
    for number, name in enumerate(["index", "index_2"], 1):
        item = f'<li><a href="n{number}.html">通知 {number}</a><span class="date">2024年3月{number}日</span></li>'
        site.page(f"/notices/{name}.html", f'<ul class="notices">{item}</ul>')
        site.page(f"/notices/n{number}.html", f'<div class="content"><p>正文</p><p>{number}</p></div>')
    assert [run("A notice board").rows for _ in range(2)] == [2, 2]
    assert len(site.visits_to("/notices/index_2")) == 1
    assert folder.rows("SELECT title, published, text FROM sources.s ORDER BY 1")[1] == (
        "通知 2",
        date(2024, 3, 2),
        "正文 2",
    )


def test_statistics_table(folder, site, run):
    table = "<table><tr><th>Region<th>2022<th>2023<tr><td>North<td>1,204,000<td>..<tr><td>South<td>980<td>995</table>"
    site.page("/statistics/population.html", table)
    assert run("A statistics table").counts.sound == 4
    assert folder.values("SELECT people FROM sources.s ORDER BY region, year") == [1_204_000, None, 980, 995]
