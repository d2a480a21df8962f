"""The secrets that this process knows, and their removal from anything that is stored or shown."""

import base64
import html
import json
import re
from dataclasses import dataclass, field
from urllib.parse import parse_qsl, quote, quote_plus, unquote

_CREDENTIAL_NAME = re.compile(
    r"(key|token|secret|pass(word|wd|phrase)?|pwd|credentials?|auth(orization)?|signature|cookie)(?![a-z])", re.I
)
_PUBLIC_NAME = re.compile(r"(^|[_-])(id|url|uri|host|domain|dir|file|path|name|user|field|type)$", re.I)
_MARKER = re.compile(r"(?:\$|%24)(?:\{|%7B)(\w+)(?:\}|%7D)")
_PASSWORD_IN_URL = re.compile(r"://([^/?#@:\s]*):([^/?#\s]+)@")
_WORD_OR_NUMBER = re.compile(r"[A-Za-z][a-z_]*|[A-Z_]+|[\d.]+")
_DATE_OR_ADDRESS = re.compile(r"\d{4}-\d\d-\d\d([T ][\d:.+Z-]+)?|\w+://.*|[\w.+-]+@[\w-]+(\.[a-z]+)+")
_RANDOM_RUN = re.compile(r"(?=[A-Za-z]*\d)(?=\d*[A-Za-z])[A-Za-z\d]{16}")


@dataclass(frozen=True)
class _Known:
    """Replaced as a whole, so that another thread never sees half of a change."""

    markers: dict[str, str] = field(default_factory=dict)  # of each spelling
    credentials: tuple[bytes, ...] = ()  # the spellings that cannot be ordinary data
    patterns: dict[str, str] = field(default_factory=dict)  # where each spelling counts in a message or URL
    secrets: frozenset[tuple[str, str]] = frozenset()  # each with its name


_known = _Known()


def remember(secret: str, name: str) -> None:
    """From now on `secret` is written as `${name}`."""
    global _known
    secret = secret.strip()
    if not secret or (secret, name) in _known.secrets or (len(secret) < 4 and not names_a_credential(name)):
        return
    remember_in_url(secret)
    distinctive = _is_distinctive(secret, name) and secret not in name
    spellings = _spellings(secret, distinctive)
    credentials = {*_known.credentials, *(spelling.encode() for spelling in spellings if distinctive)}
    patterns = {spelling: _pattern(spelling, distinctive) for spelling in spellings}
    _known = _Known(
        markers=dict.fromkeys(spellings, f"${{{name}}}") | _known.markers,
        credentials=tuple(sorted(credentials, key=len, reverse=True)),
        patterns=_known.patterns | patterns if distinctive else patterns | _known.patterns,
        secrets=_known.secrets | {(secret, name)},
    )


def forget(secret: str, name: str) -> None:
    """For one that has been superseded many times over."""
    global _known
    gone = {text for text in _spellings(secret, distinctive=True) if _known.markers.get(text) == f"${{{name}}}"}
    _known = _Known(
        markers={text: marker for text, marker in _known.markers.items() if text not in gone},
        credentials=tuple(text for text in _known.credentials if text.decode() not in gone),
        patterns={text: pattern for text, pattern in _known.patterns.items() if text not in gone},
        secrets=_known.secrets - {(secret, name)},
    )


def remember_login(username: str, password: str) -> None:
    """The password, and the form that the two take in an `Authorization: Basic` header."""
    remember(password, "password")
    remember(base64.b64encode(f"{username}:{password}".encode()).decode(), "basic_auth")


def remember_in_url(url: str) -> None:
    """The password of a URL, and any parameter that is plainly a credential."""
    if login := _PASSWORD_IN_URL.search(url):
        remember_login(unquote(login[1]), unquote(login[2]))
    if "://" in url:
        for name, value in parse_qsl(url.partition("?")[2]):
            remember_if_credential(value, name)


