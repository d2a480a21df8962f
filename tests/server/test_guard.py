import http.client
from contextlib import closing

import pytest

from tests.support.publishing import goods
from tests.support.served import Client, Served


def test_it_answers_only_to_its_own_names(folder):
    folder.write_yaml("config/settings.yaml", {"public_url": "https://data.example.org"})
    with Served(folder, hosts=["Intranet"]) as served:
        for host in ("localhost:1", "127.0.0.1", "[::1]:80", "intranet", "data.example.org"):
            served.anonymous.get("/login", headers={"Host": host})
        for host in ("rebound.example", "localhost.example", "127.0.0.1.example", "[", "data.example.org.example"):
            assert (
                "--allow-host" in served.client("ops", "admin").get("/api/datasets", 400, headers={"Host": host}).text
            )


@pytest.mark.parametrize(
    "headers",
    [
        {},
        {"Origin": "null"},
        {"Origin": "http://elsewhere.example"},
        {"Origin": "http://127.0.0.1:1"},
        {"Sec-Fetch-Site": "cross-site"},
        {"Sec-Fetch-Site": "same-site"},
    ],
)
def test_a_form_from_another_site_changes_nothing(shop, served, owner, headers):
    shop.stock(goods(1))
    forged = Client(served.url, headers | {"Cookie": served.visitor("buyers", "publisher").headers["Cookie"]})
    forged.post("/datasets/goods/share", 403, data={"teams": "thieves"})
    forged.post("/login", 403, data={"token": served.token("thieves")})
    forged.put("/api/datasets/goods/visible_scope", 401, json=["thieves"])
    assert owner.get("/api/datasets/goods/visible_scope").json()["visible_scope"] == ["sales"]


def test_the_cookie_is_out_of_scripts_reach_and_is_not_the_token(served):
    token = served.token("sales")
    reply = served.anonymous.post("/login", 303, data={"token": f" {token}\n"}, headers={"Origin": served.url})
    cookie = reply.headers["set-cookie"]
    assert "HttpOnly" in cookie and "SameSite=lax" in cookie and "Secure" not in cookie and token not in cookie
    behind_tls = {"Origin": served.url.replace("http", "https")}
    assert (
        "Secure"
        in served.anonymous.post("/login", 303, data={"token": token}, headers=behind_tls).headers["set-cookie"]
    )


@pytest.mark.parametrize("next", ["//elsewhere.example", "/\\elsewhere.example", "https://elsewhere.example", "/\t/x"])
def test_signing_in_leads_to_no_other_site(served, next):
    form = {"token": served.token("sales"), "next": next}
    assert served.anonymous.post("/login", 303, data=form, headers={"Origin": served.url}).headers["location"] == "/"


def test_every_reply_has_the_strict_policy(served, reader):
    for reply in (served.anonymous.get("/login"), reader.get("/nothing", 404), served.anonymous.get("/metrics", 401)):
        policy = reply.headers["content-security-policy"]
        assert "default-src 'none'" in policy and "unsafe" not in policy and "frame-ancestors 'none'" in policy
        assert reply.headers["x-content-type-options"] == "nosniff"


@pytest.mark.parametrize(
    "path",
    [
        "/data/state/token.key",
        "/static/catalogue.css",
        "/catalogue.css/../../data/state/token.key",
        "/api/datasets/../versions",
        "/api/datasets/%2e%2e/versions/latest/download",
        "/api/datasets/..%2f..%2fstate/versions",
        "/api/datasets/goods/versions/..%2f..%2fstate%2ftoken.key/download",
        "/api/datasets/go*/versions",
        "/api/datasets/%00/versions",
        "/api/datasets/%ff/versions",
        "/api/sources/..",
        "/api/runs/%00",
        "/api/datasets/goods/history",
        "/api/datasets/goods/versions/latest/rows?offset=99999999999999999999",
        "/datasets/goods?offset=-1",
    ],
)
def test_a_strange_path_gets_a_4xx(shop, served, admin, path):
    shop.stock(goods(1)) if "history" not in path else shop.publish(goods(1))
    with closing(http.client.HTTPConnection("127.0.0.1", served.port)) as connection:
        connection.request("GET", path, headers=admin.headers)
        assert connection.getresponse().status in (404, 422)


@pytest.mark.parametrize(
    "body", [b"{", b"[]", b"\xff", b"[" * 50_000, b'{"resource_id": "\\ud800", "task_id": "\\ud800"}'], ids=len
)
def test_a_malformed_body_gets_a_4xx_with_a_reason(shop, admin, body):
    shop.stock(goods(1))
    for path in ("/api/publish", "/api/subscriptions", "/api/sources", "/api/sources/till/run"):
        reply = admin.post(path, None, data=body, headers={"Content-Type": "application/json"})
        assert reply.status_code in (400, 404, 422) and isinstance(reply.json()["detail"], str), path


def test_a_large_body_is_refused_whether_or_not_it_says_its_length(admin, served):
    json = {"Content-Type": "application/json"}
    assert "1,048,576 bytes" in admin.post("/api/subscriptions", 413, data=b" " * (2**20 + 1), headers=json).text
    admin.post("/api/sources", 413, data=iter([b" " * 2**19] * 3), headers=json)
    served.anonymous.post("/login", 413, data={"token": "x" * 2**20}, headers={"Origin": served.url})
