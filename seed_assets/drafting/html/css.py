"""Selectors for an element, those that are likely to outlast a change of looks first."""

import re
from collections.abc import Iterator
from functools import lru_cache
from itertools import islice

from turbohtml import Axis, Element, Node, Text

from seed_assets.extraction.html.text import text_of

UNSEEN = frozenset({"script", "style", "template", "noscript", "svg", "iframe", "select", "button", "input", "head"})

_IDENTIFIER = re.compile(r"[^\W\d][\w-]*")
_TAG = re.compile(r"[a-z][a-z0-9-]*")
_STATE = re.compile(
    r"(.*[-_])?(odd|even|first|last|active|current|selected|open|hover|alt|hidden|visible|show)|(is|has|js|ng)-.*"
)
_LOOKS = re.compile(
    r"clear(fix)?|cf|f[lr]|left|right|center|bold|small|large|block|inline(-.*)?|flex(-.*)?|grid|relative|absolute|"
    r"truncate|border(-.*)?|rounded(-.*)?|shadow(-.*)?|container(-fluid)?|[mp][trblxyse]?-.*|[wh]-.*|fa[srb]?(-.*)?|"
    r"col(-(xs|sm|md|lg|xl|\d+).*)?|span\d+|(d|bg|gap|font|float|pull|items|justify|align|leading|space|max|min)-.*|"
    r"text-(xs|sm|base|lg|\d?xl|left|right|center|muted|white|\w+-\d+)|btn(-.*)?|"
    r"(f|fs|fz|font|[mp][trbl])\d+(px)?|c?[dl]?(blue|red|gr[ae]y|green|black|white)\d*",
    re.IGNORECASE,
)
_GENERATED = re.compile(r"(css|sc|jsx|svelte|emotion)-.*|.*\d{3}.*|.*[-_]\d+|.*\d[a-zA-Z]+\d.*|_.*")
# CSS modules write `Card_title__x7Kq2`: the end changes with each build, and the start does not.
_MODULE = re.compile(r"([A-Za-z][\w-]*?__)(?=[\w-]*[A-Z\d])[\w-]{5,8}")
_ROLES = ("itemprop", "data-testid", "data-test", "data-field")


def tag_of(node: Element) -> str:
    return node.tag if _TAG.fullmatch(node.tag) else "*"


def children(node: Element) -> list[Element]:
    return [child for child in node if isinstance(child, Element) and child.tag not in UNSEEN]


def ancestors(node: Element) -> Iterator[Element]:
    return (above for above in node.ancestors if isinstance(above, Element))


def own_texts(node: Element) -> list[str]:
    """The texts that stand between its children."""
    return [child.data for child in node if isinstance(child, Text)]


def marks(node: Element) -> tuple[str, ...]:
    """The attributes and classes that say what an element is, rather than how it looks, as CSS."""
    roles = [f'[{name}="{value}"]' for name in _ROLES if _is_lasting(value := node.attr(name) or "")]
    return (*roles, *_classes(node.attr("class") or ""))


@lru_cache(maxsize=4096)
def _classes(names: str) -> tuple[str, ...]:
    found = []
    for name in names.split():
        if module := _MODULE.fullmatch(name):
            found.append(f'[class*="{module[1]}"]')
        elif _is_lasting(name) and not _STATE.fullmatch(name) and not _LOOKS.fullmatch(name):
            found.append(f".{name}")
    return tuple(found)


def _is_lasting(name: str) -> bool:
    return bool(_IDENTIFIER.fullmatch(name)) and not _GENERATED.fullmatch(name)


def any_classes(node: Element) -> list[str]:
    return [f".{name}" for name in (node.attr("class") or "").split() if _IDENTIFIER.fullmatch(name)]


def names_for(node: Element) -> list[str]:
    """Compound selectors that match it by a name of its own."""
    own = [f"#{id}"] if _is_lasting(id := node.attr("id") or "") else []
    landmark = [tag_of(node)] if node.tag in ("main", "article", "body") else []
    return [*own, *(tag_of(node) + mark for mark in marks(node)[:3]), *landmark]


def step(node: Element) -> str:
    """By position among its siblings."""
    position = 1 + len(node.find_all(node.tag, axis=Axis.PREVIOUS_SIBLINGS))
    return f"{tag_of(node)}:nth-of-type({position})"


def in_page(node: Element) -> Iterator[str]:
    """Selectors that match it in its page, and maybe others like it. The last matches it alone."""
    yield from names_for(node)
    plain, exact = tag_of(node), step(node)
    if node.tag in ("table", "ol", "ul", "dl", "h1", "time", "title"):
        yield plain
    yield from _labelled(node)
    by_position = []
    for above in islice(ancestors(node), 30):
        for name in names_for(above)[:2]:
            yield from (f"{name} {tag_of(node)}{mark}" for mark in marks(node)[:1])
            yield f"{name} > {plain}"
            by_position.append(f"{name} > {exact}")
        plain, exact = f"{tag_of(above)} > {plain}", f"{step(above)} > {exact}"
    yield from by_position


def in_record(node: Element, record: Element, beside: bool = False) -> Iterator[str]:
    """Selectors that match it from its record. `beside` says that `record` is the sibling that follows the real one."""
    lead = f"+ {tag_of(record)} " if beside else ""
    if node == record:
        yield lead.strip() or "."
        return
    path = [node]
    for above in ancestors(node):
        if above == record:
            break
        path.insert(0, above)
    tag, own = tag_of(node), marks(node)
    outer = [name for above in reversed(path[:-1]) for name in (*marks(above)[:1], tag_of(above))][:6]
    loose = [*own, *(tag + mark for mark in own)]
    loose += [f"{name} {tag}" for name in outer[:2] if tag == "a" and not name.startswith(("div", "span"))]
    loose += [tag, *(f"{name} {last}" for last in (*own[:1], tag) for name in outer), *_labelled(node)]
    loose += [tag + name for name in any_classes(node)[:2]]
    plain, exact = [tag_of(part) for part in path], [step(part) for part in path]
    paths = [plain, [*plain[:-1], exact[-1]], [exact[0], *plain[1:]], exact]
    yield from dict.fromkeys(lead + selector for selector in [*loose, *("> " + " > ".join(steps) for steps in paths)])


def label_of(node: Element) -> Element | None:
    """The `th`, `dt` or "Price:" that stands just before a value."""
    before = next(filter(_shows, node.previous_siblings), None)
    if not isinstance(before, Element) or not re.fullmatch(r"[^\W\d][\w .:：/()-]{0,40}", text_of(before)):
        return None
    is_label = (before.tag, node.tag) in (("th", "td"), ("dt", "dd")) or text_of(before).endswith((":", "："))
    return before if is_label else None


def _shows(node: Node) -> bool:
    return isinstance(node, Element) or (isinstance(node, Text) and bool(node.data.strip()))


def _labelled(node: Element) -> Iterator[str]:
    if (label := label_of(node)) is not None:
        yield f'{tag_of(label)}:contains("{text_of(label)}") + {tag_of(node)}'
