import json
from datetime import date
from decimal import Decimal

import pytest

from seed_assets.drafting import adding
from seed_assets.drafting.html.records import weigh
from seed_assets.errors import SourceError
from seed_assets.extraction.html.tree import parse_page
from tests.support import shop
from tests.support.site import Answer


def test_cards_are_told_from_longer_menus_and_get_named_typed_fields(add, collected, site):
    config = add(site.page("/", shop.cards(range(8))))
    assert (config["parse_rule"]["list_selector"], config["key"]) == ("article.product", "link")
    assert collected("title, link, image, price, reviews, tag, badge", "WHERE reviews = 5") == [
        (shop.name(4), f"{site.url}/p/4", f"{site.url}/i/4.jpg", Decimal("5.5"), 5, ["home", "gift"], "Sale")
    ]
    assert len(config["parse_rule"]["fields"]) <= 8


def test_cards_in_the_rows_of_a_grid_are_one_list(add, collected, site):
    rows = "".join(f'<div class="row">{"".join(map(shop.card, range(n, n + 3)))}</div>' for n in (0, 3, 6, 9))
    add(site.page("/", shop.page(rows)))
    assert collected() == [(12,)]


def test_a_list_with_no_classes_is_told_from_a_menu_with_none(add, collected, site):
    menu = "".join(f'<li><a href="/{n}">栏目{n}</a></li>' for n in range(25))
    items = "".join(
        f'<li><a href="/n/{n}">关于第{n}期项目的公告</a><span>[2024-03-{n + 10}]</span></li>' for n in range(6)
    )
    add(site.page("/", f"<div><ul>{menu}</ul></div><div><ul>{items}</ul></div>"))
    assert collected("count(*), min(title), max(date)") == [(6, "关于第0期项目的公告", date(2024, 3, 15))]


@pytest.mark.parametrize(
    ("around", "record"),
    [
        ("<dl>{}</dl>", '<dt><a href="/{n}">{name}</a></dt><dd>Made in workshop {name}</dd>'),
        (
            "<table>{}</table>",
            '<tr class="story"><td><a href="/{n}">{name}</a></td></tr>'
            '<tr><td class="description">Made in workshop {name}</td></tr>',
        ),
    ],
)
def test_what_follows_each_record_belongs_to_it(add, collected, site, around, record):
    add(site.page("/", shop.page(around.format("".join(record.format(n=n, name=shop.name(n)) for n in range(7))))))
    assert collected("count(*)", "WHERE description = 'Made in workshop ' || title") == [(7,)]


def test_generated_class_names_are_not_relied_on(add, collected, site):
    def page(build):
        card = '<div class="Card_root__{b} sc-{b}"><b class="Card_name__{b}">{name}</b>'
        card += '<i class="Card_price__{b}">${n}</i></div>'
        return shop.page("".join(card.format(b=build, name=shop.name(n), n=n) for n in range(6)))

    add(site.page("/", page("x7Kq2")))
    site.page("/", page("Zp01a"))
    assert collected("count(name), sum(price)") == [(6, 15)]


def test_a_table_is_read_by_its_header_with_the_link_of_each_row(add, collected, site):
    rows = "".join(f'<tr><td><a href="/{n}">{shop.name(n)}</a><td>{n + 10}.03.2024<td>1.20{n},5' for n in range(6))
    config = add(site.page("/", shop.page(f"<table id=stock><tr><th>Item<th>Sold on<th>Sum{rows}</table>")))
    assert (config["source_type"], config["parse_rule"]["list_selector"]) == ("web_table", "#stock")
    assert config["parse_rule"]["fields"][1:3] == [
        {"name": "sold_on", "type": "date", "format": "%d.%m.%Y"},
        {"name": "sum", "type": "float", "decimal_mark": ","},
    ]
    assert collected("min(sold_on), max(sum), count(link)") == [(date(2024, 3, 10), 1205.5, 6)]


def test_a_table_of_links_with_no_header_keeps_its_first_row(add, collected, site):
    rows = "".join(f'<tr><td><a href="/{n}">{shop.name(n)}</a><td>2024-03-{n + 10}' for n in range(6))
    add(site.page("/", shop.page(f"<table>{rows}</table>")))
    assert collected("count(title), count(date)") == [(6, 6)]


@pytest.mark.parametrize(
    "script",
    [
        '<script id="__NEXT_DATA__" type="application/json">{}</script>',
        "<script>var a = 1; window.__STATE__ = {}; start()</script>",
    ],
)
def test_json_in_a_script_is_found(add, collected, site, script):
    state = {"props": {"items": [{"id": n, "title": shop.name(n), "price": {"net": n + 0.5}} for n in range(9)]}}
    config = add(site.page("/", shop.page(script.replace("{}", json.dumps(state)))))
    assert config["parse_rule"]["list_selector"] == "props.items"
    assert collected("count(*), max(price_net)") == [(9, 8.5)]


