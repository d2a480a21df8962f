"""The secrets that this process knows, and their removal from anything that is stored or shown."""

_names: dict[str, str] = {}


def remember(secret: str, name: str) -> None:
    """From now on `secret` is written as `${name}`."""
    if secret:
        _names.setdefault(secret, name)


def redact(text: str) -> str:
    """For a URL, a header or a message."""
    for secret, name in _names.items():
        text = text.replace(secret, f"${{{name}}}")
    return text


def redact_body(body: bytes) -> bytes:
    """For a reply that may echo a secret. Gives back the same object when it holds none."""
    for secret, name in _names.items():
        if secret.encode() in body:
            body = body.replace(secret.encode(), f"${{{name}}}".encode())
    return body
