"""Cuts JSON that is too large for memory into pieces of whole records."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

import msgspec

from seed_assets.errors import SourceError
from seed_assets.extraction.chunks import CHUNK_BYTES
from seed_assets.extraction.json.syntax import cut_off, masked, unmatched
from seed_assets.extraction.reading import Reading

_TOKEN = re.compile(rb'"[^"]*+"\s*+:?|"|[\[\]{}]')
_MARK = re.compile(rb'"[^"]*+"|[\[\]{},]')


@dataclass(frozen=True, slots=True)
class Piece:
    part: Literal["before", "records", "after"]
    text: bytes
    line: int


def line_pieces(blocks: Iterable[bytes], reading: Reading) -> Iterator[Piece]:
    held, line = bytearray(), 1
    for block in blocks:
        end = block.rfind(b"\n") + 1
        if end:
            yield Piece("records", bytes(held) + block[:end], line)
            line += block.count(b"\n")
            held.clear()
        held += block[end:]
        if len(held) > reading.limits.reply_bytes:
            raise reading.too_large()
    yield Piece("records", bytes(held), line)


def list_pieces(blocks: Iterator[bytes], keys: Sequence[str], reading: Reading) -> Iterator[Piece]:
    """The text up to the list's `[`, runs of its records, then the rest. All is "before" if there is no such list."""
    text, start = b"", None
    while start is None and (more := _more(blocks, text, reading)):
        text += more
        start = _list_start(text, keys) if len(text) < 4 * CHUNK_BYTES else None
    yield Piece("before", text[:start], 1)
    if start is None:
        return
    line, text = 1 + text.count(b"\n", 0, start), text[start:]
    while True:
        plain = masked(text)
        unclosed = unmatched(plain, reading)
        if unclosed.startswith(b"]"):
            break
        if (comma := _last_comma(plain, len(unclosed))) is not None:
            yield Piece("records", text[:comma], line)
            line, text = line + text.count(b"\n", 0, comma), text[comma + 1 :]
        if not (more := _more(blocks, text, reading)):
            raise cut_off(line + text.rstrip().count(b"\n"))
        text += more
    end = _list_end(plain)
    yield Piece("records", text[:end], line)
    line, text = line + text.count(b"\n", 0, end), text[end:]
    while more := _more(blocks, text, reading):
        text += more
    yield Piece("after", text, line)


def _more(blocks: Iterator[bytes], held: bytes, reading: Reading) -> bytes:
    """At least as much again as is held, so that scanning a long record afresh each time stays linear."""
    if len(held) > reading.limits.reply_bytes:
        raise reading.too_large()
    more = bytearray()
    for block in blocks:
        more += block
        if len(more) > len(held):
            break
    return bytes(more)


def _list_start(text: bytes, keys: Sequence[str]) -> int | None:
    wanted = list(keys)
    path: list[str | None] = []
    for match in _TOKEN.finditer(masked(text)):
        token = match[0]
        if token == b"[" and path == wanted:
            return match.end()
        if token in b"[{":
            path.append(None)
        elif token == b'"' or not path or not wanted:
            return None
        elif token in b"]}":
            path.pop()
        elif token.endswith(b":") and len(path) <= len(wanted):
            try:
                path[-1] = msgspec.json.decode(text[match.start() : match.end() - 1], type=str)
            except msgspec.DecodeError:
                return None
    return None


def _last_comma(plain: bytes, depth: int) -> int | None:
    """The last one between two records. `depth` is how many brackets are open at the end."""
    if plain.count(b'"') % 2:
        plain = plain[: plain.rindex(b'"')]
    for match in _MARK.finditer(plain[::-1]):
        if match[0] == b"," and not depth:
            return len(plain) - match.end()
        depth += (match[0] in b"]}") - (match[0] in b"[{")
    return None


def _list_end(plain: bytes) -> int:
    depth = 0
    for match in _MARK.finditer(plain):
        depth += (match[0] in b"[{") - (match[0] in b"]}")
        if depth < 0:
            return match.start()
    raise SourceError("the JSON is malformed: its brackets do not match")
