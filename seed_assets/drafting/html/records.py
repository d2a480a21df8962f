"""Which repeated elements of a page are its content, and which are its menus."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain, islice
from statistics import fmean, median

from turbohtml import Axis, Element, Node

from seed_assets.drafting.html.css import ancestors, any_classes, children, in_page, marks, own_texts, tag_of
from seed_assets.extraction.html.selectors import find, parse
from seed_assets.extraction.html.text import text_of
from seed_assets.extraction.html.tree import Tree

_SAMPLED = 30
_MOST_GROUPS = 400
_NO_RECORDS = frozenset(
    {"br", "hr", "td", "th", "tbody", "option", "meta", "link", "col", "img", "dd", "b", "i", "em", "strong", "code"}
    | {"sup", "source", "font", "label", "pre", "ul", "ol", "body"}
)
_SURROUNDS = re.compile(
    r"(?:^|[\s_-])(?:(?:top|sub|main|site|side|global)?(?:nav|menu)(?:bar|box|igation)?s?|foot(?:er)?|masthead|"
    r"\w*sidebar|aside|breadcrumbs?|crumbs?|pag(?:er|ination|ing)|related|social|share|dropdown|cookies?|widget|"
    r"banner|contentinfo|complementary|toolbar|ads?|references|reflist)(?:$|[\s_-])",
    re.IGNORECASE,
)
_HEADING = re.compile(r"(.*[._-])(head|header|heading|title|divider|separator)", re.IGNORECASE)
_FACT = re.compile(r"\d[-/.年月:]\d|[$€£¥]\s?\d|\d\s?[$€£元]")
_WIDE = re.compile(r"[\u2e80-\ud7ff]")


@dataclass(frozen=True)
class Group:
    selectors: tuple[str, ...]  # each matches just these records
    records: Sequence[Element]
    score: float
    doubt: str | None


def groups(tree: Tree) -> list[Group]:
    """The likeliest first. None holds mostly the text of a likelier one."""
    found: dict[tuple[Element, ...], list[str]] = {}
    tried: set[str] = set()
    for parent, compound, members in sorted(_siblings(tree), key=lambda found: -len(found[2]))[:_MOST_GROUPS]:
        own = set(members)
        named = [compound] if re.match(r"article|[\w*-]+[.\[]", compound) else []
        exact = 0
        for selector in chain(named, (f"{place} > {compound}" for place in in_page(parent))):
            if selector in tried:
                continue
            tried.add(selector)
            nodes = tuple(find(tree, parse(selector)))
            if own.issubset(nodes):
                found.setdefault(nodes, []).append(selector)
                if (exact := exact + (len(nodes) == len(own))) == 3:
                    break
    ranked = [Group(tuple(sorted(names, key=_frailty)), nodes, *weigh(nodes)) for nodes, names in found.items()]
    ranked.sort(key=lambda group: (-group.score * 0.97 ** _frailty(group.selectors[0]), len(group.selectors[0])))
    prose = _prose(tree)
    return [_beside_prose(group, prose) for group in islice(_distinct(ranked), 12)]


def _prose(tree: Tree) -> int:
    """The length of the page's longest run of paragraphs."""
    lengths: Counter[Node] = Counter()
    for paragraph in tree.select("p"):
        if paragraph.parent is not None and paragraph.select_one("a") is None:
            lengths[paragraph.parent] += _length(text_of(paragraph))
    return max(lengths.values(), default=0)


def _beside_prose(group: Group, prose: int) -> Group:
    is_minor = len(group.records) < 30 and prose > max(1000, 1.5 * sum(_length(text_of(r)) for r in group.records))
    return replace(group, doubt="the page is mainly an article") if is_minor and not group.doubt else group


def _length(text: str) -> int:
    """A Chinese, Japanese or Korean character says about as much as two letters."""
    return len(text) + len(_WIDE.findall(text))


def _frailty(selector: str) -> int:
    return 2 * selector.count(":nth") + max(0, selector.count(" > ") - 1) + (not re.search(r"[.#\[]", selector))


def _siblings(tree: Tree) -> Iterator[tuple[Element, str, list[Element]]]:
    """Children of one parent that share a tag, or a tag and a class."""
    parents = tree.select("body")
    for parent in parents:
        alike: dict[str, list[Element]] = {}
        inside = children(parent)
        parents += [child for child in inside if child.tag not in ("pre", "p")]
        for child in inside if len(inside) > 1 else ():
            if child.tag not in _NO_RECORDS:
                for mark in (*marks(child)[:4], ""):
                    alike.setdefault(tag_of(child) + mark, []).append(child)
        yield from ((parent, *_without_spacers(*group)) for group in alike.items() if len(group[1]) > 1)


def _without_spacers(compound: str, members: list[Element]) -> tuple[str, list[Element]]:
    """Rules, gaps and headings between records are often written with the records' own tag.

    A filter says what those are, and not what a record must have: an unusual record on a later page still matches.
    """
    spacers = [member for member in members if _is_spacer(member)]
    own = set(spacers)
    others = [member for member in members if member not in own]
    if not spacers or len(others) < max(2, len(spacers)):
        return compound, members
    shared = {name for other in others for name in any_classes(other)}
    filters = [
        next((name for name in any_classes(spacer) if name not in shared), None)
        or (":has(> hr:only-child)" if [child.tag for child in children(spacer)] == ["hr"] else ":blank")
        for spacer in spread(spacers)
    ]
    compound += "".join(f":not({name})" for name in dict.fromkeys(filters))
    return compound, others


