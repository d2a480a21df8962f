import threading

import pytest

from tests.support.folder import fields
from tests.support.site import Answer

ROWS = {"list_selector": "rows", "fields": fields(id="int")}
BY_PAGE = {"type": "page", "param": "p"}
IN_ORDER = "SELECT id FROM read_parquet('{}/data/clean/sources/s/*.parquet') ORDER BY _page, _record"


def numbered(pages, past_the_end=None):
    def serve(visit):
        page = int(visit.query["p"])
        if page > pages + 1 and past_the_end:
            return past_the_end
        return {"rows": [{"id": page}] if page <= pages else [], "total": pages}

    return serve


def asked(site):
    return sorted(int(visit.query["p"]) for visit in site.visits)


def test_a_long_walk_has_several_pages_under_way_and_keeps_their_order(folder, site):
    later, overtaken = threading.Event(), []

    def serve(visit):
        if visit.query["p"] == "57":
            later.set()
        if visit.query["p"] == "55":
            overtaken.append(later.wait(20))
        return numbered(70)(visit)

    folder.source("s", "api", site.page("/r", serve), paginate=BY_PAGE, parse_rule=ROWS)
    assert folder.collect("s").error is None
    assert overtaken == [True]
    assert folder.values(IN_ORDER.format(folder.root)) == list(range(1, 71))
    assert asked(site)[:71] == list(range(1, 72))
    assert len(site.visits) <= 74
    assert folder.collect("s", mode="replay").rows == 70


@pytest.mark.parametrize(
    ("pages", "config", "last"),
    [
        (40, {"paginate": BY_PAGE}, 41),
        (70, {"paginate": BY_PAGE, "concurrency": 1}, 71),
        (70, {"paginate": BY_PAGE | {"total": "total"}}, 70),
    ],
)
def test_no_request_is_wasted_in_a_short_walk_or_one_with_a_total(folder, site, pages, config, last):
    folder.source("s", "api", site.page("/r", numbered(pages)), parse_rule=ROWS, **config)
    result = folder.collect("s")
    assert (result.rows, result.requests) == (pages, last)
    assert asked(site) == list(range(1, last + 1))


@pytest.mark.parametrize("status", [400, 404, 500])
def test_a_failure_past_the_end_is_ignored_and_not_waited_for(folder, site, status):
    url = site.page("/r", numbered(60, Answer("no", status)))
    folder.source("s", "api", url, paginate=BY_PAGE, parse_rule=ROWS, retry={"first_wait": 600, "max_wait": 600})
    result = folder.collect("s")
    assert (result.status, result.rows) == ("ok", 60)


def test_a_page_that_fails_before_its_turn_fails_the_walk(folder, site):
    url = site.page("/r", lambda visit: Answer("no", 500) if visit.query["p"] == "60" else numbered(70)(visit))
    folder.source("s", "api", url, paginate=BY_PAGE, parse_rule=ROWS)
    result = folder.collect("s")
    assert result.rows == 0
    assert "p=60: HTTP 500" in result.error


def test_offsets_that_were_guessed_wrongly_give_no_records(folder, site):
    def serve(visit):
        at = int(visit.query["p"])
        return {"rows": [{"id": id} for id in range(at, min(400, at + (2 if at == 165 else 3)))]}

    folder.source("s", "api", site.page("/r", serve), paginate={"type": "offset", "param": "p"}, parse_rule=ROWS)
    assert folder.collect("s").error is None
    assert folder.values(IN_ORDER.format(folder.root)) == list(range(400))
    assert folder.collect("s", mode="replay").rows == 400
