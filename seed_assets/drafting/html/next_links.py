"""The ways in which a page may lead to its next."""

import re
from collections.abc import Iterator
from itertools import islice

from turbohtml import Element

from seed_assets.drafting.addresses import without_braces
from seed_assets.drafting.candidates import Keys
from seed_assets.drafting.html.css import ancestors, marks, tag_of
from seed_assets.extraction.html.selectors import find, parse
from seed_assets.extraction.html.text import text_of
from seed_assets.extraction.html.tree import Tree
from seed_assets.fetching.links import leads_away

_WORDS = re.compile(
    r"\W*(next( page| \d+| results)?|older( posts| entries)?|(load |show )?more( results)?|"
    r"下一?[页頁]|后一?页|次へ|次のページ|다음|"
    r"weiter|nächste( seite)?|(page )?suivante?|siguiente|successiva|avanti|próxima|seguinte|volgende|далее)\W*",
    re.IGNORECASE,
)
_ARROWS = ("›", ">", "→", "»", ">>")
_NEXT = re.compile(r"next(?![a-z])|nextpage|older", re.IGNORECASE)
_TWO = re.compile(r"(?<![\d%])2(?!\d)")


def guesses(tree: Tree) -> Iterator[Keys]:
    links = [link for link in tree.select("a[href], link[rel~=next][href]") if _leads_on(link)]
    for selector in islice(dict.fromkeys(_selectors(tree, links)), 4):
        yield {"type": "next_url", "selector": selector}
    for href in islice(dict.fromkeys(_href(link) for link in links if text_of(link).strip("[] ") == "2"), 2):
        href = without_braces(href)
        numbers = list(_TWO.finditer(href)) or list(re.finditer(r"(?<=[=_/-])1(?!\d)", href))
        if numbers:
            number = next((found for found in numbers if "page" in href[: found.start()][-8:].lower()), numbers[-1])
            url = f"{href[: number.start()]}{{page}}{href[number.end() :]}"
            yield {"type": "page", "url": url, "start": int(number[0])}
        elif offset := re.search(r"[?&](offset|start|skip|from)=\d", href):
            yield {"type": "offset", "param": offset[1]}


def _href(link: Element) -> str:
    return (link.attr("href") or "").strip()


def _leads_on(link: Element) -> bool:
    return leads_away(_href(link)) and not _href(link).lower().startswith("mailto:")


def _selectors(tree: Tree, links: list[Element]) -> Iterator[str]:
    """None goes by position, which on the last page would find some other link."""
    found: list[tuple[int, Element, list[str]]] = []
    for link in links:
        text = text_of(link)
        above = [tag_of(node) + mark for node in islice(ancestors(link), 3) for mark in marks(node)[:2]]
        if "next" in (link.attr("rel") or "").lower().split():
            found.append((0, link, [f"{link.tag}[rel~=next]"]))
        named = [f"a{mark}" for mark in marks(link) if _NEXT.search(mark)]
        named += [f"{name} a" for name in above[:2] if _NEXT.search(name)]
        for name in ("aria-label", "title"):
            if re.fullmatch(r"[\w ]+", label := link.attr(name) or "") and _WORDS.fullmatch(label):
                named.append(f'a[{name}="{label}"]')
        found.append((1, link, named))
        if word := text if text in _ARROWS else (match := _WORDS.fullmatch(text)) and match[1]:
            rank = 3 + _ARROWS.index(text) if text in _ARROWS else 9 if "more" in word.lower() else 2
            found.append((rank, link, [f'{place} a:contains("{word}")'.strip() for place in (*above, "")]))
    for _, link, selectors in sorted(found, key=lambda found: found[0]):
        for selector in selectors:
            targets = {_href(node) for node in find(tree, parse(selector))}
            if targets == {_href(link)}:
                yield selector
                break


def is_chapter(tree: Tree, selector: str) -> bool:
    """Whether a next link names what it leads to, as in a manual, rather than continuing a list."""
    links = find(tree, parse(selector))
    titles = [link.attr("title") or "" for link in links]
    return any(title and not _WORDS.search(title) and not re.search(r"\d|page", title, re.I) for title in titles)
