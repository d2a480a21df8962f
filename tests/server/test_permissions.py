"""Every route, as every role of every kind of team."""

import os
import re
import socket
import time

import pytest

from seed_assets.publishing import subscriptions
from seed_assets.server import state
from seed_assets.server.app import API, PAGES, make_app
from seed_assets.server.guard import OPEN_PATHS
from seed_assets.storage import heartbeats
from tests.support.folder import Folder
from tests.support.publishing import Shop, goods
from tests.support.served import Served

TEAMS, ROLES = ("buyers", "sales", "strangers"), ("reader", "publisher", "admin")

# What is refused, for: the owners' reader and publisher, those of a team that sees it, and those of strangers.
ANYONE = "ok ok ok ok ok ok"
SEERS = "ok ok ok ok 404 404"
OWNERS = "ok ok 403 403 404 404"
MANAGERS = "403 ok 403 403 403 404"
PUBLISHERS = "403 ok 403 ok 403 ok"
ADMINS = "403 403 403 403 403 403"
SUBSCRIBERS = "404 404 ok ok 404 404"

# Each call that changes something is wrong in some harmless way, and whoever is allowed gets as far as that.
STALE = {"sha256": "0"}
ROUTES = {
    "GET /api/datasets": (ANYONE, 200),
    "GET /api/datasets/goods": (SEERS, 200),
    "GET /api/datasets/goods/versions": (SEERS, 200),
    "GET /api/datasets/goods/versions/latest": (SEERS, 200),
    "GET /api/datasets/goods/versions/latest/download": (SEERS, 200),
    "HEAD /api/datasets/goods/versions/latest/download": (SEERS, 200),
    "GET /api/datasets/goods/versions/latest/delta": (SEERS, 200),
    "GET /api/datasets/goods/versions/latest/rows": (SEERS, 200),
    "GET /api/datasets/goods/history?id=1": (SEERS, 200),
    "POST /api/datasets/goods/versions/FIRST/deprecate": (MANAGERS, 200),
    "GET /api/review": (ANYONE, 200),
    "POST /api/datasets/goods/release": (MANAGERS, 409, {"json": STALE}),
    "POST /api/datasets/goods/reject": (MANAGERS, 409, {"json": STALE}),
    "GET /api/datasets/goods/visible_scope": (OWNERS, 200),
    "PUT /api/datasets/goods/visible_scope": (MANAGERS, 200, {"json": ["sales"]}),
    "POST /api/publish": (MANAGERS, 422, {"json": {"resource_id": "goods", "version": "1", "file_path": "no.zip"}}),
    "GET /api/subscriptions": (ANYONE, 200),
    "POST /api/subscriptions": (SEERS, 422, {"json": {"resource_id": "goods"}}),
    "GET /api/subscriptions/SUB": (SUBSCRIBERS, 200),
    "PUT /api/subscriptions/SUB": (SUBSCRIBERS, 422, {"json": {"frequency": "never"}}),
    "PATCH /api/subscriptions/SUB": (SUBSCRIBERS, 422, {"json": {"frequency": "never"}}),
    "DELETE /api/subscriptions/SUB": (SUBSCRIBERS, 204),
    "GET /api/sources": (ANYONE, 200),
    "POST /api/sources": (ADMINS, 422, {"json": {}}),
    "GET /api/sources/till": (SEERS, 200),
    "PUT /api/sources/till": (ADMINS, 422, {"json": {}}),
    "DELETE /api/sources/till": (ADMINS, 409),
    "POST /api/sources/till/run": (MANAGERS, 409),
    "GET /api/runs/run_1": (SEERS, 200),
    "GET /api/sources/till/uploads": (MANAGERS, 200),
    "POST /api/sources/till/uploads": (MANAGERS, 422),
    "DELETE /api/sources/till/uploads/a.csv": (MANAGERS, 204),
    "GET /api/status": (ANYONE, 200),
    "GET /api/audit": (ADMINS, 200),
    "GET /metrics": (ANYONE, 200),
    "GET /": (ANYONE, 200),
    "GET /docs": (ANYONE, 200),
    "POST /logout": (ANYONE, 303),
    "GET /datasets/goods": (SEERS, 200),
    "GET /datasets/goods/versions/latest": (SEERS, 200),
    "GET /datasets/goods/history?id=1": (SEERS, 200),
    "GET /datasets/goods/subscribe": (SEERS, 200),
    "POST /datasets/goods/subscribe": (SEERS, 422, {"data": {"address": "nobody"}}),
    "GET /subscriptions": (ANYONE, 200),
    "POST /subscriptions/SUB/delete": (SUBSCRIBERS, 303),
    "GET /review": (ANYONE, 200),
    "GET /datasets/goods/report": (OWNERS, 200),
    "POST /datasets/goods/release": (MANAGERS, 409, {"data": STALE}),
    "POST /datasets/goods/reject": (MANAGERS, 409, {"data": STALE}),
    "POST /datasets/goods/versions/FIRST/deprecate": (MANAGERS, 303),
    "POST /datasets/goods/share": (MANAGERS, 303, {"data": {"teams": "sales"}}),
    "GET /audit": (ADMINS, 200),
    "GET /progress": (ANYONE, 200),
    "POST /sources/till/run": (MANAGERS, 409),
    "GET /uploads": (PUBLISHERS, 200),
    "POST /uploads": (PUBLISHERS, 422),
    "POST /sources/till/uploads": (MANAGERS, 422),
    "POST /sources/till/uploads/delete": (MANAGERS, 303, {"data": {"name": "a.csv"}}),
    "GET /sources": (ADMINS, 200),
    "POST /sources": (ADMINS, 422),
    "GET /sources/till": (ADMINS, 200),
    "POST /sources/till": (ADMINS, 422),
    "POST /sources/till/delete": (ADMINS, 409),
}


