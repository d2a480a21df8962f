import json
import re
import subprocess

import pytest

from seed_assets.errors import SeedError
from seed_assets.publishing import releasing, versions
from seed_assets.publishing.origins import origin_at
from seed_assets.publishing.pulling import pull
from seed_assets.server import tokens
from tests.support.folder import BIN, Folder
from tests.support.publishing import goods, write_package


def pulled(shop, place=None, token=None, version="latest"):
    return pull(origin_at(place or str(shop.root), "goods", token), "goods", shop.root / "copy", version)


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


def test_seed_pull_follows_a_dataset_on_seed_serve(shop, tmp_path_factory, monkeypatch):
    def pull_with(token, *words, status=0):
        done = consumer.seed("pull", "goods", "--from", url, "--token", token, *words, status=status)
        return done.stdout + done.stderr

    consumer = Folder(tmp_path_factory.mktemp("consumer"))
    monkeypatch.setenv("NETRC", str(consumer.root / consumer.write("netrc", "default login ann password other")))
    first = shop.publish(goods(9))
    owner, stranger = (tokens.create(shop.root, team, team, "reader", 600)[1] for team in ("buyers", "press"))
    command = [BIN / "seed", "serve", "--port", "0"]
    with subprocess.Popen(command, cwd=shop.root, env=consumer.env, stderr=subprocess.PIPE, text=True) as server:
        try:
            url = re.search(r"http://127\.0\.0\.1:\d+", server.stderr.readline())[0]
            with pytest.raises(SeedError, match="401; give a valid token"):
                pulled(shop, url)
            with pytest.raises(SeedError, match="may not see goods"):
                pulled(shop, url, stranger)
            assert "downloaded whole" in pull_with(owner)
            second = shop.publish(goods(10, price=2))
            assert shop.publish(goods(1)).state == "held"
            assert f"updated from {first.version} by 1 delta" in pull_with(owner)
            assert (consumer.root / "goods/data.json").read_bytes() == shop.members(second)["data.json"]
            releasing.deprecate(shop.folder.load(), "goods", second.version)
            assert "has deprecated" in pull_with(owner, "--version", second.version)
            assert pulled(shop, url, owner).meta == first.meta
        finally:
            server.terminate()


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
