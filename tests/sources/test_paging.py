import json

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from tests.support.folder import Folder, fields
from tests.support.site import Answer, Site

ROWS = {"list_selector": "rows", "fields": fields(id="int")}
BY_PAGE = {"type": "page", "param": "p"}
BY_CURSOR = {"type": "cursor", "selector": "next", "param": "c"}


def records(*ids):
    return [{"id": id} for id in ids]


def walked(folder, url, source_type="api", **config):
    folder.source("s", source_type, url, **config)
    result = folder.collect("s")
    assert result.error is None
    return folder.values("SELECT id FROM sources.s ORDER BY id")


def refused(folder, url, source_type="api", **config):
    folder.source("s", source_type, url, **config)
    result = folder.collect("s")
    assert (result.status, result.rows) == ("failed", 0)
    return result.error


@settings(max_examples=12, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(sizes=st.lists(st.integers(1, 4), min_size=1, max_size=5), kind=st.sampled_from(range(5)))
def test_every_kind_of_walk_gives_each_record_once_whatever_the_page_sizes(tmp_path_factory, sizes, kind):
    starts = [sum(sizes[:page]) for page in range(len(sizes) + 1)]

    def serve(visit):
        place = int(visit.query.get("at", 0))
        page = starts.index(place) if kind == 1 else place
        rows = records(*range(starts[page], starts[page + 1])) if page < len(sizes) else []
        following = page + 1 if page + 1 < len(sizes) else None
        link = {"Link": f'</r?at={following}>; rel="next"'} if following else {}
        return Answer({"rows": rows, "token": following, "url": following and f"r?at={following}"}, headers=link)

    paginate = [
        {"type": "page", "param": "at", "start": 0},
        {"type": "offset", "param": "at"},
        {"type": "cursor", "param": "at", "selector": "token"},
        {"type": "next_url", "selector": "url"},
        {"type": "link_header"},
    ][kind]
    with Site() as site:
        ids = walked(Folder(tmp_path_factory.mktemp("p")), site.page("/r", serve), paginate=paginate, parse_rule=ROWS)
    assert ids == list(range(sum(sizes)))


def test_a_walk_says_why_it_stopped_in_its_result_and_manifest(folder, site):
    url = site.page("/r", lambda v: {"rows": records(int(v.query["p"])), "n": "2"})
    folder.source("s", "api", url, paginate=BY_PAGE | {"total": "n"}, parse_rule=ROWS)
    assert folder.collect("s").partitions[""].stopped == "the total of 2 was reached"
    [manifest] = [json.loads(path.read_text()) for path in folder.root.glob("data/clean/sources/s/manifests/*")]
    assert (manifest["records"], manifest["responses"], manifest["issues"]) == (2, 2, 0)
    assert manifest["walks"][0]["stopped"] == "the total of 2 was reached"


def test_a_cursor_goes_back_in_a_body_with_its_json_type(folder, site):
    replies = iter([{"rows": records(1), "next": 7}, {"rows": records(2), "next": "8"}, {"rows": [], "next": None}])
    url = site.page("/graphql", lambda v: next(replies))
    paginate = BY_CURSOR | {"param": "variables.after", "in": "body"}
    assert walked(folder, url, body={"query": "{ rows { id } }"}, paginate=paginate, parse_rule=ROWS) == [1, 2]
    assert [json.loads(visit.body).get("variables") for visit in site.visits] == [None, {"after": 7}, {"after": "8"}]


def test_an_empty_page_does_not_end_a_cursor_walk(folder, site):
    pages = {None: {"rows": [], "next": "a"}, "a": {"rows": None, "next": "b"}, "b": {"rows": records(1), "next": ""}}
    url = site.page("/r", lambda v: pages[v.query.get("c")])
    assert walked(folder, url, paginate=BY_CURSOR, parse_rule=ROWS) == [1]


def test_a_last_page_may_echo_its_own_cursor(folder, site):
    url = site.page("/r", lambda v: {"rows": records(2 if v.query else 1), "next": "a"})
    assert walked(folder, url, paginate=BY_CURSOR, parse_rule=ROWS) == [1, 2]


def test_a_site_that_answers_past_the_end_with_its_last_page_is_read_once(folder, site):
    url = site.page("/r", lambda v: {"asked": v.query["p"], "rows": records(min(int(v.query["p"]), 3))})
    assert walked(folder, url, paginate=BY_PAGE, parse_rule=ROWS) == [1, 2, 3]
    assert folder.collect("s", mode="replay").counts.records == 3


@pytest.mark.parametrize("paginate", [BY_PAGE, BY_CURSOR, {"type": "offset", "param": "p"}])
def test_a_parameter_that_the_server_ignores_is_a_failure(folder, site, paginate):
    url = site.page("/r", {"rows": records(1, 2), "next": "a"})
    assert "wrong `param`" in refused(folder, url, paginate=paginate, parse_rule=ROWS)


def test_pages_that_lead_in_a_circle_are_a_failure(folder, site):
    url = site.page(
        "/r", lambda v: {"rows": records(len(site.visits)), "next": "b" if v.query.get("c") == "a" else "a"}
    )
    assert "loop" in refused(folder, url, paginate=BY_CURSOR, parse_rule=ROWS)


def test_fewer_records_than_the_total_is_a_failure_even_if_the_last_page_says_zero(folder, site):
    url = site.page("/r", lambda v: {"rows": records(1), "n": 9} if v.query["p"] == "1" else {"rows": [], "n": 0})
    assert "1 of a `total` of 9" in refused(folder, url, paginate=BY_PAGE | {"total": "n"}, parse_rule=ROWS)


def test_a_total_can_come_from_a_header_or_a_sentence(folder, site):
    url = site.page("/r", lambda v: Answer(records(int(v.query["p"])), headers={"X-Count": "2"}))
    assert walked(folder, url, paginate=BY_PAGE | {"total": "header:X-Count"}) == [1, 2]
    url = site.page("/h", lambda v: f"<p>1 to 1 of 3 results</p><li>{v.query['p']}</li>")
    rule = {"list_selector": "li", "fields": fields(id={"selector": ".", "type": "int"})}
    assert walked(folder, url, "web_list", mode="replace", paginate=BY_PAGE | {"total": "p"}, parse_rule=rule) == [
        1,
        2,
        3,
    ]


def test_has_more_with_no_way_on_is_a_failure(folder, site):
    url = site.page("/r", {"rows": records(1), "more": True})
    assert "has_more" in refused(folder, url, paginate=BY_CURSOR | {"has_more": "more"}, parse_rule=ROWS)


def test_a_mistyped_has_more_does_not_end_the_walk(folder, site):
    url = site.page("/r", lambda v: {"rows": records(v.query["p"]) if v.query["p"] < "3" else []})
    assert walked(folder, url, paginate=BY_PAGE | {"has_more": "mroe"}, parse_rule=ROWS) == [1, 2]


def test_a_mistyped_next_selector_is_a_failure_when_the_reply_has_a_next_link(folder, site):
    url = site.page("/r", {"rows": records(1), "next": "/r?p=2"})
    assert "selector: next" in refused(folder, url, paginate={"type": "next_url", "selector": "nxt"}, parse_rule=ROWS)


@pytest.mark.parametrize(
    "answer",
    [
        Answer({"rows": records(1), "next": "/r?p=2"}),
        Answer({"rows": records(1)}, headers={"Link": "</r?p=2>; rel=next"}),
        Answer({"rows": records(1)}, headers={"X-Total-Count": "40"}),
    ],
)
def test_a_next_page_that_nothing_follows_is_a_failure_unless_paginate_is_none(folder, site, answer):
    url = site.page("/r", answer)
    assert "paginate: none" in refused(folder, url, parse_rule=ROWS)
    assert walked(folder, url, paginate="none", parse_rule=ROWS) == [1]


def test_an_error_in_a_200_reply_fails_the_walk_with_its_message(folder, site):
    url = site.page("/r", lambda v: {"rows": records(1), "e": []} if v.query["p"] == "1" else {"e": "Quota gone"})
    assert "Quota gone" in refused(folder, url, paginate=BY_PAGE, error_selector="e", parse_rule=ROWS)


def test_a_404_ends_numbered_files_but_not_a_page_parameter(folder, site):
    site.page("/list/index_2.json", records(2))
    url = site.page("/list/index.json", lambda v: records(1) if v.query.get("p", "1") == "1" else Answer(status=404))
    assert "has_more" in refused(folder, url, paginate=BY_PAGE)
    assert walked(folder, url, paginate={"type": "page", "url": "index_{page}.json", "start": 2}) == [1, 2]


def test_a_refused_page_past_the_end_names_the_key_that_ends_the_walk(folder, site):
    def posts(visit):
        return Answer(records(1), headers={"X-WP-Total": "1"}) if visit.query["p"] == "1" else Answer(status=400)

    url = site.page("/posts", posts)
    assert "`total`" in refused(folder, url, paginate=BY_PAGE)
    assert walked(folder, url, paginate=BY_PAGE | {"total": "header:X-WP-Total"}) == [1]


def test_a_walk_past_the_page_limit_is_refused(folder, site):
    folder.write("config/settings.yaml", "limits: {pages: 5}")
    assert "limits" in refused(folder, site.page("/r", lambda v: records(v.query["p"])), paginate=BY_PAGE)
    assert len(site.visits) == 5


def test_endless_empty_pages_are_refused(folder, site):
    url = site.page("/r", lambda v: {"rows": [], "next": len(site.visits)})
    assert "empty pages in a row" in refused(folder, url, paginate=BY_CURSOR, parse_rule=ROWS)


def test_stop_known_reads_only_what_is_new(folder, site):
    newest = [6]
    url = site.page("/r", lambda v: records(*list(range(newest[0], 0, -1))[2 * int(v.query["p"]) - 2 :][:2]))
    config = {"paginate": BY_PAGE | {"stop": "known"}, "key": "id"}
    assert walked(folder, url, **config) == [1, 2, 3, 4, 5, 6]
    newest[0] = 7
    site.visits.clear()
    assert walked(folder, url, **config) == [1, 2, 3, 4, 5, 6, 7]
    assert [visit.query["p"] for visit in site.visits] == ["1", "2"]


def test_a_page_added_behind_an_unchanged_last_page_is_found(folder, site):
    links = {}

    def first(visit):
        unchanged = visit.headers["If-None-Match"] == '"1"'
        return Answer(status=304) if unchanged else Answer(records(1), headers={"ETag": '"1"', **links})

    site.page("/two", records(2))
    assert walked(folder, site.page("/one", first), paginate={"type": "link_header"}) == [1]
    links["Link"] = "</two>; rel=next"
    assert walked(folder, site.url + "/one", paginate={"type": "link_header"}) == [1, 2]


def test_a_next_link_that_echoes_a_secret_is_followed_and_stored_without_it(folder, site):
    secret = "k3y9f8e7d6c5b4a39281"
    folder.write(".env", f"TOKEN={secret}")
    site.page("/two", lambda v: {"rows": records(2)} if v.query["t"] == secret else Answer(status=401))
    url = site.page("/one", {"rows": records(1), "next": f"/two?t={secret}"})
    paginate = {"type": "next_url", "selector": "next"}
    assert walked(folder, url, params={"t": "${TOKEN}"}, paginate=paginate, parse_rule=ROWS) == [1, 2]
    assert secret not in str(folder.rows(f"SELECT t::VARCHAR FROM '{folder.root}/data/raw/s/*.parquet' t"))
    assert not [f for f in (folder.root / "data").rglob("*") if f.is_file() and secret.encode() in f.read_bytes()]


def test_a_total_that_the_records_pass_does_not_end_the_walk(folder, site):
    url = site.page("/r", lambda v: {"rows": records(*range(9)[3 * int(v.query["p"]) - 3 :][:3]), "n": 4})
    assert walked(folder, url, paginate=BY_PAGE | {"total": "n"}, parse_rule=ROWS) == list(range(9))


def test_a_total_that_counts_what_is_left_does_not_end_the_walk_early(folder, site):
    def serve(visit):
        at = int(visit.query.get("c", 0))
        return {"rows": records(at), "n": 3 - at, "next": at + 1 if at < 2 else None}

    assert walked(folder, site.page("/r", serve), paginate=BY_CURSOR | {"total": "n"}, parse_rule=ROWS) == [0, 1, 2]


def test_a_deletion_that_moves_a_record_out_of_sight_fails_the_walk(folder, site):
    def serve(visit):
        ids = [1, 2, 3, 4] if visit.query["o"] == "0" else [2, 3, 4]
        return {"rows": records(*ids[int(visit.query["o"]) :][:2]), "n": len(ids)}

    paginate = {"type": "offset", "param": "o", "total": "n"}
    assert "3 of a `total` of 4" in refused(folder, site.page("/r", serve), paginate=paginate, parse_rule=ROWS)


@pytest.mark.parametrize("size", [1, 5])
def test_pages_that_are_numbered_from_zero_are_noticed(folder, site, size):
    def serve(visit):
        return {"rows": records(*range(size)[2 * int(visit.query["p"]) :][:2]), "totalElements": size}

    url = site.page("/r", serve)
    assert "start: 0" in refused(folder, url, paginate=BY_PAGE, parse_rule=ROWS)
    assert walked(folder, url, paginate=BY_PAGE | {"start": 0}, parse_rule=ROWS) == list(range(size))


@pytest.mark.parametrize("keys", [{"selector": "_scroll_id"}, {"total": "n"}])
def test_a_scroll_cursor_leads_on_although_it_never_changes(folder, site, monkeypatch, keys):
    monkeypatch.setattr("seed_assets.sources.staging.BATCH_BYTES", 1)
    pages = iter([records(1), records(2), records(3), records(4), []])
    url = site.page("/r", lambda v: {"rows": next(pages), "next": "a", "_scroll_id": "a", "n": 4})
    assert walked(folder, url, paginate=BY_CURSOR | keys, parse_rule=ROWS) == [1, 2, 3, 4]
    assert folder.collect("s", mode="replay").counts.records == 4


def test_a_mistyped_next_selector_is_a_failure_in_a_page_with_a_live_next_link(folder, site):
    rule = {"list_selector": "li", "fields": fields(id={"selector": ".", "type": "int"})}
    config = {"paginate": {"type": "next_url", "selector": ".nxt"}, "parse_rule": rule}
    page = '<li>1</li><p class="{}"><a href="?p=2">Next page</a></p>'
    assert 'a:contains("Next page")' in refused(folder, site.page("/r", page.format("")), "web_list", **config)
    assert walked(folder, site.page("/r", page.format("disabled")), "web_list", **config) == [1]


@pytest.mark.parametrize("complaint", [{"quota": "gone"}, {"id": "rate", "message": "gone"}])
def test_a_complaint_in_place_of_a_later_page_is_no_record(folder, site, complaint):
    site.page("/two", complaint)
    url = site.page("/one", Answer(records(1), headers={"Link": "</two>; rel=next"}))
    assert "gone" in refused(folder, url, paginate={"type": "link_header"}, parse_rule={"fields": fields(id="int")})


def test_an_empty_object_is_an_empty_page(folder, site):
    url = site.page("/r", lambda v: {"rows": records(1) if v.query["p"] == "1" else {}})
    assert walked(folder, url, paginate=BY_PAGE, parse_rule=ROWS) == [1]
    assert walked(folder, site.page("/r", lambda v: records(2) if v.query["p"] == "1" else {}), paginate=BY_PAGE) == [2]


def test_records_without_any_field_are_refused(folder, site):
    assert "none of them has a field" in refused(folder, site.page("/r", [{}, {}]))


def test_a_challenge_in_place_of_a_later_page_is_a_failure(folder, site):
    pages = {"1": "<table><tr><th>id<th>n<tr><td>1<td>2</table>", "2": "<h1>Are you a robot?</h1>"}
    url = site.page("/r", lambda v: pages[v.query["p"]])
    assert "robot" in refused(folder, url, "web_table", paginate=BY_PAGE)
    pages["2"] = "<h1>No results</h1>"
    assert walked(folder, url, "web_table", paginate=BY_PAGE) == [1]


def test_graphql_errors_beside_partial_data_fail_the_walk(folder, site):
    url = site.page("/r", {"rows": records(1), "errors": [{"message": "Timed out"}]})
    assert "Timed out" in refused(folder, url, body={"query": "query Q { rows { id } }"}, parse_rule=ROWS)


def test_an_error_code_of_zero_is_no_error(folder, site):
    assert walked(folder, site.page("/r", {"code": 0, "rows": records(1)}), error_selector="code", parse_rule=ROWS) == [
        1
    ]


@pytest.mark.parametrize(
    ("header", "value"),
    [("content-range", "0-0/90"), ("content-range", "bytes 0-10/90"), ("x-wp-total", "90"), ("x-next-page", "2")],
)
def test_a_header_that_tells_of_more_is_not_ignored(folder, site, header, value):
    error = refused(folder, site.page("/r", Answer(records(1), headers={header: value})))
    assert header in error or value in error


@pytest.mark.parametrize(("keys", "value"), [({"type": "cursor", "param": "c"}, "a"), ({"type": "next_url"}, "r?c=a")])
def test_the_next_page_can_be_named_in_any_header(folder, site, keys, value):
    url = site.page("/r", lambda v: records(2) if v.query else Answer(records(1), headers={"X-On": value}))
    assert walked(folder, url, paginate=keys | {"selector": "header:X-On"}) == [1, 2]


def test_a_total_in_a_header_may_grow_behind_an_unchanged_page(folder, site):
    total = [1]

    def serve(visit):
        if visit.headers["If-None-Match"]:
            return Answer(status=304)
        return Answer(records(int(visit.query["p"])), headers={"ETag": '"1"', "N": total[0]})

    url, paginate = site.page("/r", serve), BY_PAGE | {"total": "header:N"}
    assert walked(folder, url, paginate=paginate) == [1]
    total[0] = 2
    assert walked(folder, url, paginate=paginate) == [1, 2]


def test_a_url_that_is_listed_twice_is_read_once(folder, site):
    assert walked(folder, [site.page("/r", records(1))] * 2) == [1]
