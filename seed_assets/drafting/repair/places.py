"""Every selector that could find a field's values in a document, the most lasting first."""

import re
from collections.abc import Iterator, Sequence
from itertools import islice

from turbohtml import Element

from seed_assets.config.rule import ParseRule
from seed_assets.config.settings import Limits
from seed_assets.config.source import Source
from seed_assets.drafting import finding, json_lists
from seed_assets.drafting.html.css import UNSEEN, any_classes, children, in_page, in_record, marks, tag_of
from seed_assets.drafting.html.pages import tree_of
from seed_assets.drafting.html.records import companions, spread
from seed_assets.drafting.sampling import read
from seed_assets.extraction.html.selectors import find, parse
from seed_assets.extraction.html.text import text_of
from seed_assets.extraction.html.tree import Tree
from seed_assets.extraction.json.page import JsonPage
from seed_assets.extraction.page import Document
from seed_assets.extraction.reader import Reader

_MOST_SELECTORS = 1000
_LOOKED_AT = 8  # records


def for_records(source: Source, rule: ParseRule, limits: Limits, document: Document) -> list[tuple[str, ...]]:
    """For each list in the document, the selectors that find it."""
    found = []
    for candidate in finding.candidates(source, limits, document):
        is_like = (candidate.source_type == "web_table") == (source.source_type == "web_table")
        if is_like and candidate.rule.get("embedded") is None and rule.embedded is None:
            found.append(candidate.spellings or (candidate.rule.get("list_selector", "."),))
        elif candidate.source_type == "web_table" and rule.embedded is None:
            found.append(tuple(f"{table} tr:has(> td)" for table in candidate.spellings))
    if rule.embedded:
        lists = json_lists.candidates(source, limits, document, {"embedded": rule.embedded})
        found += [(candidate.rule["list_selector"],) for candidate in lists]
    return found


def for_fields(source: Source, rule: ParseRule, limits: Limits, document: Document, known: Sequence[str]) -> list[str]:
    """`known` has texts that are expected, which narrow the search where the whole page is one record."""
    if (
        not rule.embedded
        and source.source_type != "web_table"
        and finding.format_in(source, limits, document) == "html"
    ):
        tree = tree_of(source, limits, document)
        found = (find(tree, parse(text)) for text in rule.list_selector if text != ".")
        records = next(filter(None, found), [])
        if not records or records[0].tag != "table":
            selectors = _in_records(records) if records else _in_page(tree, known)
            return list(islice(dict.fromkeys(selectors), _MOST_SELECTORS))
    bare = rule.model_copy(update={"fields": ()})
    if isinstance(Reader(source, bare, limits).open(document), JsonPage):
        return json_lists.selectors(source, bare, limits, document)[:_MOST_SELECTORS]
    return list(read(source, bare, limits, document).page.columns)[:_MOST_SELECTORS]


def _in_records(records: list[Element]) -> Iterator[str]:
    sampled = spread(records, _LOOKED_AT)
    found: list[list[str]] = []
    for record, beside in zip(sampled, companions(records, sampled), strict=True):
        for part, is_beside in ((record, False), (beside, True)):
            if part is not None:
                found += [list(in_record(node, part, is_beside)) for node in _elements(part)]
    yield from (selectors[0] for selectors in found)
    yield from (selector for selectors in found for selector in selectors)
    # With the record's own name in front, a selector finds nothing in a design whose records have another.
    names = [tag_of(records[0]) + mark for mark in (*marks(records[0])[:1], *any_classes(records[0])[:1], "")]
    yield from (
        f"{name} {s}" for name in names for selectors in found for s in selectors[:3] if s[0] != "+" and s != "."
    )


def _elements(node: Element) -> Iterator[Element]:
    """The innermost first: of two elements with one text, the outer is likelier to gain more."""
    return reversed([inner for inner in node.iter_elements(include_self=True) if inner.tag not in UNSEEN][:120])


def _in_page(tree: Tree, known: Sequence[str]) -> Iterator[str]:
    wanted = {plain for text in known if (plain := _plain(text))}
    nodes = []
    for node in tree.select("body *, title, meta"):
        if node.tag not in UNSEEN and len(children(node)) < 50:
            texts = [_plain(text) for text in (text_of(node), *filter(None, map(node.attr, node.attrs)))]
            if any(part in text and len(text) <= len(part) + 40 for text in texts for part in wanted):
                nodes.append(node)
            elif not children(node) and re.search(r"\d", texts[0]) and len(texts[0]) < 30:
                nodes.append(node)  # A date or number may be spelled anew.
    # A title often repeats the heading, but gains and loses the site's name.
    nodes.sort(key=lambda node: (_plain(text_of(node)) not in wanted, node.tag == "title", len(children(node))))
    for node in nodes[:100]:
        if node.tag == "meta":
            names = [name for name in ("name", "property") if re.fullmatch(r"[\w:.-]+", node.attr(name) or "")]
            yield from (f'meta[{name}="{node.attr(name)}"]' for name in names)
        yield from islice(in_page(node), 8)
        yield tag_of(node)


def _plain(text: str) -> str:
    return re.sub(r"\W", "", text).casefold()
