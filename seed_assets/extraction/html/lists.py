"""The fields of HTML records, by CSS."""

from collections.abc import Sequence

from turbohtml import Element

from seed_assets.config.rule import Field
from seed_assets.errors import SourceError
from seed_assets.extraction.chunks import ORIGINS, Cell, CellChunk, first_filled, origin
from seed_assets.extraction.html.selectors import find, find_first, find_first_in, find_in, parse
from seed_assets.extraction.html.text import text_of
from seed_assets.extraction.html.tree import Tree, attribute_values
from seed_assets.extraction.page import Document
from seed_assets.extraction.reading import Reading

_WITHOUT_FIELDS = (Field(name="text", selector=(".",)), Field(name="link", selector=("a",), attr="href"))
_NAMES_WITHOUT_FIELDS = frozenset(field.name for field in _WITHOUT_FIELDS)


def list_chunk(
    tree: Tree, records: Sequence[Element] | None, reading: Reading, document: Document, mark: str | None
) -> CellChunk:
    """`records` is None where the page is the one record. `mark` is the decimal mark that the page implies."""
    count = 1 if records is None else len(records)
    cells: dict[str, list[Cell]] = {}
    present = reading.field_names if reading.rule.fields else _NAMES_WITHOUT_FIELDS
    for field in reading.fields if reading.rule.fields else _WITHOUT_FIELDS:
        column: list[Cell] = []
        for selector in field.selector or (*field.selectors, *["."] * bool(field.attr)):
            if selector in ORIGINS:
                value = origin(selector, document)
                found: list[Cell] = [[value] if field.all else value] * count
            else:
                try:
                    found = _column(tree, records, field, selector) if records else [_in_page(tree, field, selector)]
                except SourceError as error:
                    if field.selector:
                        raise SourceError(f'field "{field.name}": {error}') from None
                    found = [None] * count
            column = first_filled(column, found) if column else found
            if all(column):
                break
        else:
            if column.count(None) == count:
                present -= {field.name}
        cells[field.name] = column
    return CellChunk(count, cells, present, reading.origins, mark)


def _in_page(tree: Tree, field: Field, selector: str) -> Cell:
    css = parse("body" if selector == "." else selector)
    if not field.all:
        if (node := find_first(tree, css)) is None:
            return None
        # The first match may lack the attribute that a later one has.
        if (value := node.attr(field.attr) if field.attr else text_of(node)) is not None:
            return value
    return _cell(find(tree, css), field)


def _column(tree: Tree, records: Sequence[Element], field: Field, selector: str) -> list[Cell]:
    if selector == ".":
        return [_cell([record], field) for record in records]
    css, attr = parse(selector), field.attr
    if not field.all:
        nodes = find_first_in(tree, records, css)
        cells: list[Cell] = [None if node is None else node.attr(attr) if attr else text_of(node) for node in nodes]
        if not attr or cells.count(None) == nodes.count(None):
            return cells
    return [_cell(nodes, field) for nodes in find_in(tree, records, css)]


def _cell(nodes: list[Element], field: Field) -> Cell:
    values = attribute_values(nodes, field.attr) if field.attr else map(text_of, nodes)
    return list(values) or None if field.all else next(values, None)
