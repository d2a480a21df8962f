import pytest

RULE = {"embedded": "script", "list_selector": "items"}


@pytest.mark.parametrize(
    "scripts",
    [
        '<script type="application/json">\n{"items": [{"n": 1.10},\n {"n": "é  x"}]}</script>',
        '<script>var o = {"a": 1}, f = {bare: 1}; window.s = {"items": [{"n": 1.10}, {"n": "é  x"}]};</script>',
        r'<script>s = JSON.parse("{\"items\": [{\"n\": 1.10}, {\"n\": \"é  x\"}]}")</script>',
        '<script>{"items": [{"n": 1.10}]}</script><script>go()</script><script>{"items": [{"n": "é  x"}]}</script>',
    ],
)
def test_the_json_of_a_script_is_read_exactly(folder, scripts):
    path = folder.write("page.html", f"<html><body>{scripts}".encode("cp1252"))
    folder.source("s", "web_list", path, source_encoding="cp1252", parse_rule=RULE)
    folder.collect("s")
    assert folder.values("SELECT n FROM sources.s ORDER BY n") == ["1.10", "é  x"]


@pytest.mark.parametrize(
    ("page", "problem"),
    [("<p>Hello", "matches nothing"), ("<script>x = {a: 1}</script>", "holds no JSON")],
)
def test_a_page_without_the_json_fails(folder, page, problem):
    folder.source("s", "web_list", folder.write("page.html", page), parse_rule=RULE)
    assert f'embedded "script" {problem}' in folder.collect("s").error


def test_a_next_link_may_be_in_the_page(folder, site):
    site.page("/2", '<html><script>{"items": [{"n": 2}]}</script>')
    url = site.page("/", '<html><script>{"items": [{"n": 1}]}</script><a rel="next" href="2">on</a>')
    folder.source("s", "web_list", url, paginate={"type": "next_url", "selector": "a[rel~=next]"}, parse_rule=RULE)
    folder.collect("s")
    assert folder.values("SELECT n FROM sources.s ORDER BY n") == [1, 2]
