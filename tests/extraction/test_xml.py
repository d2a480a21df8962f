import pytest

from seed_assets.errors import SourceError
from tests.support.reading import opened, read

SHOP = """<?xml version="1.0"?><shop xmlns="urn:a" xmlns:g="urn:g" zone="Z"><items>
  <item code="007" g:kind="k"><name>a &amp; <![CDATA[<b>]]></name><g:price unit="kg">1.10</g:price>
    <tag>x</tag><tag>y</tag><maker><homeTown>Oslo</homeTown></maker></item>
  <item code="8"><name>b</name><tag>z</tag></item></items></shop>"""


@pytest.mark.parametrize(
    ("field", "values"),
    [
        ("name", ["a & <b>", "b"]),
        ("./name/text()", ["a & <b>", "b"]),
        ("@code", ["007", "8"]),
        ("@g:kind", ["k", None]),
        ("g:price", ["1.10", None]),
        ("h:price[1]", [None, None]),
        ({"selector": "g:price", "attr": "unit"}, ["kg", None]),
        ("tag[2]", ["y", None]),
        ("tag[. = 'x' or . = 'z']", ["x", "z"]),
        ("count(tag) * 4 div 2", ["4", "2"]),
        (".//homeTown", ["Oslo", None]),
        ("/shop/@zone", ["Z", "Z"]),
        ("ancestor::shop/@zone", ["Z", "Z"]),
        ("../item[1]/@code", ["007", "007"]),
        ("../none | @code", ["007", "8"]),
        (["g:price", "name"], ["1.10", "b"]),
        ({"selector": "tag", "all": True}, [["x", "y"], ["z"]]),
    ],
)
def test_xpath_needs_no_namespace_declared(field, values):
    assert read(SHOP, {"v": field}, list_selector="//item") == {"v": values}


@pytest.mark.parametrize("selector", ["item", "items/item", "shop/items/item", "/shop/items/*", "//item[@code]", ()])
def test_records_are_found_however_the_path_starts(selector):
    columns = read(SHOP, {"code": None, "price": None, "maker_home_town": None}, list_selector=selector)
    assert columns == {"code": ["007", "8"], "price": ["1.10", None], "maker_home_town": ["Oslo", None]}


def test_without_fields_every_value_is_taken():
    assert read(SHOP) == {
        "code": ["007", "8"],
        "kind": ["k", None],
        "name": ["a & <b>", "b"],
        "g_price_unit": ["kg", None],
        "g_price": ["1.10", None],
        "tag": ['["x","y"]', "z"],
        "maker_home_town": ["Oslo", None],
    }


@pytest.mark.parametrize("fields", [None, {"id": None}])
@pytest.mark.parametrize("body", ["<r><row><id>1</id></row></r>", "<r><id>1</id></r>", '<rows><row id="1"/></rows>'])
def test_a_page_of_one_has_the_columns_of_a_page_of_many(body, fields):
    assert read(body, fields) == {"id": ["1"]}


@pytest.mark.parametrize(
    ("body", "values"),
    [
        ("<r><a>x</a><i><a>1</a></i><i><a>2</a></i></r>", ["1", "2"]),
        ("<r><i><a>1</a><line><q>1</q></line><line><q>2</q></line></i></r>", ["1"]),
        ("<r><status>ok</status><data><i><a>1</a></i></data></r>", ["1"]),
    ],
)
def test_the_records_are_the_elements_that_have_the_fields(body, values):
    assert read(body, {"a": None}) == {"a": values}


def test_an_empty_list_is_told_from_a_missing_one():
    assert read("<r><n>0</n><items/></r>", {"id": None}, list_selector="//item") == {"id": []}
    assert read("<r/>", {"id": None}) == {"id": []}
    with pytest.raises(SourceError, match=r'"//itme" matches nothing.*items, item'):
        read(SHOP, list_selector="//itme")
    with pytest.raises(SourceError, match="Quota"):
        read("<r><error>Quota</error></r>", list_selector="//item", first=False)


@pytest.mark.parametrize("encoding", ["gbk", "big5", "shift_jis", "utf-16"])
def test_a_declared_encoding_is_used(encoding):
    assert read(f'\n<?xml version="1.0" encoding="{encoding}"?><r><v>中文</v></r>'.encode(encoding))["v"] == ["中文"]


def test_html_habits_are_forgiven():
    body = '<!DOCTYPE r SYSTEM "r.dtd"><r><v>caf&eacute; R&D &x; <![CDATA[&nbsp;]]></v></r>'
    assert read(body) == {"v": ["café R&D &x; &nbsp;"]}


def test_an_entity_that_names_a_file_is_refused(tmp_path):
    (tmp_path / "private").write_text("hidden")
    with pytest.raises(SourceError, match="entities"):
        read(f'<!DOCTYPE r [<!ENTITY e SYSTEM "{(tmp_path / "private").as_uri()}">]><r><v>&e;</v></r>')


@pytest.mark.parametrize(
    ("body", "fields", "message"),
    [
        ('<!DOCTYPE r [<!ENTITY a "aa"><!ENTITY b "&a;&a;">]><r v="&b;"/>', None, "entities"),
        ("<r>\n<v>1</v>\n<v>", None, "cut off.*line 3"),
        ("<x>" * 201 + "</x>" * 201, None, "limits.nesting"),
        ("<x>" * 5000, None, "limits.nesting"),
        ("<Error><Code>AccessDenied</Code></Error>", None, "error message.*AccessDenied"),
        (SHOP, {"v": "tag["}, 'field "v".*not an XPath'),
    ],
    ids=range(6),
)
def test_bad_xml_is_refused(body, fields, message):
    with pytest.raises(SourceError, match=message):
        read(body, fields)


def test_values_of_the_whole_document():
    page = opened('<r xmlns="urn:a"><m><total> 5 </total></m><link rel="next" href="/2"/><next>/3</next></r>')
    assert [page.value("total"), page.value("/r/m/total"), page.value("gone")] == ["5", "5", None]
    assert [page.link("link[@rel='next']"), page.link("next")] == ["/2", "/3"]


def test_a_file_of_very_many_pieces_is_read_to_its_end(tmp_path, monkeypatch):
    monkeypatch.setattr("seed_assets.extraction.decoding.BLOCK_BYTES", 16)
    monkeypatch.setattr("seed_assets.extraction.xml.page._RECORDS_AT_ONCE", 1)
    (tmp_path / "large").write_text("<r>" + "".join(f"<v>{n}</v>" for n in range(1000)) + "</r>")
    assert read(tmp_path / "large", list_selector="v") == {"value": [str(n) for n in range(1000)]}


@pytest.mark.parametrize("selector", ["//item", "group/item", "/r/*/*"])
@pytest.mark.parametrize("block", [50, 333, 4000])
def test_a_large_file_is_read_in_pieces(tmp_path, monkeypatch, selector, block):
    monkeypatch.setattr("seed_assets.extraction.decoding.BLOCK_BYTES", block)
    groups = (f'<group n="{g}">' + "".join(f"<item><v>{n}é</v></item>" for n in range(60)) + "</group>" for g in "abc")
    text = f'<r xmlns="urn:a"><about>x</about>{"".join(groups)}</r>'
    (tmp_path / "large").write_bytes(text.encode())
    options = {"fields": {"v": None, "group": "../@n"}, "list_selector": selector}
    assert read(tmp_path / "large", limits={"reply_bytes": 100}, **options) == read(text, **options)
    (tmp_path / "large").write_bytes(text.encode()[:-20])
    with pytest.raises(SourceError, match="cut off"):
        read(tmp_path / "large", **options)
