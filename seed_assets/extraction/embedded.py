"""The JSON that a page carries in its scripts, opened as a JSON document."""

import json
import re
from collections.abc import Iterator
from dataclasses import replace

from seed_assets.errors import SourceError
from seed_assets.extraction.html.page import HtmlPage
from seed_assets.extraction.json.page import JsonPage
from seed_assets.extraction.page import Document
from seed_assets.extraction.reading import Reading

_START = re.compile(r"""(?:\A|=)\s*(?:(?=[\[{]\s*[\[{"])|JSON\.parse\(\s*(?="))""")
_MOST_STARTS = 200


class EmbeddedPage(JsonPage):
    """Several matching scripts are read as JSON Lines are. A next link may be in the JSON or in the page."""

    def __init__(self, document: Document, name: str, reading: Reading) -> None:
        selector = reading.rule.embedded or ""
        as_page = reading.source.model_copy(update={"source_type": "web_list"})
        self._html = HtmlPage(document, name, replace(reading, source=as_page))
        scripts = self._html.values(selector)
        try:
            found = [text for script in scripts if (text := max(_values(script), key=len, default=None))]
        except RecursionError:
            raise reading.too_deep() from None
        if not found:
            problem = "holds no JSON" if scripts else "matches nothing in the page"
            raise SourceError(f'embedded "{selector}" {problem}')
        plain = replace(reading, source=reading.source.model_copy(update={"source_encoding": None}))
        body = "\n".join(found).encode(errors="replace")
        super().__init__(replace(document, body=body, content_type=None), plain, lines=False)
        self.base_url = self._html.base_url

    def link(self, selector: str) -> str | None:
        try:
            return super().link(selector) or self._html.link(selector)
        except SourceError:  # It is a JSON selector, and no CSS.
            return None


def _values(script: str) -> Iterator[str]:
    """The exact text of the script, or of each value that it assigns, where that is JSON. Nothing is run."""
    decoder, position = json.JSONDecoder(parse_int=str), 0
    for _ in range(_MOST_STARTS):
        if not (start := _START.search(script, position)):
            return
        try:
            value, position = decoder.raw_decode(script, start.end())
        except json.JSONDecodeError as error:
            position = max(error.pos, start.end() + 1)
        else:
            yield value if isinstance(value, str) else script[start.end() : position]
