import os
from decimal import Decimal
from urllib.parse import parse_qs

import pytest
from hypothesis import given
from hypothesis import strategies as st

from seed_assets.fetching import files
from seed_assets.fetching.building import build_request
from seed_assets.fetching.links import next_in, resolve
from seed_assets.fetching.messages import Request

URL = "https://example.org/a"


def test_a_glob_gives_sorted_files_and_no_leftovers_of_editors(folder):
    for name in ("b.csv", "a.csv", "x/c.csv", ".d.csv", "~$a.csv", "dir.csv/e.txt", "q[1].txt"):
        folder.write(f"in/{name}", "")
    root = folder.root
    assert files.expand(root, "in/**/*.csv") == ["in/a.csv", "in/b.csv", "in/x/c.csv"]
    assert files.expand(root, f"{root}/in/a.*") == files.expand(root, "./in/a.csv") == ["in/a.csv"]
    assert files.expand(root, "in/q[1].txt") == ["in/q[1].txt"]
    assert files.expand(root, "in/gone.csv") == ["in/gone.csv"]
    assert files.expand(root, "in/*.gone") == []


def test_a_file_is_a_reply_and_a_large_one_stays_where_it_is(fetch, folder, monkeypatch):
    name = folder.write("a#1?.csv", "a,b")
    response = fetch(name).response
    assert (response.url, response.status, response.body) == (name, 200, b"a,b")
    monkeypatch.setattr(files, "IN_MEMORY", 2)
    response = fetch(name).response
    assert (response.body, response.temporary) == (folder.root / name, False)


def test_what_cannot_be_read_says_why(client, fetch, folder):
    os.mkfifo(folder.root / "pipe")
    assert fetch("gone.csv").response.status == 404
    assert fetch("gone.csv").failure == "gone.csv: no such file"
    assert "not a file" in fetch("pipe").failure
    assert "not a file" in fetch(".").failure
    assert "no path" in client("a").get("a\0b").failure
    assert "only http" in client("a").get("ftp://127.0.0.1/a").failure
    assert "`limits.reply_bytes`" in fetch(folder.write("a", "abc"), settings={"limits": {"reply_bytes": 2}}).failure


def test_a_local_file_links_only_inside_the_project_or_to_the_web(client, folder, site, tmp_path_factory):
    outside = tmp_path_factory.mktemp("outside") / "b.html"
    outside.write_text("outside")
    (folder.root / "link.html").symlink_to(outside)
    fetcher = client("a.html")
    for url in (str(outside), os.path.relpath(outside, folder.root), "link.html"):
        assert fetcher.get(url, linked_from="a.html").forbidden
        assert fetcher.get(url).response.body == b"outside"
    for url in (folder.write("b.html", "fine"), site.page("/b", "fine")):
        assert fetcher.get(url, linked_from="a.html").response.body == b"fine"


@pytest.mark.parametrize(
    ("base", "href", "resolved"),
    [
        ("https://example.org/a/b?q", " ../c d\n", "https://example.org/c%20d"),
        ("https://example.org/a/b?q", "?r=1%2c", "https://example.org/a/b?r=1%2c"),
        ("HTTPS://example.org/a", "\\\\Bücher.example:443\\x", "https://xn--bcher-kva.example/x"),
        ("https://example.org/a", "mailto:a@example.org", "mailto:a@example.org"),
        ("in/a/list.html", "../b%20c.html?x#y", "in/b c.html"),
        ("in/list.html", "#top", "in/list.html"),
        ("in/list.html", "//example.org", "https://example.org/"),
        ("in/list.html", "http://example.org/a", "http://example.org/a"),
    ],
)
def test_links_resolve_as_in_a_browser(base, href, resolved):
    assert resolve(base, href) == resolved


@pytest.mark.parametrize("base", [URL, "list.html"])
def test_what_is_no_url_does_not_resolve(base):
    with pytest.raises(ValueError, match="URL"):
        resolve(base, "http://a b/")


@pytest.mark.parametrize(
    ("header", "target"),
    [
        ('</1>; rel="prev", </3?a=1,2;b>; rel="next"', "/3?a=1,2;b"),
        ("</3>;REL = Next", "/3"),
        ('</3>; title="a, <b>; rel=prev"; rel="last next"', "/3"),
        ('</1>; title="x\\"; rel=next"; rel=prev', None),
        ("</1>; rel=prev; rel=next", None),
        ("</1>; rel=next-archive", None),
        ("</3>; rel='next'", "/3"),
        ('</1>; rel=next; anchor="/other"', None),
        ("", None),
    ],
)
def test_the_next_link_of_a_header(header, target):
    assert next_in(header) == target


@given(st.text('<>;,="\\ relnxt'))
def test_a_next_link_is_found_before_any_rubbish(rubbish):
    assert next_in("</2>; rel=next, " + rubbish) == "/2"


def test_a_param_replaces_its_namesakes_and_leaves_the_rest_as_spelled():
    built = build_request(URL + "?p=1&s=a%2cb&f%5B%5D=x&p=2#top", params={"p": ["3"], "f[]": ["y z", "&"]})
    assert built == Request(URL + "?s=a%2cb&p=3&f%5B%5D=y%20z&f%5B%5D=%26")


@given(st.dictionaries(st.text(min_size=1), st.lists(st.text(), min_size=1), min_size=1))
def test_any_params_and_forms_arrive_as_given(values):
    built = build_request(URL, params=values, form=values)
    for query in (built.url.partition("?")[2], built.body.decode()):
        assert parse_qs(query, keep_blank_values=True) == values


@pytest.mark.parametrize(
    ("keys", "built"),
    [
        ({"body": {}}, Request(URL, "POST", b"{}", "application/json")),
        ({"body": [1], "method": "GET"}, Request(URL, "GET", b"[1]", "application/json")),
        ({"body": "é"}, Request(URL, "POST", "é".encode())),
        ({"form": {"a": ["1", "2"]}}, Request(URL, "POST", b"a=1&a=2", "application/x-www-form-urlencoded")),
        ({"form": {}, "params": {}}, Request(URL)),
    ],
)
def test_a_body_decides_the_method_and_content_type(keys, built):
    assert build_request(URL, **keys) == built


def test_a_path_passes_through():
    assert build_request("in/a b.csv", params={"p": ["1"]}) == Request("in/a b.csv")


def test_a_number_in_a_body_keeps_its_digits():
    assert build_request(URL, body=[Decimal("1.10"), 10**30]).body == b"[1.10,1" + b"0" * 30 + b"]"


def test_an_escaped_name_finds_its_file(folder):
    name = folder.write("q[1].csv", "")
    assert files.expand(folder.root, "q[[]1].csv") == [name]
