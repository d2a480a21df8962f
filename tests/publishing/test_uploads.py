import json

import pytest

from seed_assets.publishing import browsing, versions
from seed_assets.publishing.access import Access, access_of, set_access
from seed_assets.publishing.errors import Conflict, Forbidden, Invalid, TooLarge
from seed_assets.publishing.meta import Changes
from seed_assets.publishing.uploads import accept_package, inbox_file
from tests.support.publishing import goods, write_package

ROWS = b'[{"id": 0, "name": "item 0", "price": 7}]'


def accept(shop, package, name="goods", version="2999.03.07", team="buyers", **more):
    return accept_package(shop.folder.load(), name, version, package, team=team, **more)


def test_an_upload_takes_the_posted_version_and_gets_a_delta(shop):
    first = shop.publish(goods(2))
    made = accept(shop, write_package(shop.root / "up.zip", ROWS, version="1"))
    assert json.loads(shop.members(made)["meta.json"])["version"] == "2999030701"
    assert shop.members(made)["data.json"] == ROWS and made.meta.previous_version == first.version
    assert shop.delta(made)["changed"] == [{"key": {"id": 0}, "fields": {"price": 7}}]
    assert shop.ship() is None
    assert shop.publish(goods(3)).version == "2999030702"


@pytest.mark.parametrize(
    ("name", "data"),
    [("data.csv", b"code,day\n007,2025-01-31\n"), ("data.jsonl", b'{"code":"007","day":"2025-01-31"}\n')],
)
def test_a_new_name_needs_no_yaml_and_belongs_to_its_first_publisher(shop, name, data):
    shop.stock("")
    package = write_package(shop.root / "up.zip", data, name)
    made = accept(shop, package, "codes", team="lab", visible_scope=["sales"])
    assert browsing.preview(shop.folder.load(), made) == [{"code": "007", "day": "2025-01-31"}]
    assert access_of(shop.folder.load(), "codes") == Access("lab", ("sales",))
    with pytest.raises(Forbidden):
        accept(shop, package, "codes", "2999030702", team="sales")


