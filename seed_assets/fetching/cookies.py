"""The cookies of a source's own origins. libcurl keeps and sends them; here they are read and replaced."""

import re
from collections.abc import Iterable
from typing import NamedTuple

import pycurl

from seed_assets.config.secrets import remember, remember_if_credential

_SESSION = re.compile(r"sess|sid|auth|token|jwt|remember|logged", re.IGNORECASE)
_HTTP_ONLY = "#HttpOnly_"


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


def remember_sessions(cookies: Iterable[Cookie]) -> None:
    """Not every cookie: to hide the `1` or `Europe/Berlin` of a preference would damage the data."""
    for cookie in cookies:
        if _SESSION.search(cookie.name) and len(cookie.value) >= 8 and not cookie.value.isalpha():
            remember(cookie.value, "session_cookie")
        else:
            remember_if_credential(cookie.value, "session_cookie")
