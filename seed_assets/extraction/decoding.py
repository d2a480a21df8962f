"""Bytes to text: w3lib's reading, unless the bytes show that the declared encoding is wrong."""

import codecs
import json
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from w3lib.encoding import html_body_declared_encoding, html_encoding, resolve_encoding, to_unicode

from seed_assets.errors import SourceError

BLOCK_BYTES = 2**20

_MULTIBYTE = ("gbk", "gb18030", "big5hkscs", "cp932", "euc_jp", "cp949")
_ESCAPE = 0x1B  # One byte is found far sooner than three.
_ASCII = bytes(range(128))
_UNASSIGNED = re.compile("[\ue000-\uf8ff\ufffd]")
_THREE_BYTES = re.compile(rb"[\xe0-\xef][\x80-\xbf]{2}")


def decode(body: bytes, content_type: str | None, source_encoding: str | None, markup: bool) -> str:
    """The text, without a byte order mark. `markup` is whether `<meta>` or `<?xml?>` may declare the encoding."""
    try:
        text = body.decode()
    except UnicodeDecodeError:
        text = None
    # The line end tells a last accented letter from the first byte of a character that a sample has cut.
    sample = body[:4096] if text and text.isascii() else body if body[-1:].isascii() else body + b"\n"
    encoding = encoding_of(sample, content_type, source_encoding, markup, is_utf8=text is not None)
    if encoding == "utf-8" and text is not None:
        return text
    return body.decode(encoding, "replace") if encoding.startswith("utf") else to_unicode(body, encoding)


def as_utf8(body: bytes, content_type: str | None, source_encoding: str | None, markup: bool) -> bytes:
    if body.isascii() and encoding_of(body[:4096], content_type, source_encoding, markup) == "utf-8":
        return body
    return decode(body, content_type, source_encoding, markup).encode()


def utf8_blocks(path: Path, content_type: str | None, source_encoding: str | None, markup: bool) -> Iterator[bytes]:
    """A large file as UTF-8. Its first block that is not plain ASCII settles the encoding."""
    decoder = None
    with path.open("rb") as file:
        head = file.read(BLOCK_BYTES)
        block, encoding = head, encoding_of(head, content_type, source_encoding, markup)
        while block:
            if decoder is None and not (encoding == "utf-8" and block.isascii()):
                if block is not head:
                    encoding = encoding_of(head[:4096] + block, content_type, source_encoding, markup)
                decoder = codecs.getincrementaldecoder(encoding)()
            try:
                text = decoder.decode(block, len(block) < BLOCK_BYTES) if decoder else ""
                yield block if encoding == "utf-8" else text.encode()
            except UnicodeDecodeError as error:
                place = file.tell() - len(block) + error.start
                raise SourceError(f"byte {place:,} is not {error.encoding} text; set `source_encoding`") from None
            block = file.read(BLOCK_BYTES)


def encoding_of(
    sample: bytes, content_type: str | None, source_encoding: str | None, markup: bool = False, is_utf8: bool = False
) -> str:
    """The Python codec for a body that starts with `sample`. `is_utf8` says that it is known to be valid as that."""
    if marked := marked_encoding(sample):
        return marked
    if source_encoding:
        return _widest(_codec(source_encoding))
    if sample.isascii():
        return "iso2022_jp" if _ESCAPE in sample and b"\x1b$B" in sample[:4096] else "utf-8"
    if len(sample) > BLOCK_BYTES:
        start = next(at for at in range(0, len(sample), 4096) if not sample[at : at + 4096].isascii())
        sample = sample[: min(start, 4096)] + sample[start : start + BLOCK_BYTES]
    sample = sample.lstrip() if markup else _undeclared(sample)
    declared = html_encoding(content_type, sample)
    # Legacy text is next to never valid UTF-8, but a word or two of Chinese can pass for two-byte letters.
    if (is_utf8 or _fits(sample, "utf-8")) and (declared not in _MULTIBYTE or _THREE_BYTES.search(sample)):
        return "utf-8"
    claims = list(dict.fromkeys([declared, html_body_declared_encoding(sample) or declared]))
    # Any bytes fit Latin-1, which servers say of pages that they know nothing about. Nearly all of GBK fits Big5.
    fitting = [claim for claim in claims if claim != "cp1252" and _fits(sample, claim)]
    if fitting == claims == [declared] and declared != "big5hkscs":
        return _widest(declared)
    detected = html_encoding(None, _undeclared(sample))
    if fitting == ["big5hkscs"] and detected == "gbk" and len(sample.translate(None, _ASCII)) > 40:
        return _widest(detected)
    if fitting:
        return _widest(detected if detected in fitting and detected in _MULTIBYTE else fitting[0])
    return declared if declared == "cp1252" and detected not in _MULTIBYTE else _widest(detected)


def marked_encoding(head: bytes) -> str | None:
    """`utf-8-sig`, `utf-16` and the like, where a byte order mark or the zeros of a wide encoding tell it."""
    if (start := head[:2]).isascii() and 0 not in start:
        return None
    return None if (encoding := json.detect_encoding(head)) == "utf-8" else encoding


def _undeclared(sample: bytes) -> bytes:
    """With no tag to declare anything, and not ending in half a character, which rules an encoding out."""
    lines = sample.rpartition(b"\n")[0] if len(sample) > 4096 else b""
    return (sample if lines.isascii() else lines).replace(b"<", b" ")


def _fits(sample: bytes, encoding: str) -> bool:
    """Whether it reads, but for the odd character that was cut in two."""
    if encoding == "utf-8":
        with suppress(UnicodeDecodeError):
            sample.decode()
            return True
    text = to_unicode(sample, encoding).removesuffix("\ufffd" if len(sample) > 4096 else "")
    foreign = len(text) - len(text.encode("ascii", "ignore"))
    faults = text.count("\ufffd") * 4 if encoding == "utf-8" else len(_UNASSIGNED.findall(text)) * 50
    return faults <= foreign


def _codec(label: str) -> str:
    try:
        return resolve_encoding(label) or codecs.lookup(label).name
    except LookupError:
        raise SourceError(f'source_encoding: "{label}" is not an encoding; try utf-8, gbk or windows-1252') from None


def _widest(codec: str) -> str:
    return "gb18030" if codec == "gbk" else codec
