import logging
import re
import signal
import subprocess
from concurrent.futures import ThreadPoolExecutor

import jwt
import pytest

from seed_assets.errors import ConfigError, SeedError
from seed_assets.server import tokens
from tests.support.folder import BIN
from tests.support.served import Client, Served


def bearer(text):
    return {"Authorization": f"Bearer {text}"}


def test_the_key_is_made_once_for_its_owner_alone_however_many_ask_at_once(tmp_path):
    with ThreadPoolExecutor(6) as pool:
        made = list(pool.map(lambda n: tokens.create(tmp_path, f"n{n}", "t", "reader", 60), range(6)))
    assert [tokens.verify(tmp_path, text) for _, text in made] == [token for token, _ in made]
    key = tmp_path / "data/state/token.key"
    assert key.stat().st_mode & 0o777 == 0o600
    key.chmod(0o644)
    tokens.verify(tmp_path, made[0][1])
    assert key.stat().st_mode & 0o777 == 0o600


def test_an_emptied_key_signs_nothing(folder):
    folder.write("data/state/token.key", "")
    with pytest.raises(SeedError, match="damaged"):
        tokens.create(folder.root, "a", "t", "admin", 60)


def test_a_token_with_any_character_changed_is_refused(tmp_path):
    _, text = tokens.create(tmp_path, "a", "t", "reader", 60)
    changed = [text[:at] + ("A" if text[at] != "A" else "B") + text[at + 1 :] for at in range(len(text))]
    for bad in {*changed, *(text[:-1] + last for last in "ABCDEFGHabcdefgh0123"), "", "é.é.é", text[:-1]} - {text}:
        with pytest.raises(tokens.Unauthorized):
            tokens.verify(tmp_path, bad)


def test_a_token_that_is_unsigned_or_another_projects_or_a_session_is_refused(tmp_path):
    token, _ = tokens.create(tmp_path / "ours", "a", "t", "admin", 60)
    unsigned = jwt.encode({"jti": token.id, "aud": "token"}, None, "none")
    theirs = tokens.create(tmp_path / "theirs", "a", "t", "admin", 60)[1]
    for bad in (unsigned, theirs, tokens.session_for(tmp_path / "ours", token)):
        with pytest.raises(tokens.Unauthorized):
            tokens.verify(tmp_path / "ours", bad)


def test_an_expired_token_is_told_so(served):
    reply = served.anonymous.get("/api/datasets", 401, headers=bearer(served.token("sales", seconds=-5)))
    assert "expired" in reply.json()["detail"] and reply.headers["www-authenticate"] == "Bearer"


def test_revoking_ends_a_token_and_its_sessions_on_every_server(folder, served):
    client, visitor, other = served.client("sales"), served.visitor("sales"), served.client("buyers")
    with Served(folder) as second:
        elsewhere = Client(second.url, client.headers)
        elsewhere.get("/api/datasets")
        assert len(tokens.revoke(folder.root, "sales-reader")) == 2
        elsewhere.get("/api/datasets", 401)
    assert "revoked" in client.get("/api/datasets", 401).text
    visitor.get("/", 401)
    other.get("/api/datasets")


@pytest.mark.parametrize("name", ["", " ", "a\nb", "x" * 201])
def test_a_name_is_one_short_line(tmp_path, name):
    with pytest.raises(ConfigError):
        tokens.create(tmp_path, name, "t", "reader", 60)


def test_no_token_or_secret_is_logged_or_stored(shop, served, admin, site, caplog):
    caplog.set_level(logging.INFO, "seed_assets")
    shop.publish("1,tea,3\n")
    text = served.token("sales")
    served.anonymous.get(f"/api/datasets?token={text}", 401)
    served.anonymous.get(f"/api/datasets/{text}", 404, headers=bearer(text))
    served.anonymous.post("/login", 303, data={"token": text}, headers={"Origin": served.url})
    made = admin.post("/api/subscriptions", 201, json={"resource_id": "goods", "webhook": site.url + "/T0PSECRET"})
    kept = b"".join(file.read_bytes() for file in shop.root.glob("data/state/server.db*")).decode("latin-1")
    assert "/api/subscriptions 201 ops-admin" in caplog.text
    for secret in (text, made.json()["secret"], "T0PSECRET"):
        assert secret not in caplog.text + kept + admin.get("/api/audit").text


def test_a_newcomer_is_told_how_to_get_in_and_does(folder):
    folder.csv("a", "n\n1\n")
    command = [BIN / "seed", "serve", "--port", "0"]
    with subprocess.Popen(command, cwd=folder.root, env=folder.env, stderr=subprocess.PIPE, text=True) as server:
        try:
            url = re.search(r"http://127\.0\.0\.1:\d+", server.stderr.readline())[0]
            advice = next(line for line in server.stderr if "seed token" in line)
            text = folder.seed(*advice.split()[1:]).stdout.strip()
            me = Client(url, bearer(text))
            assert [entry["action"] for entry in me.get("/api/audit").json()] == ["create_token"]
            assert "cannot listen" in folder.seed("serve", "--port", url.rpartition(":")[2], status=2).stderr
            assert "Revoked" in folder.seed("token", "revoke", "me").stdout
            me.get("/api/audit", 401)
            listed = folder.seed("token", "list").stdout
            assert re.search(r"me +my-team +admin +revoked", listed) and text not in listed
        finally:
            server.send_signal(signal.SIGTERM)
        assert server.stderr.read().strip() == "Stopped." and server.wait() == 0


def test_outside_a_project_no_key_is_made(folder):
    assert "not a project" in folder.seed("token", "create", "--name", "a", "--team", "t", status=2).stderr
    assert list(folder.root.iterdir()) == []
