"""The candidates of a document of any format, the likeliest first."""

import re
from collections.abc import Iterator
from dataclasses import replace

from seed_assets.config.rule import ParseRule
from seed_assets.config.settings import Limits
from seed_assets.config.source import Source
from seed_assets.drafting import json_lists
from seed_assets.drafting.candidates import Candidate, Keys
from seed_assets.drafting.html import pages
from seed_assets.drafting.sampling import read
from seed_assets.errors import SourceError
from seed_assets.extraction import feeds
from seed_assets.extraction.formats import Format, format_of, suffix_of
from seed_assets.extraction.json.page import JsonPage
from seed_assets.extraction.page import Document
from seed_assets.extraction.reader import Reader
from seed_assets.extraction.reading import Reading
from seed_assets.extraction.xml.parsing import parse
from seed_assets.extraction.xml.records import dialect_of, implied_selector
from seed_assets.extraction.xml.selectors import name_of
from seed_assets.fetching.files import is_remote

_MOST_SHEETS = 20
_LOG = re.compile(r"[._]log(?:[.-][\d-]+)?(?:\.gz)?$")


def format_in(source: Source, limits: Limits, document: Document) -> Format:
    says_html = "html" in (document.content_type or "") or suffix_of(document.url) in ("html", "htm")
    as_file = source.model_copy(update={"source_type": "file"})
    rule = ParseRule(layout="lines" if _is_plain_log(as_file, limits, document) else "rows")
    kind = format_of(document, document.url, Reading(as_file, rule, limits))
    if kind == "xml" and says_html:
        as_page = source.model_copy(update={"source_type": "web_list"})
        return format_of(document, document.url, Reading(as_page, ParseRule(), limits))
    return kind


def candidates(source: Source, limits: Limits, document: Document) -> list[Candidate]:
    kind = format_in(source, limits, document)
    if kind == "html":
        found = pages.candidates(source, limits, document)
    else:
        is_reply = is_remote(document.url) and kind in ("json", "jsonl", "xml")
        source = source.model_copy(update={"source_type": "api" if is_reply else "file"})
        found = list(_of_data(source, limits, document, kind))
    found.sort(key=lambda candidate: (candidate.doubt is not None, -candidate.score))
    return list({candidate.label: candidate for candidate in reversed(found)}.values())[::-1]


def _of_data(source: Source, limits: Limits, document: Document, kind: Format) -> Iterator[Candidate]:
    if _is_plain_log(source, limits, document):
        lines = _as_read(source, limits, document, {"layout": "lines"})
        yield replace(lines, notes=("To cut a field out of each line, give it `selector: line` and a `regex`.",))
        return
    if (
        kind in ("json", "jsonl", "gzip")
        and isinstance(page := Reader(source, ParseRule(), limits).open(document), JsonPage)
        and "jsonfeed.org" not in (page.value("version") or "")
    ):
        yield from json_lists.candidates(source, limits, document, {})
        return
    try:
        whole = _as_read(source, limits, document, _xml_rule(source, limits, document) if kind == "xml" else {})
    except SourceError as error:
        if not (others := list(_settling(source, limits, document, str(error)))):
            raise
        yield from others
    else:
        yield whole


def _is_plain_log(source: Source, limits: Limits, document: Document) -> bool:
    """Rather than JSON, or a table with a header. The first line of a plain log has a time in it."""
    if not _LOG.search(document.url):
        return False
    try:
        page = read(source, ParseRule(), limits, document).page
    except SourceError:
        return True
    has_header = len(page.columns) > 1 and not re.search(r"\d[:/-]\d|column_", " ".join(page.columns))
    return not (isinstance(page, JsonPage) or has_header)


def _xml_rule(source: Source, limits: Limits, document: Document) -> Keys:
    if not isinstance(document.body, bytes):
        return {}
    reading = Reading(source, ParseRule(), limits)
    root = parse(reading.whole(document, markup=True), reading)
    if dialect_of(root):
        return {}
    return {"list_selector": implied_selector(root, reading).replace("/*", f"/{name_of(root)}", 1)}


def _as_read(source: Source, limits: Limits, document: Document, rule: Keys) -> Candidate:
    sample = read(source, ParseRule.model_validate(rule), limits, document)
    kind = "feed" if tuple(sample.names) == feeds.NAMES and not rule else source.source_type
    count = sample.text.height
    return Candidate(kind, rule, count, count * len(sample.names), ", ".join(sample.names))


def _settling(source: Source, limits: Limits, document: Document, error: str) -> Iterator[Candidate]:
    """A run refuses a file with two readings. Here each is a candidate."""
    rules: list[Keys] = []
    if "set sheet" in error:
        rules = [{"sheet": str(number)} for number in range(1, _MOST_SHEETS + 1)]
    elif "set delimiter" in error:
        rules = [{"delimiter": mark} for mark in ";,|" if f'"{mark}"' in error]
    elif "tables: one" in error:
        rules = [{"tables": "one"}, {"tables": "several", "header_row": 1}]
    elif "header_row" in error:
        rules = [{"header_row": 0}, {"header_row": 1}]
    for rule in rules:
        try:
            found = _as_read(source, limits, document, rule)
        except SourceError:
            continue
        key = next(iter(rule))
        yield replace(found, notes=(f"Check `{key}`, as the file can be read in more than one way: {error}",))
