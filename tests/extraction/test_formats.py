import pytest

from seed_assets.errors import SourceError
from tests.support.reading import read

ERROR_PAGE = "<!DOCTYPE html><html><title>Bad gateway</title><body><table><tr><td>a<td>b<tr><td>1<td>2</table>"


@pytest.mark.parametrize("content_type", [None, "text/html", "application/json", "text/csv", "application/xml"])
@pytest.mark.parametrize(
    "body", ['[{"a": 1, "b": 2}]', "a,b\n1,2\n", "<r><i><a>1</a><b>2</b></i></r>", "[a],[b]\n1,2\n"]
)
def test_the_content_tells_the_format_whatever_the_server_says(body, content_type):
    assert read(body, content_type=content_type) == {"a": ["1"], "b": ["2"]}


@pytest.mark.parametrize("kind", ["api", "file"])
@pytest.mark.parametrize("fields", [None, {"title": None}, {"a": "a.b", "name": "title"}])
def test_an_error_page_is_not_data(kind, fields):
    with pytest.raises(SourceError, match=r"HTML page.*Bad gateway"):
        read(ERROR_PAGE, fields, kind=kind, url="http://site.test/data.csv")


def test_an_api_may_lead_to_a_page_and_a_file_may_be_one():
    detail = {"url": "{link}", "fields": [{"name": "text", "selector": "article"}]}
    assert read("<html><article>x</article>", detail=detail) == {"text": ["x"]}
    assert read(ERROR_PAGE, {"b": None}, kind="file", url="report.xls") == {"b": ["2"]}


@pytest.mark.parametrize(
    ("body", "url", "message"),
    [
        (b"", "a.csv", "empty"),
        (b"\xef\xbb\xbf \r\n", "a.json", "empty"),
        (b"Too many requests, try later", "a", "plain text.*Too many"),
        (b'{"error": "no such file"}', "a.csv", "table was expected.*no such file"),
        (b"%PDF-1.7", "a.csv", "not JSON.*PDF"),
        (b'Warning: x, y\n[{"a": 1, "b": 2}]', "a", "plain text.*Warning"),
        (b"{oops", "a", "malformed"),
    ],
)
def test_a_body_that_is_no_data_says_what_it_is(body, url, message):
    with pytest.raises(SourceError, match=message):
        read(body, url=url)


@pytest.mark.parametrize("above", ["```json\n", "// exported\n"])
def test_json_below_a_stray_line_is_not_read_as_a_table(above):
    with pytest.raises(SourceError, match="JSON"):
        read(above + '[\n{"a": 1,\n"b": 2},\n{"a": 3,\n"b": 4}]', kind="file", url="a.json")


def test_a_list_of_objects_is_its_records_even_if_named_as_lines():
    assert read('[\n{"a": 1},\n{"a": 2}]', kind="file", url="a.jsonl") == {"a": ["1", "2"]}