@pytest.fixture(scope="module")
def world(tmp_path_factory):
    shop = Shop(Folder(tmp_path_factory.mktemp("world")))
    first = shop.publish(goods(10), tags=["groceries"]).version
    shop.publish(goods(11))
    assert shop.publish(goods(1)).state == "held"
    with state.opened(shop.root) as db:
        for id in ("run_1", "run_2"):  # with two under way, no further one starts
            row = [id, time.time(), time.time() + 3600]
            db.execute("INSERT INTO runs VALUES (?, 'till', 'someone', ?, ?, 'running', NULL, NULL)", row)
    with Served(shop.folder) as served:
        served.first, served.folder = first, shop.folder
        served.clients = {(team, role): served.client(team, role) for team in TEAMS for role in ROLES}
        served.visitors = {(team, role): served.visitor(team, role) for team in TEAMS for role in ROLES}
        yield served


def call(world, client, route):
    method, path = route.replace("FIRST", world.first).split()
    if "SUB" in path:
        path = path.replace("SUB", subscribe(world).id)
    world.folder.write("data/inbox/till/a.csv", "id\n1\n")
    return client.call(method, path, **(ROUTES[route][2:] or [{}])[0])


def subscribe(world):
    made = subscriptions.list_all(world.root)
    settings = {"manifest": "events.jsonl"}
    return made[0] if made else subscriptions.create(world.folder.load(), "goods", settings, team="sales", admin=True)


def callers(world, route):
    return world.clients if re.search(" /(api/|metrics)", route) else world.visitors


@pytest.mark.parametrize("route", ROUTES)
def test_a_route_answers_each_role_and_team_as_it_should(world, route):
    rule, allowed = ROUTES[route][:2]
    verdicts = iter(rule.split())
    expected = {(team, role): "ok" if role == "admin" else next(verdicts) for team in TEAMS for role in ROLES}
    expected = {who: allowed if verdict == "ok" else int(verdict) for who, verdict in expected.items()}
    assert {who: call(world, client, route).status_code for who, client in callers(world, route).items()} == expected
    world.anonymous.headers = {"Origin": world.url}
    assert call(world, world.anonymous, route).status_code == 401


def test_no_route_is_missing_from_the_table():
    for route in (route for router in (*API, *PAGES) for route in router.routes if route.path not in OPEN_PATHS):
        for method in route.methods:
            assert any(
                name.startswith(f"{method} ") and route.path_regex.match(name.split()[1].partition("?")[0])
                for name in ROUTES
            ), route


