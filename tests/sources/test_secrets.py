import pytest

from tests.support.folder import fields
from tests.support.site import Answer

TOKEN = "q7w1e5r9t3y8u2i6o4p0"


def with_detail(kind):
    return {"fields": fields(link=kind), "detail": {"url": "{link}", "fields": fields(n="int")}}


@pytest.mark.parametrize("kind", ["string", "url"])
def test_a_relative_link_keeps_the_secret_in_its_pages_path(folder, site, kind):
    folder.write(".env", f"BOT_TOKEN={TOKEN}")
    site.page(f"/{TOKEN}/list", [{"link": "one"}])
    site.page(f"/{TOKEN}/one", {"n": 1})
    folder.source("s", "api", site.url + "/${BOT_TOKEN}/list", parse_rule=with_detail(kind))
    for mode in ("due", "replay"):
        assert folder.collect("s", mode=mode).error is None
        assert folder.values("SELECT n FROM sources.s") == [1]
    assert TOKEN not in str(folder.rows("SELECT s::VARCHAR FROM sources.s s"))


def test_a_page_cannot_have_a_secret_sent_to_another_origin(folder, site, other_site):
    folder.write(".env", f"BOT_TOKEN={TOKEN}")
    url = site.page("/r", f'<base href="{other_site.url}"><li>1</li><a href="two?t=${{BOT_TOKEN}}">on</a>')
    paginate, rule = {"type": "next_url", "selector": "a"}, {"list_selector": "li"}
    folder.source("s", "web_list", url, params={"t": "${BOT_TOKEN}"}, paginate=paginate, parse_rule=rule)
    folder.collect("s")
    assert [visit.query for visit in other_site.visits_to("/two")] == [{"t": "${BOT_TOKEN}"}]


def test_a_secret_that_is_an_ordinary_word_stays_out_of_origins_and_archived_errors(folder, site):
    folder.write(".env", "DOOR_KEY=marmoset")
    rule = {"fields": fields(n="int", origin={"selector": "_url"})}
    folder.source("s", "api", site.page("/r", [{"n": 1}]), params={"k": "${DOOR_KEY}"}, parse_rule=rule)
    folder.collect("s")
    site.page("/r", lambda visit: Answer({"refused": visit.target}, 400))
    assert folder.collect("s").status == "failed"
    assert folder.values("SELECT origin FROM sources.s") == [site.url + "/r?k=${DOOR_KEY}"]
    assert "marmoset" not in str(folder.rows(f"SELECT t::VARCHAR FROM '{folder.root}/data/raw/s/*.parquet' t"))


def test_a_url_that_is_a_secret_as_a_whole_stays_out_of_the_fields_that_take_it(folder, site):
    url = site.page("/shared/canary-link/rows", [{"n": 1}])
    folder.write(".env", f"FEED={url}")
    rule = {"fields": fields(n="int", text={"selector": "_url"}, link={"selector": "_url", "type": "url"})}
    folder.source("s", "api", "${FEED}", parse_rule=rule)
    folder.collect("s")
    assert folder.rows("SELECT text, link, _url FROM sources.s") == [("${FEED}",) * 3]
