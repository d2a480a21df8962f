import json

import dagster as dg

from seed_assets.config.loading import load_project
from seed_assets.orchestration.factory import definitions_of
from tests.support.publishing import goods
from tests.support.site import Answer


def told(shop):
    shop.drain()
    return [(event["type"], event["subject"], event["trouble"]) for event in shop.events()]


def test_an_outage_is_told_once_and_so_is_its_end(shop, site, mailbox):
    hook = site.page("/alerts", "ok")
    shop.settings(smtp=mailbox.settings, alerts=[{"webhook": hook}, {"email": "ops@example.org"}])
    shop.folder.source("air", "api", site.url + "/air")
    for page in ([{"a": 1}], Answer("", 503), Answer("", 502), [{"a": 1}], [{"a": 1}]):
        site.page("/air", page)
        shop.folder.collect("air")
        assert shop.drain() == []
    down, up = (json.loads(visit.body) for visit in site.visits_to("/alerts"))
    assert (down["type"], down["trouble"], up["type"]) == ("alert", "unavailable", "recovered") and "503" in down[
        "text"
    ]
    assert [message["Subject"] for message in mailbox.messages] == [
        "sources/air needs attention: unavailable",
        "sources/air has recovered",
    ]


def test_drift_is_told_to_those_who_ask_for_it(shop):
    shop.settings(alerts=[{"manifest": "events.jsonl", "on": "drift"}, {"manifest": "failures.jsonl", "on": "failed"}])
    shop.build(goods(30))
    shop.build(goods(30, price=""))
    assert told(shop) == [("alert", "sources/till", "drift")] and '"price"' in shop.events()[0]["message"]
    shop.build(goods(30))
    assert told(shop)[1:] == [("recovered", "sources/till", "drift")]
    shop.build(goods(300))
    assert told(shop) == told(shop) and "rose from 30 to 300" in shop.events()[2]["message"]
    shop.build(goods(301))
    assert len(told(shop)) == 3 and shop.events("failures.jsonl") == []


def test_a_failed_build_or_export_is_told(shop):
    shop.settings(alerts=[{"manifest": "events.jsonl"}])
    shop.publish(goods(2), export=[{"sqlite": shop.folder.write("notes.txt", "no database " * 20)}])
    assert told(shop) == [("alert", "datasets/goods", "failed")]
    shop.publish(goods(2), export=[])
    assert told(shop)[1:] == [("recovered", "datasets/goods", "failed")]
    shop.publish(goods(2), checks=["name::INT > 0"])
    assert told(shop)[2:] == [("alert", "datasets/goods", "failed")]


def test_a_mistake_in_the_only_source_is_told_by_the_sensor(shop):
    def tick():
        sensor = definitions_of(load_project(shop.root)).resolve_sensor_def("outbox")
        with dg.instance_for_test() as instance:
            sensor(dg.build_sensor_context(instance=instance))

    shop.settings(alerts=[{"manifest": "events.jsonl"}])
    for config in ({"rate_limt": "1/s"}, {"rate_limt": "1/s"}, {}):
        shop.folder.csv("air", "a\n1\n", **config)
        tick()
    broken, mended = shop.events()
    assert (broken["subject"], mended["type"]) == ("config", "recovered") and "air.yaml:" in broken["message"]