def test_the_description_has_every_route_of_the_api_and_asks_for_a_token(world):
    described = make_app(world.root).openapi()["paths"]
    api = {route.path_format for router in (*API, *PAGES) for route in router.routes if route.path.startswith("/api/")}
    assert set(described) == api | {"/metrics"}
    assert all(one["security"] and one["description"] for path in described.values() for one in path.values())


@pytest.mark.parametrize("role", ["reader", "publisher"])
def test_no_list_tells_a_stranger_of_a_dataset_or_its_source(world, role):
    subscribe(world)
    beat = heartbeats.Heartbeat(socket.gethostname(), os.getpid(), "r", "s", "sources/till", "working", time.time())
    heartbeats.write(world.root, beat)
    for route in (route for route, (rule, *_) in ROUTES.items() if rule in (ANYONE, PUBLISHERS)):
        assert not re.search(
            r"goods|\btill\b|groceries|buyers", call(world, callers(world, route)["strangers", role], route).text
        )
    assert world.clients["strangers", role].get("/api/status").json()["workers"] == []
    assert "seed_workers 0.0" in world.clients["strangers", role].get("/metrics").text
    assert "seed_workers 1.0" in world.clients["sales", role].get("/metrics").text


def test_what_is_hidden_reads_exactly_like_what_is_absent(world):
    for route in (route for route, (rule, *_) in ROUTES.items() if rule.endswith("404") and "goods" in route):
        method, path = route.replace("FIRST", world.first).split()
        stranger, options = callers(world, route)["strangers", "publisher"], (ROUTES[route][2:] or [{}])[0]
        hidden, absent = (stranger.call(method, path.replace("goods", name), **options) for name in ("goods", "woods"))
        assert (hidden.status_code, hidden.text) == (absent.status_code, absent.text.replace("woods", "goods"))


def test_only_the_owners_see_a_held_version_and_why_it_is_held(world):
    for team, seen in (("buyers", True), ("sales", False)):
        client, visitor = world.clients[team, "reader"], world.visitors[team, "reader"]
        assert "held" not in [one["state"] for one in client.get("/api/datasets/goods/versions").json()]
        assert ("max_shrink" in client.get("/api/status").text) == seen
        assert bool(client.get("/api/review").json()) == seen
        assert ("waits for review" in visitor.get("/datasets/goods").text) == seen
    held = world.clients["buyers", "reader"].get("/api/review").json()[0]["version"]
    world.clients["sales", "reader"].get(f"/api/datasets/goods/versions/{held}/rows", 404)
    world.visitors["sales", "reader"].get(f"/datasets/goods?version={held}", 404)


def test_a_source_is_seen_through_the_datasets_between_it_and_a_published_one(folder, served, reader):
    folder.csv("deep", "n\n1\n")
    folder.csv("loose", "n\n1\n")
    folder.dataset("middle", sql="SELECT * FROM deep")
    folder.dataset("top", sql="SELECT * FROM middle", publish={"owner": "sales"})
    assert [source["task_id"] for source in reader.get("/api/sources").json()] == ["deep"]
    assert list(reader.get("/api/status").json()["datasets"]) == ["top"]
    assert [one["task_id"] for one in served.client("other", "publisher").get("/api/sources").json()] == ["loose"]


def test_a_mistake_in_a_datasets_file_opens_nothing_to_anyone(shop, served, admin):
    shop.publish(goods(2))
    shop.folder.write("config/datasets/goods.yaml", "publish: {onwer: buyers}\n")
    stranger = served.client("strangers", "publisher")
    assert stranger.get("/api/sources").json() == stranger.get("/api/datasets").json() == []
    assert stranger.get("/api/status").json()["config_errors"] == []
    stranger.post("/api/sources/till/uploads?filename=a.csv", 404, data="id\n1\n")
    assert "goods.yaml:1:" in admin.get("/api/status").json()["config_errors"][0]


def test_only_the_owners_see_why_a_source_failed(shop, served, reader):
    shop.publish(goods(2))
    (shop.root / "input/till.csv").unlink()
    shop.folder.collect("till")
    assert "input/till.csv" in served.client("buyers").get("/api/status").text
    assert reader.get("/api/status").json()["sources"]["till"]["status"] == "failed"
    assert "input/till.csv" not in reader.get("/api/status").text + reader.get("/progress").text
