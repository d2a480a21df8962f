"""The candidates of a page: its lists, its tables and the JSON in its scripts."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from statistics import median

from turbohtml import Element

from seed_assets.config.rule import ParseRule
from seed_assets.config.settings import Limits
from seed_assets.config.source import Source
from seed_assets.drafting import json_lists
from seed_assets.drafting.candidates import Candidate
from seed_assets.drafting.html import listings
from seed_assets.drafting.html.css import children, in_page, names_for
from seed_assets.drafting.html.fields import fields_of
from seed_assets.drafting.html.records import groups, is_surrounding, spread, weigh
from seed_assets.drafting.sampling import read
from seed_assets.errors import SourceError
from seed_assets.extraction.html.selectors import find, parse
from seed_assets.extraction.html.tables import table_of
from seed_assets.extraction.html.text import text_of
from seed_assets.extraction.html.tree import Tree, parse_page
from seed_assets.extraction.page import Document
from seed_assets.extraction.reading import Reading

_MOST_TABLES = 20
_MOST_SCRIPTS = 10
_SETTINGS = re.compile(r"nav|menu|footer|breadcrumb|locale|routes|config", re.IGNORECASE)
_ASSIGNED = re.compile(r"""([\w$]{3,})["'\]]*\s*=\s*(?:JSON\.parse\(|[\[{]\s*[\[{"])""")


def tree_of(source: Source, limits: Limits, document: Document) -> Tree:
    return parse_page(Reading(source, ParseRule(), limits).markup(document))


def candidates(source: Source, limits: Limits, document: Document) -> list[Candidate]:
    tree = tree_of(source, limits, document)
    tables = [table for table in tree.select("table") if _holds_data(table)]
    tables = sorted(tables, key=lambda table: -len(_rows(table)))[:_MOST_TABLES]
    found = [
        *(as_read for table in _tables(tree, tables) for as_read in _as_read(source, limits, document, table)),
        *_lists(tree, set(tables)),
        *listings.candidates(tree),
    ]
    shown = max((candidate.count for candidate in found if not candidate.doubt), default=0)
    # What a page shows is surer to be its content than what its scripts hold, unless they hold more of it.
    for candidate in _embedded(tree, source, limits, document):
        is_minor = candidate.count < 5 and (body := tree.select_one("body")) is not None and len(text_of(body)) > 3000
        doubt = "it is a small part of the page" if is_minor else candidate.doubt
        found.append(replace(candidate, score=candidate.score * (1 if candidate.count > shown else 0.1), doubt=doubt))
    return found


def _lists(tree: Tree, tables: set[Element]) -> Iterator[Candidate]:
    for group in groups(tree):
        if table_of(group.records[0]) not in tables and (fields := fields_of(tree, group.records)):
            rule = {"list_selector": group.selectors[0], "fields": fields}
            example = next(filter(None, map(text_of, group.records)), "")
            yield Candidate(
                "web_list", rule, len(group.records), group.score, example, group.doubt, spellings=group.selectors
            )


def _rows(table: Element) -> list[Element]:
    return [row for group in children(table) for row in children(group) if row.tag == "tr"]


def _holds_data(table: Element) -> bool:
    """Rather than laying out the page, or a list of links that has no header."""
    rows = [row for row in _rows(table) if len(children(row)) > 1]
    if not rows or len(_rows(table)) < 2 or table.attr("role") == "presentation":
        return False
    if any(cell.tag == "th" for row in _rows(table)[:5] for cell in children(row)):
        return True
    linked = [row.select_one("a[href]") is not None for row in spread(rows)]
    is_layout = 2 * sum(row.select_one("table table table, ul, form, h1, h2") is not None for row in rows) >= len(rows)
    filled = [sum(bool(text_of(cell)) for cell in children(row)) for row in spread(rows)]
    has_header = not linked[0] and filled[0] >= max(2, median(filled) - 1)
    return not is_layout and (has_header or 2 * sum(linked) <= len(linked))


def _tables(tree: Tree, tables: list[Element]) -> Iterator[Candidate]:
    for table in tables:
        alike = {other for other in tables if _heading(other) == _heading(table)}
        matches = {selector: set(find(tree, parse(selector))) for selector in in_page(table)}
        # Tables under one header are parts of one, and are read together.
        parts = [name for name, nodes in matches.items() if nodes == alike and len(nodes) > 1]
        alone = [name for name, nodes in matches.items() if nodes == {table}]
        rows = [row for other in tables if other is table or (parts and other in alike) for row in _rows(other)]
        body = [row for row in rows if row.select_one("td") is not None] or rows
        if names := parts or alone:
            doubt = "it is in the page's menus or margins" if is_surrounding(table) else None
            rule = {"list_selector": names[0]}
            score = 2 * max(weigh(body)[0], 1)
            yield Candidate("web_table", rule, len(body), score, _heading(table), doubt, spellings=tuple(names))


def _as_read(source: Source, limits: Limits, document: Document, table: Candidate) -> Iterator[Candidate]:
    """A table that the reader refuses for lack of a header is read without one."""
    source = source.model_copy(update={"source_type": "web_table"})
    for keys in ({}, {"header_row": 0}):
        with suppress(SourceError):
            rule = table.rule | keys
            count = read(source, ParseRule.model_validate(rule), limits, document).text.height
            notes = ("The table seems to have no header: give its fields names of your own.",) * bool(keys)
            yield replace(table, rule=rule, count=count, notes=notes)
            return


def _heading(table: Element) -> str:
    return text_of(_rows(table)[0])


def _embedded(tree: Tree, source: Source, limits: Limits, document: Document) -> Iterator[Candidate]:
    scripts = sorted(tree.select("script:not([src])"), key=lambda script: -len(script.text))
    selectors = dict.fromkeys(filter(None, map(_script_selector, scripts)))
    for selector in list(selectors)[:_MOST_SCRIPTS]:
        with suppress(SourceError):
            page = source.model_copy(update={"source_type": "web_list"})
            for found in json_lists.candidates(page, limits, document, {"embedded": selector}):
                if found.count > 1 and len(found.rule.get("fields", ())) > 1:
                    is_menu = _SETTINGS.search(found.rule["list_selector"])
                    yield replace(found, doubt="it seems to be the page's own settings" if is_menu else found.doubt)


def _script_selector(script: Element) -> str | None:
    kind = (script.attr("type") or "").lower()
    if kind == "application/ld+json" and (subject := re.search(r'"@type"\s*:\s*"(\w+)"', script.text)):
        return None if subject[1] == "BreadcrumbList" else f'script:contains("{subject[1]}")[type="{kind}"]'
    if re.fullmatch(r"[\w/+.-]*json", kind):
        return next((f"script{name}" for name in names_for(script) if name[0] == "#"), f'script[type="{kind}"]')
    assigned = _ASSIGNED.search(script.text)
    return f'script:contains("{assigned[1]}")' if assigned else None
