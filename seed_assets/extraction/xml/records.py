"""Finds the records of an XML document."""

import re
from collections import Counter

from seed_assets.errors import SourceError
from seed_assets.extraction.feeds import Dialect
from seed_assets.extraction.names import alike, listing
from seed_assets.extraction.reading import Reading
from seed_assets.extraction.xml.parsing import Element
from seed_assets.extraction.xml.selectors import find, local_name, name_of, text_of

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
    """The path of the elements that repeat, or of the root if it is the one record."""
    if reading.is_detail or (reading.fields and all(_has(root, field.selectors) for field in reading.fields)):
        return "."
    level = [(root, "/*")]
    lone = "."
    while level:
        groups = []
        for parent, path in level:
            counts = Counter(name_of(child) for child in parent if len(child) or child.attrib)
            counts = counts or Counter(map(name_of, parent) if len({child.tag for child in parent}) == 1 else ())
            groups += [(n, f"{path}/{name}") for name, n in counts.items() if n > 1 or _is_plural(parent, name)]
        if groups:
            return max(groups)[1]
        level = [
            (child, f"{path}/{name_of(child)}")
            for parent, path in level
            for child in parent
            if len(child) or child.attrib
        ]
        for element, path in level:
            if reading.fields and all(_has(element, f.selectors) for f in reading.fields if not f.optional):
                lone = path if lone == "." else lone
            elif not reading.fields and len(root) == 1 and element is root[0]:
                lone = path
    return lone if len(root) or root.attrib or (root.text or "").strip() else "*"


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
    said = f'; it says "{" ".join(" ".join(root.itertext()).split())[:160]}"' if is_fault else ""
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


def _has(element: Element, selectors: tuple[str, ...]) -> bool:
    names = {local_name(child.tag) for child in element} | set(map(local_name, element.keys()))
    firsts = (selector.partition("/")[0].rpartition(":")[2] for selector in selectors)
    return any(first in ("_url", "_fetched_at") or alike(name, first) for first in firsts for name in names)
