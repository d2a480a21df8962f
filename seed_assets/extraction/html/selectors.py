"""CSS selectors, with `:contains()` and matching relative to a record."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple
from zlib import crc32

from turbohtml import Element

from seed_assets.errors import SourceError
from seed_assets.extraction.html.text import text_of
from seed_assets.extraction.html.tree import Tree

_STRING = r""""(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'"""
_REWRITTEN = re.compile(
    rf"{_STRING}|\\.|:(?:-soup-)?contains\(\s*(?P<text>{_STRING}|[^)]*?)\s*\)"
    r"|:(?P<state>(?i:empty|blank|link|any-link))(?![\w-])|\[\s*(?P<name>[a-z]+[A-Z]\w*)(?=[\s\]=~^$*]|\|=)"
)
_TOKEN = re.compile(rf"{_STRING}|\\.|\s*[>+~,]\s*|\s+|.", re.DOTALL)
_PLAIN_COMPOUND = re.compile(r"(?:^|[\s>+~,(])([\w.#-]+)$")


class _Mark(NamedTuple):
    """An attribute that stands in for a test that the parser's selectors lack."""

    name: str
    candidates: str
    value: Callable[[Element], str | None]


@dataclass(frozen=True, slots=True)
class Css:
    anywhere: str  # for the whole page
    within: str  # for a record
    is_compound: bool  # with no combinator, so that a record itself may match
    beside: tuple[tuple[str, str, str], ...]  # for `+ dd a`: the combinator, `dd` and ` a`
    marks: tuple[_Mark, ...]


@lru_cache(maxsize=1024)
def parse(selector: str) -> Css:
    marks: list[_Mark] = []
    query = _REWRITTEN.sub(lambda match: _rewritten(match, marks), selector).strip()
    try:
        return _compiled(query, tuple(marks))
    except (ValueError, RecursionError):
        raise SourceError(f'"{selector}" is not a CSS selector{_advice(selector)}') from None


@lru_cache(maxsize=1024)
def _compiled(query: str, marks: tuple[_Mark, ...]) -> Css:
    branches = list(_branches(query))
    beside = tuple((lead, first, rest) for lead, first, rest in branches if lead in ("+", "~"))
    is_compound = not any(lead or rest for lead, _, rest in branches)
    within = ", ".join(
        f":scope > {first}{rest}" if lead else f":scope {first}{rest}" + f", {first}:scope{rest}" * bool(rest)
        for lead, first, rest in branches
        if lead not in ("+", "~")
    )
    anywhere = ", ".join(f"{'body > ' if lead else ''}{first}{rest}" for lead, first, rest in branches)
    Element("p").select(anywhere if all(first for _, first, _ in branches) else "")  # to have it checked
    return Css(anywhere, anywhere if is_compound else within, is_compound, beside, marks)


def find(tree: Tree, css: Css) -> list[Element]:
    """The matches in the whole page."""
    _mark(tree, css)
    return tree.select(css.anywhere)


def find_first(tree: Tree, css: Css) -> Element | None:
    if css.marks:
        _mark(tree, css)
    return tree.select_one(css.anywhere)


def find_in(tree: Tree, records: Sequence[Element], css: Css) -> list[list[Element]]:
    """The matches in each record. A record matches itself only if nothing inside any of them does."""
    _mark(tree, css)
    found = [record.select(css.within) if css.within else [] for record in records]
    if css.beside:
        stops = set(records)
        return [[*inside, *_beside(record, css, stops)] for record, inside in zip(records, found, strict=True)]
    if css.is_compound and not any(found):
        return [[record] if record.matches(css.within) else [] for record in records]
    return found


def find_first_in(tree: Tree, records: Sequence[Element], css: Css) -> list[Element | None]:
    """The first of each that `find_in` gives."""
    if not css.beside:
        _mark(tree, css)
        if any(found := [record.select_one(css.within) for record in records]):
            return found
    return [nodes[0] if nodes else None for nodes in find_in(tree, records, css)]


def _beside(record: Element, css: Css, stops: set[Element]) -> Iterator[Element]:
    for combinator, compound, rest in css.beside:
        for sibling in record.next_siblings:
            if not isinstance(sibling, Element):
                continue
            if sibling in stops:  # What follows the next record belongs to that one.
                break
            if sibling.matches(compound):
                yield from _onward(sibling, rest, stops)
            if combinator == "+":
                break


def _onward(node: Element, rest: str, stops: set[Element]) -> list[Element]:
    """What the rest of a selector matches, from a node that its first compound does."""
    if not rest:
        return [node]
    css = _compiled(f":scope{rest}", ())
    return [*(node.select(css.within) if css.within else ()), *_beside(node, css, stops)]


def _rewritten(match: re.Match[str], marks: list[_Mark]) -> str:
    text, state, name = match["text"], (match["state"] or "").lower(), match["name"]
    compound = _PLAIN_COMPOUND.search(match.string, 0, match.start()) if match.lastgroup else None
    mark, candidates = f"data-seed-{crc32(match[0].encode())}", compound[1] if compound else "*"
    if text is not None:
        words = re.sub(r"\s+", " ", re.sub(r"\\(.)", r"\1", text[1:-1]) if text[:1] in "\"'" else text)
        marks.append(_Mark(mark, candidates, lambda node: "" if words in text_of(node) else None))
        return f"[{mark}]"
    if name:  # The parser never finds SVG's names, such as `viewBox`.
        marks.append(_Mark(mark, candidates, lambda node: node.attr(name)))
        return f"[{mark}"
    if state == "empty":  # The parser's own allows white space, which a browser's does not.
        marks.append(_Mark(mark, ":empty", lambda node: None if node.text else ""))
        return f"[{mark}]"
    if state:
        return ":empty" if state == "blank" else ":is(a, area)[href]"
    return match[0]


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


def _mark(tree: Tree, css: Css) -> None:
    for name, candidates, value_of in css.marks:
        for node in tree.select(candidates):
            if (value := value_of(node)) is not None:
                node.attrs[name] = value


def _advice(selector: str) -> str:
    if "::attr" in selector or "@" in selector:
        return "; to read an attribute, select its element and add `attr`"
    if "::text" in selector:
        return "; leave out ::text, as the text is what is read"
    return "; XPath is for XML only" if selector.startswith(("/", "./")) else ""
