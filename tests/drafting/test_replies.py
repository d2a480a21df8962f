import gzip
import json
from datetime import UTC, date, datetime

import pytest

from seed_assets.drafting import adding
from seed_assets.errors import SourceError
from tests.support.site import Answer

ROWS = [{"id": n, "name": f"thing {n}"} for n in range(47)]


def part(start):
    return ROWS[int(start) : int(start) + 20]


def by_link(visit):
    at = int(visit.query.get("at", 0))
    return {"links": [{"rel": "docs"}], "next": f"?at={at + 20}" if at < 40 else None, "results": part(at)}


def by_header(visit):
    at = int(visit.query.get("at", 0))
    return Answer(part(at), headers={"Link": f'<?at={at + 20}>; rel="next"'} if at < 40 else {})


def by_token(visit):
    at = int(visit.query.get("pageToken", "t0")[1:])
    return {"items": part(at)} | ({"nextPageToken": f"t{at + 20}"} if at < 40 else {})


def by_total(visit):
    return {"total": 47, "data": part(visit.query.get("skip", 0))}


def by_page_beside_the_list(visit):
    number = int(visit.query.get("page", 1))
    return [{"page": number, "pages": 3, "total": 47}, part(20 * number - 20)]


def from_page_zero(visit):
    number = int(visit.query.get("page", 0))
    return {"hits": part(20 * number), "has_more": number < 2}


def by_its_own_word(visit):
    number = int(visit.query.get("pageNum", 1))
    return {"code": 0, "data": {"list": part(20 * number - 20), "total": 47, "pageNum": number}}


def after_the_last_id(visit):
    at = int(visit.query.get("starting_after", -1)) + 1
    return {"data": part(at), "has_more": at < 40}


def unannounced(visit):
    return part(20 * int(visit.query.get("page", 1)) - 20) or Answer("", 404)


@pytest.mark.parametrize(
    "api",
    [
        by_link,
        by_header,
        by_token,
        by_total,
        by_page_beside_the_list,
        from_page_zero,
        by_its_own_word,
        after_the_last_id,
        unannounced,
    ],
)
def test_each_kind_of_paging_is_found(add, collected, site, api):
    assert add(site.page("/things", api))["key"] == "id"
    assert collected("count(*), count(DISTINCT id)") == [(47, 47)]


def test_a_parameter_that_is_ignored_is_not_taken_for_paging(add, collected, site):
    assert "paginate" not in add(site.page("/things", part(0)))
    assert collected() == [(20,)]


def test_a_saved_reply_that_names_a_next_page_runs_and_says_so(add, collected, site, folder):
    add(folder.write("saved.json", json.dumps({"next": site.page("/2", ROWS), "results": part(0)})))
    assert "# A next page could not be confirmed" in (folder.root / adding.path_of("drafted")).read_text()
    assert collected() == [(20,)]
    assert site.visits == []


def test_the_second_page_counts_for_types_fields_and_the_key(add, collected, site):
    first = {"next": "/2", "data": [{"id": n, "size": n, "v": "a"} for n in range(5)]}
    site.page("/2", {"data": [{"id": n, "size": 0.5, "v": "b", "extra": "x"} for n in range(4, 9)]})
    assert "key" not in add(site.page("/1", first))
    assert collected("count(*), sum(size), count(extra)") == [(10, 12.5, 5)]


@pytest.mark.parametrize(
    "reply",
    [
        {"units": {"n": "m"}, "hourly": {"name": ["a", "b", "c"], "n": [1, 2, 3]}},
        {"columns": ["name", "n"], "rows": [["a", 1], ["b", 2], ["c", 3]]},
        [["name", "n"], ["a", "1"], ["b", "2"], ["c", "3"]],
        {"data": {"shop": {"edges": [{"node": {"name": c, "n": n}} for n, c in enumerate("abc", 1)]}}},
        {c: {"name": c, "n": n} for n, c in enumerate("abc", 1)},
        {
            "fields": [{"id": str(n)} for n in range(9)],
            "records": [{"Name": c, "n": n} for n, c in enumerate("abc", 1)],
        },
        b'{"name": "a", "n": 1}\n{"name": "b", "n": 2}\n{"name": "c", "n": 3}\n',
        gzip.compress(json.dumps({"list": [{"name": c, "n": n} for n, c in enumerate("abc", 1)]}).encode()),
        b'<r><all><e n="1"><name>a</name></e><e n="2"><name>b</name></e><e n="3"><name>c</name></e></all></r>',
        b"Stock list\n\nName;N\na;1\nb;2\nc;3\n",
    ],
)
def test_records_are_found_in_each_layout(add, collected, site, reply):
    add(site.page("/data", reply))
    assert collected("name, n", "ORDER BY n") == [("a", 1), ("b", 2), ("c", 3)]


