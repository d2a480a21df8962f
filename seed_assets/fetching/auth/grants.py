"""The tokens or the login that a project's processes share, in a file that only its owner can read."""

import hashlib
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import msgspec

from seed_assets.config.secrets import remember
from seed_assets.fetching.auth.forms import Likeness
from seed_assets.fetching.budgets.members import members_of
from seed_assets.fetching.cookies import Cookie
from seed_assets.storage import fencing, locks, paths
from seed_assets.storage.files import replacing
from seed_assets.storage.formats import numbered, read


class Access(msgspec.Struct, frozen=True):
    token: str
    renew_at: float | None


class Login(msgspec.Struct, frozen=True):
    """A failure is shared too, or each worker would try the wrong password."""

    id: str
    cookies: list[Cookie] = []
    form: Likeness | None = None
    failure: str | None = None
    is_passing: bool = False


class Stored(msgspec.Struct):
    refresh_token: str | None = None  # only one that took the place of the config's
    access: dict[str, Access] = {}  # by scope
    login: Login | None = None


class Busy(Exception):
    """Another process holds the lock."""


class Grants:
    def __init__(self, root: Path, identity: object) -> None:
        """With other credentials in `identity` it is another file, so the new ones win."""
        # A slow hash, since the folder's name must not give a password away.
        digest = hashlib.scrypt(msgspec.json.encode(identity), salt=b"seed-assets", n=2**13, r=8, p=1, dklen=12)
        self._root, self._name = root, digest.hex()
        self._path = paths.state_dir(root) / "tokens" / self._name / "tokens.json"
        self._members = members_of(root, f"tokens/{self._name}")
        self._is_used, self._lock = False, ""

    @contextmanager
    def locked(self, wait: bool = True) -> Iterator[Stored]:
        def on_wait() -> None:
            if not wait:
                raise Busy

        with locks.holding(self._root, f"tokens-{self._name}", on_wait) as self._lock:
            try:
                stored = read(self._path, Stored)
            except (FileNotFoundError, msgspec.DecodeError):
                stored = Stored()
            if not self._is_used and not self._members.any_alive():
                stored.login = None  # that of a killed run
            self._members.join()
            self._is_used = True
            _remember(stored)
            yield stored

    def save(self, stored: Stored) -> None:
        _remember(stored)
        if stored == Stored():
            fencing.check()
            self._path.unlink(missing_ok=True)
            return
        # A rotated refresh token is the only one that works, so it is kept even if this step has been replaced.
        with replacing(self._path, self._lock) as draft:
            os.close(os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600))
            draft.write_bytes(numbered(stored))

    def close(self) -> None:
        """Access tokens and cookies stay on disk only for as long as some process may share them."""
        if not self._is_used:
            return
        self._members.leave()
        if not self._members.any_alive():
            with self.locked() as stored:
                self._members.leave()
                if (stored.access or stored.login) and not self._members.any_alive():
                    self.save(Stored(stored.refresh_token))


def _remember(stored: Stored) -> None:
    remember(stored.refresh_token or "", "refresh_token")
    for access in stored.access.values():
        remember(access.token, "access_token")
