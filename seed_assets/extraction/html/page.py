"""An opened HTML page: a list of records, one record, or a table."""

import re
from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import cached_property, lru_cache

from turbohtml import Element

from seed_assets.errors import SourceError
from seed_assets.extraction.chunks import ORIGINS, FrameChunk
from seed_assets.extraction.formats import suffix_of
from seed_assets.extraction.html.lists import list_chunk
from seed_assets.extraction.html.selectors import find, find_first, parse
from seed_assets.extraction.html.tables import Table, largest, read_table, table_of
from seed_assets.extraction.html.text import text_of
from seed_assets.extraction.html.tree import attribute_values, parse_page
from seed_assets.extraction.page import Chunk, Document, Skipped
from seed_assets.extraction.reading import Reading
from seed_assets.fetching.links import leads_away, resolve

_RECORDS_AT_ONCE = 20_000
_TABLE_PARTS = ("table", "thead", "tbody", "tfoot", "tr")
_CELL_SELECTOR = re.compile(r"[>\s]*(?:t[dh](?:$|[.:\[#]|\s)|:nth-|[.#][a-zA-Z])")
# An error page has these too, so a match does not show that HTML was expected.
_ON_ANY_PAGE = frozenset({".", "html", "head", "title", "meta", "link", "body", "code", "address", *ORIGINS})
_LIVE_LINKS = "a[href]:not([class*=disabled], [class*=disabled] *, [aria-disabled=true], [disabled], [hidden])"
_NEXT_PAGE = re.compile(r"(?:next page|next ?[›»>→]|下一[页頁])[ ›»>→]*", re.IGNORECASE)
_OBSTACLE = re.compile(
    r"captcha|(?:you|not) a (?:robot|human)|you are (?:a )?human|just a moment|access denied|too many requests"
    r"|rate limit|temporarily unavailable|service unavailable|server error|(?:under|for) maintenance"
    r"|session (?:has )?expired|^(?:please )?(?:log|sign) ?in\b|验证码|安全验证|访问.{0,4}频繁|请先?登录"
    r"|^(?:site |scheduled )?maintenance(?: mode)?$|ll be (?:right )?back|(?:been|request) blocked|维护中"
)
_WRITES_A_POINT = re.compile(r"(?:en|zh|ja|ko)(?!-za)(?:[-_].*)?", re.IGNORECASE)


