"""The fields of HTML records, by CSS."""

from collections.abc import Iterable, Sequence

from selectolax.lexbor import LexborHTMLParser, LexborNode

from seed_assets.config.rule import Field
from seed_assets.errors import SourceError
from seed_assets.extraction.chunks import ORIGINS, Cell, CellChunk, first_filled, origin
from seed_assets.extraction.html.selectors import Css, find, find_in, parse
from seed_assets.extraction.html.text import text_of
from seed_assets.extraction.page import Document
from seed_assets.extraction.reading import Reading

_WITHOUT_FIELDS = (Field(name="text", selector=(".",)), Field(name="link", selector=("a",), attr="href"))


def list_chunk(
    tree: LexborHTMLParser, records: Sequence[LexborNode] | None, reading: Reading, document: Document, mark: str | None
) -> CellChunk:
    """`records` is None where the page is the one record. `mark` is the decimal mark that the page implies."""
    count = 1 if records is None else len(records)
    cells: dict[str, list[Cell]] = {}
    present = []
    for field in reading.fields if reading.rule.fields else _WITHOUT_FIELDS:
        column: list[Cell] = []
        for selector in field.selector or (*field.selectors, *["."] * bool(field.attr)):
            if selector in ORIGINS:
                value = origin(selector, document)
                found: list[Cell] = [[value] if field.all else value] * count
            else:
                found = _cells(tree, records, field, selector)
            column = first_filled(column, found) if column else found
            if all(column):
                break
        cells[field.name] = column
        if column.count(None) < count:
            present.append(field.name)
    return CellChunk(count, cells, frozenset(present), reading.origins, mark)


def _cells(tree: LexborHTMLParser, records: Sequence[LexborNode] | None, field: Field, selector: str) -> list[Cell]:
    if selector == ".":
        nodes: Sequence[LexborNode | None] = records or (tree.body,)
        return [_cell([node], field) if node else None for node in nodes]
    try:
        css = parse(selector)
    except SourceError as error:
        if field.selector:
            raise SourceError(f'field "{field.name}": {error}') from None
        return [None] * len(records or [tree])
    cells = _look(tree, records, field, css, not field.all)
    # The first match may lack the attribute that a later one has.
    return _look(tree, records, field, css, False) if field.attr and not field.all and None in cells else cells


def _look(
    tree: LexborHTMLParser, records: Sequence[LexborNode] | None, field: Field, css: Css, first: bool
) -> list[Cell]:
    if records is None:
        return [_cell(nodes, field) if (nodes := find(tree, css, first)) else None]
    return [_cell(nodes, field) if nodes else None for nodes in find_in(tree, records, css, first)]


def _cell(nodes: list[LexborNode], field: Field) -> Cell:
    if field.attr:
        values = attribute_values(nodes, field.attr)
        return list(values) or None if field.all else next(iter(values), None)
    return list(map(text_of, nodes)) if field.all else text_of(nodes[0])


def attribute_values(nodes: Iterable[LexborNode], name: str) -> Iterable[str]:
    """Of those that have it. One with no value, such as `disabled`, is empty."""
    return (attributes[name] or "" for node in nodes if name in (attributes := node.attrs))
