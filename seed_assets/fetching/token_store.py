"""The OAuth2 tokens that a project's processes share, in a file that only its owner can read."""

import hashlib
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import msgspec

from seed_assets.config.access import OAuth2
from seed_assets.config.secrets import remember
from seed_assets.fetching.members import Members
from seed_assets.storage import locks, paths
from seed_assets.storage.files import replacing


class Access(msgspec.Struct, frozen=True):
    token: str
    renew_at: float | None


class Stored(msgspec.Struct):
    refresh_token: str | None = None  # only one that took the place of the config's
    access: dict[str, Access] = {}  # by scope
    version: int = 1


class TokenStore:
    def __init__(self, root: Path, auth: OAuth2) -> None:
        # With another refresh token in the config it is another file, so the new one wins.
        identity = msgspec.json.encode([auth.token_url, auth.client_id, auth.refresh_token])
        self._root, self._name = root, hashlib.sha256(identity).hexdigest()[:24]
        self._path = paths.state_dir(root) / "tokens" / self._name / "tokens.json"
        self._members = Members(self._path.parent)
        self._is_used = False

    @contextmanager
    def locked(self) -> Iterator[Stored]:
        with locks.holding(self._root, f"tokens-{self._name}"):
            self._members.join()
            self._is_used = True
            try:
                stored = msgspec.json.decode(self._path.read_bytes(), type=Stored)
            except (FileNotFoundError, msgspec.DecodeError):
                stored = Stored()
            _remember(stored)
            yield stored

    def save(self, stored: Stored) -> None:
        _remember(stored)
        if not stored.refresh_token and not stored.access:
            self._path.unlink(missing_ok=True)
            return
        with replacing(self._path) as draft:
            os.close(os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600))
            draft.write_bytes(msgspec.json.encode(stored))

    def close(self) -> None:
        """Access tokens stay on disk only for as long as some process may share them."""
        if self._is_used:
            with self.locked() as stored:
                self._members.leave()
                if stored.access and not self._members.any_alive():
                    self.save(Stored(stored.refresh_token))


def _remember(stored: Stored) -> None:
    remember(stored.refresh_token or "", "refresh_token")
    for access in stored.access.values():
        remember(access.token, "access_token")
