"""Links: resolved as browsers do, and read from a `Link` header."""

import posixpath
import re
from urllib.parse import unquote, urlsplit

import ada_url

from seed_assets.fetching.files import has_scheme, is_remote

_QUOTED = r'"(?:[^"\\]|\\.)*+"?'
_LINK = re.compile(rf"<([^<>]*+)>((?:{_QUOTED}|[^,<])*+)")
_PARAMETER = re.compile(rf";\s*+([^\s=;]++)\s*+(?:=\s*+({_QUOTED}|[^;]*+))?")
_LOGIN, _LOGOUT = (
    re.compile(rf"[/=](log|sign)[-_]?({way})(\.\w+)?/?(?:[?&]|$)", re.IGNORECASE) for way in ("in|on", "out|off")
)


def resolve(base: str, href: str) -> str:
    """`base` is a URL or a file's path. Raises ValueError if `href` is no URL."""
    if is_remote(base):
        return ada_url.join_url(base, href)
    href = href.strip()
    if has_scheme(href):
        return ada_url.normalize_url(href)
    if href.startswith("//"):
        return ada_url.normalize_url(f"https:{href}")
    path = unquote(urlsplit(href).path)
    return posixpath.normpath(posixpath.join(posixpath.dirname(base), path)) if path else base


def leads_away(href: str | None) -> bool:
    """Unlike a button that a script works, or one that a pager has disabled."""
    return not ((href or "").strip() or "#").lower().startswith(("#", "javascript:"))


def next_in(link_header: str | None) -> str | None:
    """The target of the first `next` link (RFC 8288), as it is written there."""
    for link in _LINK.finditer(link_header or ""):
        # Reversed, as the first of two parameters with one name is the one that counts.
        parameters = {name.lower(): value.strip("\"' ") for name, value in reversed(_PARAMETER.findall(link[2]))}
        # A link with an anchor is about some other document.
        if "next" in parameters.get("rel", "").lower().split() and not parameters.get("anchor"):
            return link[1].strip()
    return None


def is_login(url: str) -> bool:
    return _LOGIN.search(url) is not None


def is_logout(url: str) -> bool:
    return _LOGOUT.search(url) is not None
