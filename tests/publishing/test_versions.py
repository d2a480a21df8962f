import csv
import hashlib
import io
import json
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from datetime import date

import pytest

from seed_assets.publishing import audit, browsing, releasing, standing, versions
from seed_assets.publishing.errors import Conflict, Invalid, NotFound
from tests.support.publishing import goods


def test_a_package_holds_the_sound_rows_and_says_what_they_are(shop):
    version = shop.publish("2,茶,3\n1,rye,5\n3,bad,-1\n", tags=["food"], use_cases=["pricing"])
    members = shop.members(version)
    meta = json.loads(members.pop("meta.json"))
    assert json.loads(members["data.json"]) == [
        {"id": 1, "name": "rye", "price": 5},
        {"id": 2, "name": "茶", "price": 3},
    ]
    assert list(members) == ["data.json"] and meta["sha256"] == hashlib.sha256(members["data.json"]).hexdigest()
    assert (meta["rows"], meta["sources"], meta["previous_version"], meta["key"]) == (2, ["till"], None, ["id"])
    assert meta["fields"][2] == {
        "name": "price",
        "type": "int",
        "sql_type": "BIGINT",
        "unit": "EUR",
        "description": "Each",
    }
    assert (meta["tags"], meta["use_cases"]) == (["food"], ["pricing"])
    assert meta["technical_tags"] == ["numeric", "text", "keyed", "json"]
    assert meta["collected_from"] and 0 < meta["quality_score"] < 1


def test_only_a_change_to_what_is_packaged_makes_a_version(shop):
    assert shop.publish("1,a,1\n2,b,2\n")
    files = shop.folder.build("goods").files
    assert shop.publish("2,b,2\n1,a,1\n", subscribers=[{"manifest": "events.jsonl"}]) is None
    assert shop.folder.build("goods").files == files
    assert shop.publish("2,b,2\n1,a,1\n9,suspect,-1\n") is None
    assert shop.publish("2,b,2\n1,a,1\n", publish={"format": "csv"}).meta.format == "csv"


def test_a_row_that_turns_suspect_is_withheld_and_not_deleted(shop):
    shop.publish(goods(5))
    delta = shop.delta(shop.publish("0,item 0,1\n1,,1\n2,item 2,-1\n4,item 4,1\n7,new,2\n"))
    assert (delta["withheld"], delta["deleted"]) == ([{"id": 2}], [{"id": 3}])
    assert delta["changed"] == [{"key": {"id": 1}, "fields": {"name": None}}]
    assert delta["added"] == [{"id": 7, "name": "new", "price": 2}]


def test_a_failed_source_makes_no_version(shop):
    shop.publish(goods(3))
    (shop.root / "input/till.csv").unlink()
    shop.folder.collect("till")
    assert shop.ship() is None and (shop.status, shop.states) == ("degraded", ["published"])
    assert shop.publish(goods(3)) is None


def test_text_in_a_csv_package_is_no_formula(shop):
    version = shop.publish("-1,=1+1,1\n2,'@x,1\n3,'tis,1\n", publish={"format": "csv"})
    rows = list(csv.reader(io.StringIO(shop.members(version)["data.csv"].decode())))
    assert [row[:2] for row in rows[1:]] == [["-1", "'=1+1"], ["2", "''@x"], ["3", "'tis"]]


@pytest.mark.parametrize(
    ("rows", "rules", "reason"),
    [(goods(4), {}, "loses 6 of the 10 rows"), (goods(10) + "10,x,-1\n11,y,-1\n", {"min_quality": 0.9}, "min_quality")],
)
def test_a_doubtful_version_waits_until_it_is_released(shop, rows, rules, reason):
    first = shop.publish(goods(10), publish=rules)
    held = shop.publish(rows)
    assert shop.status == "held" and reason in shop.error
    assert shop.ship() is None and shop.status == "held"
    assert versions.latest(shop.root, "goods") == first and browsing.preview(shop.folder.load(), held)
    with pytest.raises(Conflict):
        releasing.release(shop.folder.load(), "goods", sha256="of an earlier run")
    released = releasing.release(shop.folder.load(), "goods", held.meta.sha256)
    assert released.meta.previous_version == first.version and released.meta.sha256 == held.meta.sha256
    assert shop.ship() is None and (shop.status, shop.states) == ("ok", ["published", "published"])


