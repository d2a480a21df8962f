"""The certificate authorities that are trusted."""

import os


def authorities() -> tuple[str, str | None]:
    """A file of trusted certificates, and maybe a folder of further ones."""
    import ssl

    import certifi

    named = next(filter(None, map(os.environ.get, ("REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "SSL_CERT_FILE"))), None)
    # A folder only where one is asked for: with it, libcurl reads the whole file again for each connection.
    if named and not os.path.isdir(named):  # noqa: PTH112
        return named, None
    return ssl.get_default_verify_paths().cafile or certifi.where(), named or os.environ.get("SSL_CERT_DIR")
