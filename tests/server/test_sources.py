import os
import socket
import threading
import time

import pytest
from prometheus_client.parser import text_string_to_metric_families

from seed_assets.server import reloading
from seed_assets.storage import heartbeats
from tests.support.publishing import goods
from tests.support.served import Client, Served, eventually

SALES = {"task_id": "sales", "source_type": "file", "url": "data/inbox/sales/*"}
UPLOADS = "/api/sources/till/uploads"
CSV = b"id,name,price\n7,oil,9\n"


def config_of(folder):
    return {path: path.read_bytes() for path in (folder.root / "config").rglob("*") if path.is_file()}


def ended(client, reply):
    return eventually(lambda: (run := client.get(reply.headers["location"]).json())["state"] != "running" and run, 180)


def test_a_source_is_made_changed_and_deleted_with_no_restart(folder, admin):
    admin.post("/api/sources", 201, json=SALES | {"description": "NO", "priority": 2})
    assert folder.load().sources["sales"].description == "NO"
    admin.post("/api/sources", 409, json=SALES)
    typed = "# by hand\nsource_type: file\nurl: b.csv\nname: 销售\n"
    admin.put("/api/sources/sales", data=typed.encode(), headers={"Content-Type": "application/yaml"})
    got = admin.get("/api/sources/sales").json()
    assert (got["name"], got["yaml"]) == ("销售", typed)
    admin.delete("/api/sources/sales")
    assert admin.get("/api/sources").json() == [] and config_of(folder) == {}
    assert [e["action"] for e in admin.get("/api/audit").json()] == ["delete_source", "change_source", "create_source"]


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        (
            "task_id: a\nsource_type: file\nurl: a.csv\nrate_limt: 5/s\n",
            'config/sources/a.yaml:4: unknown key "rate_limt"',
        ),
        ("task_id: a\nurl: [\n", "line 2"),
        ("task_id: a\nsource_type: file\nurl: ${NOT_SET_ANYWHERE}\n", "a.yaml:3:"),
        ("task_id: a\nsource_type: !!python/name:os.system x\nurl: a\n", "a.yaml:2:"),
        ("task_id: TILL\nsource_type: file\nurl: a.csv\n", "already the name"),
        ("task_id: ../../x\nsource_type: file\nurl: a.csv\n", "cannot be a name"),
        ("task_id: /tmp/x\nsource_type: file\nurl: a.csv\n", "cannot be a name"),
        ("source_type: file\nurl: a.csv\n", "task_id"),
        ("", "task_id"),
    ],
)
def test_a_source_with_a_mistake_is_refused_at_its_line_and_nothing_is_written(shop, admin, text, reason):
    shop.stock(goods(1))
    before = config_of(shop.folder)
    assert reason in admin.post("/api/sources", 422, data=text).json()["detail"]
    assert config_of(shop.folder) == before


def test_a_change_that_would_break_a_dataset_or_rename_the_source_is_refused(shop, admin):
    shop.stock(goods(1))
    before = config_of(shop.folder)
    assert "goods.yaml" in admin.put("/api/sources/till", 422, json={"source_type": "file", "url": "a.csv"}).text
    admin.put("/api/sources/till", 422, json=SALES | {"target_dataset": "goods"})
    assert "still needed" in admin.delete("/api/sources/till", 409).text
    assert config_of(shop.folder) == before


def test_a_broken_file_is_mended_where_it_lies_while_another_stays_broken(folder, admin):
    folder.write("config/sources/eu/old.yml", "task_id: sales\nsource_type: flie\n")
    folder.write("config/sources/other.yaml", "nonsense")
    assert "flie" in admin.get("/api/sources/sales").json()["yaml"]
    admin.put("/api/sources/sales", 422, data="task_id: sales\nsource_type: flie\n")
    admin.put("/api/sources/sales", json=SALES)
    assert sorted(path.name for path in config_of(folder)) == ["old.yml", "other.yaml"]
    assert list(admin.get("/api/status").json()["sources"]) == ["sales"]


def test_nothing_is_written_through_a_link(folder, admin):
    folder.write("outside.yaml", "source_type: file\nurl: a.csv\n")
    (folder.root / "config/sources/sales.yaml").symlink_to(folder.root / "outside.yaml")
    admin.put("/api/sources/sales", 403, json=SALES)
    assert "a.csv" in (folder.root / "outside.yaml").read_text()


def test_no_secret_comes_back_and_none_is_lost_by_saving_what_did(folder, served, admin, site):
    folder.write(".env", "SHOP_KEY=k3y-from-the-env-file-0123\n")
    typed = f"source_type: api\nurl: {site.url}/?key=${{SHOP_KEY}}\ndescription: ${{SHOP_KEY}}\n"
    typed += "auth: {type: bearer, token: typed-into-the-file-9876}\n"
    folder.write("config/sources/shop.yaml", typed)
    (folder.root / "config/sources/shop.yaml").chmod(0o600)
    got = admin.get("/api/sources/shop").json()
    said = [admin.get(path).text for path in ("/api/sources", "/api/sources/shop", "/sources/shop", "/api/status")]
    said.append(admin.put("/api/sources/shop", 422, data=got["yaml"] + "concurrency: ${SHOP_KEY}\n").text)
    said.append(admin.put("/api/sources/shop", json=got | {"yaml": got["yaml"] + "priority: 1\n"}).text)
    assert not any(secret in "".join(said) for secret in ("k3y-from", "typed-into"))
    assert (folder.root / "config/sources/shop.yaml").read_text() == typed + "priority: 1\n"
    assert (folder.root / "config/sources/shop.yaml").stat().st_mode & 0o777 == 0o600


