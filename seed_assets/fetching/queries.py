"""Changes to a URL's query that leave the rest of it spelled as it was."""

from collections.abc import Callable, Mapping, Sequence
from urllib.parse import quote, unquote_plus, urlencode


def without(url: str, unwanted: Callable[[str, str], bool]) -> str:
    """Drops each parameter whose decoded name and value are `unwanted`."""
    start, _, query = url.partition("?")
    pairs = query.split("&")
    kept = [pair for pair in pairs if not unwanted(*map(unquote_plus, pair.partition("=")[::2]))]
    if len(kept) == len(pairs):
        return url
    return f"{start}?{'&'.join(kept)}" if kept else start


def with_params(url: str, params: Mapping[str, Sequence[str]]) -> str:
    url = without(url.partition("#")[0], lambda name, _: name in params)
    # Not every server reads `+` as a space, but all read `%20`.
    added = urlencode(params, doseq=True, quote_via=quote)
    if not added or url.endswith(("?", "&")):
        return url + added
    return f"{url}{'&' if '?' in url else '?'}{added}"
