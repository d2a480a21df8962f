"""What a source's `auth` adds to a request for its own origin."""

import base64
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING
from urllib.parse import parse_qsl

from seed_assets.config.access import ApiKey, Basic, Bearer, OAuth2
from seed_assets.config.secrets import remember
from seed_assets.config.source import Source
from seed_assets.fetching.proxies import Proxies
from seed_assets.fetching.queries import with_params, without

if TYPE_CHECKING:
    from seed_assets.fetching.auth.oauth import Tokens


@lru_cache(maxsize=64)
def basic(username: str, password: str) -> str:
    encoded = base64.b64encode(f"{username}:{password}".encode()).decode()
    remember(encoded, "basic_auth")
    return f"Basic {encoded}"


class Credentials:
    def __init__(self, root: Path, source: Source, agent: str, proxies: Proxies) -> None:
        self.headers: dict[str, str] = {}
        self.tokens: Tokens | None = None
        self._key: ApiKey | None = None
        match auth := source.auth:
            case Bearer():
                self.headers["Authorization"] = f"Bearer {auth.token.strip()}"
            case Basic():
                self.headers["Authorization"] = basic(auth.username, auth.password)
            case ApiKey(place="header"):
                self.headers[auth.name] = auth.value
            case ApiKey():
                self._key = auth
            case OAuth2():
                from seed_assets.fetching.auth import oauth

                self.tokens = oauth.Tokens(root, auth, source, agent, proxies)

    def signed(self, url: str) -> str:
        key = self._key
        if key is None or (key.name, key.value) in parse_qsl(url.partition("?")[2]):
            return url
        return with_params(url, {key.name: [key.value]})

    def unsigned(self, url: str) -> str:
        """Servers copy the key into their links and redirects, even those that lead elsewhere."""
        key = self._key
        if key is None:
            return url
        spellings = (key.value, key.value.replace("+", " "))
        return without(url, lambda name, value: name == key.name and value in spellings)

    def close(self) -> None:
        if self.tokens:
            self.tokens.close()
