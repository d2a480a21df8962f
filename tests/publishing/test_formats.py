import json
import zipfile

import polars as pl
import pytest

from seed_assets.errors import SeedError
from seed_assets.publishing import releasing, uploads, versions
from seed_assets.publishing.errors import Invalid
from seed_assets.publishing.origins import origin_at
from seed_assets.publishing.pulling import pull
from tests.support.publishing import goods, write_package

NEWER = "has format 2, from a newer Seed Assets; upgrade"


def from_the_future(content):
    """With a member whose type has changed, as may happen then."""
    stored = json.loads(content)
    assert stored["format_version"] == 1
    return json.dumps(stored | dict.fromkeys(("rows", "status", "meta", "reason"), ((),)) | {"format_version": 2})


def pulled(shop, origin=None):
    return pull(origin_at(origin or str(shop.root), "goods", None), "goods", shop.root / "copy")


@pytest.mark.parametrize(
    "pattern",
    [
        "clean/sources/till/status.json",
        "clean/datasets/goods/status.json",
        "packages/goods/*.deprecated.json",
        "state/versions/goods/held.json",
    ],
)
def test_a_newer_file_is_refused_by_name(shop, pattern):
    shop.publish(goods(10))
    releasing.deprecate(shop.folder.load(), "goods", shop.publish(goods(11)).version)
    shop.publish(goods(1))
    (file,) = shop.root.glob(f"data/{pattern}")
    file.write_text(from_the_future(file.read_text()))
    with pytest.raises(SeedError, match=f"{file.name} {NEWER}"):
        shop.build(goods(2))
        versions.versions_of(shop.root, "goods")


def test_a_newer_file_of_the_archive_is_not_replayed(shop):
    shop.build(goods(1))
    (file,) = shop.root.glob("data/raw/till/*.parquet")
    pl.read_parquet(file.read_bytes()).write_parquet(file, metadata={"format": "2"})
    with pytest.raises(SeedError, match=NEWER):
        shop.folder.collect("till", mode="replay")


@pytest.mark.parametrize("part", ["package", "delta", "listing"])
def test_seed_pull_refuses_a_newer_version_and_keeps_its_copy(shop, site, part):
    shop.publish(goods(3))
    before = pulled(shop).data.read_bytes()
    version = shop.publish(goods(4))
    members, delta = shop.members(version), versions.delta_path(shop.root, version.meta)
    members["meta.json"] = from_the_future(members["meta.json"])
    site.page("/api/datasets/goods/versions", [json.loads(members["meta.json"])])
    if part == "delta":
        delta.write_text(from_the_future(delta.read_text()))
    elif part == "package":
        with zipfile.ZipFile(versions.package_path(shop.root, version.meta), "w") as package:
            for name, content in members.items():
                package.writestr(name, content)
    with pytest.raises(SeedError, match=NEWER):
        pulled(shop, site.url if part == "listing" else None)
    assert (shop.root / "copy/data.json").read_bytes() == before


def test_a_newer_upload_is_refused(shop):
    shop.stock("")
    package = write_package(shop.root / "p.zip", b'[{"n": 1}]', format_version=2)
    with pytest.raises(Invalid, match=f"meta.json {NEWER}"):
        uploads.accept_package(shop.folder.load(), "other", "2025030701", package, team="buyers")
