"""Signed tokens: made, checked, listed and revoked. What is stored of one is not enough to use it."""

import math
import secrets
import time
from dataclasses import astuple, dataclass
from pathlib import Path
from typing import Literal

import jwt

from seed_assets.errors import ConfigError, SeedError
from seed_assets.publishing import audit
from seed_assets.publishing.audit import Actor
from seed_assets.publishing.errors import Refused
from seed_assets.server import state
from seed_assets.storage import locks, paths
from seed_assets.storage.files import replacing

Role = Literal["reader", "publisher", "admin"]
# A browser sends its cookies to every port of a host, so a session must be no use as a token.
Use = Literal["token", "session"]

SESSION_SECONDS = 12 * 3600
_KEY_BYTES = 32


class Unauthorized(Refused):
    status = 401


@dataclass(frozen=True)
class Token:
    id: str
    name: str
    team: str
    role: Role
    created_at: float
    expires_at: float
    revoked_at: float | None = None

    @property
    def actor(self) -> Actor:
        return self.id, self.name, self.team

    @property
    def state(self) -> str:
        return "revoked" if self.revoked_at else "expired" if self.expires_at <= time.time() else "active"


def create(root: Path, name: str, team: str, role: Role, seconds: float) -> tuple[Token, str]:
    """Gives the text to present, which cannot be had again."""
    for label, text in (("name", name), ("team", team)):
        if not (text.strip() and text.isprintable() and len(text) <= 200):
            raise ConfigError(f"a token's {label} takes 1 to 200 characters on one line")
    now = time.time()
    token = Token(secrets.token_hex(6), name.strip(), team.strip(), role, now, math.ceil(now + seconds))
    signed = _sign(root, token, "token", token.expires_at)
    with state.opened(root) as db:
        db.execute("INSERT INTO tokens VALUES (?, ?, ?, ?, ?, ?, ?)", astuple(token))
    return token, signed


def session_for(root: Path, token: Token) -> str:
    """It ends when its token does, if not before."""
    return _sign(root, token, "session", min(token.expires_at, time.time() + SESSION_SECONDS))


def verify(root: Path, text: str, use: Use = "token") -> Token:
    """Raises Unauthorized."""
    try:
        claims = jwt.decode(text.encode(errors="replace"), _key(root), ["HS256"], audience=use)
    except jwt.ExpiredSignatureError:
        raise Unauthorized(f"this {use} has expired") from None
    except jwt.InvalidTokenError:
        raise Unauthorized("this is not a token of this project; check that it was copied whole") from None
    with state.opened(root) as db:
        found = db.execute("SELECT * FROM tokens WHERE id = ? AND revoked_at IS NULL", [claims.get("jti")]).fetchone()
    if not found:
        raise Unauthorized("this token has been revoked")
    return Token(*found)


def list_all(root: Path) -> list[Token]:
    with state.opened(root) as db:
        return [Token(*row) for row in db.execute("SELECT * FROM tokens ORDER BY created_at").fetchall()]


def revoke(root: Path, which: str) -> list[Token]:
    """The token with that id, or all with that name. Gives those that were still active."""
    if not (named := [token for token in list_all(root) if which in (token.id, token.name)]):
        raise ConfigError("no token has that id or name; `seed token list` shows them")
    active = [token for token in named if token.state == "active"]
    for token in active:
        with audit.recording(root, None, "revoke_token", token.name, id=token.id), state.opened(root) as db:
            db.execute("UPDATE tokens SET revoked_at = ? WHERE id = ?", [time.time(), token.id])
    return active


def _sign(root: Path, token: Token, use: Use, until: float) -> str:
    return jwt.encode({"jti": token.id, "aud": use, "exp": int(until)}, _key(root), "HS256")


def _key(root: Path) -> bytes:
    path = paths.state_dir(root) / "token.key"
    if not path.exists():
        with locks.holding(root, "token-key"):
            if not path.exists():
                with replacing(path) as draft:
                    draft.touch(0o600)
                    draft.write_text(secrets.token_hex(_KEY_BYTES))
    if path.stat().st_mode & 0o077:  # as after a copy that did not keep modes
        path.chmod(0o600)
    if len(key := path.read_bytes().strip()) < _KEY_BYTES:
        raise SeedError("data/state/token.key is damaged; restore it, or delete it and make new tokens")
    return key