def remember_if_credential(value: str, name: str) -> None:
    """For a header or parameter typed into the config, which is mostly not a secret."""
    token = value.rpartition(" ")[2]
    if names_a_credential(name) and (token in _known.markers or _is_distinctive(token, "")):
        remember(token, re.sub(r"\W", "_", name))


def names_a_credential(name: str) -> bool:
    return _CREDENTIAL_NAME.search(name) is not None and not _PUBLIC_NAME.search(name)


def redact(text: str) -> str:
    """For a URL, a header or a message."""
    known = _known
    if "@" in text:
        text = _PASSWORD_IN_URL.sub(lambda m: m[0] if m[2].startswith("${") else f"://{m[1]}:${{password}}@", text)
    if not (found := known.markers and [spelling for spelling in known.markers if spelling in text]):
        return text
    # A marker matches first and stands for itself, so that a second pass changes nothing.
    choices = [r"\$\{\w+\}", *(known.patterns[spelling] for spelling in sorted(found, key=len, reverse=True))]
    return re.sub("|".join(choices), lambda match: known.markers.get(match[0], match[0]), text)


def credentials() -> tuple[bytes, ...]:
    """The spellings that `redact_body` replaces, the longest first."""
    return _known.credentials


def redact_body(body: bytes) -> bytes:
    """For a reply that may echo a credential. Gives back the same object when it holds none."""
    known = _known
    for spelling in known.credentials:
        if spelling in body:
            body = body.replace(spelling, known.markers[spelling.decode()].encode())
    return body


def reveal(text: str, only_in: str) -> str:
    """Puts back, in a redacted URL, the secrets that occur in `only_in`: a reply cannot ask for any other."""
    if "$" not in text and "%24" not in text:
        return text

    def value(marker: re.Match[str]) -> str:
        named = [secret for secret, name in _known.secrets if name == marker[1]]
        for secret in sorted(named, key=lambda secret: (-len(secret), secret)):
            if any(spelling in only_in for spelling in _spellings(secret, distinctive=False)):
                return quote(secret, safe="") if "?" in text[: marker.start()] else secret
        return marker[0]

    return _MARKER.sub(value, text)


def _is_distinctive(secret: str, name: str) -> bool:
    """Whether the value could not turn up in collected data by chance, as a year, a city or a host would."""
    if len(secret) < 8 or _DATE_OR_ADDRESS.fullmatch(secret):
        return False
    if names_a_credential(name):
        return len(secret) >= 16 or not _WORD_OR_NUMBER.fullmatch(secret)
    return not _PUBLIC_NAME.search(name) and not secret.startswith(("/", "./")) and bool(_RANDOM_RUN.search(secret))


def _spellings(secret: str, distinctive: bool) -> set[str]:
    in_urls = {quote(secret, safe=""), quote(secret), quote_plus(secret), quote(secret, safe="!#$%&'()*+,/:;=?@[]")}
    in_json = {json.dumps(secret)[1:-1], json.dumps(secret, ensure_ascii=False)[1:-1]}
    in_html = html.escape(secret)
    spellings = {secret, *in_urls, *in_json, in_html, in_html.replace("&#x27;", "&#39;"), html.escape(secret, False)}
    spellings |= {re.sub("%[0-9A-F]{2}", lambda match: match[0].lower(), spelling) for spelling in in_urls}
    spellings |= {spelling.replace("/", "\\/") for spelling in in_json}
    if distinctive:
        spellings |= {base64.b64encode(secret.encode()).decode(), quote(quote(secret, safe=""), safe="")}
    return spellings


def _pattern(spelling: str, distinctive: bool) -> str:
    """An ordinary value counts only as a whole word, and a very short one only as the whole value of a parameter."""
    text = re.escape(spelling)
    if distinctive:
        return text
    if len(spelling) < 4:
        return rf"(?<==){text}(?![^&#\s])"
    return rf"(?<![A-Za-z0-9]){text}(?![A-Za-z0-9])"
