import pytest
import yaml

from seed_assets.drafting.repair import repairing
from seed_assets.drafting.repair.editing import edited
from tests.support import shop
from tests.support.folder import fields

OLD = '<li><b>item {n}</b><i class="price">{price}</i></li>'
RULE = {"list_selector": "li", "fields": fields(name={"selector": "b"}, price={"selector": ".price", "type": "int"})}


def listing(record, numbers):
    return "".join(record.format(n=n, price=n * 7, other=n * 9 + 1) for n in numbers)


def repair(folder, id="shop"):
    project = folder.load()
    changes = repairing.examine(project, project.sources[id])
    repairing.write(project, project.sources[id], changes)
    return {change.subject: change.verdict.selectors for change in changes}


def assert_both_designs_are_read(folder, count=20):
    for mode in ("due", "replay"):
        result = folder.collect("shop", mode=mode)
        assert result.status == "ok"
        assert all(warning.startswith("new field") for warning in result.warnings)
        assert folder.rows("SELECT name, price FROM sources.shop ORDER BY price") == [
            (f"item {n}", n * 7) for n in range(count)
        ]


@pytest.mark.parametrize(
    "new",
    [
        listing('<div class="card"><h3>item {n}</h3><s>{other}</s><em>{price}</em></div>', range(5, 20)),
        listing('<li><b>item {n}</b><i class="cost">${price}.00</i></li>', range(5, 20)),
        listing(
            '<div class="card"><b>New</b><h3>item {n}</h3><i class="price">{other}</i><i>{price}</i></div>',
            range(5, 20),
        ),
        listing('<li><b>item {n}</b><i class="price">{other}</i><u>{price}</u></li>', range(5, 20)),
        shop.page(listing('<p class="row"><span>item {n}</span><span>{price}</span></p>', range(5, 20))),
        shop.page(f'<ol class="all">{listing("<li><h3>item {n}</h3><em>{price}</em></li>", range(5, 20))}</ol>'),
    ],
    ids=[
        "all new",
        "respelled",
        "old selectors find other things",
        "one field misleads",
        "old list finds the menu",
        "menu and list",
    ],
)
def test_a_list_is_mended_so_that_both_designs_are_read(folder, site, new):
    folder.source("shop", "web_list", site.page("/", listing(OLD, range(15))), key="name", parse_rule=RULE)
    folder.collect("shop")
    site.page("/", new)
    assert all(repair(folder).values())
    assert_both_designs_are_read(folder)
    assert repair(folder) == {}


def test_changed_values_need_no_repair_and_lost_ones_are_not_guessed(folder, site):
    folder.source("shop", "web_list", site.page("/", listing(OLD, range(15))), key="name", parse_rule=RULE)
    folder.collect("shop")
    site.page("/", listing(OLD.replace("{price}", "{other}"), range(15)))
    assert repair(folder) == {}
    site.page("/", listing("<li><b>item {n}</b><u>{other}</u></li>", range(15)))
    assert repair(folder) == {"price": None}
    site.page("/", "<p>Back soon</p>")
    assert repair(folder) == {"list_selector": None}


def test_renamed_columns_are_found(folder, site):
    def table(header, row, numbers):
        return f"<table><tr>{header}{listing(row, numbers)}</table>"

    url = site.page("/", table("<th>Name<th>Price", "<tr><td>item {n}<td>{price}", range(15)))
    folder.source(
        "shop", "web_table", url, key="name", mode="merge", parse_rule={"fields": fields(name={}, price="int")}
    )
    folder.collect("shop")
    site.page("/", table("<th>Was<th>Cost (£)<th>Article", "<tr><td>{other}<td>{price}<td>item {n}", range(5, 20)))
    assert repair(folder) == {"name": ("name", "Article"), "price": ("price", "Cost (£)")}
    assert_both_designs_are_read(folder)


def test_moved_json_keys_are_found(folder, site):
    url = site.page("/", {"items": [{"Name": f"item {n}", "price": n * 7} for n in range(15)]})
    rule = {"list_selector": "items", "fields": ["name", {"name": "price", "type": "int"}]}
    folder.source("shop", "api", url, key="name", mode="merge", parse_rule=rule)
    folder.collect("shop")
    site.page("/", {"data": {"all": [{"title": f"item {n}", "price": {"net": n * 7, "tax": 1}} for n in range(5, 20)]}})
    assert all(repair(folder).values())
    assert_both_designs_are_read(folder)


def test_a_detail_page_is_mended(folder, site):
    def publish(design, count):
        for n in range(count):
            site.page(f"/{n}", shop.page(listing(design, [n])))
        return site.page("/", listing('<li><a href="/{n}">item {n}</a></li>', range(count - 5, count)))

    detail = {"url": "{link}", "fields": fields(price={"selector": ".price", "type": "int"})}
    rule = {"list_selector": "li", "fields": fields(name={"selector": "a"}, link={"selector": "a", "attr": "href"})}
    url = publish('<p class="price">{price}</p>', 5)
    folder.source("shop", "web_list", url, key="name", parse_rule=rule | {"detail": detail})
    folder.collect("shop")
    publish("<table><tr><th>Was<td>{other}<tr><th>Now<td>{price}</table>", 7)
    assert repair(folder) == {"detail.price": (".price", 'th:contains("Now") + td')}
    assert_both_designs_are_read(folder, 7)