def test_an_error_field_is_watched_and_an_error_reply_is_not_drafted(add, site):
    with pytest.raises(SourceError, match=r"reports an error.*bad key"):
        add(site.page("/bad", {"errors": [{"message": "bad key"}], "data": None}))
    assert add(site.page("/good", {"error": None, "data": ROWS}))["error_selector"] == "error"


def test_types_keep_codes_and_read_epochs(add, collected, site):
    rows = [{"zip": "10115", "ref": "007", "createdAt": 1700000000, "tags": ["a"], "a.b": {"c": True}}] * 2
    add(site.page("/data", rows))
    assert (
        collected("zip, ref, created_at = to_timestamp(1700000000), tags, a_b_c")
        == [("10115", "007", True, ["a"], True)] * 2
    )


@pytest.mark.parametrize(
    ("values", "advice"), [(("03/04/2024", "05/06/2024"), 'format: "%m/%d/%Y"'), (("1,234", "2,345"), "decimal_mark")]
)
def test_a_value_with_two_readings_stays_text_with_a_comment(add, collected, folder, values, advice):
    add(folder.write("in.csv", "name;value\n" + "".join(f"x;{value}\n" for value in values)))
    assert advice in (folder.root / adding.path_of("drafted")).read_text()
    assert collected("value", "ORDER BY 1") == [(value,) for value in values]


def test_a_reading_that_the_values_show_is_written_down_for_later_days(add, collected, folder):
    add(folder.write("in.csv", "name,day\na,25/04/2024\nb,03/04/2024\n"))
    folder.write("in.csv", "name,day\nc,01/02/2024\n")
    assert collected("day") == [(date(2024, 2, 1),)]


def test_marks_for_no_value_are_declared_missing(add, collected, folder):
    add(folder.write("in.csv", "place,level\n" + "".join(f"p,{n}.5\n" for n in range(6)) + "q,***\n"))
    assert collected("count(*), sum(level)") == [(7, 18)]


@pytest.mark.parametrize("ids", [(1, 2, 2), (1, 2, ""), ("１", "1", 2)])
def test_an_id_that_repeats_or_is_missing_is_no_key(add, collected, folder, ids):
    assert "key" not in add(folder.write("in.csv", "id,n\n" + "".join(f"{id},{n}\n" for n, id in enumerate(ids))))
    assert collected() == [(3,)]


def test_a_feed_is_known(add, collected, site):
    item = "<item><guid>g{0}</guid><title>t</title><pubDate>Mon, 25 Mar 2024 09:05:00 GMT</pubDate></item>"
    config = add(site.page("/feed", f"<rss><channel>{item.format(1)}{item.format(2)}</channel></rss>".encode()))
    assert (config["source_type"], config["key"]) == ("feed", "id")
    assert collected("count(*), epoch(max(published))") == [(2, datetime(2024, 3, 25, 9, 5, tzinfo=UTC).timestamp())]


def test_a_saved_response_with_its_headers_is_not_read_as_a_table(add, folder):
    with pytest.raises(SourceError, match="body alone"):
        add(folder.write("saved", "HTTP/1.1 200 OK\nDate: Mon, 25 Mar 2024\n\na,b\n1,2\n"))


@pytest.mark.parametrize(("api", "query"), [(by_total, "skip=20"), (by_page_beside_the_list, "page=2")])
def test_a_later_page_is_read_from_there_on_and_the_draft_says_so(folder, site, add, collected, api, query):
    add(f"{site.page('/things', api)}?{query}")
    assert f"# The URL has {query}, so earlier pages" in (folder.root / "config/sources/drafted.yaml").read_text()
    assert collected("min(id), count(*)") == [(20, 27)]
