"""The places at which the records of a list have values worth collecting."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import islice

from turbohtml import Element

from seed_assets.drafting.html.css import ancestors, children, label_of, marks, own_texts
from seed_assets.extraction.html.text import text_of
from seed_assets.fetching.links import leads_away

HEADINGS = ("h1", "h2", "h3", "h4", "h5", "h6", "dt")
_STYLES = ("code", "b", "strong", "em", "font", "u")
TELLING = (
    "title|name|price|date|time|author|rating|score|summary|description|category|location|company|status|stock|sku|"
    "tags?|brand|availability"
)
IMAGE_SOURCES = ("data-src", "data-original", "src")
IDS = re.compile(r"data-(?:\w+-)?(?:id|sku|key)")
_Place = tuple[str, ...]  # the steps down from the record


@dataclass
class Slot:
    """One place in the records, and what each has there."""

    attr: str | None
    beside: bool
    nodes: dict[int, list[Element]] = field(default_factory=dict)  # by the record's position

    @property
    def first(self) -> Element:
        return next(iter(self.nodes.values()))[0]

    def values(self) -> dict[int, tuple[str, ...]]:
        return {at: tuple(value_of(node, self.attr) for node in nodes) for at, nodes in self.nodes.items()}


def slots_of(records: Sequence[Element], besides: Sequence[Element | None]) -> list[Slot]:
    return _informative(_slots(records, besides), len(records))


def value_of(node: Element, attr: str | None) -> str:
    return (node.attr(attr) or "").strip() if attr else text_of(node)


def label_text(node: Element) -> str:
    return "" if (label := label_of(node)) is None else text_of(label)


def _slots(records: Sequence[Element], besides: Sequence[Element | None]) -> list[Slot]:
    usual = Counter(
        mark
        for record in records
        for mark in {m for n in (record, *islice(record.iter_elements(), 199)) for m in (*marks(n), label_text(n))}
    )
    places: dict[tuple[_Place, str | None, bool], Slot] = {}
    for at, parts in enumerate(zip(records, besides, strict=True)):
        for beside, part in zip((False, True), parts, strict=True):
            for place, node, attr in islice(_values(part, (), usual, False), 300) if part is not None else ():
                places.setdefault((place, attr, beside), Slot(attr, beside)).nodes.setdefault(at, []).append(node)
    return [part for slot in places.values() for part in _by_position(slot)]


def _values(
    node: Element, place: _Place, usual: Counter[str], in_text: bool
) -> Iterator[tuple[_Place, Element, str | None]]:
    """Inside a text that is taken whole, only links and named parts are values of their own."""
    has_text = any(re.search(r"\w", text) for text in own_texts(node))
    inside = children(node)
    is_styled = len(inside) == 1 and inside[0].tag in _STYLES and node.tag in ("a", "p") and bool(text_of(node))
    is_whole = has_text or is_styled or node.tag == "pre" or (node.tag in HEADINGS and node.select_one("a") is None)
    if node.tag == "time" and node.attr("datetime"):
        yield place, node, "datetime"
    elif is_whole and (not in_text or node.tag == "a" or marks(node)):
        text, title = text_of(node), node.attr("title") or ""
        yield place, node, None
        if text.endswith(("...", "…")) and title.startswith(text.rstrip(".… ")):
            yield place, node, "title"
    if node.tag == "a" and leads_away(node.attr("href")):
        yield place, node, "href"
    elif node.tag == "img":
        yield from islice(((place, node, name) for name in IMAGE_SOURCES if node.attr(name)), 1)
    elif node.attr("itemprop") and node.attr("content"):
        yield place, node, "content"
    yield from ((place, node, name) for name in node.attrs if not place and IDS.fullmatch(name))
    for child in inside if len(place) < 20 and node.tag != "pre" else ():
        label = label_text(child)
        name = label if label and usual[label] > 1 else max(marks(child), key=usual.__getitem__, default="")
        yield from _values(child, (*place, f"{child.tag} {name}"), usual, in_text or is_whole)


def _by_position(slot: Slot) -> Iterator[Slot]:
    """Cells of one make are separate fields if each record has as many, and a list if their number varies."""
    sizes = Counter(map(len, slot.nodes.values()))
    size, count = sizes.most_common(1)[0]
    is_listed = slot.first.tag == "li" or re.search(r"tag|categor|genre|keyword", "".join(marks(slot.first)))
    if max(sizes) == 1 or size > 12 or is_listed or (count < 0.9 * len(slot.nodes) and slot.first.tag != "td"):
        yield slot
        return
    for position in range(max(sizes)):
        nodes = {at: [found[position]] for at, found in slot.nodes.items() if position < len(found)}
        yield Slot(slot.attr, slot.beside, nodes)


def _informative(slots: list[Slot], count: int) -> list[Slot]:
    """Without labels and buttons, which are the same in each record, and without repeats of another value."""
    for cut in [slot for slot in slots if slot.attr == "title"]:
        at, nodes = next(iter(cut.nodes.items()))
        for slot in slots:
            if not slot.attr and nodes[0] in slot.nodes.get(at, ()):
                has_all = all(found[0].attr("title") for found in slot.nodes.values())
                slot.attr = "title" if has_all else None
        slots = [slot for slot in slots if slot is not cut]
    taken = {node for slot in slots if not slot.attr for nodes in slot.nodes.values() for node in nodes}
    slots = [slot for slot in slots if slot.attr or not _only_introduces(slot, taken)]
    kept: list[tuple[Slot, dict[int, tuple[str, ...]]]] = []
    for slot in slots:
        values = slot.values()
        is_named = bool(re.search(TELLING, "".join(marks(slot.first)))) and not slot.attr
        is_rare = len(values) < 0.2 * count and (len(values) < 2 or not marks(slot.first))
        is_constant = len(set(values.values())) == 1 and 2 * len(values) > count and slot.first.tag != "time"
        is_fact = not slot.attr and any(re.search(r"\d", texts[0]) for texts in values.values())
        is_label = all(texts[0].endswith((":", "：")) for texts in values.values())
        if is_label or (not is_named and (is_rare or (is_constant and not is_fact and not label_text(slot.first)))):
            continue
        if _is_passing_mention(slot, slots, count):
            continue
        if not any(values.items() <= other.items() for _, other in kept):
            kept.append((slot, values))
    return [slot for slot, _ in kept]


def _only_introduces(slot: Slot, taken: set[Element]) -> bool:
    """As in `<p>by <a>Ann</a></p>`: its own words are always the same, and its parts are values themselves."""
    nodes = [node for found in slot.nodes.values() for node in found]
    parts = [child for node in nodes for child in children(node) if text_of(child)]
    words = {re.sub(r"\W", "", "".join(own_texts(node))) for node in nodes}
    return bool(parts) and len(words) == 1 and words != {""} and all(part in taken for part in parts)


def _is_passing_mention(slot: Slot, slots: list[Slot], count: int) -> bool:
    """A link or marked word inside another value's sentence, which only some records have or have once."""
    texts = {node for other in slots if not other.attr for node in other.nodes.get(next(iter(slot.nodes)), ())}
    is_regular = len(slot.nodes) >= 0.8 * count and all(len(nodes) == 1 for nodes in slot.nodes.values())
    is_named = re.search(TELLING, "".join(marks(slot.first)))
    return not (is_regular or is_named) and any(above in texts for above in islice(ancestors(slot.first), 3))
