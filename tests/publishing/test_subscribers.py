import base64
import json
import ssl
import threading
import time

import pytest
import trustme
from aiosmtpd.smtp import AuthResult
from standardwebhooks import Webhook

from seed_assets.config.loading import load_project
from seed_assets.publishing import mail, matching, outbox, releasing, subscriptions, webhooks
from seed_assets.publishing.access import set_access
from seed_assets.publishing.delivery import drain
from seed_assets.publishing.errors import Forbidden, Invalid, NotFound, Undelivered
from tests.support.mailbox import Mailbox
from tests.support.publishing import goods
from tests.support.site import Answer

SECRET = "whsec_" + base64.b64encode(b"a key that signs each event").decode()


def later(monkeypatch, seconds):
    now = time.time() + seconds
    monkeypatch.setattr(time, "time", lambda: now)


def test_a_refused_event_backs_off_keeps_its_id_and_is_not_overtaken(shop, site, monkeypatch):
    hook = site.page("/hook", Answer("busy", 503))
    version = shop.publish(goods(1), subscribers=[{"webhook": hook, "secret": SECRET}])
    releasing.deprecate(shop.folder.load(), "goods", version.version, "a slip")
    assert "answered 503" in shop.drain()[0]
    drain(shop.folder.load())
    assert len(site.visits) == 1
    site.page("/hook", "thanks")
    later(monkeypatch, 6)
    assert drain(shop.folder.load()) == shop.drain() == []
    refused, taken, retraction = (Webhook(SECRET).verify(visit.body, dict(visit.headers)) for visit in site.visits)
    assert refused == taken and taken["event_id"] == site.visits[1].headers["webhook-id"]
    assert (taken["type"], retraction["type"], retraction["reason"]) == ("published", "deprecated", "a slip")
    assert not any(SECRET.encode() in file.read_bytes() for file in (shop.root / "data").rglob("*") if file.is_file())


def test_a_redirect_is_not_followed_and_410_ends_the_subscription(shop, site):
    moved = site.page("/moved", Answer("", 307, {"Location": site.page("/elsewhere", "ok")}))
    shop.publish(goods(1), subscribers=[{"webhook": moved}, {"webhook": site.page("/gone", Answer("", 410))}])
    shop.drain()
    shop.publish(goods(2))
    shop.drain()
    assert sorted(visit.path for visit in site.visits) == ["/gone", "/moved", "/moved"]


def test_a_subscriber_that_hangs_delays_no_other(shop, site):
    heard = threading.Event()
    slow = site.page("/slow", lambda visit: "ok" if heard.wait(10) else Answer("alone", 500))
    quick = site.page("/quick", lambda visit: heard.set() or "ok")
    shop.publish(goods(1), subscribers=[{"webhook": slow}, {"webhook": quick}])
    assert shop.drain() == []


def test_a_reply_that_never_ends_is_cut_off(site, monkeypatch):
    def drip(visit):
        for byte in b"HTTP/1.1" * 100:
            visit.socket.sendall(bytes([byte]))
            time.sleep(0.05)

    monkeypatch.setattr(webhooks, "TOTAL_SECONDS", 1)
    with pytest.raises(Undelivered):
        webhooks.post(site.page("/drip", drip), None, "evt_1", "{}", public_only=False)


def test_a_manifest_line_that_a_crash_cut_short_is_mended(shop):
    shop.publish(goods(1), subscribers=[{"manifest": "events.jsonl"}])
    [letter] = outbox.letters(shop.root, outbox.waiting(shop.root)[0], "pending")
    shop.folder.write("events.jsonl", letter.body[:60])
    shop.drain()
    assert shop.events() == [json.loads(letter.body)]


def test_mail_waits_for_its_server_and_collected_text_stays_text(shop, mailbox):
    mailbox.answer = "451 later"
    shop.publish('1,"电池\nBcc: spy@example.org",1\n', subscribers=[{"email": "bo@example.org", "keywords": ["电池"]}])
    assert "451" in shop.drain()[0]
    mailbox.answer = "250 OK"
    assert shop.drain() == []
    assert mailbox.recipients == [["bo@example.org"]] and "name: 电池 Bcc: spy@example.org" in mailbox.texts[0]


