import pytest

from tests.support.reading import hint

ROWS = {"rows": [{"id": 1, "next": "/not-this"}, {"id": 2}]}


@pytest.mark.parametrize(
    ("around", "advice"),
    [
        ({"next": "https://a.test/?p=2", "count": 2}, "next_url, selector: next}"),
        ({"next": "abc", "next_url": "/2"}, "next_url, selector: next_url}"),
        ({"links": {"next": "/2", "self": "/1"}}, "selector: links.next}"),
        ({"_links": {"next": {"href": "/2"}}}, "selector: _links.next.href}"),
        ({"links": [{"rel": "self", "href": "/1"}, {"rel": "next", "href": "/2"}]}, 'selector: "links[1].href"}'),
        ({"@odata.nextLink": "People?$skip=2"}, 'next_url, selector: "@odata.nextLink"}'),
        ({"nextPageToken": "x"}, "cursor, selector: nextPageToken"),
        ({"meta": {"next_cursor": "x"}}, "cursor, selector: meta.next_cursor"),
        ({"pageInfo": {"hasNextPage": True, "endCursor": "x"}}, "has_more: pageInfo.hasNextPage"),
        ({"has_more": True}, "has_more: has_more"),
        ({"page": 1, "total_pages": "3"}, "type: page"),
        ({"meta": {"total": 9}}, "total: meta.total"),
        ({"@odata.count": 9}, 'total: "@odata.count"'),
    ],
)
def test_a_reply_that_says_there_is_more_names_the_way_on(around, advice):
    assert advice in hint(ROWS | around, list_selector="rows")


@pytest.mark.parametrize(
    "around",
    [
        {},
        {"next": None, "next_cursor": "", "has_more": False},
        {"next_page": 0, "links": {"next": False, "previous": "/1"}},
        {"pageInfo": {"hasNextPage": False, "endCursor": "x"}},
        {"page": 3, "pages": 3, "total": 22},
        {"total": 2, "_links": {"next": "/?offset=100"}},
        {"count": 2, "next_update": "tomorrow"},
    ],
)
def test_a_last_page_raises_no_alarm(around):
    assert hint(ROWS | around, list_selector="rows") is None


def test_a_field_of_the_one_record_is_no_next_link():
    assert hint({"id": 1, "next": "/2", "total": 9}, {"id": None}) is None
    assert hint("<r><id>1</id><next>/2</next></r>", {"id": None}) is None


def test_a_page_count_before_the_list_is_noticed():
    assert "type: page" in hint([{"page": 1, "pages": 6}, [{"id": 1}]], list_selector="[1]")


def test_xml_replies_give_hints_too():
    atom = '<feed xmlns="http://www.w3.org/2005/Atom"><entry><id>1</id></entry><link rel="next" href="p2"/></feed>'
    assert hint(atom) == """paginate: {type: next_url, selector: "/feed/link[@rel='next']"}"""
    assert "cursor" in hint("<r><i><a>1</a></i><resumptionToken>x</resumptionToken></r>", list_selector="i")
    assert "/r/@total" in hint('<r total="5"><i><a>1</a></i></r>', list_selector="i")
    assert hint('<r total="1"><i><next>/2</next></i><next/></r>', list_selector="i") is None
