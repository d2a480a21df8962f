import random
from collections import Counter

import pytest

from tests.support.folder import fields
from tests.support.site import Answer

LIST = "<li><a href='a'>A</a></li><li><a href='b'>B</a></li>"


@pytest.fixture
def articles(folder, site):
    site.page("/news/a", "<p>one</p><img src='../a.png'>")
    site.page("/news/b", "<base href='/other/'><p>two</p><img src='b.png'>")
    detail = {
        "url": "{link}",
        "fields": fields(text={"selector": "p"}, image={"selector": "img", "attr": "src", "type": "url"}),
    }
    rule = {"list_selector": "li", "fields": fields(title={"selector": "a"}, link={"selector": "a", "attr": "href"})}
    folder.source("s", "web_list", site.page("/news/", LIST), key="title", parse_rule=rule | {"detail": detail})
    return lambda: folder.rows("SELECT title, text, len(_issues) FROM sources.s ORDER BY title")


def test_links_on_a_detail_page_resolve_against_that_page(folder, site, articles):
    folder.collect("s")
    assert folder.values("SELECT image FROM sources.s ORDER BY title") == [
        f"{site.url}/a.png",
        f"{site.url}/other/b.png",
    ]


def test_a_dead_detail_link_is_an_issue_and_no_failure(folder, site, articles):
    del site.pages["/news/b"]
    assert folder.collect("s").status == "ok"
    assert articles() == [("A", "one", 0), ("B", None, 1)]


@pytest.mark.parametrize("broken", [Answer(status=500), Answer(status=403), Answer(b"")])
def test_a_detail_page_that_fails_keeps_its_values_also_in_a_replay(folder, site, articles, broken):
    folder.collect("s")
    site.page("/news/a", "<p>new</p><img src=x>")
    site.page("/news/b", broken)
    result = folder.collect("s")
    assert result.status == "partial"
    assert "/news/b" in result.error
    assert articles() == [("A", "new", 0), ("B", "two", 1)]
    folder.collect("s", mode="replay")
    assert articles() == [("A", "new", 0), ("B", "two", 1)]


def test_all_detail_pages_failing_is_not_taken_for_a_missing_field(folder, site, articles):
    site.pages |= dict.fromkeys(["/news/a", "/news/b"], Answer(status=500))
    assert folder.collect("s").status == "partial"
    assert articles() == [("A", None, 1), ("B", None, 1)]


@pytest.mark.parametrize("link", ["", "href='mailto:a@example.org'", "href='file:///input/secret.html'"])
def test_a_record_with_no_usable_link_keeps_its_row(folder, site, articles, link):
    site.page("/news/", f"<li><a href='a'>A</a></li><li><a {link}>B</a></li>")
    assert folder.collect("s").status == "ok"
    assert articles() == [("A", "one", 0), ("B", None, 1)]


def test_children_are_paged_and_nested_and_each_page_is_fetched_once(folder, site):
    members = {"a/b": [["x"], ["y"]], "c": [["x"]], "d": []}
    for team, pages in members.items():
        site.page(
            f"/teams/{team.replace('/', '%2F')}",
            lambda v, pages=pages: [{"who": who} for page in pages[int(v.query["p"]) - 1 :][:1] for who in page],
        )
    site.pages |= {"/people/x": {"age": 30}, "/people/y": {"age": 40}}
    person = {"url": "/people/{who}", "fields": fields(age="int")}
    team = {
        "url": site.url + "/teams/{team}",
        "paginate": {"type": "page", "param": "p"},
        "fields": fields(who="string"),
    }
    url = site.page("/teams", [{"team": team} for team in members])
    folder.source("s", "api", url, parse_rule={"fields": fields(team="string"), "detail": team | {"detail": person}})
    expected = [("a/b", "x", 30), ("a/b", "y", 40), ("c", "x", 30), ("d", None, None)]
    for mode in ("due", "replay"):
        assert folder.collect("s", mode=mode).counts.records == 4
        assert folder.rows("SELECT team, who, age FROM sources.s ORDER BY ALL") == expected
    assert len(site.visits_to("/people/x")) == 1


def test_without_fields_a_childs_column_of_the_same_name_gets_a_prefix(folder, site):
    site.page("/items/1", {"id": "sku-1", "price": 5})
    folder.source("s", "api", site.page("/items", [{"id": 1}]), parse_rule={"detail": {"url": "/items/{id}"}})
    folder.collect("s")
    assert folder.rows("SELECT id, detail_id, price FROM sources.s") == [(1, "sku-1", 5)]


def test_many_list_pages_keep_each_detail_with_its_own_record(folder, site):
    site.page("/item", lambda v: {"square": int(v.query["n"]) ** 2})
    url = site.page("/r", lambda v: [{"n": n} for n in range(200)][int(v.query["o"]) :][:30])
    rule = {"fields": fields(n="int"), "detail": {"url": "/item?n={n}", "fields": fields(square="int")}}
    folder.source("s", "api", url, paginate={"type": "offset", "param": "o"}, parse_rule=rule)
    assert folder.collect("s").requests == 208
    assert folder.rows("SELECT n, square FROM sources.s ORDER BY n") == [(n, n * n) for n in range(200)]


def test_a_link_to_a_place_in_the_list_is_no_detail_page(folder, site):
    rule = {"list_selector": "li", "fields": fields(link={"selector": "a", "attr": "href", "type": "url"})}
    rule["detail"] = {"url": "{link}", "fields": fields(title={"selector": "h1"})}
    folder.source("s", "web_list", site.page("/r", '<h1>List</h1><li><a href="#">x</a></li>'), parse_rule=rule)
    folder.collect("s")
    [(title, [issue])] = folder.rows("SELECT title, _issues FROM sources.s")
    assert (title, "of its own" in issue) == (None, True)


@pytest.mark.parametrize("seed", range(6))
def test_each_record_is_joined_to_its_own_children_and_theirs(folder, site, seed):
    pick = random.Random(seed)

    def records(path, name, most):
        """Links repeat, are missing, or lead to no page."""
        made = [{name: f"{path}#{n}", f"{name}_to": pick.choice([None, "gone", *"abcd"])} for n in range(most)]
        site.page(path, made)
        return made

    def rule(name, **more):
        return {"fields": fields(**{name: "string", f"{name}_to": {"optional": True}})} | more

    parents = records("/list", "parent", 12)
    children = {to: records(f"/child/{to}", "child", pick.randrange(seed + 1)) for to in "abcd"}
    leaves = {to: records(f"/leaf/{to}", "leaf", pick.randrange(3)) for to in "abcd"}
    detail = rule("child", url="/child/{parent_to}", detail=rule("leaf", url="/leaf/{child_to}"))
    folder.source("s", "api", f"{site.url}/list", parse_rule=rule("parent", detail=detail))
    expected = Counter(
        (parent["parent"], child.get("child"), leaf.get("leaf"))
        for parent in parents
        for child in children.get(parent["parent_to"]) or [{}]
        for leaf in leaves.get(child.get("child_to")) or [{}]
    )
    for mode in ("due", "replay"):
        assert folder.collect("s", mode=mode).error is None
        assert Counter(folder.rows("SELECT parent, child, leaf FROM sources.s")) == expected