def test_dropping_a_field_is_held_and_good_data_ends_the_hold(shop):
    shop.publish(goods(2))
    whole, shop.fields = shop.fields, {"id": "int", "name": "string"}
    assert shop.publish("0,a\n1,b\n").findings.reasons == ("it drops the field price",)
    shop.fields = whole
    assert shop.publish(goods(2)) is None and (shop.status, shop.states) == ("ok", ["published"])


def test_a_rejected_version_is_not_offered_again(shop):
    shop.publish(goods(10))
    shop.publish(goods(2))
    releasing.reject(shop.folder.load(), "goods")
    assert shop.publish(goods(2) + "5,suspect,-1\n") is None and shop.states == ["published"]
    with pytest.raises(NotFound):
        releasing.release(shop.folder.load(), "goods")
    assert shop.publish(goods(3)).state == "held"


def test_the_owner_is_mailed_once_about_a_held_version(shop, mailbox):
    shop.publish(goods(10), publish={"min_quality": 0.95, "owner_email": "ann@example.org"})
    shop.publish(goods(8) + "0,item 0,1\n8,item 8,-1\n9,,1\n")
    assert shop.drain() == shop.drain() == []
    [text] = mailbox.texts
    assert mailbox.recipients == [["ann@example.org"]] and mailbox.messages[0]["Subject"] == "goods is held for review"
    for part in (
        "price: 1",
        "name: 1",
        "Duplicate rate: 9.1%",
        "1 changed, 0 deleted, 1 withheld",
        "seed publish goods",
    ):
        assert part in text
    assert next(mailbox.messages[0].iter_attachments()).get_filename().startswith("report_")


def test_deprecating_moves_latest_back_and_the_same_rows_stay_retracted(shop):
    first, second = shop.publish(goods(2)), shop.publish(goods(3))
    releasing.deprecate(shop.folder.load(), "goods", second.version, "wrong")
    assert versions.find(shop.root, "goods", "latest") == first and shop.members(second)
    assert shop.publish(goods(3) + "9,suspect,-1\n") is None
    third = shop.publish(goods(4))
    assert third.version > second.version and shop.delta(third)["previous_version"] == first.version


def test_versions_count_within_a_day_and_a_hundredth_waits():
    day = date(2025, 3, 7)
    lasts = [None, "2025030699", "2025030709", "2025030799", "2026010101"]
    expected = ["2025030701", "2025030701", "2025030710", None, "2026010102"]
    assert [versions.next_version(last, day) for last in lasts] == expected
    assert versions.parse_version("2025.03.07") == "2025030701"
    for bad in ("2025023001", "2025030700", "../2025030701", "", "2025030701\n"):
        with pytest.raises(Invalid):
            versions.parse_version(bad)


def test_two_publishers_at_once_make_one_version(shop):
    shop.build(goods(3), subscribers=[{"manifest": "events.jsonl"}])
    project = shop.folder.load()
    with ThreadPoolExecutor(4) as pool:
        made = list(pool.map(lambda _: releasing.publish(project, project.datasets["goods"]), range(4)))
        list(pool.map(lambda _: shop.drain(), range(4)))
    assert len(list(filter(None, made))) == len(shop.states) == len(shop.events()) == 1


DIES = """
import os, sys
from seed_assets.config.loading import load_project
from seed_assets.publishing import delivery, releasing, state
left = int(sys.argv[1])
def step(event, details):
    global left
    if event in ("os.rename", "state.writing") and not (left := left - 1):
        os._exit(9)
project = load_project()
sys.addaudithook(step)
writing = state.writing
state.writing = lambda root: sys.audit("state.writing") or writing(root)
releasing.publish(project, project.datasets["goods"])
delivery.drain(project)
"""