@pytest.mark.parametrize(
    "link",
    [
        '<a rel="next" href="?page={n}">go</a>',
        '<ul class="pager"><li class="next"><a href="?page={n}">on</a></li></ul>',
        '<a href="?page=1">First</a> <a href="?page={n}">Next »</a>',
        '<a href="?page={n}">下一页</a>',
        '<a href="?page=1">1</a><a href="?page=2">2</a><a href="?page=3">3</a>',
    ],
)
def test_paging_is_confirmed_and_then_followed_to_the_end(add, collected, site, link):
    def serve(visit):
        number = int(visit.query.get("page", 1))
        numbers = range(5 * number - 5, 5 * number)
        return shop.cards(numbers, link.format(n=number + 1) * (number < 3)) if number < 4 else Answer("", 404)

    add(site.page("/list", serve))
    assert [visit.target for visit in site.visits_to("/list")] == ["/list", "/list?page=2"]
    assert collected() == [(15,)]


def test_a_next_link_that_brings_nothing_new_is_not_followed(add, collected, site, folder):
    assert add(site.page("/", shop.cards(range(5), '<a href="?p=2">Next</a>')))["paginate"] == "none"
    assert "repeats the records" in (folder.root / adding.path_of("drafted")).read_text()
    assert collected() == [(5,)]


@pytest.mark.parametrize("way", ["link", "redirect", "saved"])
def test_no_link_is_followed_to_another_origin(add, collected, site, other_site, folder, way):
    elsewhere = other_site.page("/2", shop.cards(range(5, 10)))
    site.page("/on", Answer(status=302, headers={"Location": elsewhere}))
    page = shop.cards(range(5), f'<a rel="next" href="{"/on" if way == "redirect" else elsewhere}">Next</a>')
    add(folder.write("saved.html", page) if way == "saved" else site.page("/", page))
    assert collected() == [(5,)]
    assert other_site.visits == []


def test_a_link_that_records_share_is_no_key(add, collected, site):
    quote = '<div class="quote"><p class="text">Saying number {n} is wise</p><a href="/by/{by}">Author {by}</a></div>'
    config = add(site.page("/", shop.page("".join(quote.format(n=n, by=n % 5) for n in range(8)))))
    assert "key" not in config
    assert collected() == collected() == [(8,)]


def test_robots_txt_is_obeyed(add, site):
    site.page("/robots.txt", b"User-agent: *\nDisallow: /private")
    url = site.page("/private", [{"id": 1}])
    with pytest.raises(SourceError, match=r"robots\.txt.*--api"):
        add(url)
    assert site.visits_to("/private") == []
    assert add(url, is_api=True)["source_type"] == "api"


def test_a_page_with_only_menus_is_described_and_one_can_be_picked(add, collected, site, folder):
    url = site.page("/", shop.page("<p>Closed for the winter.</p>"))
    with pytest.raises(SourceError, match=r'(?s)titled "Shop".*--pick 1 .*menus'):
        add(url)
    assert not (folder.root / "config").exists()
    add(url, pick=1)
    assert collected()[0][0] > 1


def test_an_empty_shell_is_said_to_be_drawn_by_a_script(add, site):
    with pytest.raises(SourceError, match="render: true"):
        add(site.page("/", '<html><div id="app"></div><script src="app.js"></script>'))


def test_spacers_are_no_records_and_a_bare_date_is_a_field(add, collected, site):
    item = '<li><a href="/{n}">{name}</a> 2024-03-1{n}</li>'
    items = (item.format(n=n, name=shop.name(n)) + '<li class="line"></li>' * (n % 3 == 2) for n in range(9))
    add(site.page("/", shop.page(f"<ul>{''.join(items)}</ul>")))
    assert collected("count(*), min(title), max(date)") == [(9, shop.name(6), date(2024, 3, 18))]


def test_a_table_of_values_with_no_header_keeps_its_first_row(add, collected, site):
    add(site.page("/", shop.page(f"<table>{''.join(f'<tr><td>{shop.name(n)}<td>{n}.5' for n in range(6))}</table>")))
    assert collected("count(*), sum(column_2)") == [(6, 18)]