def test_a_next_link_that_moved_is_found(folder, site):
    url = site.page("/", listing(OLD, range(10)) + '<a class="more" href="/2">on</a>')
    site.page("/2", listing(OLD, range(10, 15)))
    paginate = {"type": "next_url", "selector": ".more"}
    folder.source("shop", "web_list", url, key="name", parse_rule=RULE, paginate=paginate)
    folder.collect("shop")
    site.page("/", listing(OLD, range(10)) + '<a rel="next" href="/2">on</a>')
    site.page("/2", listing(OLD, range(10, 20)))
    assert repair(folder) == {"paginate.selector": ("a[rel~=next]",)}
    assert_both_designs_are_read(folder)


@pytest.mark.parametrize("end", ["\n", "\r\n"])
@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("- {name: é, selector: a}  # why", "- {name: é, selector: [a, b]}  # why"),
        ("- name: x\n  selector: 'a'  # why\n  type: int", "- name: x\n  selector: ['a', b]  # why\n  type: int"),
        ("- name: x  # why\n  type: int", "- name: x  # why\n  selector: [a, b]\n  type: int"),
        ("- {name: x, type: int}", "- {name: x, selector: [a, b], type: int}"),
        ("- x  # why", "- {name: x, selector: [a, b]}  # why"),
        ("- selector: [ a ]", "- selector: [ a, b ]"),
        ("- selector:\n  - a  # why\n  name: x", "- selector:\n  - a  # why\n  - b\n  name: x"),
        ("- selector:\n    - b  # why", "- selector:\n    - a\n    - b  # why"),
        ("- selector: >-\n    a\n  name: x", "- selector: [a, b]\n  name: x"),
    ],
)
def test_an_edit_keeps_comments_and_layout(before, after, end):
    def whole(field):
        return f"# 价格\nfields:\n{field}\n\n# end\n".replace("\n", end)

    assert edited(whole(before), ("fields", 0, "selector"), ["a", "b"]) == whole(after)
    assert yaml.safe_load(whole(after))["fields"][0]["selector"] == ["a", "b"]


def test_the_command_shows_its_evidence_and_writes_only_when_told(folder, site):
    folder.source("shop", "web_list", site.page("/", listing(OLD, range(15))), key="name", parse_rule=RULE)
    folder.collect("shop")
    site.page("/", listing("<li><b>item {n}</b><em>{price}</em></li>", range(5, 20)))
    path = folder.root / "config/sources/shop.yaml"
    before = path.read_text()
    assert "same value in 10 of 10" in folder.seed("repair", "shop").stdout
    assert path.read_text() == before
    folder.seed("repair", "shop", "--write")
    assert path.read_text() == before.replace("selector: .price", "selector: [.price, em]")


def test_a_source_without_fields_has_its_list_found(folder, site):
    rows = [{"name": f"item {n}", "price": n * 7} for n in range(20)]
    url = site.page("/", {"items": rows[:15]})
    folder.source("shop", "api", url, key="name", mode="merge", parse_rule={"list_selector": "items"})
    folder.collect("shop")
    site.page("/", {"data": {"all": rows[5:]}})
    assert repair(folder) == {"list_selector": ("items", "data.all")}
    assert_both_designs_are_read(folder)


def test_a_drafted_source_outlasts_two_redesigns(add, collected, folder, site):
    add(site.page("/", shop.cards(range(8))))
    collected()
    second = {"article": "section", "product": "tile", "h3": "h2", '"price"': '"cost"', '"tag"': '"chip"'}
    third = {"article": "div", "product": "hit", "h3": "h4", '"price"': '"amount"', 'reviews">': 'votes">'}
    for design, numbers in ((second, range(3, 12)), (third, range(7, 16))):
        page = shop.cards(numbers)
        for old, new in design.items():
            page = page.replace(old, new)
        site.page("/", page)
        assert all(repair(folder, "drafted").values())
        collected()
    assert folder.collect("drafted", mode="replay").warnings == ()
    assert collected("count(title), count(price), count(tag), sum(reviews), count(badge)") == [(16, 16, 16, 136, 4)]


def test_a_list_that_became_a_table_is_mended(folder, site):
    folder.source("shop", "web_list", site.page("/", listing(OLD, range(15))), key="name", parse_rule=RULE)
    folder.collect("shop")
    rows = listing("<tr><td>{other}<td>item {n}<td>{price}", range(5, 20))
    site.page("/", f"<table><tr><th>Stock<th>Item<th>Price{rows}</table>")
    assert all(repair(folder).values())
    assert_both_designs_are_read(folder)
