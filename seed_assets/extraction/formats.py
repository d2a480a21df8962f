"""Tells a body's format from its first bytes, with its name and content type only to settle doubts."""

import re
from pathlib import Path
from typing import Literal

from seed_assets.errors import SourceError
from seed_assets.extraction.decoding import marked_encoding
from seed_assets.extraction.names import alike
from seed_assets.extraction.page import Document
from seed_assets.extraction.reading import Reading

Format = Literal["gzip", "zip", "xlsx", "parquet", "json", "jsonl", "html", "xml", "csv"]

_HEAD_BYTES = 2**16
_MAGIC: dict[bytes, Format] = {
    b"\x1f\x8b\x08": "gzip",
    b"PK\x03\x04": "zip",
    b"PK\x05\x06": "zip",
    b"PAR1\x15": "parquet",
    b"\xd0\xcf\x11\xe0": "xlsx",
}
_PACKED = re.compile(b"|".join(map(re.escape, _MAGIC)))
_UNREADABLE = re.compile(rb"%PDF-|BZh\d1AY|\xfd7zXZ|7z\xbc\xaf|Rar!\x1a|\x28\xb5\x2f\xfd|\x89PNG|\xff\xd8\xff|GIF8.a")
_JSON = re.compile(
    rb'\{\s*(?:["}]|$)|\[\s*(?:[\[\]{"]|$|(?:-?\d[\d.eE+-]*|true|false|null|NaN)\s*(?:,|\]\s*$|\]\s*\[))'
)
_PROLOG = re.compile(rb"(?:\s++|<\?.*?>|<!--.*?-->)*+<(!doctype\s+)?([^\s<>/!]+)", re.DOTALL | re.IGNORECASE)
_HTML_TAG = re.compile(rb"head|body|title|meta|link|script|style|div|span|p|pre|h\d|br|hr|b|a|center|table|ul|li|tr")


def head_of(body: bytes | Path) -> bytes:
    if isinstance(body, bytes):
        return body[:_HEAD_BYTES]
    with body.open("rb") as file:
        return file.read(_HEAD_BYTES)


def suffix_of(name: str) -> str:
    """`csv` for `https://host/a.CSV.gz?x=1`."""
    path = name.partition("?")[0].partition("#")[0] if "://" in name else name
    _, dot, suffix = path.lower().removesuffix(".gz").rpartition("/")[2].rpartition(".")
    return suffix if dot else ""


def root_of(head: bytes) -> bytes:
    """The name of the first tag or of the doctype, or nothing if it is not markup."""
    match = _PROLOG.match(head)
    return match[2] if match else b""


def format_of(document: Document, name: str, reading: Reading) -> Format:
    head = head_of(document.body)
    if packed := _PACKED.match(head):
        return _MAGIC[packed[0]]
    if encoding := marked_encoding(head):
        head = head.decode(encoding, "replace").encode()
    if _UNREADABLE.match(head) or (0 in head[:1024] and head.count(0, 0, 1024) > 16):
        raise SourceError(
            f"the body is not JSON, HTML, XML, CSV, XLSX or Parquet, nor a gzip or zip of one: it starts {head[:8]!r}"
        )
    head = head.lstrip()
    if (root := root_of(head).lower()) == b"html":
        return "html"
    if reading.rule.layout == "lines":
        return "csv"
    if not head and isinstance(document.body, bytes) and len(document.body) <= _HEAD_BYTES:
        raise SourceError("the body is empty")
    claimed = (document.content_type or "").partition(";")[0].lower()
    is_page = reading.source.source_type in ("web_list", "web_table")
    if head.startswith(b"<") and b">" in head:
        return _markup(head, root, claimed, is_page)
    suffix = suffix_of(name)
    says_lines = suffix in ("jsonl", "ndjson") or "ndjson" in claimed or "jsonl" in claimed
    says_table = suffix in ("csv", "tsv", "xlsx", "xls", "parquet") or "csv" in claimed or "separated" in claimed
    if _JSON.match(head):
        if says_table and not reading.rule.list_selector and _is_one_object(head):
            raise SourceError(f"a table was expected, but the body is a JSON message: `{_excerpt(head)}`")
        says_lines = says_lines and not re.match(rb"\[\s*\{", head)  # A list of objects is plain JSON under any name.
        return "jsonl" if says_lines or (isinstance(document.body, Path) and _has_lines(head)) else "json"
    if is_page and not says_table:
        return "html"
    if (
        re.search(rb"<(?:html|body|!doctype html)[\s>]", head[:2048], re.IGNORECASE)
        and b"," not in head.partition(b"\n")[0]
    ):
        return "html"
    return _plain_text(head, "json" in claimed + suffix, says_lines, says_table, reading)


def _markup(head: bytes, root: bytes, claimed: str, is_page: bool) -> Format:
    if is_page and root in (b"body", b"div", b"ul"):
        return "html"
    says_xml = head.startswith(b"<?xml") or ("xml" in claimed and "html" not in claimed)
    if says_xml or root in (b"rss", b"feed", b"rdf:rdf"):
        return "xml"
    is_fragment = _HTML_TAG.fullmatch(root) and (root != b"table" or re.search(rb"<t[dh][\s>]", head, re.IGNORECASE))
    return "html" if is_page or is_fragment else "xml"


def _plain_text(head: bytes, says_json: bool, says_lines: bool, says_table: bool, reading: Reading) -> Format:
    lines = head[:8192].strip().splitlines()
    if says_table or reading.rule.delimiter:
        return "csv"
    is_delimited = len(lines) > 1 and sum(bool(re.search(rb"[,;\t|]", line)) for line in lines) > 1
    # JSON behind a server's warning, or in a callback, has commas too.
    is_delimited = is_delimited and not re.search(rb'\{\s*"[^"]+"\s*:', head[:8192])
    if says_lines:
        return "jsonl"
    if head.startswith(b"{") or head.rstrip() == b"null" or (says_json and not is_delimited):
        return "json"
    heading = lines[0].decode(errors="replace") if lines else ""
    is_delimited = is_delimited or any(alike(heading, name) for field in reading.fields for name in field.selectors)
    if not reading.rule.list_selector and (is_delimited or reading.source.source_type == "file"):
        return "csv"
    raise SourceError(f"the body is plain text, not JSON, XML or a table: `{_excerpt(head)}`")


def _is_one_object(head: bytes) -> bool:
    return head.startswith(b"{") and not _has_lines(head)


def _has_lines(head: bytes) -> bool:
    first, _, rest = head.partition(b"\n")
    return first.rstrip().endswith((b"}", b"]")) and rest.lstrip()[:1] == first[:1]


def _excerpt(head: bytes) -> str:
    return " ".join(head[:200].decode(errors="replace").split())