class HtmlPage:
    def __init__(self, document: Document, name: str, reading: Reading) -> None:
        self.skipped: list[Skipped] = []
        self.columns: Collection[str] = ()
        self._document, self._name, self._reading = document, name, reading
        self._base_url: str | None = None
        self._tree = parse_page(reading.markup(document))
        if reading.source.source_type not in ("web_list", "web_table") and not self._is_expected():
            raise SourceError(f"the body is an HTML page, not the data that was expected{self._saying()}")

    @property
    def base_url(self) -> str:
        if self._base_url is None:
            self._base_url = self._document.url
            for base in self._tree.select("base"):
                if (href := base.attr("href")) is not None:
                    with suppress(ValueError):
                        self._base_url = resolve(self._base_url, href)
                    break
        return self._base_url

    def chunks(self, first: bool = True) -> Iterator[Chunk]:
        reading, tree, selectors = self._reading, self._tree, self._reading.rule.list_selector
        mark = None if (root := tree.root) is None else _decimal_mark(root.attr("lang"))
        records = self._records() if selectors else []
        if selectors and not records:
            if self._must_have_records(first):
                raise SourceError(
                    f'list_selector "{" or ".join(selectors)}" matches nothing in the page{self._saying()}'
                )
        elif self._is_table(records):
            for chunk in self._tables(records, first):
                yield replace(chunk, decimal_mark=mark or chunk.decimal_mark)
        elif not records:
            if self._is_obstacle() and not tree.select_one("a[href]") and not reading.source.allow_empty:
                raise SourceError(f'the page only says "{self.notice}"; if that is a record, set `allow_empty: true`')
            yield list_chunk(tree, None, reading, self._document, mark)
        else:
            records = self._without_headings(records) if records[0].tag == "tr" else records
            for start in range(0, len(records), _RECORDS_AT_ONCE):
                yield list_chunk(tree, records[start : start + _RECORDS_AT_ONCE], reading, self._document, mark)

    def value(self, selector: str) -> str | None:
        node = find_first(self._tree, parse(selector))
        return None if node is None else text_of(node)

    def values(self, selector: str) -> list[str]:
        return list(map(text_of, find(self._tree, parse(selector))))

    def typed(self, selector: str) -> object:
        return self.value(selector)

    def link(self, selector: str) -> str | None:
        """Of the match, of a link inside it, or of the link that it is in."""
        for node in find(self._tree, parse(selector)):
            around = [node.parent] if isinstance(node.parent, Element) and node.parent.tag == "a" else []
            for href in attribute_values([node, *node.select("a"), *around], "href"):
                if leads_away(href):
                    return href.strip()
        return None

    def next_hint(self) -> str | None:
        if self._reading.is_detail:  # Its "next" is as likely to be the next article.
            return None
        for node in self._tree.select(_LIVE_LINKS):
            href, text = (node.attr("href") or "").strip(), text_of(node)
            is_marked = "next" in (node.attr("rel") or "").lower().split()
            if not (is_marked or _NEXT_PAGE.fullmatch(text)) or not leads_away(href):
                continue
            with suppress(ValueError):
                if resolve(self.base_url, href).partition("#")[0] != self._document.url:
                    selector = "a[rel~=next]" if is_marked else f'a:contains("{text}")'
                    return f"paginate: {{type: next_url, selector: '{selector}'}}"
        return None

    def _must_have_records(self, first: bool) -> bool:
        """A later page may be empty, but not because the site has put something in the way."""
        return (first or self._is_obstacle()) and not self._reading.source.allow_empty

    def _is_obstacle(self) -> bool:
        return not self._reading.is_detail and bool(self.notice)

    @cached_property
    def notice(self) -> str:
        """Its title, if that tells of a login, a challenge or an outage."""
        for tag in ("title", "h1"):
            # Ignoring case would make the search three times as slow.
            if (text := self.value(tag)) and _OBSTACLE.search(text.lower()):
                return text[:120]
        return ""

    def _records(self) -> list[Element]:
        try:
            found = (find(self._tree, parse(text)) for text in self._reading.rule.list_selector if text != ".")
            return next(filter(None, found), [])
        except SourceError as error:
            raise SourceError(f"list_selector: {error}") from None

    def _without_headings(self, rows: list[Element]) -> list[Element]:
        """`tr` matches a table's header too."""
        headings = dict.fromkeys(row for row in rows if row.select_one("td") is None)
        if len(headings) == len(rows):
            return rows
        self.skipped += [Skipped("table", text_of(row), "a row of headings") for row in headings]
        return [row for row in rows if row not in headings]

    def _is_expected(self) -> bool:
        """Whether a source of data files or API replies is meant to read this page."""
        if self._reading.source.source_type == "file" and suffix_of(self._name) in ("html", "htm", "xls"):
            return True
        return self._matches_css(self._reading.rule.list_selector) or self._matches_css(self._reading.field_selectors)

    def _matches_css(self, selectors: Collection[str]) -> bool:
        for selector in selectors:
            try:
                if selector not in _ON_ANY_PAGE and find_first(self._tree, parse(selector)):
                    return True
            except SourceError:
                continue
        return False

    def _is_table(self, records: list[Element]) -> bool:
        """Whether the fields name columns, rather than being CSS."""
        reading = self._reading
        kind = reading.source.source_type
        if reading.rule.fields and not reading.rule.unpivot and (kind == "web_list" or reading.is_detail):
            is_whole_table = bool(records) and records[0].tag == "table"
            return is_whole_table and not self._matches_css(self._reading.field_selectors)
        is_part = bool(records) and records[0].tag in _TABLE_PARTS
        if records and records[0].tag == "tr" and any(map(_CELL_SELECTOR.match, self._reading.field_selectors)):
            return False
        if kind == "web_table" or is_part:
            return True
        return not self._matches_css(self._reading.field_selectors) if reading.rule.fields else not records

    def _tables(self, records: list[Element], first: bool) -> Iterator[FrameChunk]:
        from seed_assets.extraction.tables.grid import from_cells

        tables = self._read(records)
        if not tables and self._must_have_records(first):
            place = "what list_selector matches" if records else "the page"
            raise SourceError(f"there is no table in {place}{self._saying()}")
        for table in tables:
            self.skipped += table.skipped
            chunk, skipped, self.columns = from_cells(
                table.rows, table.header_rows, self._reading.rule, self._document, table.attributes
            )
            self.skipped += skipped
            if chunk.count:
                yield chunk

    def _read(self, records: list[Element]) -> list[Table]:
        """The largest table that is selected, and any others under the same header."""
        chosen = {node for node in records if node.tag in _TABLE_PARTS[1:]}
        nodes = [
            table_of(node) if node.tag in _TABLE_PARTS else largest(inner)
            for node in records or filter(None, [self._tree.root])
            if node.tag in _TABLE_PARTS or (inner := node.select("table"))
        ]
        attributes = list({field.attr for field in self._reading.fields if field.attr})
        tables = {node: read_table(node, chosen or None, attributes) for node in dict.fromkeys(nodes)}
        if not tables or not (main := tables[largest(list(tables))]).rows:
            return []
        alike = []
        for number, table in enumerate(tables.values(), 1):
            if _header(table) == _header(main):
                alike.append(table)
            elif table.rows:
                self.skipped.append(Skipped(f"table {number}", " ".join(_header(table)), "it has other columns"))
        return alike

    def _saying(self) -> str:
        said = (self.value("title") or self.value("body") or "")[:120]
        return f', which says "{said}"' if said else ""


@lru_cache(maxsize=256)
def _decimal_mark(language: str | None) -> str | None:
    return "." if _WRITES_A_POINT.fullmatch(language or "") else None


def _header(table: Table) -> list[str]:
    return sorted(cell or "" for cell in table.rows[(table.header_rows or 1) - 1]) if table.rows else []
