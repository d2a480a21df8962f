import json

import pytest

from seed_assets.errors import SeedError
from seed_assets.publishing import releasing, versions
from seed_assets.publishing.origins import origin_at
from seed_assets.publishing.pulling import pull
from tests.support.publishing import goods, write_package
from tests.support.site import Answer


def pulled(shop, place=None, token=None, version="latest"):
    return pull(origin_at(place or str(shop.root), "goods", token), "goods", shop.root / "copy", version)


def serve(shop, site):
    def guarded(content):
        return lambda visit: content if visit.headers["Authorization"] == "Bearer sesame" else Answer("who?", 401)

    found, base = versions.versions_of(shop.root, "goods"), "/api/datasets/goods/versions"
    site.page(base, guarded([version.listing() for version in found]))
    for file in versions.folder_of(shop.root, "goods").iterdir():
        part = "download" if file.suffix == ".zip" else "delta"
        site.page(f"{base}/{file.name[6:16]}/{part}", guarded(file.read_bytes()))


@pytest.mark.parametrize("format", ["json", "jsonl", "csv", "parquet"])
def test_a_copy_is_kept_current_by_deltas(shop, format):
    shop.publish(goods(4), publish={"format": format})
    assert pulled(shop).downloaded
    shop.publish(goods(5, price=2))
    last = shop.publish(goods(3) + "7,=sum,\n")
    now = pulled(shop)
    assert (now.deltas, now.downloaded) == (2, False)
    assert now.data.read_bytes() == shop.members(last)[f"data.{format}"]
    assert json.loads((shop.root / "copy/meta.json").read_text())["version"] == last.version
    assert (pulled(shop).deltas, pulled(shop).downloaded) == (0, False)


def test_a_server_is_asked_with_the_token_and_a_held_version_is_passed_over(shop, site):
    shop.publish(goods(9))
    serve(shop, site)
    with pytest.raises(SeedError, match="401; give a valid token"):
        pulled(shop, site.url)
    pulled(shop, site.url, "sesame")
    second = shop.publish(goods(10))
    shop.publish(goods(1))
    serve(shop, site)
    assert pulled(shop, site.url, "sesame").meta == second.meta
    assert site.visits[-1].path.endswith(f"{second.version}/delta")


def test_a_wrong_delta_an_edited_copy_and_a_retraction_each_lead_to_a_whole_download(shop):
    first = shop.publish(goods(2))
    pulled(shop)
    second = shop.publish(goods(3))
    delta = versions.delta_path(shop.root, second.meta)
    delta.write_text(delta.read_text().replace("item 2", "item X"))
    assert "checksum" in pulled(shop).note
    (shop.root / "copy/data.json").write_text("[]")
    assert pulled(shop).data.read_bytes() == shop.members(second)["data.json"]
    releasing.deprecate(shop.folder.load(), "goods", second.version)
    assert pulled(shop).data.read_bytes() == shop.members(first)["data.json"]


def test_a_package_with_a_wrong_checksum_changes_nothing(shop):
    shop.publish(goods(2))
    before = pulled(shop).data.read_bytes()
    second = shop.publish(goods(3))
    versions.delta_path(shop.root, second.meta).unlink()
    stated = {"resource_id": "goods", "version": second.version, "sha256": second.meta.sha256}
    write_package(versions.package_path(shop.root, second.meta), b"[]", **stated)
    with pytest.raises(SeedError, match="wrong checksum"):
        pulled(shop)
    assert (shop.root / "copy/data.json").read_bytes() == before


def test_a_file_of_the_users_own_is_not_overwritten(shop):
    shop.publish(goods(2))
    shop.folder.write("copy/data.json", "mine")
    with pytest.raises(SeedError, match="not put there by seed pull"):
        pulled(shop)


@pytest.mark.parametrize("format", ["json", "csv", "parquet"])
def test_what_only_sql_can_make_survives_a_delta(shop, format):
    query = "SELECT id, {'n': [name], 'at': TIMESTAMP '2025-01-01 08:00'} AS s, to_days(id::INT) AS i FROM sources.till"
    shop.folder.dataset("goods", sql=query, publish={"format": format})
    for count in (2, 3):
        shop.folder.csv("till", "id,name,price\n" + goods(count))
        shop.folder.collect("till")
        assert shop.ship(), shop.error
        now = pulled(shop)
    assert (now.deltas, now.meta.rows) == (1, 3)
