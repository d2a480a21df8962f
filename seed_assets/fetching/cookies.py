"""The cookies of a source's own origins. libcurl keeps and sends them; here they are read and replaced."""

import re
from collections import deque
from collections.abc import Iterable
from typing import NamedTuple

import pycurl

from seed_assets.config.secrets import forget, remember, remember_if_credential

_SESSION = re.compile(r"sess|sid(?![a-z])|auth(?!or(?!i[sz]))|token|jwt|remember|logged", re.IGNORECASE)
_HTTP_ONLY = "#HttpOnly_"
_NAME = "session_cookie"
_LATEST = 64  # Every body is searched for each, and a site may send a new one with every page.


class Cookie(NamedTuple):
    """The columns of a Netscape cookie file."""

    domain: str
    subdomains: str
    path: str
    secure: str
    expires: str
    name: str
    value: str

    @property
    def is_http_only(self) -> bool:
        return self.domain.startswith(_HTTP_ONLY)

    def belongs_to(self, host: str) -> bool:
        domain = self.domain.removeprefix(_HTTP_ONLY).lstrip(".")
        return host == domain or (self.subdomains == "TRUE" and host.endswith(f".{domain}"))


class Cookies:
    def __init__(self) -> None:
        self.shared = pycurl.CurlShare()
        self.shared.setopt(pycurl.SH_SHARE, pycurl.LOCK_DATA_COOKIE)
        self._curl = pycurl.Curl()
        self._curl.setopt(pycurl.SHARE, self.shared)

    def all(self) -> list[Cookie]:
        # As Latin-1, any bytes survive the way there and back.
        lines = self._curl.getinfo_raw(pycurl.INFO_COOKIELIST)
        return [Cookie(*line.decode("latin-1").split("\t", 6)) for line in lines]

    def replace(self, cookies: Iterable[Cookie]) -> None:
        self._curl.setopt(pycurl.COOKIELIST, "ALL")
        for cookie in cookies:
            self._curl.setopt(pycurl.COOKIELIST, "\t".join(cookie).encode("latin-1"))

    def close(self) -> None:
        self._curl.close()
        self.shared.close()


class SessionSecrets:
    """Not every cookie is one: to hide the `1` or `Europe/Berlin` of a preference would damage the data."""

    def __init__(self) -> None:
        self._values: dict[str, deque[str]] = {}  # the latest of each name

    def begin(self, cookies: Iterable[Cookie]) -> None:
        for cookie in cookies:
            self._remember(cookie.name, cookie.value)

    def rotate(self, cookies: Iterable[tuple[str, str]]) -> None:
        """After the login, a cookie of another name may hold the id of the item last seen."""
        for name, value in cookies:
            if name in self._values or _SESSION.search(name):
                self._remember(name, value)

    def _remember(self, name: str, value: str) -> None:
        values = self._values.setdefault(name, deque())
        if value in values:
            return
        values.append(value)
        if _SESSION.search(name) and len(value) >= 8 and not value.isalpha():
            remember(value, _NAME)
        else:
            remember_if_credential(value, _NAME)
        if len(values) > _LATEST:
            forget(values.popleft(), _NAME)
