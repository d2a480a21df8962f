"""The values that the records of a list have in common, as named fields."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import islice

from selectolax.lexbor import LexborHTMLParser, LexborNode

from seed_assets.drafting.candidates import Keys
from seed_assets.drafting.columns import DAY
from seed_assets.drafting.html.css import ancestors, children, in_record, label_of, marks
from seed_assets.drafting.html.records import companions, spread
from seed_assets.extraction.html.selectors import find_in, parse
from seed_assets.extraction.html.text import text_of
from seed_assets.extraction.names import snake_case, unique_names

MOST_FIELDS = 30
_SAMPLED = 120
_HEADINGS = ("h1", "h2", "h3", "h4", "h5", "h6", "dt")
_STYLES = ("code", "b", "strong", "em", "font", "u")
_BY_TAG = {"time": "date", "address": "address", "cite": "author", "dd": "description", "p": "description"}
_TELLING = (
    "title|name|price|date|time|author|rating|score|summary|description|category|location|company|status|stock|sku|"
    "tags?|brand|availability"
)
_VAGUE = re.compile(r".{1,2}|item|inner|wrap(per)?|cell|col|row|box|link|value|info|meta|body|internal|reference|pre")
_IMAGE_SOURCES = ("data-src", "data-original", "src")
_IDS = re.compile(r"data-(?:\w+-)?(?:id|sku|key)")

_Place = tuple[str, ...]  # the steps down from the record


@dataclass
class _Slot:
    """One place in the records, and what each has there."""

    attr: str | None
    beside: bool
    nodes: dict[int, list[LexborNode]] = field(default_factory=dict)  # by the record's position

    @property
    def first(self) -> LexborNode:
        return next(iter(self.nodes.values()))[0]

    def values(self) -> dict[int, tuple[str, ...]]:
        return {at: tuple(_value(node, self.attr) for node in nodes) for at, nodes in self.nodes.items()}


def fields_of(tree: LexborHTMLParser, records: Sequence[LexborNode]) -> list[Keys]:
    sampled = spread(records, _SAMPLED)
    besides = companions(records, sampled)
    found: list[tuple[_Slot, Keys]] = []
    for slot in _informative(_slots(sampled, besides), len(sampled))[:MOST_FIELDS]:
        if keys := _reading(tree, sampled, besides, slot):
            rare = {"optional": True} if 2 * len(slot.nodes) < len(sampled) else {}
            found.append((slot, keys | rare))
    names = _names([slot for slot, _ in found], sampled)
    fields = [{"name": name} | keys for name, (_, keys) in zip(names, found, strict=True)]
    return fields + ([] if "date" in names else _date_in_text(found))


def _date_in_text(found: Sequence[tuple[_Slot, Keys]]) -> list[Keys]:
    """For a date with no element of its own, as in `<li><a>Title</a> 2024-03-01</li>`."""
    dated = []
    for slot, keys in found:
        texts = [values[0] for values in slot.values().values()]
        if (
            slot.attr in (None, "datetime")
            and keys.keys() <= {"selector", "attr"}
            and all(re.search(DAY, t) for t in texts)
        ):
            dated.append((len({re.sub(DAY, "", text) for text in texts}) > 1 and not slot.attr, keys))
    if dated and all(is_in_text for is_in_text, _ in dated):
        return [{"name": "date"} | dated[0][1] | {"regex": f"({DAY})"}]
    return []


def _value(node: LexborNode, attr: str | None) -> str:
    return (node.attributes.get(attr) or "").strip() if attr else text_of(node)


def _label(node: LexborNode) -> str:
    return "" if (label := label_of(node)) is None else text_of(label)


def _slots(records: Sequence[LexborNode], besides: Sequence[LexborNode | None]) -> list[_Slot]:
    usual = Counter(
        mark
        for record in records
        for mark in {m for n in islice(record.traverse(), 200) for m in (*marks(n), _label(n))}
    )
    places: dict[tuple[_Place, str | None, bool], _Slot] = {}
    for at, parts in enumerate(zip(records, besides, strict=True)):
        for beside, part in zip((False, True), parts, strict=True):
            for place, node, attr in islice(_values(part, (), usual, False), 300) if part is not None else ():
                places.setdefault((place, attr, beside), _Slot(attr, beside)).nodes.setdefault(at, []).append(node)
    return [part for slot in places.values() for part in _by_position(slot)]


def _values(
    node: LexborNode, place: _Place, usual: Counter[str], in_text: bool
) -> Iterator[tuple[_Place, LexborNode, str | None]]:
    """Inside a text that is taken whole, only links and named parts are values of their own."""
    attributes = node.attributes
    has_text = any(re.search(r"\w", child.text_content or "") for child in node.iter(include_text=True))
    inside = children(node)
    is_styled = len(inside) == 1 and inside[0].tag in _STYLES and node.tag in ("a", "p") and bool(text_of(node))
    is_whole = has_text or is_styled or node.tag == "pre" or (node.tag in _HEADINGS and node.css_first("a") is None)
    if node.tag == "time" and attributes.get("datetime"):
        yield place, node, "datetime"
    elif is_whole and (not in_text or node.tag == "a" or marks(node)):
        text, title = text_of(node), attributes.get("title") or ""
        yield place, node, None
        if text.endswith(("...", "…")) and title.startswith(text.rstrip(".… ")):
            yield place, node, "title"
    if node.tag == "a" and not (attributes.get("href") or "#").strip().lower().startswith(("#", "javascript:")):
        yield place, node, "href"
    elif node.tag == "img":
        yield from islice(((place, node, name) for name in _IMAGE_SOURCES if attributes.get(name)), 1)
    elif attributes.get("itemprop") and attributes.get("content"):
        yield place, node, "content"
    yield from ((place, node, name) for name in attributes if not place and _IDS.fullmatch(name))
    for child in inside if len(place) < 20 and node.tag != "pre" else ():
        label = _label(child)
        name = label if label and usual[label] > 1 else max(marks(child), key=usual.__getitem__, default="")
        yield from _values(child, (*place, f"{child.tag} {name}"), usual, in_text or is_whole)


def _by_position(slot: _Slot) -> Iterator[_Slot]:
    """Cells of one make are separate fields if each record has as many, and a list if their number varies."""
    sizes = Counter(map(len, slot.nodes.values()))
    size, count = sizes.most_common(1)[0]
    is_listed = slot.first.tag == "li" or re.search(r"tag|categor|genre|keyword", "".join(marks(slot.first)))
    if max(sizes) == 1 or size > 12 or is_listed or (count < 0.9 * len(slot.nodes) and slot.first.tag != "td"):
        yield slot
        return
    for position in range(max(sizes)):
        nodes = {at: [found[position]] for at, found in slot.nodes.items() if position < len(found)}
        yield _Slot(slot.attr, slot.beside, nodes)


def _informative(slots: list[_Slot], count: int) -> list[_Slot]:
    """Without labels and buttons, which are the same in each record, and without repeats of another value."""
    for cut in [slot for slot in slots if slot.attr == "title"]:
        at, nodes = next(iter(cut.nodes.items()))
        for slot in slots:
            if not slot.attr and nodes[0] in slot.nodes.get(at, ()):
                has_all = all(found[0].attributes.get("title") for found in slot.nodes.values())
                slot.attr = "title" if has_all else None
        slots = [slot for slot in slots if slot is not cut]
    taken = {node.mem_id for slot in slots if not slot.attr for nodes in slot.nodes.values() for node in nodes}
    slots = [slot for slot in slots if slot.attr or not _only_introduces(slot, taken)]
    kept: list[tuple[_Slot, dict[int, tuple[str, ...]]]] = []
    for slot in slots:
        values = slot.values()
        is_named = bool(re.search(_TELLING, "".join(marks(slot.first)))) and not slot.attr
        is_rare = len(values) < 0.2 * count and (len(values) < 2 or not marks(slot.first))
        is_constant = len(set(values.values())) == 1 and 2 * len(values) > count and slot.first.tag != "time"
        is_fact = not slot.attr and any(re.search(r"\d", texts[0]) for texts in values.values())
        is_label = all(texts[0].endswith((":", "：")) for texts in values.values())
        if is_label or (not is_named and (is_rare or (is_constant and not is_fact and not _label(slot.first)))):
            continue
        if _is_passing_mention(slot, slots, count):
            continue
        if not any(values.items() <= other.items() for _, other in kept):
            kept.append((slot, values))
    return [slot for slot, _ in kept]


def _only_introduces(slot: _Slot, taken: set[int]) -> bool:
    """As in `<p>by <a>Ann</a></p>`: its own words are always the same, and its parts are values themselves."""
    nodes = [node for found in slot.nodes.values() for node in found]
    parts = [child for node in nodes for child in children(node) if text_of(child)]
    words = {re.sub(r"\W", "", node.text(deep=False)) for node in nodes}
    return bool(parts) and len(words) == 1 and words != {""} and all(part.mem_id in taken for part in parts)


def _is_passing_mention(slot: _Slot, slots: list[_Slot], count: int) -> bool:
    """A link or marked word inside another value's sentence, which only some records have or have once."""
    texts = {node.mem_id for other in slots if not other.attr for node in other.nodes.get(next(iter(slot.nodes)), ())}
    is_regular = len(slot.nodes) >= 0.8 * count and all(len(nodes) == 1 for nodes in slot.nodes.values())
    is_named = re.search(_TELLING, "".join(marks(slot.first)))
    return not (is_regular or is_named) and any(above.mem_id in texts for above in islice(ancestors(slot.first), 3))


