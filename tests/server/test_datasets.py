import hashlib
import io
import json
import zipfile
from concurrent.futures import ThreadPoolExecutor

import pytest

from seed_assets.publishing import versions
from tests.support.publishing import goods, write_package
from tests.support.served import eventually

LATEST = "/api/datasets/goods/versions/latest"
ROWS = b'[{"id": 1, "name": "tea"}]'


def test_a_download_is_the_package_and_can_be_resumed(shop, reader):
    made = shop.publish(goods(3))
    whole = versions.package_path(shop.root, made.meta).read_bytes()
    reply = reader.get(f"{LATEST}/download")
    assert reply.content == whole and f"goods_{made.version}.zip" in reply.headers["content-disposition"]
    assert reader.get(f"{LATEST}/download", 206, headers={"Range": "bytes=100-"}).content == whole[100:]
    assert "first version" in reader.get(f"{LATEST}/delta", 404).text


def test_versions_deltas_rows_and_history_tell_one_story(shop, reader):
    shop.fields = shop.fields | {"price": "decimal"}
    first, second = shop.publish("1,tea,3.10\n2,rice,5\n"), shop.publish("1,tea,4.10\n2,rice,5\n")
    assert [one["version"] for one in reader.get("/api/datasets/goods/versions").json()] == [
        first.version,
        second.version,
    ]
    assert reader.get(f"{LATEST}/delta").json()["changed"] == [{"key": {"id": 1}, "fields": {"price": 4.1}}]
    assert reader.get(f"{LATEST}/rows?limit=1").text == '[{"id":1,"name":"tea","price":4.10}]'
    history = reader.get("/api/datasets/goods/history?id=1").json()
    assert [(one["change"], one["fields"]) for one in history] == [
        ("added", {}),
        ("changed", {"price": {"before": 3.1, "after": 4.1}}),
    ]


def test_deprecating_moves_latest_back_and_keeps_the_files(shop, owner, reader):
    first, second = shop.publish(goods(2)), shop.publish(goods(3))
    assert owner.post(f"{LATEST}/deprecate", json={"reason": "wrong"}).json()["state"] == "deprecated"
    assert reader.get("/api/datasets").json()[0]["version"] == first.version
    reader.get(f"/api/datasets/goods/versions/{second.version}/download")
    owner.post(f"{LATEST}/deprecate")
    assert reader.get("/api/datasets").json() == []
    assert "was deprecated" in reader.get("/datasets/goods").text


def test_a_grant_takes_effect_at_once_and_so_does_its_end(shop, served, owner, reader):
    shop.publish(goods(1))
    newcomer = served.client("市场部")
    owner.put("/api/datasets/goods/visible_scope", json={"visible_scope": ["市场部"]})
    newcomer.get(f"{LATEST}/download")
    reader.get(f"{LATEST}/download", 404)


def test_a_held_version_is_released_or_rejected(shop, owner, reader):
    shop.publish(goods(10))
    shop.publish(goods(1))
    owner.post("/api/datasets/goods/reject", 204)
    owner.post("/api/datasets/goods/release", 404)
    held = shop.publish(goods(2))
    owner.post("/api/datasets/goods/release", json={"sha256": held.meta.sha256})
    assert reader.get("/api/datasets/goods").json()["rows"] == 2


def test_one_damaged_package_leaves_the_others_on_the_shelf(shop, admin):
    shop.publish(goods(1))
    shop.folder.write("data/packages/broken/broken_2020010101.zip", "not a zip")
    assert [meta["resource_id"] for meta in admin.get("/api/datasets").json()] == ["goods"]
    admin.get("/")
    admin.get("/metrics")


@pytest.mark.parametrize("way", ["inbox", "form", "bare"])
def test_a_package_is_published_from_the_inbox_or_an_upload(folder, served, owner, reader, way):
    package = write_package(folder.root / "data/inbox/p.zip", ROWS).read_bytes()
    named = {"resource_id": "menu", "version": "2025.03.07", "visible_scope": ["sales"]}
    options = {
        "inbox": {"json": named | {"file_path": "data/inbox/p.zip"}},
        "form": {"data": named, "files": {"file": package}},
        "bare": {"params": named, "data": package},
    }[way]
    assert owner.post("/api/publish", 201, **options).json()["version"] == "2025030701"
    with zipfile.ZipFile(io.BytesIO(reader.get("/api/datasets/menu/versions/latest/download").content)) as got:
        assert json.loads(got.read("data.json")) == json.loads(ROWS)
    owner.post("/api/publish", 409, **options)
    served.client("sales", "publisher").post("/api/publish", 403, **options)
    served.client("strangers", "publisher").post("/api/publish", 404, **options)