@pytest.mark.parametrize(
    ("package", "posted", "error", "words"),
    [
        ({}, {"version": "2001010101"}, Conflict, "not above"),
        ({}, {"version": "soon"}, Invalid, "not a version"),
        ({}, {"name": "../goods"}, Invalid, "cannot be the name"),
        ({}, {"name": "Goods"}, Conflict, "only in case"),
        ({}, {"team": "sales"}, Forbidden, "owns goods"),
        ({"sha256": "0" * 64}, {}, Invalid, "wrong checksum"),
        ({"more": ["../evil"]}, {}, Invalid, "holds only"),
        ({"name": "sub/data.json"}, {}, Invalid, "holds only"),
        ({"data": b"[{"}, {}, Invalid, "cannot be read"),
        ({"data": b'[{"id": 1}, {"id": 1}]'}, {}, Invalid, "repeated"),
        ({"data": b'[{"id": 1, "ID": 2}]'}, {}, Invalid, "differ only in case"),
        ({"collected_to": "0001-01-01T00:00+14:00"}, {}, Invalid, "out of range"),
        ({"quality_score": 85}, {}, Invalid, "from 0 to 1"),
        ({"fields": "none"}, {}, Invalid, "meta.json cannot be read"),
        ({"fields": [{"name": "id", "sql_type": "INT); SELECT (1"}]}, {}, Invalid, "meta.json cannot be read"),
        ({"data": b" " * 40_000_000}, {}, TooLarge, "inflates"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_upload_is_refused_and_changes_nothing(shop, package, posted, error, words):
    shop.publish(goods(2))
    before = sorted(versions.packages_dir(shop.root).rglob("*"))
    with pytest.raises(error, match=words):
        accept(shop, write_package(shop.root / "up.zip", **{"data": ROWS} | package), visible_scope=["all"], **posted)
    assert sorted(versions.packages_dir(shop.root).rglob("*")) == before
    assert access_of(shop.folder.load(), "goods").visible_scope == ("sales",)


def test_a_cut_off_or_oversized_file_is_refused(shop):
    shop.stock("")
    package = write_package(shop.root / "up.zip", ROWS)
    for damaged in (package.read_bytes()[:-30], package.read_bytes()[20:], b""):
        with pytest.raises(Invalid, match="not a sound zip"):
            accept(shop, shop.root / shop.folder.write("cut.zip", damaged))
    shop.settings(limits={"upload_bytes": "100"})
    with pytest.raises(TooLarge, match="upload_bytes"):
        accept(shop, package)


def test_a_posted_path_must_stay_in_the_inbox(shop):
    inside, outside = write_package(shop.root / "data/inbox/a.zip", ROWS), write_package(shop.root / "b.zip", ROWS)
    (shop.root / "data/inbox/link.zip").symlink_to(outside)
    assert {inbox_file(shop.root, path) for path in ("a.zip", "data/inbox/a.zip", str(inside))} == {inside}
    for path in ("b.zip", str(outside), "data/inbox/../../b.zip", "link.zip", "", "a\0"):
        with pytest.raises(Invalid):
            inbox_file(shop.root, path)


def test_a_grant_holds_until_the_yaml_says_otherwise(shop):
    shop.publish(goods(1))
    set_access(shop.folder.load(), "goods", visible_scope=["press"])
    shop.publish(goods(2))
    assert access_of(shop.folder.load(), "goods") == Access("buyers", ("press",))
    shop.publish(goods(2), publish={"owner": "buyers"})
    assert access_of(shop.folder.load(), "goods") == Access("buyers")
    shop.publish(goods(2), publish={"owner": "buyers", "visible_scope": ["sales"]})
    assert access_of(shop.folder.load(), "goods") == Access("buyers", ("sales",))


@pytest.mark.parametrize(
    ("stated", "value"),
    [
        ({"type": "int"}, 3.5),
        ({"type": "int"}, "007"),
        ({"type": "string"}, 3),
        ({"sql_type": "DECIMAL(38,1)"}, 3.25),
        ({"type": "date"}, "2025-01-31T08:30:00"),
        ({}, {"at": "2025-01-31T08:30:00+08:00", "days": ["01-02-2025"]}),
    ],
)
def test_an_uploads_delta_holds_the_values_of_its_data_whatever_type_is_stated(shop, stated, value):
    shop.publish(goods(1))
    row = {"id": 1, "name": "new", "price": value}
    package = write_package(shop.root / "up.zip", json.dumps([row]).encode(), fields=[{"name": "price"} | stated])
    assert shop.delta(accept(shop, package))["added"] == [row]


@pytest.mark.parametrize("format", ["json", "jsonl", "csv"])
def test_a_package_made_here_keeps_its_types_when_it_is_uploaded(shop, format):
    shop.fields = {"id": "int", "cost": "decimal", "rate": "float", "day": "date", "at": "datetime", "code": "string"}
    made = shop.publish("1,0.10,0.1,2025-01-31,2025-01-31 08:30,007\n2,,,,,\n", publish={"format": format})
    again = accept(shop, versions.package_path(shop.root, made.meta), admin=True)
    assert (again.meta.fields, again.meta.changes) == (made.meta.fields, Changes())


@pytest.mark.parametrize("fields", [["id", "price"], {"id": "int", "price": "int"}, None])
def test_a_meta_json_may_be_written_by_hand(shop, fields):
    shop.stock("")
    stated = {"fields": fields, "key": "id", "tags": "food", "version": 1, "collected_to": "2025-01-31"}
    meta = accept(shop, write_package(shop.root / "up.zip", ROWS, **stated)).meta
    assert (meta.key, meta.tags, meta.types["price"]) == (("id",), ("food",), "BIGINT")
    assert meta.collected_to.isoformat() == "2025-01-31T00:00:00+00:00"
