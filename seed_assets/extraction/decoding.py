"""Bytes to text: w3lib's reading, unless the bytes show that the declared encoding is wrong."""

import codecs
import json

from w3lib.encoding import html_encoding, resolve_encoding, to_unicode

from seed_assets.errors import SourceError

_SAMPLE_BYTES = 2**20
_MULTIBYTE = ("gbk", "gb18030", "big5hkscs", "cp932", "euc_jp", "cp949")


def decode(body: bytes, content_type: str | None, source_encoding: str | None, markup: bool) -> str:
    """The text, without a byte order mark. `markup` is whether `<meta>` or `<?xml?>` may declare the encoding."""
    encoding = encoding_of(body, content_type, source_encoding, markup)
    return body.decode(encoding, "replace") if encoding.startswith("utf") else to_unicode(body, encoding)


def encoding_of(sample: bytes, content_type: str | None, source_encoding: str | None, markup: bool = False) -> str:
    """The Python codec for a body that starts with `sample`. It is `utf-8-sig` or `utf-16` where there is a mark."""
    if (marked := json.detect_encoding(sample)) != "utf-8":
        return marked
    if source_encoding:
        return _widest(_codec(source_encoding))
    # Text in a legacy encoding is next to never valid UTF-8, so that outranks any declaration.
    if b"\x1b$" not in sample[:4096] and (sample.isascii() or _fits(sample, "utf-8")):
        return "utf-8"
    sample = sample[:_SAMPLE_BYTES] if not sample[:_SAMPLE_BYTES].isascii() else sample
    undeclared = sample.replace(b"<", b" ")
    for header, text in ((content_type, sample if markup else undeclared), (None, sample if markup else undeclared)):
        declared = html_encoding(header, text)
        # Servers say Latin-1 of pages that they know nothing about, and any bytes fit it.
        if declared != "cp1252" and _fits(sample, declared):
            return _widest(declared)
    detected = html_encoding(None, undeclared)
    says_latin = html_encoding(content_type, sample if markup else undeclared) == "cp1252"
    return "cp1252" if says_latin and detected not in _MULTIBYTE else _widest(detected)


def _fits(sample: bytes, encoding: str) -> bool:
    """Whether it reads, but for the odd character that was cut in two."""
    try:
        sample.decode(encoding)
    except UnicodeDecodeError:
        text = to_unicode(sample, encoding).removesuffix("\ufffd" if len(sample) > 4096 else "")
        foreign = len(text) - len(text.encode("ascii", "ignore"))
        return text.count("\ufffd") * (3 if encoding == "utf-8" else 50) <= foreign
    return True


def _codec(label: str) -> str:
    try:
        return resolve_encoding(label) or codecs.lookup(label).name
    except LookupError:
        raise SourceError(f'source_encoding: "{label}" is not an encoding; try utf-8, gbk or windows-1252') from None


def _widest(codec: str) -> str:
    return "gb18030" if codec == "gbk" else codec
