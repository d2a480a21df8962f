"""Markup to a tree of elements."""

import re
from collections.abc import Iterable, Iterator
from typing import TypeAlias

import turbohtml
from turbohtml import Element, Namespace, XPath

from seed_assets.errors import SourceError

Tree: TypeAlias = turbohtml.Document

# As a browser does, the parser stops nesting at 512 open tags, which would part the deeper elements from their text.
MAX_DEPTH = 500

# Each step costs time on every page, so the whole way down is tried only where the first part of it exists.
_DEEP, _TOO_DEEP = XPath("/*" * 48), XPath("/*" * (MAX_DEPTH + 1))
_LOOSE_ROWS = re.compile(r"\s*<(?:tr|tbody|thead)[\s>]", re.IGNORECASE | re.ASCII)


def parse_page(markup: str) -> Tree:
    # Outside a table, the parser would drop the tags of the rows that a site sends for "load more".
    if _LOOSE_ROWS.match(markup):
        markup = "<table>" + markup
    tree = turbohtml.parse(markup, positions=False, allow_declarative_shadow_roots=False)
    if _DEEP(tree) and _TOO_DEEP(tree):
        raise SourceError(f"the page is nested more than {MAX_DEPTH} elements deep, as when many tags are left open")
    # What a template holds is not on the page, but selectors would find it.
    for template in tree.select("template"):
        if template.namespace is Namespace.HTML:
            template.clear()
    return tree


def attribute_values(nodes: Iterable[Element], name: str) -> Iterator[str]:
    """Of those that have it. One with no value, such as `disabled`, is empty."""
    return (value for node in nodes if (value := node.attr(name)) is not None)
