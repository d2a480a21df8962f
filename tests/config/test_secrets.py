"""Secrets come from the environment, and leave no trace; ordinary values spoil no data."""

import base64
import html
import json
import os
from urllib.parse import quote, quote_plus

import pytest
from hypothesis import given
from hypothesis import strategies as st

from seed_assets.config import secrets
from seed_assets.config.loading import load_project
from seed_assets.config.secrets import redact, redact_body, remember, reveal

ODD = 'p4ss/w"ö <&+ rd'


@pytest.fixture(autouse=True)
def nothing_known(monkeypatch):
    monkeypatch.setattr(secrets, "_known", secrets._Known())


def test_the_environment_wins_over_a_dot_env_that_never_enters_it(folder, monkeypatch):
    monkeypatch.setenv("SEED_A", "from-env")
    folder.write(".env", "\ufeffSEED_B='b ${x}'\r\nexport SEED_A=from-file\r\n")
    folder.source("x", "api", "a.json", tags=["${SEED_A}", "${SEED_B}", "$${SEED_A} $5"])
    assert folder.load().sources["x"].tags == ("from-env", "b ${x}", "${SEED_A} $5")
    assert "SEED_B" not in os.environ


@pytest.mark.parametrize("value", ["zq", "zq-9 (Zq"])
@pytest.mark.parametrize("key", ["concurrency", "task_id", "timezone", "source_type", "where", "schedule", "key"])
def test_a_config_error_shows_no_part_of_a_variable(folder, monkeypatch, key, value):
    monkeypatch.setenv("SEED_A", value)
    config = {"source_type": "api", "url": "a.json", "parse_rule": {"fields": ["a"]}, key: "${SEED_A}!"}
    folder.write_yaml("config/sources/x.yaml", config)
    [error] = load_project(folder.root).errors
    assert "zq" not in str(error).lower()


@pytest.mark.parametrize(
    "spelling",
    [
        ODD,
        quote(ODD, safe=""),
        quote(ODD, safe="").lower(),
        quote_plus(ODD),
        json.dumps(ODD)[1:-1],
        json.dumps(ODD)[1:-1].replace("/", "\\/"),
        html.escape(ODD),
        base64.b64encode(ODD.encode()).decode(),
    ],
)
def test_every_spelling_of_a_credential_is_hidden(spelling):
    remember(ODD, "API_KEY")
    assert redact(f"a{spelling}b") == "a${API_KEY}b"
    assert redact_body(f"a{spelling}b".encode()) == b"a${API_KEY}b"


def test_credentials_typed_into_the_config_are_secrets_too(folder):
    auth = {"type": "basic", "username": "ann", "password": "open-sesame"}
    folder.source("x", "api", "https://bo:hunter%402x@example.org/", auth=auth, headers={"X-Token": "a1" * 10})
    folder.load()
    echo = f"{base64.b64encode(b'ann:open-sesame').decode()} open-sesame hunter@2x {'a1' * 10}"
    assert redact_body(echo.encode()) == b"${basic_auth} ${password} ${password} ${X_Token}"


def test_the_password_of_any_url_is_hidden():
    assert redact("see postgres://ann:x@db/a or a@b.org") == "see postgres://ann:${password}@db/a or a@b.org"


def test_the_longer_of_two_secrets_goes_first():
    remember("abcd-1234", "SHORT_KEY")
    remember("abcd-1234-5678", "LONG_KEY")
    assert redact_body(b"abcd-1234-5678") == redact("abcd-1234-5678").encode() == b"${LONG_KEY}"


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("YEAR", "2024"),
        ("CITY", "San Francisco"),
        ("AUTHOR", "Jane Austen"),
        ("SORT_KEY", "created_at"),
        ("PARTITION_KEY", "2024-01-01"),
        ("password", "password"),
        ("AUTH_HOST", "login.example.org"),
        ("BASE_URL", "https://example.org/v2/0123456789abcdef0"),
        ("DATASET_ID", "0123456789abcdef0123"),
    ],
)
def test_an_ordinary_value_is_hidden_in_a_message_and_left_in_the_data(name, value):
    remember(value, name)
    body = f'{{"a": "{value}"}}'.encode()
    assert redact_body(body) is body
    assert redact(f"for {value}, not {value}0") == f"for ${{{name}}}, not {value}0"


def test_a_tiny_value_is_hidden_only_as_a_credentials_parameter():
    remember("4", "PAGE")
    remember("k", "api_key")
    assert redact("HTTP 404 ok k: /a?p=4&key=k&q=kk") == "HTTP 404 ok k: /a?p=4&key=${api_key}&q=kk"


def test_a_link_gets_back_only_the_secrets_of_its_own_source():
    remember("mine+1234", "MY_KEY")
    remember("other-1234", "OTHER_KEY")
    link = redact("/next?a=mine%2B1234&b=other-1234")
    assert reveal(link, only_in="value: mine+1234") == "/next?a=mine%2B1234&b=${OTHER_KEY}"


@given(st.lists(st.sampled_from(["KEY", "API_KEY", "abc-12345", "${", "}", " ", "=", "://a:", "@"])).map("".join))
def test_redacting_twice_changes_nothing_more(text):
    for value, name in [("KEY", "KEY"), ("API_KEY", "NAME"), ("abc-12345", "API_KEY")]:
        remember(value, name)
    once = redact(text)
    assert "abc-12345" not in once
    assert redact(once) == once