def _reading(
    tree: LexborHTMLParser, records: Sequence[LexborNode], besides: Sequence[LexborNode | None], slot: _Slot
) -> Keys | None:
    """The first selector that finds the slot in every record, and the least elsewhere."""
    at, nodes = next(iter(slot.nodes.items()))
    is_list = any(len(found) > 1 for found in slot.nodes.values())
    wanted = slot.values()
    best: tuple[int, str] | None = None
    for selector in in_record(nodes[0], besides[at] or records[at] if slot.beside else records[at], slot.beside):
        matches = (
            [[record] for record in records] if selector == "." else find_in(tree, records, parse(selector), False)
        )
        misses = 0
        for position, found in enumerate(matches):
            values = tuple(_value(node, slot.attr) for node in found if not slot.attr or slot.attr in node.attributes)
            values = tuple(filter(None, values if is_list else values[:1]))
            misses += values != wanted.get(position, ())
        if best is None or misses < best[0]:
            best = misses, selector
        if not misses:
            break
    if best is None or best[0] > len(slot.nodes) / 2:
        return None
    kind = {"type": "url"} if slot.attr in ("href", *_IMAGE_SOURCES) else {}
    return (
        {"selector": best[1]} | ({"attr": slot.attr} if slot.attr else {}) | ({"all": True} if is_list else {}) | kind
    )


