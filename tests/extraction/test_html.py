from functools import partial
from html import escape

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from seed_assets.errors import SourceError
from tests.support import reading

read = partial(reading.read, kind="web_list")
opened = partial(reading.opened, kind="web_list")


@pytest.mark.parametrize(
    ("inside", "text"),
    [
        ("a\n  <b>b</b>c", "a bc"),
        ("<p>a</p><p>b<br>c</p>d", "a b c d"),
        ("a<script>if (1 < 2) x('<p>')</script><style>b {}</style><!-- <i> -->b", "ab"),
        ('<i title="a > b">1 &lt; 2 &amp;lt;&nbsp;3</i>', "1 < 2 &lt; 3"),
        ("10<sup>3</sup> 1<sup>st</sup>", "10³ 1st"),
        ("<script>x()</script>", ""),
        ("<ul><li>a<li>b", "a b"),
        ("a<template><template>b</template>c</template>", "a"),
        ('a<?php echo "b ?>c', "ac"),
        ("<svg>10<sup>3</sup><td>0", "10³0"),
    ],
)
def test_text_reads_as_it_does_on_the_page(inside, text):
    assert read(f"<div>{inside}</div>", {"v": "div"}) == {"v": [text]}


@settings(max_examples=50, derandomize=True, deadline=None)
@given(st.lists(st.text("ab<>&\"'; \n\xa0中", max_size=8), min_size=1, max_size=3))
def test_escaped_text_survives_inline_markup(parts):
    inside = "".join(f'<span title="{escape(part)}">{escape(part)}</span>' for part in parts)
    assert read(f"<p>{inside}</p>", {"v": "p"}) == {"v": [" ".join("".join(parts).split())]}


def test_a_script_that_is_asked_for_is_exact():
    assert read('<script id=d>{"a":  "<b>"}</script>', {"v": "#d"}) == {"v": ['{"a":  "<b>"}']}


@pytest.mark.parametrize(
    ("field", "values"),
    [
        (".", ["in one x", "two"]),
        ("> a", ["one", "two"]),
        (":scope > a", ["one", "two"]),
        ("div", ["in", None]),
        ("div.item > a", ["one", "two"]),
        ("section a", [None, None]),
        ("+ p", ["after", None]),
        ("+ p b", ["after", None]),
        ("+ p p", [None, None]),
        ("+ hr + i:contains(last)", [None, "last"]),
        ({"selector": ":scope", "attr": "id"}, ["i1", None]),
        ("~ hr + i", [None, "last"]),
        ('a:contains("tw")', [None, "two"]),
        ("a:contains(one) + span", ["x", None]),
        ("> a:not(:contains('one'))", [None, "two"]),
        ([".gone", "span", "a"], ["x", "two"]),
        ({"selector": "a", "attr": "href"}, ["/1", "/2"]),
        ({"selector": ".", "attr": "id"}, ["i1", None]),
        ({"attr": "id"}, ["i1", None]),
        ({"selector": "a, span, a[href]", "all": True}, [["in", "one", "x"], ["two"]]),
        ({"selector": "span", "all": True}, [["x"], None]),
    ],
)
def test_selectors_are_relative_to_the_record(field, values):
    page = """<section><div class=item id=i1><div><a>in</a></div><a href=/1>one</a> <span>x</span></div>
        <p><b>after</b></p><div class=item><a href=/2>t<b>wo</b></a></div><hr><i>last</i></section>"""
    assert read(page, {"v": field}, list_selector=".item") == {"v": values}


@pytest.mark.parametrize(
    ("selector", "ids"),
    [
        ("p:empty", ["void"]),
        ("p:blank", ["void", "space"]),
        ("p:not(:blank)", ["full"]),
        ("[title=':empty']", ["full"]),
        ("a:link", ["link"]),
        (":any-link", ["link"]),
        ('svg[viewBox="0 0 8 8"]', ["icon"]),
        ("[viewBox]", ["icon", "logo"]),
        ("[onClick]", ["anchor"]),
        ("input:read-only", ["token"]),
        ("html:only-child", ["page"]),
        ("template p", None),
    ],
)
def test_selectors_match_as_in_a_browser(selector, ids):
    page = """<html id=page><p id=void><!-- --></p><p id=space> </p><p id=full title=:empty>x</p>
        <svg id=icon viewBox="0 0 8 8"></svg><svg id=logo viewBox="0 0 9 9"></svg><input id=token type=hidden>
        <template><p id=unseen>x</p></template><a id=anchor onclick=go()></a><a id=link href=/></a>"""
    assert read(page, {"v": {"selector": selector, "attr": "id", "all": True}}) == {"v": [ids]}


