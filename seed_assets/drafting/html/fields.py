"""The values of a list's records as fields, each with a selector and a name."""

import re
from collections.abc import Sequence
from itertools import islice

from turbohtml import Element

from seed_assets.drafting.candidates import Keys
from seed_assets.drafting.columns import DAY
from seed_assets.drafting.html.css import ancestors, in_record, marks
from seed_assets.drafting.html.records import companions, spread
from seed_assets.drafting.html.slots import HEADINGS, IDS, IMAGE_SOURCES, TELLING, Slot, label_text, slots_of, value_of
from seed_assets.extraction.html.selectors import find_in, parse
from seed_assets.extraction.html.text import text_of
from seed_assets.extraction.html.tree import Tree
from seed_assets.extraction.names import snake_case, unique_names

MOST_FIELDS = 30
_SAMPLED = 120
_BY_TAG = {"time": "date", "address": "address", "cite": "author", "dd": "description", "p": "description"}
_BY_TAG |= {"del": "was", "s": "was", "ins": "now"}
_VAGUE = re.compile(r".{1,2}|item|inner|wrap(per)?|cell|col|row|box|link|value|info|meta|body|internal|reference|pre")


def fields_of(tree: Tree, records: Sequence[Element]) -> list[Keys]:
    sampled = spread(records, _SAMPLED)
    besides = companions(records, sampled)
    found: list[tuple[Slot, Keys]] = []
    for slot in slots_of(sampled, besides)[:MOST_FIELDS]:
        if keys := _reading(tree, sampled, besides, slot):
            rare = {"optional": True} if 2 * len(slot.nodes) < len(sampled) else {}
            found.append((slot, keys | rare))
    names = _names([slot for slot, _ in found], sampled)
    fields = [{"name": name} | keys for name, (_, keys) in zip(names, found, strict=True)]
    return fields + ([] if "date" in names else _date_in_text(found))


def _date_in_text(found: Sequence[tuple[Slot, Keys]]) -> list[Keys]:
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


def _reading(tree: Tree, records: Sequence[Element], besides: Sequence[Element | None], slot: Slot) -> Keys | None:
    """The first selector that finds the slot in every record, and the least elsewhere."""
    at, nodes = next(iter(slot.nodes.items()))
    is_list = any(len(found) > 1 for found in slot.nodes.values())
    wanted = slot.values()
    best: tuple[int, str] | None = None
    for selector in in_record(nodes[0], besides[at] or records[at] if slot.beside else records[at], slot.beside):
        matches = [[record] for record in records] if selector == "." else find_in(tree, records, parse(selector))
        misses = 0
        for position, found in enumerate(matches):
            values = tuple(value_of(node, slot.attr) for node in found if not slot.attr or slot.attr in node.attrs)
            values = tuple(filter(None, values if is_list else values[:1]))
            misses += values != wanted.get(position, ())
        if best is None or misses < best[0]:
            best = misses, selector
        if not misses:
            break
    if best is None or best[0] > len(slot.nodes) / 2:
        return None
    kind = {"type": "url"} if slot.attr in ("href", *IMAGE_SOURCES) else {}
    return (
        {"selector": best[1]} | ({"attr": slot.attr} if slot.attr else {}) | ({"all": True} if is_list else {}) | kind
    )


def _names(slots: Sequence[Slot], records: Sequence[Element]) -> list[str]:
    """A name that starts with `text` is left for the field's type to improve on."""
    names = [_own_name(slot, records) for slot in slots]
    texts = [at for at, slot in enumerate(slots) if slot.attr in (None, "title") and 2 * len(slot.nodes) > len(records)]

    def prominence(at: int) -> tuple[bool, bool, bool, int]:
        tags = [slots[at].first.tag, *(node.tag for node in islice(ancestors(slots[at].first), 2))]
        size = sum(len(values[0]) for values in set(slots[at].values().values()))
        return (
            names[at] in ("title", "name"),
            any(tag in HEADINGS for tag in tags),
            "a" in tags or tags[0] in ("b", "strong"),
            size,
        )

    main = max(texts, key=prominence, default=None)
    if main is not None and (names[main] == "text" or prominence(main)[1]) and any(prominence(main)[:3]):
        names[main] = "name" if names[main] == "name" else "title"
    links = [at for at, slot in enumerate(slots) if slot.attr == "href"]
    for at in links:
        inside = set(slots[at].first.iter_elements(include_self=True))
        owner = next((names[other] for other in texts if slots[other].first in inside), names[at])
        names[at] = f"{owner}_link"
    own = [at for at in links if all(len(found) == 1 for found in slots[at].nodes.values())]
    if own:
        link = max(
            own, key=lambda at: (len(set(slots[at].values().values())), names[at] in ("title_link", "name_link"))
        )
        names[link] = "link"
    return unique_names(names)


def _own_name(slot: Slot, records: Sequence[Element]) -> str:
    node = slot.first
    if slot.attr in IMAGE_SOURCES:
        return "image"
    if slot.attr and IDS.fullmatch(slot.attr):
        return slot.attr.rpartition("-")[2]
    if len(labels := {label_text(nodes[0]) for nodes in slot.nodes.values()}) == 1 and (label := labels.pop()):
        return snake_case(label)
    record = records[next(iter(slot.nodes))]
    common = set(snake_case(" ".join(map(_word, marks(record)))).split("_"))
    for holder in (node, *islice(ancestors(node), 2)):
        if holder == record or (holder is not node and text_of(holder) != text_of(node)):
            break
        for mark in sorted(marks(holder), key=lambda mark: not re.search(TELLING, mark)):
            words = [word for word in snake_case(_word(mark)).split("_") if word not in common and word != "color"]
            telling = [word for word in words if re.fullmatch(TELLING, word)]
            name = "_".join(telling if len(telling) == 1 and len(words) > 2 else words[-2:])
            if name and not _VAGUE.fullmatch(name):
                return name
    return _BY_TAG.get(node.tag, "text")


def _word(mark: str) -> str:
    return mark.rpartition("=")[2].strip('."]_').rpartition("__")[2]
