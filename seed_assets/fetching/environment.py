"""What the environment says about certificate authorities and proxies."""

import os

from seed_assets.fetching.origins import Origin


def authorities() -> tuple[str, str | None]:
    """A file of trusted certificates, and maybe a folder of further ones."""
    import ssl

    import certifi

    named = next(filter(None, map(os.environ.get, ("REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "SSL_CERT_FILE"))), None)
    # A folder only where one is asked for: with it, libcurl reads the whole file again for each connection.
    if named and not os.path.isdir(named):  # noqa: PTH112
        return named, None
    return ssl.get_default_verify_paths().cafile or certifi.where(), named or os.environ.get("SSL_CERT_DIR")


class Proxies:
    def __init__(self) -> None:
        self._any = any(name.lower() in ("http_proxy", "https_proxy", "all_proxy") for name in os.environ)
        self._chosen: dict[Origin, str] = {}

    def to(self, origin: Origin) -> str:
        """Empty for a direct connection."""
        if not self._any:
            return ""
        if origin not in self._chosen:
            from requests.utils import get_environ_proxies, select_proxy

            self._chosen[origin] = select_proxy(origin.url, get_environ_proxies(origin.url)) or ""
        return self._chosen[origin]