def test_labels_name_their_values(add, collected, site):
    job = '<div class="job"><h2>{name}</h2><dl><dt>Town</dt><dd>Town {name}</dd>'
    job += "{pay}<dt>Hours</dt><dd>{n}</dd></dl></div>"
    jobs = (job.format(n=n + 20, name=shop.name(n), pay=f"<dt>Pay</dt><dd>€{n}</dd>" * (n % 2)) for n in range(8))
    add(site.page("/", shop.page("".join(jobs))))
    assert collected("count(town), sum(pay), min(hours)") == [(8, 16, 20)]


def test_an_article_is_no_list(add, site):
    paragraphs = "".join(f"<p>{'A long sentence about lamps. ' * 9} Part {n}.</p>" for n in range(8))
    more = "".join(f'<li><a href="/{n}">Also read about the {shop.name(n)}</a></li>' for n in range(4))
    with pytest.raises(SourceError, match="mainly an article"):
        add(site.page("/", f"<html><body><div>{paragraphs}</div><ul>{more}</ul>"))


def test_words_that_only_introduce_a_value_are_no_field_and_a_code_is_no_number(add, collected, site):
    post = '<li class="post"><h2>{name}</h2><p>by <a class="author">Writer {name}</a></p>'
    post += '<span class="host">s{n}.org</span></li>'
    config = add(site.page("/", shop.page("".join(post.format(n=n, name=shop.name(n)) for n in range(6)))))
    assert [field["name"] for field in config["parse_rule"]["fields"]] == ["title", "author", "host"]
    assert collected("min(host)") == [("s0.org",)]


def test_linked_data_is_told_from_its_breadcrumbs(add, collected, site):
    def script(kind, count):
        items = [{"@type": "ListItem", "position": n, "name": shop.name(n)} for n in range(count)]
        return f'<script type="application/ld+json">{json.dumps({"@type": kind, "itemListElement": items})}</script>'

    add(site.page("/", f"<html>{script('ItemList', 3)}{script('BreadcrumbList', 4)}"))
    assert collected() == [(3,)]


NOTICE = '<li><a href="/{n}">Notice about {name}</a> <span class="date">2024-03-{day}</span></li>'


def notices(numbers):
    return [NOTICE.format(n=n, name=shop.name(n), day=n + 10) for n in numbers]


@pytest.mark.parametrize(
    "spacer",
    ["<li></li>", "<li> </li>", "<li><hr></li>", "<li class=gap>&nbsp;</li>", "<li class=list-header>May</li>"],
)
def test_leaving_out_spacers_loses_no_record_that_lacks_a_link(add, collected, folder, site, spacer):
    items = "".join([*notices(range(4)), spacer, *notices(range(4, 8))])
    add(site.page("/", shop.page(f"<ul id=news>{items}</ul>")))
    assert collected() == [(8,)]
    site.page("/", shop.page(f'<ul id=news>{items}<li><span class="date">2024-04-01</span></li></ul>'))
    assert folder.collect("drafted").rows == 9


def test_a_short_record_with_no_link_is_a_row(add, collected, site):
    items = "".join([*notices(range(7)), '<li><span class="date">2024-04-01</span></li>'])
    add(site.page("/", shop.page(f"<ul id=news>{items}</ul>")))
    assert collected("count(*), max(date)") == [(8, date(2024, 4, 1))]


def test_rows_that_take_turns_at_two_classes_are_one_list(add, collected, site):
    row = '<div class="row{turn}"><h3><a href="/{n}">{name}</a></h3><p class="price">${n}.00</p></div>'
    add(site.page("/", shop.page("".join(row.format(turn=n % 2, n=n, name=shop.name(n)) for n in range(9)))))
    assert collected("count(*), sum(price)") == [(9, 36)]


def test_items_under_several_headings_are_one_list(add, collected, site):
    parts = (f"<section><h2>Part {n}</h2><ul>{''.join(notices(range(n, n + 4)))}</ul></section>" for n in (0, 4, 8))
    add(site.page("/", shop.page("".join(parts))))
    assert collected("count(*), count(DISTINCT date)") == [(12, 12)]


def test_rows_that_come_without_their_table_are_drafted(add, collected, site):
    add(site.page("/", "<tr><th>name<th>price" + "".join(f"<tr><td>{shop.name(n)}<td>{n}" for n in range(9))))
    assert collected("count(*), sum(price)") == [(9, 36)]


def test_comments_do_not_change_how_a_list_is_weighed():
    def weight(filler):
        items = (f"<li>{filler * n}<h3>{shop.name(n)}</h3><time>2024-03-0{n + 1}</time>" for n in range(9))
        return weigh(parse_page("".join(items)).select("li"))

    assert weight("<!-- -->" * 20) == weight("")
