import pytest

from tests.support.folder import fields
from tests.support.site import Answer


@pytest.mark.parametrize(
    "reply",
    [
        {"error": "quota used up"},
        {"error": {"code": 4, "message": "quota used up"}, "city": "Oslo"},
        {"errors": [{"message": "quota used up"}], "data": None},
        {"Error Message": "quota used up"},
        {"errcode": 45009, "errmsg": "quota used up"},
        {"success": False, "message": "quota used up", "plan": "free"},
        {"status": "error", "reason": "quota used up"},
        {"message": "quota used up", "documentation_url": "/docs"},
        [{"error": "quota used up"}],
        Answer(b'{"error": "quota used up"}\n', headers={"Content-Type": "application/x-ndjson"}),
    ],
)
def test_an_error_object_is_no_row_unless_the_rule_says_so(folder, site, reply):
    folder.source("s", "api", site.page("/", reply))
    result = folder.collect("s")
    assert (result.status, result.rows) == ("failed", 0)
    assert "is an error message" in result.error
    assert "quota used up" in result.error
    folder.source("s", "api", site.url, parse_rule={"list_selector": "."})
    assert folder.collect("s").counts.sound == 1


@pytest.mark.parametrize(
    ("reply", "rule"),
    [
        ({"mass": 3.5, "error": 0.2}, {}),
        ({"n": 1, "error": None, "errors": [], "errcode": 0, "errmsg": "ok"}, {}),
        ({"message": "hello", "status": "success"}, {}),
        ({"job": "a", "status": "failed"}, {}),
        ([{"job": "a", "error": "disk full"}], {}),
        ({"job": "a", "error": "disk full"}, {"fields": ["job"]}),
        ({"message": "hello"}, {"fields": ["message"]}),
    ],
)
def test_a_record_may_speak_of_errors(folder, site, reply, rule):
    folder.source("s", "api", site.page("/", reply), parse_rule=rule)
    assert folder.collect("s").counts.sound == 1


def test_an_error_object_fails_its_partition_though_others_have_the_fields(folder, site):
    url = site.page("/", lambda visit: {"n": 1, "code": 7} if visit.query["v"] == "a" else {"error": "no", "code": 4})
    rule = {"fields": fields(n="int", code="int")}
    folder.source("s", "api", url + "?v={value}", partition={"values": ["a", "b"]}, parse_rule=rule)
    assert list(folder.collect("s").failed_partitions) == ["b"]
    assert folder.rows("SELECT n, code FROM sources.s") == [(1, 7)]


@pytest.mark.parametrize(
    ("reply", "mode", "status", "price", "said"),
    [
        (None, "replace", "ok", None, "`null` is the whole reply"),
        (None, "merge", "ok", 5, "`null` is the whole reply"),
        ({}, "replace", "ok", None, "`{}` is the whole reply"),
        ({"error": "busy"}, "replace", "partial", 5, "is an error message"),
    ],
)
def test_a_detail_reply_without_its_record_is_an_issue(folder, site, reply, mode, status, price, said):
    rule = {"fields": fields(id="int"), "detail": {"url": "/{id}", "fields": fields(price="int")}}
    folder.source("s", "api", site.page("/", [{"id": 1}, {"id": 2}]), parse_rule=rule, key="id", mode=mode)
    site.page("/1", {"price": 4})
    site.page("/2", {"price": 5})
    folder.collect("s")
    site.page("/2", Answer(reply))
    for run in ("due", "replay"):
        assert folder.collect("s", mode=run).status == status
        sound, (kept, (issue,)) = folder.rows("SELECT price, _issues FROM sources.s ORDER BY id")
        assert (sound, kept, said in issue) == ((4, []), price, True)
