"""CSS selectors, with what lexbor lacks: `:contains()`, and matching relative to a record."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from zlib import crc32

from selectolax.lexbor import LexborHTMLParser, LexborNode, SelectolaxError

from seed_assets.errors import SourceError
from seed_assets.extraction.html.text import text_of

# lexbor has no `:scope`, so an attribute marks the record while it is searched.
_SCOPE = "data-seed-scope"
_STRING = r""""(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'"""
_CONTAINS = re.compile(rf"{_STRING}|:(?:-soup-)?contains\(\s*({_STRING}|[^)]*?)\s*\)")
_TOKEN = re.compile(rf"{_STRING}|\\.|\s*[>+~,]\s*|\s+|.", re.DOTALL)
_PLAIN_COMPOUND = re.compile(r"(?:^|[\s>+~,(])([\w.#-]+)$")


@dataclass(frozen=True, slots=True)
class Css:
    anywhere: str  # for the whole page
    within: str  # for a record; it needs the mark if `is_scoped`
    is_scoped: bool
    has_commas: bool
    beside: tuple[tuple[str, str, str], ...]  # for `+ dd a`: the combinator, `dd` and ` a`
    contains: tuple[tuple[str, str, str], ...]  # the candidates, the text, and the attribute that marks a holder


@lru_cache(maxsize=1024)
def parse(selector: str) -> Css:
    contains = []

    def as_attribute(match: re.Match[str]) -> str:
        if match[1] is None:
            return match[0]
        text = re.sub(r"\\(.)", r"\1", match[1][1:-1]) if match[1][:1] in "\"'" else match[1]
        compound = _PLAIN_COMPOUND.search(selector[: match.start()])
        mark = f"data-seed-{crc32(text.encode())}"
        contains.append((compound[1] if compound else "*", re.sub(r"\s+", " ", text), mark))
        return f"[{mark}]"

    query = _CONTAINS.sub(as_attribute, selector).strip()
    branches = list(_branches(query))
    beside = tuple((lead, first, rest) for lead, first, rest in branches if lead in ("+", "~"))
    is_scoped = any(lead or rest for lead, _, rest in branches)
    within = ", ".join(
        f"[{_SCOPE}] > {first}{rest}"
        if lead
        else f"[{_SCOPE}] {first}{rest}" + f", {first}[{_SCOPE}]{rest}" * bool(rest)
        for lead, first, rest in branches
        if lead not in ("+", "~")
    )
    anywhere = ", ".join(f"{'body > ' if lead else ''}{first}{rest}" for lead, first, rest in branches)
    try:
        LexborHTMLParser("").css(anywhere if all(first for _, first, _ in branches) else "")
    except SelectolaxError:
        raise SourceError(f'"{selector}" is not a CSS selector{_advice(selector)}') from None
    return Css(anywhere, within if is_scoped else anywhere, is_scoped, len(branches) > 1, beside, tuple(contains))


def find(tree: LexborHTMLParser, css: Css, first: bool = False) -> list[LexborNode]:
    """The matches in the whole page."""
    if css.contains:
        _mark_holders(tree, css)
    if first:
        return [node] if (node := tree.css_first(css.anywhere)) is not None else []
    return _once(tree.css(css.anywhere)) if css.has_commas else tree.css(css.anywhere)


def find_in(tree: LexborHTMLParser, records: Sequence[LexborNode], css: Css, first: bool) -> list[list[LexborNode]]:
    """The matches in each record. A record matches itself only if nothing inside any of them does."""
    _mark_holders(tree, css)
    if css.is_scoped:
        stops = {record.mem_id for record in records} if css.beside else set()
        return [_scoped(record, css, first, stops) for record in records]
    found: list[list[LexborNode]] = []
    themselves = set()
    for record in records:
        node = record.css_first(css.within)
        if node is None:
            found.append([])
        elif node.mem_id == record.mem_id:
            themselves.add(node.mem_id)
            found.append(_once(record.css(css.within))[1:])
        else:
            found.append([node] if first else _once(record.css(css.within)))
    return found if any(found) else [[record] if record.mem_id in themselves else [] for record in records]


def _scoped(record: LexborNode, css: Css, first: bool, stops: set[int]) -> list[LexborNode]:
    found = []
    if css.within:
        attributes = record.attrs
        attributes[_SCOPE] = ""
        if not first:
            found = _once(record.css(css.within))
        elif (node := record.css_first(css.within)) is not None:
            found = [node]
        del attributes[_SCOPE]
    for combinator, compound, rest in css.beside:
        sibling = record.next
        # What follows the next record belongs to that one.
        while sibling is not None and sibling.mem_id not in stops:
            if sibling.is_element_node:
                if (match := sibling.css_first(compound)) is not None and match.mem_id == sibling.mem_id:
                    found += _scoped(sibling, parse(f":scope{rest}"), first, stops) if rest else [sibling]
                if combinator == "+" or (first and found):
                    break
            sibling = sibling.next
    return found


def _branches(query: str) -> Iterator[tuple[str, str, str]]:
    """Each of the selectors between commas, as its leading combinator, its first compound, and the rest."""
    lead, first, rest, depth = "", "", "", 0
    for token in _TOKEN.findall(query):
        sign = token.strip()
        depth += (sign in ("(", "[")) - (sign in (")", "]"))
        is_combinator = not depth and sign in ("", ">", "+", "~")
        if sign == "," and not depth:
            yield lead, first, rest
            lead, first, rest = "", "", ""
        elif is_combinator and not lead and first in ("", ":scope"):
            lead, first = sign, ""
        elif is_combinator or rest:
            rest += token
        else:
            first += token
    yield lead, first, rest


def _mark_holders(tree: LexborHTMLParser, css: Css) -> None:
    for candidates, text, mark in css.contains:
        for node in tree.css(candidates):
            if text in text_of(node):
                node.attrs[mark] = ""


def _once(nodes: list[LexborNode]) -> list[LexborNode]:
    """lexbor reports a node once for each selector of a list that it matches."""
    return list({node.mem_id: node for node in nodes}.values())


def _advice(selector: str) -> str:
    if "::attr" in selector or "@" in selector:
        return "; to read an attribute, select its element and add `attr`"
    if "::text" in selector:
        return "; leave out ::text, as the text is what is read"
    return "; XPath is for XML only" if selector.startswith(("/", "./")) else ""