@pytest.mark.filterwarnings("ignore:Session.login_data is deprecated", "ignore:Requiring AUTH while not requiring TLS")
@pytest.mark.parametrize("security", ["starttls", "tls"])
def test_mail_needs_a_trusted_certificate_and_the_right_login(shop, monkeypatch, security):
    def check(server, session, envelope, mechanism, login):
        return AuthResult(success=login == (b"seed", b"open sesame"), handled=False)

    def problems_with(password):
        smtp = mailbox.settings | {"security": security, "username": "seed", "password": password}
        shop.settings(smtp=smtp, public_url="https://data.example.org/")
        problems = " ".join(shop.drain())
        assert password not in problems
        return problems

    authority, context = trustme.CA(), ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert("127.0.0.1").configure_cert(context)
    shop.settings(public_url="https://data.example.org/")
    shop.publish(goods(1), subscribers=[{"email": "bo@example.org"}])
    assert "add `smtp" in shop.drain()[0]
    wrapping = {
        "starttls": {"tls_context": context, "require_starttls": True},
        "tls": {"ssl_context": context, "auth_require_tls": False},  # it knows only of STARTTLS
    }
    with Mailbox(authenticator=check, auth_required=True, **wrapping[security]) as mailbox:
        assert "CERTIFICATE_VERIFY_FAILED" in problems_with("open sesame")
        authority.cert_pem.write_to_path(shop.root / "ca.pem")
        monkeypatch.setenv("REQUESTS_CA_BUNDLE", str(shop.root / "ca.pem"))
        assert "535" in problems_with("open barley") and "must be ASCII" in problems_with("sésame")
        assert problems_with("open sesame") == ""
        [text] = mailbox.texts
        assert "https://data.example.org/api/datasets/goods/versions/2" in text


def test_an_address_that_a_header_would_decode_is_refused(shop):
    shop.publish(goods(1))
    with pytest.raises(Invalid, match="one e-mail address"):
        subscriptions.create(shop.folder.load(), "goods", {"email": "=?utf-8?q?=0A?=@example.org"}, team="sales")


def test_an_unforeseen_error_with_one_subscriber_is_only_its_own(shop, monkeypatch):
    monkeypatch.setattr(mail, "send", lambda *_: 1 / 0)
    shop.publish(goods(1), subscribers=[{"email": "bo@example.org"}, {"manifest": "events.jsonl"}])
    assert shop.drain() == ["goods: email bo@example.org: division by zero; it will be tried again"]
    assert (len(shop.events()), outbox.size(shop.root)) == (1, 1)


def test_rows_that_wait_for_their_day_are_sent_when_the_topic_is_dropped(shop):
    shop.publish(goods(1))
    wish = {"manifest": "events.jsonl", "frequency": "daily"}
    made = subscriptions.create(shop.folder.load(), "goods", wish, team="ops", admin=True)
    for count in (2, 3):
        shop.publish(goods(count))
        shop.drain()
    subscriptions.update(shop.folder.load(), made.id, {"frequency": "at_once"}, admin=True)
    shop.drain()
    assert [[row["id"] for row in event["rows"]] for event in shop.events()] == [[1], [2]]


def test_a_topic_gets_each_matching_row_once(shop):
    topic = {"manifest": "events.jsonl", "keywords": ["AI", "电池", "c++"], "condition": "price > 1"}
    rows = "1,ai chips,2\n2,he said,2\n3,锂电池,2\n4,AI on sale,1\n"
    shop.publish(rows, subscribers=[topic])
    shop.publish(rows + "5,bread,2\n")
    shop.publish("1,ai chips,9\n2,he said,2\n3,锂电池,2\n4,AI on sale,5\n6,C++ book,3\n")
    assert shop.drain() == []
    assert [[row["id"] for row in event["rows"]] for event in shop.events()] == [[1, 3], [4, 6]]


def test_an_hourly_topic_gathers_rows_but_a_surge_is_told_at_once(shop, monkeypatch):
    for count in (2, 3, 4, 14):
        shop.publish(goods(count), subscribers=[{"manifest": "events.jsonl", "frequency": "hourly", "surge": True}])
        shop.drain()
    assert [(event["type"], event["matches"]) for event in shop.events()] == [("matched", 2), ("surge", 10)]
    later(monkeypatch, 3601)
    shop.drain()
    assert [row["id"] for row in shop.events()[2]["rows"]] == list(range(2, 14))


@pytest.mark.parametrize(
    ("condition", "reason"),
    [
        ("(SELECT count(*) FROM 'input/till.csv') > 0", "failed"),
        ("(SELECT sum(hash(range)) FROM range(99999999999)) > 0", "took"),
    ],
)
def test_a_condition_reaches_no_file_and_cannot_run_for_ever(shop, monkeypatch, condition, reason):
    monkeypatch.chdir(shop.root)
    monkeypatch.setattr(matching, "CONDITION_SECONDS", 0.3)
    shop.publish(
        goods(2), subscribers=[{"manifest": "topic.jsonl", "condition": condition}, {"manifest": "events.jsonl"}]
    )
    assert f"its condition {reason}" in shop.drain()[0]
    assert (len(shop.events("topic.jsonl")), len(shop.events())) == (0, 1)


