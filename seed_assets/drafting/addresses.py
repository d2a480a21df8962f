"""The URL or path that the user gave, as it is fetched and as it is written down, with its secrets in `.env`."""

import os
import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import unquote, unquote_plus

from seed_assets.config.secrets import names_a_credential, remember
from seed_assets.drafting.candidates import Keys
from seed_assets.drafting.writing import Template, escaped
from seed_assets.errors import ConfigError
from seed_assets.fetching.files import is_remote

_LOGIN = re.compile(r"(?<=://)([^/?#:]*)(?::([^/?#]*))?@")
_PARAMETER = re.compile(r"(?<=[?&;])([^=&;?]+)=([^&]+)")
_VARIABLE = re.compile(r"\$\{([A-Za-z_]\w*)\}")
_ALSO_SECRET = re.compile(r"app_?id|sig|jwt|sid|session(_?id)?|ak|.*credential", re.IGNORECASE)
_NO_SECRET = re.compile(
    r"(sort|order|group|page|next|partition|row|project|search|series|monkey|turkey).*", re.IGNORECASE
)
_RANDOM_SEGMENT = re.compile(r"(?<=/)(?=[\w:-]*[A-Za-z0-9]{20})(?=[\w:-]*\d)(?=[\w:-]*[A-Za-z])[\w:-]{24,}(?=[/?]|$)")


@dataclass(frozen=True)
class Address:
    url: str
    written: Template
    auth: Keys | None  # as it is sent
    written_auth: Keys | None
    secrets: dict[str, str]  # to be added to `.env`


def address_of(given: str, id: str, root: Path, variables: Mapping[str, str]) -> Address:
    given = given.strip()
    if not is_remote(given):
        path = _path(given, root)
        return Address(path, Template(escaped(path)), None, None, {})
    values, secrets = dict(variables), {}

    def hide(value: str, label: str) -> str:
        if _VARIABLE.fullmatch(value):
            return value
        stem = re.sub(r"[^A-Z0-9]+", "_", f"{'seed_' * id[0].isdigit()}{id}_{label}".upper()).strip("_")
        name = next(n for n in (stem, *(f"{stem}_{n}" for n in range(2, 999))) if values.get(n, value) == value)
        if name not in values:
            values[name] = secrets[name] = value
        return f"${{{name}}}"

    def filled(text: str) -> str:
        for name in _VARIABLE.findall(text):
            if name not in values:
                raise ConfigError(f"${{{name}}} is not set, or is empty; set it in the environment or in .env")
            remember(values[name], name)
        return _VARIABLE.sub(lambda match: values[match[1]], text)

    def parameter(match: re.Match[str]) -> str:
        name = unquote_plus(match[1])
        label = name if names_a_credential(name) else f"{name}_key"
        return f"{match[1]}={hide(match[2], label)}" if _is_secret(name, match[2]) else match[0]

    # Braces would be read as a placeholder.
    url = re.sub(rf"{_VARIABLE.pattern}|[{{}}]", lambda m: m[0] if m[1] else f"%{ord(m[0]):X}", given.partition("#")[0])
    auth = None
    if login := _LOGIN.search(url):
        url = url[: login.start()] + url[login.end() :]
        user, password = unquote(login[1]), unquote(login[2] or "")
        auth = {"type": "basic", "username": user if password else hide(user, "token")}
        auth |= {"password": hide(password, "password")} if password else {}
    start, mark, query = url.partition("?")
    url = _RANDOM_SEGMENT.sub(lambda match: hide(match[0], "path"), start) + _PARAMETER.sub(parameter, mark + query)
    sent = auth and {key: filled(value) for key, value in auth.items()}
    written = auth and {key: Template(value) for key, value in auth.items()}
    return Address(filled(url), Template(url), sent, written, secrets)


def _is_secret(name: str, value: str) -> bool:
    if _NO_SECRET.fullmatch(name) and not re.search(r"api|secret", name, re.IGNORECASE):
        return False
    return names_a_credential(name) or bool(_ALSO_SECRET.fullmatch(name) and len(value) >= 8)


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
