from tests.support.publishing import goods
from tests.support.site import Answer


def test_from_a_first_run_to_a_consumers_copy(shop, site):
    folder = shop.folder
    shop.stock(goods(10), subscribers=[{"webhook": site.page("/hook", Answer("", 500))}], export={"jsonl": "g.jsonl"})
    first = folder.run()["datasets"]["goods"]["published"]
    assert "downloaded whole" in folder.seed("pull", "goods").stdout
    site.page("/hook", "ok")
    shop.stock(goods(2))
    held = folder.run(status=1)["datasets"]["goods"]
    assert (held["status"], held["published"], len(site.visits)) == ("held", None, 2)
    assert "max_shrink" in folder.seed("publish", "goods", "--list").stdout
    folder.seed("publish", "goods")
    assert f"updated from {first} by 1 delta" in folder.seed("pull", "goods", "--from", "data/packages").stdout
    assert f"The latest is {first}" in folder.seed("deprecate", "goods", "latest").stdout
    assert len(site.visits) == 4 and len(shop.events("g.jsonl")) == 2
    assert "no held version" in folder.seed("publish", "goods", status=1).stderr
    assert 'did you mean "goods"' in folder.seed("deprecate", "good", first, status=2).stderr


def test_a_run_by_dagsters_own_command_publishes_and_alerts(shop):
    shop.settings(alerts={"manifest": "alerts.jsonl"})
    shop.build(goods(2), subscribers={"manifest": "events.jsonl"}, export={"sqlite": "config"})
    words = ("asset", "materialize", "-m", "seed_assets.definitions", "--select", "datasets/goods")
    shop.folder.command("dagster", *words, status=1)
    assert [event["type"] for event in shop.events()] == ["published"]
    assert "export to config failed" in shop.events("alerts.jsonl")[0]["message"]


def test_the_sensor_sends_what_waits(shop):
    from seed_assets.orchestration import sensors

    shop.publish(goods(2), subscribers={"manifest": "events.jsonl"})
    assert list(sensors.outbox(shop.folder.load(), set(), {})) == [] and len(shop.events()) == 1