@pytest.mark.parametrize(
    ("made", "named", "status", "reason"),
    [
        ({"sha256": "0" * 64}, {}, 422, "checksum"),
        ({"more": ["../../config/settings.yaml"]}, {}, 422, "holds only"),
        ({"data": b" " * 2**26}, {}, 413, "inflates"),
        ({"data": b"[{"}, {}, 422, "cannot be read"),
        ({}, {"resource_id": "../menu"}, 422, "name"),
        ({}, {"version": "tomorrow"}, 422, "not a version"),
        ({}, {"version": ""}, 422, "send resource_id and version"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_package_is_refused_and_changes_nothing(folder, owner, admin, made, named, status, reason):
    package = write_package(folder.root / "p.zip", **{"data": ROWS} | made).read_bytes()
    form = {"resource_id": "menu", "version": "2025030701"} | named
    assert reason in owner.post("/api/publish", status, data=form, files={"file": package}).json()["detail"]
    assert admin.get("/api/datasets").json() == admin.get("/api/audit").json() == []
    assert list(folder.root.glob("data/state/uploads/*")) == list(folder.root.glob("data/packages/*/*")) == []


def test_another_teams_package_in_the_inbox_cannot_be_taken(shop, served):
    shop.stock(goods(1))
    write_package(shop.root / "data/inbox/theirs.zip", ROWS, resource_id="goods")
    write_package(shop.root / "data/inbox/till/plain.zip", ROWS)
    for path in ("data/inbox/theirs.zip", "data/inbox/till/plain.zip"):
        posted = {"resource_id": "mine", "version": "2025030701", "file_path": path}
        served.client("strangers", "publisher").post("/api/publish", 422, json=posted)


def test_the_audit_log_says_who_did_what_and_when(shop, owner, reader, admin):
    version = shop.publish(goods(1)).version
    reader.get(f"{LATEST}/download")
    made = admin.post("/api/subscriptions", 201, json={"resource_id": "goods", "manifest": "e.jsonl"}).json()
    admin.delete(f"/api/subscriptions/{made['id']}")
    owner.put("/api/datasets/goods/visible_scope", json=[])
    owner.post(f"{LATEST}/deprecate")
    run, *entries = admin.get("/api/audit").json()[::-1]
    assert (run["token"], run["action"], run["detail"]) == (None, "publish", {"version": version, "via": "run"})
    assert [(entry["name"], entry["action"], entry["subject"]) for entry in entries] == [
        ("sales-reader", "download", "goods"),
        ("ops-admin", "subscribe", "goods"),
        ("ops-admin", "unsubscribe", "goods"),
        ("buyers-publisher", "share", "goods"),
        ("buyers-publisher", "deprecate", "goods"),
    ]
    assert entries[0]["detail"]["version"] == version and entries[0]["at"] < entries[-1]["at"]
    assert admin.get(f"/api/audit?before={entries[2]['id']}&limit=1").json() == [entries[1]]
    assert admin.get("/api/audit?action=share").json() == [entries[3]]


def test_releasing_and_deprecating_by_command_are_in_the_audit_log_too(shop, admin):
    shop.publish(goods(10))
    shop.publish(goods(1))
    shop.folder.seed("publish", "goods")
    shop.folder.seed("deprecate", "goods", "latest")
    entries = admin.get("/api/audit?limit=2").json()
    assert [(entry["action"], entry["token"]) for entry in entries] == [("deprecate", None), ("publish", None)]


def test_a_subscription_is_made_served_changed_and_ended(shop, admin, owner, site):
    shop.publish(goods(1))
    hook = site.page("/hook", "thanks")
    made = admin.post("/api/subscriptions", 201, json={"resource_id": "goods", "webhook": hook}).json()
    here = f"/api/subscriptions/{made['id']}"
    assert (
        made["secret"].startswith("whsec_") and "whsec_" not in admin.get(here).text + admin.get("/subscriptions").text
    )
    version = shop.publish(goods(2)).version
    assert json.loads(eventually(lambda: site.visits_to("/"))[0].body)["version"] == version
    changed = admin.put(here, json=admin.get(here).json() | {"keywords": ["茶"]}).json()
    assert changed["keywords"] == ["茶"] and "secret" not in changed
    admin.put(here, 422, json={"resource_id": "other"})
    admin.delete(here)
    assert admin.get("/api/subscriptions").json() == []


def test_only_an_admin_subscribes_a_manifest_or_a_private_address(shop, owner, site):
    shop.stock(goods(1))
    for settings in ({"manifest": "e.jsonl"}, {"webhook": site.url}):
        assert "only an admin" in owner.post("/api/subscriptions", 403, json={"resource_id": "goods"} | settings).text


def test_readers_during_a_publish_get_whole_versions(shop, reader):
    shop.publish(goods(50))

    def read(_):
        with zipfile.ZipFile(io.BytesIO(reader.get(f"{LATEST}/download").content)) as got:
            return json.loads(got.read("meta.json"))["sha256"] == hashlib.sha256(got.read("data.json")).hexdigest()

    with ThreadPoolExecutor(8) as pool:
        results = pool.map(read, range(60))
        shop.publish(goods(51))
        assert all(results)


def test_an_upload_with_no_name_or_version_has_those_of_its_meta_json(shop, owner):
    package = write_package(shop.root / "up.zip", b'[{"n": 1}]', resource_id="counts", version="2025.03.07")
    made = owner.post("/api/publish", 201, files={"file": package.read_bytes()}).json()
    assert (made["resource_id"], made["version"]) == ("counts", "2025030701")


def test_a_name_that_no_dataset_could_have_is_absent(admin):
    for path in ("/api/datasets/no-such/versions", "/api/datasets/天气/versions/latest/download", "/datasets/a.b"):
        admin.get(path, 404)


def test_a_program_that_also_accepts_html_gets_its_errors_as_json(served, reader):
    accepts = {"Accept": "text/html, */*"}
    assert served.anonymous.get("/api/datasets", 401, headers=accepts | {"Authorization": "Bearer no"}).json()
    assert reader.get("/api/audit", 403, headers=accepts).json()