def test_a_stored_subscription_hears_only_while_its_team_may_see(shop, mailbox):
    shop.publish(goods(1))
    project = shop.folder.load()
    with pytest.raises(NotFound):
        subscriptions.create(project, "goods", {"email": "x@example.org"}, team="press")
    made = subscriptions.create(project, "goods", {"email": "old@example.org"}, team="sales")
    subscriptions.update(project, made.id, {"email": "new@example.org"})
    shop.publish(goods(2))
    shop.drain()
    shop.publish(goods(3))
    set_access(project, "goods", visible_scope=[])
    shop.drain()
    assert mailbox.recipients == [["new@example.org"]] and outbox.size(shop.root) == 0
    assert [one.id for one in subscriptions.list_all(shop.root)] == [made.id]
    subscriptions.delete(shop.root, made.id)
    assert subscriptions.list_all(shop.root) == []


def test_only_an_admin_may_name_a_file_or_a_private_address(shop, site):
    shop.publish(goods(1))
    project, port = shop.folder.load(), site.server_port
    hosts = (
        "127.0.0.1",
        "localhost",
        "LOCALHOST.",
        "a.localhost",
        "2130706433",
        "0x7f.1",
        "[::1]",
        "[::ffff:127.0.0.1]",
    )
    for settings in ({"manifest": "x.jsonl"}, *({"webhook": f"http://{host}:{port}/"} for host in hosts)):
        with pytest.raises(Forbidden):
            subscriptions.create(project, "goods", settings, team="sales")
    made = subscriptions.create(project, "goods", {"webhook": site.page("/", "ok")}, team="ops", admin=True)
    assert "secret" not in made.listing()
    with pytest.raises(Forbidden):
        subscriptions.update(project, made.id, {"webhook": site.url + "/other"})
    shop.publish(goods(2))
    shop.drain()
    assert Webhook(made.listing(with_secret=True)["secret"]).verify(site.visits[0].body, dict(site.visits[0].headers))


def test_a_name_that_leads_to_a_private_address_is_never_connected_to(shop, site, other_site, monkeypatch):
    shop.publish(goods(1))
    with monkeypatch.context() as patch:  # as a name that does not look private gets by
        patch.setattr(webhooks, "is_plainly_private", lambda url: False)
        hook = {"webhook": f"http://localhost:{site.server_port}/"}
        made = subscriptions.create(shop.folder.load(), "goods", hook, team="sales")
    monkeypatch.setenv("http_proxy", other_site.url)
    shop.publish(goods(2))
    shop.drain()
    assert "private address" in outbox.backlog(shop.root, made.id).error and site.visits == other_site.visits == []


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({}, "exactly one of webhook, email, manifest"),
        ({"email": "a@example.org\nBcc: b@example.org"}, "one e-mail address"),
        ({"email": "a@example.org", "condition": "prise > 1"}, 'did you mean "price"'),
        ({"email": "a@example.org", "condition": "true); DROP TABLE x; --"}, "condition"),
        ({"email": "a@example.org", "frequency": "weekly"}, "hourly"),
        ({"webhook": "file:///etc/hosts"}, "must start with"),
        ({"webhook": "http://127.0.0.1/", "secret": "not base64!"}, "whsec_"),
    ],
)
def test_a_mistaken_subscriber_is_explained_in_the_api_and_in_yaml(shop, settings, words):
    shop.publish(goods(1))
    with pytest.raises(Invalid, match=words):
        subscriptions.create(shop.folder.load(), "goods", settings, team="sales")
    shop.stock("", subscribers=[settings])
    [error] = map(str, load_project(shop.root).errors)
    assert error.startswith("config/datasets/goods.yaml:") and words in error


def test_an_admin_who_moves_a_teams_webhook_does_not_widen_what_it_hears(shop, site):
    shop.publish(goods(1))
    project = shop.folder.load()
    made = subscriptions.create(project, "goods", {"email": "bo@example.org"}, team="sales")
    subscriptions.update(project, made.id, {"webhook": site.page("/", "ok")}, admin=True)
    for count in (2, 3):
        shop.publish(goods(count))
        shop.drain()
        set_access(project, "goods", visible_scope=[])
    assert len(site.visits) == 1
