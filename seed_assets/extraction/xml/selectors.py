"""XPath in which a name means what the document spells, so namespaces need no declaring."""

import re
from functools import lru_cache

from lxml import etree

from seed_assets.errors import SourceError
from seed_assets.extraction.xml.parsing import Element

_NAME = r"[^\W\d][\w.-]*"
_TOKEN = re.compile(rf""""[^"]*"|'[^']*'|[\d.]+|(\*:{_NAME}|{_NAME}(?::(?:{_NAME}|\*))?)(\s*(?:\(|::))?|\S""")
_BLOCK = frozenset({"p", "div", "br", "li", "td", "th", "tr", "h1", "h2", "h3", "h4", "h5", "h6"})


def find(element: Element, selector: str) -> list[Element | str]:
    try:
        found = _compiled(selector)(element)
    except etree.XPathError as error:
        raise SourceError(f'"{selector}" is not an XPath: {error}') from None
    if isinstance(found, list):
        return found
    if isinstance(found, bool):
        return [str(found).lower()]
    return [repr(found).removesuffix(".0") if isinstance(found, float) else found]


def text_of(match: Element | str) -> str:
    if isinstance(match, str):
        return match
    if not len(match):
        return match.text or ""
    parts = [match.text or ""]
    for child in match:
        gap = " " if local_name(child.tag) in _BLOCK else ""
        parts += gap, text_of(child), gap, child.tail or ""
    return "".join(parts)


def local_name(tag: object) -> str:
    return str(tag).rpartition("}")[2]


def name_of(element: Element) -> str:
    """As the document spells it, with any prefix."""
    return f"{element.prefix}:{local_name(element.tag)}" if element.prefix else local_name(element.tag)


@lru_cache(maxsize=1024)
def _compiled(selector: str) -> etree.XPath:
    after_operand = False

    def by_spelling(match: re.Match[str]) -> str:
        nonlocal after_operand
        token, name, is_call = match[0], match[1], match[2]
        if after_operand and (name or token == "*"):  # `and`, `or`, `div`, `mod`, or a multiplication
            after_operand = False
            return token
        after_operand = not is_call and token not in tuple("@([,/|+-=!<>")
        if not name or is_call:
            return token
        if name.startswith("*:"):
            return f"*[local-name()='{name[2:]}']"
        return f"*[starts-with(name(), '{name[:-1]}')]" if name.endswith("*") else f"*[name()='{name}']"

    return etree.XPath(_TOKEN.sub(by_spelling, selector), smart_strings=False)