def _names(slots: Sequence[_Slot], records: Sequence[LexborNode]) -> list[str]:
    """A name that starts with `text` is left for the field's type to improve on."""
    names = [_own_name(slot, records) for slot in slots]
    texts = [at for at, slot in enumerate(slots) if slot.attr in (None, "title") and 2 * len(slot.nodes) > len(records)]

    def prominence(at: int) -> tuple[bool, bool, bool, int]:
        tags = [slots[at].first.tag, *(node.tag for node in islice(ancestors(slots[at].first), 2))]
        size = sum(len(values[0]) for values in set(slots[at].values().values()))
        return (
            names[at] in ("title", "name"),
            any(tag in _HEADINGS for tag in tags),
            "a" in tags or tags[0] in ("b", "strong"),
            size,
        )

    main = max(texts, key=prominence, default=None)
    if main is not None and (names[main] == "text" or prominence(main)[1]) and any(prominence(main)[:3]):
        names[main] = "name" if names[main] == "name" else "title"
    links = [at for at, slot in enumerate(slots) if slot.attr == "href"]
    for at in links:
        inside = {node.mem_id for node in slots[at].first.traverse()}
        owner = next((names[other] for other in texts if slots[other].first.mem_id in inside), names[at])
        names[at] = f"{owner}_link"
    own = [at for at in links if all(len(found) == 1 for found in slots[at].nodes.values())]
    if own:
        link = max(
            own, key=lambda at: (len(set(slots[at].values().values())), names[at] in ("title_link", "name_link"))
        )
        names[link] = "link"
    return unique_names(names)


def _own_name(slot: _Slot, records: Sequence[LexborNode]) -> str:
    node = slot.first
    if slot.attr in _IMAGE_SOURCES:
        return "image"
    if slot.attr and _IDS.fullmatch(slot.attr):
        return slot.attr.rpartition("-")[2]
    if len(labels := {_label(nodes[0]) for nodes in slot.nodes.values()}) == 1 and (label := labels.pop()):
        return snake_case(label)
    record = records[next(iter(slot.nodes))]
    common = set(snake_case(" ".join(map(_word, marks(record)))).split("_"))
    for holder in (node, *islice(ancestors(node), 2)):
        if holder.mem_id == record.mem_id or (holder is not node and text_of(holder) != text_of(node)):
            break
        for mark in sorted(marks(holder), key=lambda mark: not re.search(_TELLING, mark)):
            words = [word for word in snake_case(_word(mark)).split("_") if word not in common and word != "color"]
            telling = [word for word in words if re.fullmatch(_TELLING, word)]
            name = "_".join(telling if len(telling) == 1 and len(words) > 2 else words[-2:])
            if name and not _VAGUE.fullmatch(name):
                return name
    return _BY_TAG.get(node.tag or "", "text")


def _word(mark: str) -> str:
    return mark.rpartition("=")[2].strip('."]_').rpartition("__")[2]
