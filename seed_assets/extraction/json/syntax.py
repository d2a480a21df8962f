"""Checks that JSON text is whole, well formed and not too deep, and says where it is not."""

import re
from typing import TypeAlias

import msgspec

from seed_assets.errors import SourceError
from seed_assets.extraction.reading import Reading

Text: TypeAlias = msgspec.Raw | bytes

_RAW = msgspec.json.Decoder(msgspec.Raw)
_SQUARE = bytes.maketrans(b"{}", b"[]")
_FILLING = bytes(set(range(256)) - set(b'[]{}"'))
_ESCAPE = re.compile(rb'\\[\\"]')
_PYTHONISM = re.compile(rb'"(?:[^"\\]++|\\.)*+"?|(NaN|-?Infinity)', re.DOTALL)
_HALF_PAIR = re.compile(rb"\\\\|\\ud[89ab]..\\ud[c-f]..|(\\ud[89a-f]..)", re.IGNORECASE)


def documents(text: bytes, reading: Reading, first_line: int = 1) -> list[msgspec.Raw]:
    """The one document of JSON, or the many of JSON Lines. `first_line` places a piece in its file."""
    try:
        try:
            found = _RAW.decode_lines(text)
        except msgspec.DecodeError:
            text = _repaired(text)
            found = _RAW.decode_lines(text)
    except msgspec.DecodeError as error:
        raise _malformed(text, str(error), first_line) from None
    except RecursionError:
        raise reading.too_deep() from None
    check_depth(text, reading)
    return found


def check_depth(text: bytes, reading: Reading) -> None:
    if len(text) > 2 * reading.limits.nesting:
        unmatched(masked(text), reading)


def masked(text: bytes) -> bytes:
    """Of the same length, but every quote that is left opens or closes a string."""
    return _ESCAPE.sub(b"__", text) if b"\\" in text else text


def unmatched(text: bytes, reading: Reading) -> bytes:
    """The brackets of masked text that have no partner in it, as `]]…[[`."""
    outline = text.translate(_SQUARE, _FILLING)
    if 2 * outline.count(b'""') < outline.count(b'"'):  # a string has a bracket in it
        outline = b"".join(outline.replace(b'""', b"").split(b'"')[::2])
    outline = outline.translate(None, b'"')
    for _ in range(reading.limits.nesting):
        if b"[]" not in outline:
            break
        outline = outline.replace(b"[]", b"")
    if b"[]" in outline or len(outline) > 2 * reading.limits.nesting:
        raise reading.too_deep()
    return outline


def cut_off(line: int) -> SourceError:
    return SourceError(f"the JSON is cut off: it ends on line {line:,} with a string or a bracket still open")


def _repaired(text: bytes) -> bytes:
    """Python writes NaN and Infinity bare, and JavaScript writes half of an emoji that it has cut in two."""
    if b"NaN" in text or b"Infinity" in text:
        text = _PYTHONISM.sub(lambda match: b'"%s"' % match[1] if match[1] else match[0], text)
    return _HALF_PAIR.sub(lambda match: rb"\ufffd" if match[1] else match[0], text)


def _malformed(text: bytes, message: str, first_line: int) -> SourceError:
    match = re.search(r"malformed: (.*) \(byte (\d+)\)", message)
    if not match:
        return cut_off(first_line + text.rstrip().count(b"\n"))
    at = int(match[2])
    line, start = first_line + text.count(b"\n", 0, at), text.rfind(b"\n", 0, at) + 1
    column = len(text[start:at].decode(errors="ignore")) + 1
    near = " ".join(text[max(start, at - 30) : at + 30].decode(errors="ignore").split())
    return SourceError(f"the JSON is malformed at line {line:,}, column {column:,}: {match[1]}, near `{near}`")
