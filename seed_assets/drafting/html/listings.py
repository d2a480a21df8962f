"""The index that a web server makes of a folder, in which no element holds a record."""

from collections.abc import Iterator

from seed_assets.drafting.candidates import Candidate
from seed_assets.extraction.html.selectors import find, parse
from seed_assets.extraction.html.text import text_of
from seed_assets.extraction.html.tree import Tree

# The other links sort the index, or lead up from it.
_ENTRIES = 'pre > a[href]:not([href^="?"]):not([href^="/"]):not([href^="../"])'
_NOTE = (
    'These are links to files. For the rows in them, add `detail: {url: "{link}", fields: [...]}` to `parse_rule`, '
    "and change `key` to the fields that identify such a row."
)


def candidates(tree: Tree) -> Iterator[Candidate]:
    title, entries = tree.select_one("title"), find(tree, parse(_ENTRIES))
    if entries and title is not None and text_of(title).startswith("Index of "):
        # A link's own text is cut short where the name is long.
        rule = {"list_selector": _ENTRIES, "fields": [{"name": "link", "selector": ".", "attr": "href", "type": "url"}]}
        yield Candidate("web_list", rule, len(entries), len(entries), text_of(entries[0]), notes=(_NOTE,))
