import json

import pytest
from click.testing import CliRunner

from seed_assets.cli.main import main
from seed_assets.storage.archive import Archive
from tests.support.folder import fields


@pytest.fixture
def why(folder):
    def why(*words, status=0):
        done = CliRunner().invoke(main, ["why", *words], env={"SEED_HOME": str(folder.root)}, catch_exceptions=False)
        assert done.exit_code == status, done.output
        return done.output

    return why


@pytest.fixture
def joined(folder, site):
    rule = {"fields": fields(k="int", x={"selector": "m.x", "type": "int", "max": 5000})}
    url = site.page("/a", [{"k": 1, "m": {"x": " １,２５０ "}}, {"k": 2, "m": {"x": None}}, {"k": 3, "m": {"x": 9999}}])
    folder.source("a", "api", url, key="k", parse_rule=rule)
    folder.csv("b", "k,y\n1,left\n2,right\n", key="k")
    folder.dataset("both", join={"sources": ["a", "b"], "key": "k"}, impute={"numeric": "mean"})
    for id in "ab":
        folder.collect(id)
    folder.build("both")


def test_a_joined_value_leads_to_its_url_text_selector_and_steps(site, joined, why):
    story = why("both", "k=1")
    parts = [
        site.url + "/a",
        "input/b.csv",
        "x = 1250",
        "selector m.x",
        '" １,２５０ "',
        "trimmed; full-width folded; read as int",
    ]
    assert [part for part in parts if part not in story] == []


def test_imputation_failed_rules_and_missing_partners_are_told(joined, why):
    assert "x = 1250  imputed as the mean" in why("both", "k=2")
    story = why("both", "x=9999")
    assert all(part in story for part in ("(suspect)", "5000", "b has no row for this key"))


def test_lineage_outlives_a_fetch_that_changed_nothing_and_crosses_datasets(folder, site, joined, why):
    folder.csv("c", "k,z\n1,7\n", key="k")
    folder.dataset("all_three", join={"sources": ["both", "c"], "key": "k"})
    folder.collect("c")
    folder.build("all_three")
    folder.collect("a")
    assert "１,２５０" in why("all_three", "z=7")


def test_only_the_reply_that_holds_the_row_is_read(folder, site, why, monkeypatch):
    url = site.page("/r", lambda v: [{"id": int(v.query["p"])}] if int(v.query["p"]) <= 20 else [])
    folder.source("s", "api", url, paginate={"type": "page", "param": "p"})
    folder.collect("s")
    read, body = [], Archive.body
    monkeypatch.setattr(Archive, "body", lambda self, entry: read.append(entry.url) or body(self, entry))
    [row] = json.loads(why("s", "id=13", "--json"))["rows"]
    assert read == [row["replies"][0]["url"]] == [url + "?p=13"]


def test_a_detail_field_is_traced_to_its_own_page(folder, site, why):
    site.page("/item", lambda v: {"price": f"{v.query['n']}.50"})
    rule = {"fields": fields(n="int"), "detail": {"url": "/item?n={n}", "fields": fields(price="decimal")}}
    folder.source("s", "api", site.page("/r", [{"n": n} for n in range(80)]), parse_rule=rule)
    folder.collect("s")
    story = why("sources.s", "price=70.5")
    assert story.index("/item?n=70") < story.index('text "70.50"')


def test_mistakes_are_named(joined, why):
    assert 'did you mean "both"' in why("boht", "k=1", status=2)
    assert 'no field "q"' in why("both", "q=1", status=2)
    assert "no row" in why("both", "k=1.4", status=1)


def test_collected_text_cannot_drive_the_terminal(folder, why):
    folder.csv("s", "id,v\n1,a\x1b[2Jb\n")
    folder.collect("s")
    assert "\x1b" not in why("s", "id=1")


def test_a_row_of_a_query_leads_to_the_input_rows_that_share_its_key(folder, why):
    folder.csv("s", "city,t,v\n" + "".join(f"{city},2024-01-01T08:00Z,{n}\n" for n in range(5) for city in "AB"))
    folder.dataset(
        "sums", sql="SELECT city, t, sum(v) AS v FROM s GROUP BY ALL", key=["city", "t"], timezone="Asia/Tokyo"
    )
    folder.dataset("total", sql="SELECT sum(v) AS v FROM sums")
    folder.collect("s")
    folder.build("sums")
    folder.build("total")
    story = why("sums", "city=B")
    assert "5 rows have the same city, t" in story and "record 2 of input/s.csv" in story and '"A"' not in story
    assert "ask `seed why sums` next" in why("total", "v=20")


def test_a_value_that_an_input_imputed_is_not_put_down_to_the_datasets_own_rule(folder, joined, why):
    folder.csv("c", "k,z\n1,7\n", key="k")
    folder.dataset("more", join={"sources": ["both", "c"], "key": "k"}, impute={"numeric": "median"})
    folder.collect("c")
    folder.build("more")
    story = why("more", "k=2")
    assert "x = 1250  imputed in both.x" in story and "z = 7  imputed as the median" in story
    folder.dataset("more", join={"sources": ["both", "c"], "key": "k"}, impute={"numeric": "mean"})
    assert "changed since it was built" in why("more", "k=2")


def test_a_secret_in_a_rule_is_in_no_issue_and_no_trace(folder, why):
    folder.write(".env", "WORD=open-sesame-42\n")
    rule = {"fields": fields(k="int", v={"allowed": ["${WORD}"]}, w={"expr": "v = '${WORD}'"})}
    folder.csv("s", "k,v\n1,x\n", key="k", parse_rule=rule, checks=["v = '${WORD}'"])
    folder.dataset("d", sql="SELECT k FROM sources.s WHERE v <> '${WORD}'", key="k")
    assert {rule.failed for rule in folder.collect("s").rules.values()} == {1}
    report = (folder.root / folder.build("d").files["report"]).read_text()
    told = [why("d", "k=1"), why("d", "k=1", "--json"), report, str(folder.rows("FROM quality.issues"))]
    assert all("${WORD}" in text and "sesame" not in text for text in told)
