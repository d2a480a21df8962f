"""The URL or path that the user gave, as it is fetched and as it is written down, with its secrets in `.env`."""

import os
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import parse_qsl, unquote

from seed_assets.config.secrets import names_a_credential, remember
from seed_assets.drafting.candidates import Keys
from seed_assets.drafting.writing import Template
from seed_assets.errors import ConfigError
from seed_assets.fetching.files import is_remote
from seed_assets.fetching.queries import without

_LOGIN = re.compile(r"(?<=://)([^/?#:]*)(?::([^/?#]*))?@")
_VARIABLE = re.compile(r"\$\{([A-Za-z_]\w*)\}")
_ALSO_SECRET = re.compile(r"app_?id|sig|jwt|sid|session(_?id)?|ak|.*credential", re.IGNORECASE)
_NO_SECRET = re.compile(r"(sort|order|group|page|next|partition|row|project|search|series).*", re.IGNORECASE)
_RANDOM_SEGMENT = re.compile(r"(?<=/)(?=[\w:-]*[A-Za-z0-9]{20})(?=[\w:-]*\d)(?=[\w:-]*[A-Za-z])[\w:-]{24,}(?=[/?]|$)")


@dataclass(frozen=True)
class Address:
    """`url`, and `auth` and `params` if there are secrets to send."""

    sent: Keys
    written: Keys
    secrets: dict[str, str]  # to be added to `.env`

    @property
    def url(self) -> str:
        return str(self.sent["url"])


def address_of(given: str, id: str, root: Path, variables: Mapping[str, str]) -> Address:
    given = given.strip()
    if not is_remote(given):
        path = _path(given, root)
        return Address({"url": path}, {"url": path}, {})
    values, secrets = dict(variables), {}

    def hide(value: str, label: str) -> Template:
        if _VARIABLE.fullmatch(value):
            return Template(value)
        stem = re.sub(r"[^A-Z0-9]+", "_", f"{'seed_' * id[0].isdigit()}{id}_{label}".upper()).strip("_")
        name = next(n for n in (stem, *(f"{stem}_{n}" for n in range(2, 999))) if values.get(n, value) == value)
        if name not in values:
            values[name] = secrets[name] = value
        return Template(f"${{{name}}}")

    def filled(written: Any) -> Any:
        if isinstance(written, dict):
            return {key: filled(value) for key, value in written.items()}
        if not isinstance(written, Template):
            return written
        for name in _VARIABLE.findall(written):
            if name not in values:
                raise ConfigError(f"${{{name}}} is not set, or is empty; set it in the environment or in .env")
            remember(values[name], name)
        return _VARIABLE.sub(lambda match: values[match[1]], written)

    written = _without_secrets(without_braces(given.partition("#")[0]), hide)
    return Address(filled(written), written, secrets)


def without_braces(url: str) -> str:
    """They would be read as a placeholder. Those of a variable stay."""
    return re.sub(rf"{_VARIABLE.pattern}|[{{}}]", lambda found: found[0] if found[1] else f"%{ord(found[0]):X}", url)


def _without_secrets(url: str, hide: Callable[[str, str], Template]) -> Keys:
    keys: Keys = {}
    if login := _LOGIN.search(url):
        url = url[: login.start()] + url[login.end() :]
        user, password = unquote(login[1]), unquote(login[2] or "")
        keys["auth"] = {"type": "basic", "username": user if password else hide(user, "token")}
        keys["auth"] |= {"password": hide(password, "password")} if password else {}
    for name, value in parse_qsl(url.partition("?")[2]):
        if _is_secret(name, value):
            hidden = hide(value, name if names_a_credential(name) else f"{name}_key")
            if "auth" in keys:
                keys.setdefault("params", {})[name] = hidden
            else:  # As `auth`, it also goes with a next link that leaves it out.
                keys["auth"] = {"type": "api_key", "name": name, "value": hidden, "in": "query"}
    start, mark, query = without(url, lambda name, value: bool(value) and _is_secret(name, value)).partition("?")
    scheme, _, rest = start.partition("//")
    path = _RANDOM_SEGMENT.sub(lambda match: hide(match[0], "path"), rest)
    return {"url": Template(f"{scheme}//{path}{mark}{query}")} | keys


def _is_secret(name: str, value: str) -> bool:
    if _NO_SECRET.fullmatch(name) and not re.search(r"api|secret", name, re.IGNORECASE):
        return False
    is_word = re.fullmatch("key", name, re.IGNORECASE) and re.fullmatch(r"[^\W\d]{1,15}", value)
    return (names_a_credential(name) and not is_word) or bool(_ALSO_SECRET.fullmatch(name) and len(value) >= 8)


def _path(given: str, root: Path) -> str:
    if re.match(r"[a-z][a-z0-9+.-]+:/|www\.", given, re.IGNORECASE) and not os.path.lexists(given):
        raise ConfigError("give a URL that starts with https:// or http://, or the path of a file")
    path = Path(given).expanduser()
    whole = Path(os.path.normpath(Path.cwd() / path if os.path.lexists(path) else root / path))
    return whole.relative_to(root).as_posix() if whole.is_relative_to(root) else whole.as_posix()


def keep_secrets(root: Path, secrets: Mapping[str, str]) -> None:
    if not secrets:
        return
    with os.fdopen(os.open(root / ".env", os.O_RDWR | os.O_CREAT | os.O_APPEND, 0o600), "r+b") as file:
        os.fchmod(file.fileno(), 0o600)
        file.seek(0)
        lines = [""] * (file.read()[-1:] not in b"\n")
        for name, value in secrets.items():
            quoted = value.replace("\\", "\\\\").replace("'", "\\'")
            lines.append(f"{name}={value}" if re.fullmatch(r"[\w%.:/+=-]+", value) else f"{name}='{quoted}'")
        file.write("\n".join([*lines, ""]).encode())
    if not os.path.lexists(root / ".gitignore"):
        (root / ".gitignore").write_text(".env\n")