def _is_spacer(node: Element) -> bool:
    if node.matches("a, img, :has(a, img)"):
        return False
    return not (text := text_of(node)) or (len(text) < 40 and any(map(_HEADING.fullmatch, any_classes(node))))


def _distinct(ranked: Sequence[Group]) -> Iterator[Group]:
    taken: set[Element] = set()
    for group in ranked:
        sampled = spread(group.records)
        repeated = sum(any(node in taken for node in (record, *islice(ancestors(record), 2))) for record in sampled)
        if group.score and repeated < len(sampled):
            taken.update(group.records)
            yield group


def spread(nodes: Sequence[Element], count: int = _SAMPLED) -> list[Element]:
    """Evenly from the first to the last."""
    if len(nodes) <= count:
        return list(nodes)
    return [nodes[at * (len(nodes) - 1) // (count - 1)] for at in range(count)]


def companions(records: Sequence[Element], sampled: Sequence[Element]) -> list[Element | None]:
    """What follows each record and belongs to it, as a `dd` to its `dt`. All None if there is no such pattern."""
    own = set(records)
    found: list[Element | None] = []
    for record in sampled:
        after = record.find(axis=Axis.NEXT_SIBLINGS)
        is_other = after is not None and after not in own and not _is_twin(record, after)
        found.append(after if after is not None and is_other and text_of(after) else None)
    tag, count = Counter(node and node.tag for node in found).most_common(1)[0]
    is_pattern = tag and count > max(1, 0.75 * len(found))
    return [node if is_pattern and node is not None and node.tag == tag else None for node in found]


def _is_twin(record: Element, other: Element) -> bool:
    """As in a list whose rows take turns at two classes."""
    shape = _shape(record)
    return record.tag == other.tag and len(shape) > 1 and shape == _shape(other)


def _holds_a_list(record: Element) -> bool:
    """Whether it is little more than a heading over items that have several parts of their own."""
    items = record.select("ul > li, ol > li, * > article")
    items = [item for item in items if _parts(item) > 1 and item.select_one("a")]
    return len(items) > 1 and sum(len(text_of(item)) for item in items) > 0.75 * len(text_of(record))


def weigh(records: Sequence[Element]) -> tuple[float, str | None]:
    """Many records of one make, with text and several parts each, outside what surrounds a site's content."""
    sampled = spread(records)
    besides = companions(records, sampled)
    texts = [
        " ".join(text_of(part) for part in parts if part is not None) for parts in zip(sampled, besides, strict=True)
    ]
    lengths = list(map(_length, texts))
    if not any(map(text_of, sampled)):
        return 0, None
    shapes = [_shape(record) for record in sampled]
    counts = Counter(chain.from_iterable(shapes))
    usual = {part for part, count in counts.items() if 2 * count > len(shapes)}
    likeness = fmean((len(shape & usual) + 0.5) / (len(shape | usual) + 0.5) for shape in shapes)
    links = [[record] * record.matches("a[href]") + record.select("a[href]") for record in sampled]
    linked = min(1, sum(len(text_of(link)) for link in chain.from_iterable(links)) / max(1, sum(map(len, texts))))
    outside = [is_surrounding(record) for record in sampled]
    size = fmean(min(length, 160) ** 0.6 * (0.1 if out else 1) for length, out in zip(lengths, outside, strict=True))
    parts = median(_parts(record) + (beside is not None) for record, beside in zip(sampled, besides, strict=True))
    facts = fmean(bool(_FACT.search(text)) for text in texts)
    score = len(records) ** 0.8 * size * likeness * min(parts, 4) ** 0.7 * (1 + facts) * len(set(texts)) / len(texts)
    own = set(records)
    nested = fmean(any(above in own for above in ancestors(record)) for record in sampled)
    score *= (1 - nested) ** 2 * (1 - abs(fmean(outside) - round(fmean(outside)))) ** 2
    if fmean(outside) > 0.5:
        return score, "it is in the page's menus or margins"
    if linked > 0.85 and not facts > 0.5 and median(lengths) < 20:
        return score * 0.3, None if len(records) >= 8 else "it is a few short links, like a menu"
    if parts < 2 and linked < 0.5 and records[0].tag not in ("li", "tr") and not marks(records[0]):
        return score * 0.2, "it is running text"
    is_large = median(map(len, links)) > 12 or median(lengths) > 2000 or fmean(map(_holds_a_list, sampled)) > 0.5
    if is_large or likeness < (0.45 if len(records) > 4 else 0.7):
        return score * 0.2, "these are sections of the page rather than records"
    return score, None


def _shape(record: Element) -> set[tuple[str, tuple[str, ...]]]:
    return {(node.tag, marks(node)[:1]) for node in islice(record.iter_elements(), 59)}


def _parts(record: Element) -> int:
    """How many texts it has that could be fields. A sentence with words marked up in it is one."""
    if any(text.strip(" \t\r\n\xa0|·-") for text in own_texts(record)):
        return 1 + (record.tag != "p" and any(map(text_of, children(record))))
    return sum(map(_parts, children(record)[:8])) if len(list(islice(ancestors(record), 200))) < 200 else 0


def is_surrounding(node: Element) -> bool:
    for above in (node, *ancestors(node)):
        if above.tag in ("main", "body") or above.attr("role") == "main":
            return False
        names = " ".join(above.attr(name) or "" for name in ("id", "class", "role"))
        # A wrapper that is named `has-sidebar` holds the content too.
        names = re.sub(r"\S*\b(?:has|with|no|and)[-_]\S+", "", names)
        if above.tag in ("nav", "footer", "aside", "header") or _SURROUNDS.search(names):
            return above.select_one("main, [role=main]") is None
    return False