def test_a_crash_at_any_step_leaves_whole_versions_and_loses_no_event(shop, tmp_path_factory):
    shop.publish(goods(3), subscribers=[{"manifest": "events.jsonl"}])
    shop.drain()
    shop.build(goods(4))
    shutil.copytree(shop.root / "data", before := tmp_path_factory.mktemp("before") / "data")
    told, crashes = (shop.root / "events.jsonl").read_bytes(), 0
    while (
        subprocess.run([sys.executable, "-c", DIES, str(crashes + 1)], cwd=shop.root, env=shop.folder.env).returncode
        == 9
    ):
        crashes += 1
        assert all(shop.members(version) for version in versions.released(shop.root, "goods"))
        shop.ship()
        shop.drain()
        _, second = versions.released(shop.root, "goods")
        assert len(shop.delta(second)["added"]) == 1 and len(shop.events()) == 2
        assert len(list((shop.root / "data/packages/goods").iterdir())) == 3
        assert audit.entries(shop.root, 1)[0].detail == {"version": second.version, "via": "run"}
        shutil.rmtree(shop.root / "data")
        shutil.copytree(before, shop.root / "data")
        (shop.root / "events.jsonl").write_bytes(told)
    assert crashes >= 6 and len(shop.events()) == 2


@pytest.mark.parametrize(
    ("call", "file", "action", "states"),
    [
        ("release(project, 'goods')", ".zip", "publish", ["published", "published"]),
        ("reject(project, 'goods')", "held.json", "reject", ["published"]),
        ("deprecate(project, 'goods', 'latest')", ".deprecated.json", "deprecate", ["deprecated", "held"]),
    ],
)
def test_a_kill_just_after_a_change_leaves_its_audit_entry(shop, call, file, action, states):
    shop.publish(goods(10))
    shop.publish(goods(1))
    dies = f"""if True:
        import os
        from seed_assets.config.loading import load_project
        from seed_assets.publishing import releasing
        project, rename = load_project(), os.replace
        os.replace = lambda old, new: rename(old, new) or (str(new).endswith("{file}") and os._exit(9))
        releasing.{call}"""
    assert subprocess.run([sys.executable, "-c", dies], cwd=shop.root, env=shop.folder.env).returncode == 9
    killed, first = audit.entries(shop.root, 9)
    assert (shop.states, killed.action, killed.detail["unconfirmed"]) == (states, action, True)
    assert "unconfirmed" not in first.detail


def test_the_packages_alone_are_enough_to_carry_on(shop):
    shop.publish(goods(3))
    shutil.rmtree(versions.private_dir(shop.root, "goods"))
    assert shop.publish(goods(4)).meta.changes.added == 1
    project = shop.folder.load()
    assert not standing.is_due(project, project.datasets["goods"])


def test_a_record_is_followed_through_the_versions(shop):
    for row in ("9,oil,1\n", "9,oil,1\n8,other,1\n", "9,oil,2\n", "9,oil,-1\n", "9,oil,3\n", ""):
        shop.publish(goods(4) + row)
    history = browsing.history(shop.folder.load(), "goods", {"id": "9"})
    assert [moment.change for moment in history] == ["added", "changed", "withheld", "added", "deleted"]
    assert history[1].fields == {"price": (1, 2)}
    assert browsing.history(shop.folder.load(), "goods", {"id": "9' OR true"}) == []
    with pytest.raises(Invalid, match="by its key: id"):
        browsing.history(shop.folder.load(), "goods", {"name": "oil"})


def test_the_owner_is_mailed_again_when_the_same_trouble_comes_back(shop, mailbox):
    shop.config = {"publish": {"owner_email": "ann@example.org"}}
    for count in (10, 1, 10, 1):
        shop.publish(goods(count))
    shop.publish(goods(1), description="The same rows, still held")
    assert shop.drain() == [] and len(mailbox.messages) == 2
