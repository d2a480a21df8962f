"""Finds the records of an XML document."""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import chain, islice

from seed_assets.errors import SourceError
from seed_assets.extraction.feeds import Dialect
from seed_assets.extraction.names import LIST_NAMES, alike, listing
from seed_assets.extraction.reading import Reading
from seed_assets.extraction.xml.parsing import Element
from seed_assets.extraction.xml.selectors import find, local_name, name_of, text_of
from seed_assets.wording import excerpt

_DIALECTS: dict[str, Dialect] = {"rss": "rss", "feed": "atom", "entry": "atom"}
_FAULT = re.compile("error|fault|exception", re.IGNORECASE)


def dialect_of(root: Element) -> Dialect | None:
    name = local_name(root.tag)
    if name == "RDF":
        return "rss" if any(local_name(child.tag) == "channel" for child in root) else None
    is_other = _DIALECTS.get(name) == "atom" and "atom" not in str(root.tag).lower() and not find(root, "entry")
    return None if is_other else _DIALECTS.get(name)


def find_records(root: Element, selectors: tuple[str, ...]) -> tuple[list[Element], str | None]:
    """The records, and the XPath that found them. A path may start at the root, above it, or anywhere below it."""
    for selector in selectors:
        is_relative = re.fullmatch(r"\w[^|(]*", selector)
        for path in (selector, f"/{selector}", f"//{selector}") if is_relative else (selector,):
            try:
                found = find(root, path)
            except SourceError as error:
                raise SourceError(f"list_selector: {error}") from None
            if records := [match for match in found if not isinstance(match, str)]:
                return records, path
            if found:
                raise SourceError(f'list_selector "{selector}" finds text, but records are elements')
    return [], None


def implied_selector(root: Element, reading: Reading) -> str:
    """The path of the elements that have the fields, or, without fields, of the highest that repeat."""
    if _FAULT.search(name_of(root)) and len(set(map(name_of, root))) == len(root):
        raise SourceError(f'the XML is an error message: "{_saying(root)}"')
    if reading.is_detail:
        return "."
    if not (len(root) or root.attrib or (root.text or "").strip()):
        return "*"
    groups = list(_groups([root], "/*", 1))
    if reading.fields:
        scores = [(_fields_in(root, reading), False, 0, ".")]
        scores += [(_fields_in(sample, reading), count > 1, -depth, path) for depth, count, sample, path in groups]
        if (best := max(scores))[0]:
            return best[-1]
    if lists := [(-depth, count, path) for depth, count, sample, path in groups if count > 1 or _is_listed(sample)]:
        return max(lists)[-1]
    return groups[0][-1] if len(root) == 1 and groups else "."


def _groups(parents: list[Element], path: str, depth: int) -> Iterator[tuple[int, int, Element, str]]:
    """For each path whose elements could be records: its depth, the most under one parent, and the first of them."""
    named: dict[str, list[Element]] = {}
    for child in islice(chain.from_iterable(parents), 1000):
        named.setdefault(name_of(child), []).append(child)
    for name, elements in named.items():
        count = max(Counter(element.getparent() for element in elements).values())
        is_complex = any(len(element) or element.attrib for element in elements)
        if is_complex or (len(named) == 1 and (count > 1 or _is_listed(elements[0]))):
            yield depth, count, elements[0], f"{path}/{name}"
        if is_complex and depth < 6:
            yield from _groups(elements[:20], f"{path}/{name}", depth + 1)


def check_empty(root: Element, reading: Reading, first: bool) -> None:
    """XML cannot say "an empty list", so no records is an error unless their container is there and empty."""
    selectors = reading.rule.list_selector
    is_fault = any(_FAULT.search(local_name(element.tag)) and text_of(element).strip() for element in (root, *root))
    if not is_fault:
        if not first or reading.source.allow_empty or reading.source.incremental or not len(root):
            return
        for selector in selectors:
            parent, _, name = selector.rpartition("/")
            holders = find_records(root, (parent,))[0] if re.fullmatch(r"[\w/:.-]*\w", parent) else []
            if any(not len(e) for e in holders) or any(not len(e) and _is_plural(e, name) for e in root.iter()):
                return
    said = f'; it says "{_saying(root)}"' if is_fault else ""
    raise SourceError(
        f'list_selector "{" or ".join(selectors)}" matches nothing in the XML, whose root <{name_of(root)}> holds '
        f"{listing(dict.fromkeys(map(name_of, root.iterdescendants())))}{said}"
    )


def _is_plural(parent: Element, name: str) -> bool:
    """`<items>`, `<cities>` and `<itemList>` hold a list even when it has one member or none."""
    name = name.rpartition(":")[2].lower()
    return local_name(parent.tag).lower() in (
        f"{name}s",
        f"{name}es",
        f"{name[:-1]}ies",
        f"{name}list",
        f"arrayof{name}",
    )


def _is_listed(element: Element) -> bool:
    parent = element.getparent()
    if parent is None:
        return False
    is_only = len(parent) == 1 and len(element) > 0
    return _is_plural(parent, name_of(element)) or (is_only and local_name(parent.tag).lower() in LIST_NAMES)


def _fields_in(element: Element, reading: Reading) -> int:
    names = {local_name(child.tag) for child in element[:1000]} | set(map(local_name, element.keys()))
    return sum(
        any(alike(name, text.partition("/")[0].rpartition(":")[2]) for text in field.selectors for name in names)
        for field in reading.fields
    )


def _saying(root: Element) -> str:
    return excerpt(" ".join(root.itertext()), 160)