def test_a_record_may_be_the_element_that_a_field_names():
    fields = {"v": {"selector": "a", "attr": "href"}}
    assert read("<a href=1>x</a><a href=2>y</a>", fields, list_selector="a") == {"v": ["1", "2"]}


def test_a_link_that_is_left_open_does_not_enter_a_text_area():
    assert opened("<p><a href=1>x</p><textarea>y</textarea>").values("a") == ["x"]


def test_rows_that_come_without_their_table_are_kept():
    assert read("<tr><td>1<td>a<tr><td>2<td>b", {"v": "td:nth-child(2)"}, list_selector="tr") == {"v": ["a", "b"]}


def test_a_row_of_headings_is_no_record():
    assert read("<table><tr><th>a<tr><td>1", {"v": "td"}, list_selector="tr") == {"v": ["1"]}


@pytest.mark.parametrize(("language", "mark"), [("en", "."), ("zh-CN", "."), ("en-ZA", None), ("de", None), ("", None)])
def test_the_language_of_a_page_may_tell_its_decimal_mark(language, mark):
    assert next(opened(f'<html lang="{language}"><p>1,000', {"v": "p"}).chunks()).decimal_mark == mark


def test_a_list_without_fields_gives_text_and_link():
    assert read("<li><a href=/1>one</a>", list_selector="li") == {"text": ["one"], "link": ["/1"]}


def test_a_field_is_present_if_any_record_has_it():
    fields = {"a": "a", "b": "b", "c": "i"}
    assert reading.present("<li><a></a><li><b>x</b>", fields, kind="web_list", list_selector="li") == {"a", "b"}


def test_no_match_is_an_error_on_a_first_page_only():
    with pytest.raises(SourceError, match=r'"li" matches nothing.*Log in'):
        read("<title>Log in</title>", {"v": "."}, list_selector="li")
    assert read("<p>", {"v": "."}, list_selector="li", first=False) == {"v": []}
    assert read("<p>", {"v": "."}, list_selector="li", source={"allow_empty": True}) == {"v": []}


@pytest.mark.parametrize(
    ("selector", "advice"), [("a[", ""), ("a::attr(href)", "`attr`"), ("//a", "XPath"), ("a,", ""), ("a[href", "")]
)
def test_a_bad_selector_names_its_field(selector, advice):
    with pytest.raises(SourceError, match=f'field "v".*not a CSS selector.*{advice}'):
        read("<p>", {"v": selector})


def test_links_and_their_base():
    page = opened(
        """<base href="/items/"><li class=next><a href=" 2 "><b>Next</b></a></li><a id=end href="#">End</a>"""
    )
    assert page.base_url == "http://site.test/items/"
    assert [page.link(s) for s in ("li.next", "b", "a:contains('Next')", "#end", "i")] == ["2", "2", "2", None, None]
    assert page.value("li") == "Next"


def test_many_records_that_leave_a_tag_open_are_not_deep():
    assert opened("<ul>" + "<li><span>x" * 11_000).value("li") == "x"


@pytest.mark.parametrize("start", ["", "<table><tr>"])
def test_records_that_nest_are_read_whole_or_refused(start):
    def numbers(count):
        page = "<body>" + start + "".join(f"<div><b>{n}</b>" for n in range(count))
        return read(page, {"v": "b"}, list_selector="div")["v"]

    assert numbers(497) == [str(n) for n in range(497)]
    for count in (498, 509, 600):
        with pytest.raises(SourceError, match="nested more than 500"):
            numbers(count)


@pytest.mark.parametrize("tag", ["<div>", "<font size=1>", "<ul><li>"])
def test_a_bottomless_page_is_refused(tag):
    with pytest.raises(SourceError, match="nested"):
        read(tag * 30_000, {"v": "div"})