def test_an_upload_is_run_followed_from_another_server_and_published(shop, served, owner, admin):
    shop.stock(goods(1))
    shop.folder.dataset("hush", sql="SELECT * FROM goods", publish={"owner": "board"})
    assert owner.post(UPLOADS, 201, files={"file": ("三月 sales.csv", CSV)}).json()["name"] == "三月 sales.csv"
    started = owner.post("/api/sources/till/run", 202)
    with Served(shop.folder) as second:
        run = ended(Client(second.url, owner.headers), started)
    assert (run["state"], run["sources"]["till"]["records"], list(run["datasets"])) == ("ok", 2, ["goods"])
    assert owner.get("/api/datasets/goods").json()["version"] == run["datasets"]["goods"]["published"]
    published = admin.get("/api/audit?action=publish").json()
    assert {(entry["name"], entry["subject"]) for entry in published} == {
        ("buyers-publisher", n) for n in ("goods", "hush")
    }
    assert "published as" in owner.get("/progress").text


def test_a_run_that_cannot_start_says_why_and_its_options_stay_values(shop, admin):
    shop.stock(goods(1))
    run = ended(admin, admin.post("/api/sources/till/run", 202, json={"from": "--help", "partitions": ["a"]}))
    assert run["state"] == "failed" and "either --partition, or --from" in run["error"]
    admin.post("/api/sources/till/run", 422, json={"from": "\0"})
    shop.folder.write("config/sources/bad.yaml", "nonsense")
    assert "bad.yaml:1:" in admin.post("/api/sources/till/run", 409).text


def test_a_run_shows_its_progress_and_ends_with_its_server(folder, site):
    freed = threading.Event()
    folder.source(
        "slow",
        "api",
        site.page("/", lambda request: freed.wait(120) and [{"n": 1}]),
        timeout={"read": 120, "total": 120},
    )
    try:
        with Served(folder) as served:
            admin = served.client("ops", "admin")
            here = admin.post("/api/sources/slow/run", 202).headers["location"]
            eventually(lambda: site.visits_to("/"), 180)
            assert eventually(lambda: admin.get("/api/status").json()["workers"])[0]["asset"] == "sources/slow"
        with Served(folder) as again:
            assert again.client("ops", "admin").get(here).json()["state"] == "interrupted"
    finally:
        freed.set()


def test_an_upload_replaces_its_namesake_only_when_asked(shop, owner):
    shop.stock(goods(1))
    owner.post(f"{UPLOADS}?filename=a.csv", 201, data=CSV)
    owner.post(f"{UPLOADS}?filename=a.csv", 201, data=iter([CSV[:9], CSV[9:]]))
    owner.post(f"{UPLOADS}?filename=a.csv", 409, data=CSV + b"8,jam,2\n")
    assert (shop.root / "data/inbox/till/a.csv").read_bytes() == CSV
    owner.post(f"{UPLOADS}?filename=a.csv&replace=true", 201, data=CSV + b"8,jam,2\n")
    assert [(file["name"], file["bytes"]) for file in owner.get(UPLOADS).json()] == [("a.csv", len(CSV) + 8)]
    owner.delete(f"{UPLOADS}/..%2f..%2f..%2finput%2ftill.csv", 404)
    owner.delete(f"{UPLOADS}/a.csv")
    assert owner.get(UPLOADS).json() == []


def test_a_bad_upload_gets_a_reason_and_leaves_nothing(shop, served, owner):
    shop.stock(goods(1))
    shop.settings(limits={"upload_bytes": 1000})
    cut = b'--b\r\nContent-Disposition: form-data; name="file"; filename="a.csv"\r\n\r\n' + CSV
    form = {"Content-Type": "multipart/form-data; boundary=b"}
    names = ["../a.csv", "/a.csv", "..", "a\\b.csv", "a\n.csv", "a\0.csv", "x" * 300, ".env", "a.csv.part", ""]
    for status, reason, options in [
        *((422, "name", {"params": {"filename": name}, "data": CSV}) for name in names),
        (422, "name", {"files": {"file": ("../../config/sources/x.yaml", CSV)}}),
        (413, "upload_bytes", {"files": {"file": ("a.csv", CSV * 50)}}),
        (413, "upload_bytes", {"params": {"filename": "a.csv"}, "data": iter([CSV] * 50)}),
        (422, "empty", {"files": {"file": ("a.csv", b"")}}),
        (422, "checksum", {"files": {"file": ("a.csv", CSV)}, "data": {"sha256": "0"}}),
        (422, "cannot read", {"files": {"file": ("a.zip", b"PK\x03\x04 and no more")}}),
        (422, "till", {"files": {"file": ("a.csv", b"city,temp\nOslo,3\n")}}),
        (422, "no file", {"files": {"note": (None, "hello")}}),
        (400, "Too many files", {"files": [("file", ("a.csv", CSV)), ("file", ("b.csv", CSV))]}),
        (400, "cut short", {"data": cut, "headers": form}),
        (400, "cannot be read", {"data": b"nonsense", "headers": form}),
    ]:
        assert reason in owner.post(UPLOADS, status, **options).json()["detail"], options
    assert list(shop.root.glob("data/inbox/**/*.*")) == list(shop.root.glob("data/state/uploads/*")) == []


