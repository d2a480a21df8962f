"""When two requests are for one page."""

import fnmatch
import hashlib
import re
import string
from collections.abc import Sequence
from urllib.parse import unquote_plus

_ESCAPE = re.compile(r"%[0-9A-Fa-f]{2}")
_UNRESERVED = frozenset(string.ascii_letters + string.digits + "-._~")
_IN_PATH = re.compile(r";([^;/=]+)=[^;/]*")


class Identity:
    def __init__(self, ignore_params: Sequence[str]) -> None:
        patterns = "|".join(map(fnmatch.translate, ignore_params))
        self._ignored = re.compile(patterns, re.IGNORECASE) if patterns else None

    def stripped(self, url: str) -> str:
        """Without the ignored parameters, in the query or as in `;jsessionid=1`."""
        if not (ignored := self._ignored):
            return url
        path, _, query = url.partition("?")
        path = _IN_PATH.sub(lambda match: "" if ignored.match(match[1]) else match[0], path)
        kept = "&".join(pair for pair in query.split("&") if not ignored.match(unquote_plus(pair.partition("=")[0])))
        return f"{path}?{kept}" if kept else path

    def of(self, url: str, method: str = "GET", body: bytes | None = None) -> int:
        """The fingerprint of a resolved URL. A site has the same pages over http and https."""
        url = self.stripped(url.partition("#")[0]).removeprefix("https:").removeprefix("http:")
        path, _, query = (_ESCAPE.sub(_one_spelling, url) if "%" in url else url).partition("?")
        pairs = "&".join(sorted(filter(None, query.replace("+", "%20").split("&")))) if query else ""
        text = f"{method} {path}?{pairs}\n".encode(errors="surrogatepass")
        return int.from_bytes(hashlib.blake2b(text + (body or b""), digest_size=8).digest(), signed=True)


def _one_spelling(escape: re.Match[str]) -> str:
    character = chr(int(escape[0][1:], 16))
    return character if character in _UNRESERVED else escape[0].upper()
