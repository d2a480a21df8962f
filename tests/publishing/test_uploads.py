import json

import pytest

from seed_assets.publishing import browsing, versions
from seed_assets.publishing.access import Access, access_of, set_access
from seed_assets.publishing.errors import Conflict, Forbidden, Invalid, TooLarge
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
