import sys

from tests.support.folder import fields


def test_a_preview_shows_rows_types_and_issues_and_stores_nothing(folder, site):
    url = site.page("/r", lambda v: [{"id": f"{v.query['p']}{n}", "v": "many" if n else 99} for n in range(6)])
    rule = {"fields": fields(id="int", v={"type": "int", "max": 9})}
    folder.source("s", "api", url, paginate={"type": "page", "param": "p"}, parse_rule=rule)
    done = folder.command(
        sys.executable, "-X", "importtime", "-c", "from seed_assets.cli.main import main; main()", "preview", "s"
    )
    assert all(part in done.stdout for part in ("int", "suspect", '"many"', "10 of the first 12 records"))
    assert " dagster" not in done.stderr
    assert len(site.visits) == 2
    assert {path.name for path in (folder.root / "data").iterdir()} <= {"state"}
    assert not (folder.root / "data/state/walks.db").exists()


def test_a_preview_fetches_only_the_details_that_it_shows(folder, site):
    site.page("/item", {"price": 1})
    folder.source(
        "s", "api", site.page("/r", [{"n": n} for n in range(99)]), parse_rule={"detail": {"url": "/item?n={n}"}}
    )
    assert "price" in folder.seed("preview", "s", "-n", "3").stdout
    assert len(site.visits_to("/item")) == 3


def test_a_preview_says_what_would_fail_a_run(folder):
    folder.csv("s", "id,price\n1,2\n", parse_rule={"fields": fields(id="int", prise="int")})
    assert 'did you mean "price"' in folder.seed("preview", "s", status=1).stderr.lower()