def test_an_upload_that_breaks_off_never_reaches_the_inbox(shop, served, owner):
    shop.stock(goods(1))
    head = f"POST {UPLOADS}?filename=a.csv HTTP/1.1\r\nHost: localhost\r\nContent-Length: 9999\r\n"
    with socket.create_connection(("127.0.0.1", served.port)) as line:
        line.sendall(f"{head}Authorization: {owner.headers['Authorization']}\r\n\r\n".encode() + CSV)
        eventually(lambda: list(shop.root.glob("data/state/uploads/*")))
    eventually(lambda: not list(shop.root.glob("data/state/uploads/*")))
    assert owner.get(UPLOADS).json() == []


def test_what_a_killed_server_was_receiving_is_swept_away_after_a_day(folder):
    old, new = ((folder.root / folder.write(f"data/state/uploads/{name}/upload", CSV)).parent for name in "ab")
    os.utime(old, (0, 0))
    with Served(folder) as served:
        served.anonymous.get("/healthz")
    assert (old.exists(), new.exists()) == (False, True)


def test_a_source_that_reads_no_inbox_takes_no_upload(folder, admin):
    folder.source("days", "file", "in/{value}.csv", partition={"values": ["a"]})
    assert "reads no uploads" in admin.post("/api/sources/days/uploads", 409, files={"file": ("a.csv", CSV)}).text


def test_metrics_come_from_stored_state(shop, reader):
    made = shop.publish("1,tea,3\n1,tea,3\n2,rice,-5\n3,jam,1\n")
    names = (socket.gethostname(), os.getpid(), "r", "s", "sources/till", "working", time.time())
    heartbeats.write(shop.root, heartbeats.Heartbeat(*names, waiting=7, failed_requests=2, rate=12.5))
    families = text_string_to_metric_families(reader.get("/metrics").text)
    got = {" ".join([s.name, *s.labels.values()]): s.value for family in families for s in family.samples}
    assert (
        got.items()
        >= {
            "seed_pages_per_second till": 12.5,
            "seed_queue_length till": 7,
            "seed_running_errors till": 2,
            "seed_workers": 1,
            "seed_source_records duplicates till": 1,
            "seed_source_duplicates_ratio till": 0.25,
            "seed_source_errors till": 0,
            "seed_dataset_quality_ratio goods": made.meta.quality_score,
        }.items()
    )


def test_a_source_may_name_the_projects_own_python_but_nothing_that_was_uploaded(folder, shop, admin):
    shop.stock(goods(1))
    folder.write("code/orders.py", "def rows():\n    return [{'n': 1}]\n")
    folder.write("config/.schemas/source.json", "{}")
    folder.write("data/inbox/till/dropped.py", "def rows(): ...\n")
    python = {"task_id": "orders", "source_type": "python"}
    admin.post("/api/sources", 201, json=python | {"function": "code/orders.py:rows"})
    admin.post("/api/sources", 201, json=SALES)
    for function, reason in (
        ("code/orders.py:nope", "no function"),
        ("data/inbox/till/dropped.py:rows", "under data/"),
    ):
        assert reason in admin.put("/api/sources/orders", 422, json=python | {"function": function}).text
    assert "Python file" in admin.post(UPLOADS, 422, files={"file": ("more.PY", CSV)}).text
    assert folder.collect("orders").status == "ok"


def test_a_mistake_that_is_mended_in_a_python_file_clears_with_no_restart(folder, admin, monkeypatch):
    monkeypatch.setattr(reloading, "_SECONDS_BETWEEN_TRIES", 0)
    folder.write_yaml("config/sources/orders.yaml", {"source_type": "python", "function": "orders.py:rows"})
    assert admin.get("/api/sources").json() == []
    folder.write("orders.py", "def rows(): ...\n")
    assert [source["task_id"] for source in admin.get("/api/sources").json()] == ["orders"]


def test_a_change_beside_the_text_of_a_source_is_not_lost_in_silence(admin):
    admin.post("/api/sources", 201, json=SALES | {"key": ["id"]})
    shown = admin.get("/api/sources/sales").json()
    assert "description" in admin.put("/api/sources/sales", 422, json=shown | {"description": "Sold"}).text
    admin.put("/api/sources/sales", json=shown | {"yaml": shown["yaml"] + "description: Sold\n"})
    assert admin.get("/api/sources/sales").json()["description"] == "Sold"
