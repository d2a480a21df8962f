"""From one page to the next, and whether a walk has truly reached its end."""

import re
from collections.abc import Sequence

from seed_assets.config.rule import Paginate
from seed_assets.config.source import Source
from seed_assets.errors import SourceError
from seed_assets.extraction.page import Chunk, Page
from seed_assets.fetching.links import next_in
from seed_assets.sources.calls import Call, absolute, number_or_text
from seed_assets.sources.placeholders import fill
from seed_assets.sources.replies import FetchError, Reply

_MOST_EMPTY_PAGES = 100  # in a row, each leading to another
# A walk asks for pages before their turn only once it has proved long, as a few will lie past its end.
_LONG_WALK, _LONG_WALK_WITH_TOTAL = 50, 8
_MOST_AHEAD = 8
_OUT_OF_RANGE = (400, 416, 422)  # how some services answer the page after the last
_NOTHING = (None, "", "null", "false", "[]", "{}")
_USUAL_TOTALS = ("total", "total_count", "totalCount", "totalElements", "nbHits", "meta.total", "page.totalElements")
_TOTAL_HEADER = re.compile(r"(?:x-)?(?:wp-|pagination-)?total(?:-count)?|content-range")
_NEXT_HEADER = re.compile(r"(?:x-)?(?:next-(?:page|cursor|token|page-token)|(?:ms-)?continuation(?:-?token)?)")
_COMPLAINTS = frozenset({"error", "errors", "error_code", "errmsg", "message", "msg", "detail", "fault"})
_END_KEYS = "give `paginate` a `total` or `has_more` selector if that is how this source ends"
_FROM_ZERO = "if the pages are numbered from 0, give `paginate` `start: 0`"


def says_something(value: str | None) -> bool:
    return (value and value.strip().lower()) not in _NOTHING


def header_totals(reply: Reply) -> dict[str, int]:
    """The counts of all records that the headers give, by selector."""
    return {
        f"header:{name}": total
        for name, value in reply.headers.items()
        if _TOTAL_HEADER.fullmatch(name) and not value.startswith("bytes") and (total := _number(value))
    }


def refuse_unfollowed_link(reply: Reply, page: Page, count: int) -> None:
    hint = "paginate: {type: link_header}" if next_in(reply.headers.get("link", "")) else page.next_hint()
    for name, value in reply.headers.items():
        if _NEXT_HEADER.fullmatch(name) and says_something(value):
            hint = hint or f'paginate: {{type: cursor, selector: "header:{name}", param: <its parameter>}}'
    for selector, total in header_totals(reply).items():
        if total > count > 0:
            hint = hint or f'paginate: {{type: page, param: page, total: "{selector}"}}'
    if hint:
        raise SourceError(f"the reply has a next page that nothing follows; add `{hint}`, or `paginate: none`")


class Pager:
    """The pages behind one first request."""

    def __init__(self, source: Source, paginate: Paginate, call: Call, most_pages: int) -> None:
        self._source, self._how, self._most_pages = source, paginate, most_pages
        self._opening = call
        self._pages = self._received = self._empty_in_a_row = 0
        self._size = self._alike = 0  # the records of the last page, and how many pages in a row had so many
        self._foreseen = 0  # the last page that `upcoming` has given
        self._total: int | None = None  # the highest so far, as some services count only what is left
        self._owed = 0  # the records without which the walk is incomplete
        self._lacks_page_zero_at: set[int] = set()
        self._more: bool | None = None
        self._tokens: dict[str, int] = {}
        self._keys: set[str] = set()
        self._digests: dict[int, int] = {}
        self._start = int(paginate.start or paginate.type == "page") if paginate.type in ("page", "offset") else 0
        self.stopped = ""
        if paginate.size_param and paginate.size:
            self._opening = call.sending(paginate.size_param, paginate.size, paginate.place)
        self.call = self._opening
        if paginate.type in ("page", "offset") and not paginate.url:
            self.call = self._sending(self._start)
        elif paginate.type == "cursor" and paginate.start is not None:
            self._tokens[paginate.start] = 0
            self.call = self._sending(number_or_text(paginate.start))

    @property
    def is_first(self) -> bool:
        return not self._pages

    @property
    def _may_skip_page_zero(self) -> bool:
        how = self._how
        return how.type == "page" and how.start is None and not how.url and self._source.source_type == "api"

    def ends_at(self, error: FetchError) -> bool:
        """Whether this failure is just the page after the last."""
        is_unbounded = self._how.type in ("page", "offset") and not (self._how.total or self._how.has_more)
        if is_unbounded and not self.is_first and error.status in _OUT_OF_RANGE:
            raise FetchError(f"{error}; {_END_KEYS}", error.status)
        if self.is_first or not error.gone or self._how.type != "page":
            return False
        if not self._how.url and not 0 < self._owed <= self._received:
            raise FetchError(f"{error}; {_END_KEYS}", error.status)
        self._stop(f"page {self._pages + 1} was not found")
        return True

    def repeats(self, chunks: Sequence[Chunk]) -> bool:
        """Whether these records came before, as from a site that answers a page past the end with one that it has."""
        if not any(chunk.count for chunk in chunks):
            return False
        earlier = self._digests.setdefault(hash(tuple(chunk.digest for chunk in chunks)), self._pages)
        if earlier == self._pages:
            return False
        repeat = f"page {self._pages + 1} has the same records as page {earlier + 1}"
        if self._how.type == "page" and self._pages > 1 and earlier in (0, self._pages - 1):
            self._stop(repeat)
            return True
        cause = f'"{self._how.param}" may be the wrong `param` or `start`' if self._how.param else "the pages loop"
        raise SourceError(f"{repeat}: {cause}; or {_END_KEYS}")

    def advance(self, reply: Reply, page: Page | None, count: int) -> None:
        """Sets `call` to the next page's, or `stopped`."""
        self._pages += 1
        self._received += count
        self._size, self._alike = count, self._alike + 1 if count == self._size else 1
        self._empty_in_a_row = 0 if count else self._empty_in_a_row + 1
        if page is None:
            return self._stop("a reply with no content")
        self._refuse_stranger(page, count)
        self._read_end_marks(reply, page)
        # A total that has been passed is an estimate, a cap or a count of something else.
        if self._received == self._total and not self._more:
            return self._stop(f"the total of {self._total} was reached")
        if self._more is False:
            return self._stop("has_more was false")
        if self._pages >= self._most_pages:
            raise SourceError(f"the walk passed {self._most_pages:,} pages (`limits: pages` in settings.yaml)")
        if self._empty_in_a_row >= _MOST_EMPTY_PAGES:
            raise SourceError(f"{_MOST_EMPTY_PAGES} empty pages in a row each led to another; {_END_KEYS}")
        if self._how.type in ("page", "offset"):
            self.call = self._numbered(0)
            return None if count else self._stop("an empty page")
        return self._follow(reply, page, count)

    def upcoming(self) -> list[Call]:
        """The calls that are likely to come next, from `call` on, and that it has not given before."""
        if self.stopped or self._how.type not in ("page", "offset") or self._source.stops_at_known:
            return []
        count = min(self._source.concurrency, _MOST_AHEAD, self._most_pages - self._pages)
        left = (self._total or 0) - self._received
        if count < 2 or self._alike < (_LONG_WALK_WITH_TOTAL if left > 0 else _LONG_WALK):
            return []
        if left > 0:
            count = min(count, -(-left // self._size))
        first, self._foreseen = max(0, self._foreseen - self._pages), max(self._foreseen, self._pages + count)
        return [self._numbered(ahead) for ahead in range(first, count)]

    def _refuse_stranger(self, page: Page, count: int) -> None:
        """Where the reply itself is the list, a complaint sent with status 200 would pass for one more record."""
        keys = {key.lower() for key in page.columns} if count else set()
        is_odd = (
            count == 1 and keys and self._keys and (keys.isdisjoint(self._keys) or (keys - self._keys) & _COMPLAINTS)
        )
        if is_odd and not (self._source.error_selector or self._source.parse_rule.list_selector):
            raise SourceError(
                f"page {self._pages} is unlike the records before it, and may be an error: "
                f"{' '.join((page.value('.') or '').split())[:200]}; `error_selector` says how to tell one"
            )
        self._keys |= keys

    def _numbered(self, ahead: int) -> Call:
        """The call of the next page, or of the one so many after it."""
        if self._how.type == "offset":
            return self._sending(self._start + self._received + ahead * self._size)
        if self._how.url:
            href = fill(self._how.url, {"page": self._start + self._pages + ahead - 1}, "url")
            url = absolute(self._source, self._opening.url, href)
            return Call(url, self._opening.scope, self._opening.method, self._opening.params, self._opening.body)
        return self._sending(self._start + self._pages + ahead)

    def _follow(self, reply: Reply, page: Page, count: int) -> None:
        token = self._token(reply, page)
        if token is None:
            if self._pages == 1 and self._total is None and (hint := page.next_hint()):
                raise SourceError(f"`paginate` finds no next page, but the reply has one; try `{hint}`")
            return self._stop("no next page was named")
        if token in self._tokens and not (count and self._scrolls(token)):
            if count and self._tokens[token] < self._pages - 1:
                raise SourceError(f"page {self._pages} leads back to page {self._tokens[token] + 1}: the pages loop")
            return self._stop("no new next page was named")
        self._tokens[token] = self._pages
        if self._how.type != "cursor":
            self.call = self._opening.leading_to(token, reply.url)
        else:
            in_json = (
                self._how.place == "body" and not self._opening.form and self._how.selector not in self._how.headers
            )
            self.call = self._sending(page.typed(self._how.selector or "") if in_json else token)
        return None

    def _scrolls(self, token: str) -> bool:
        """Whether the server keeps the place, so that the token just sent leads further."""
        has_more = self._more or self._received < self._owed or "scroll" in (self._how.selector or "").lower()
        return has_more and self._how.type == "cursor" and self._tokens[token] == self._pages - 1

    def _token(self, reply: Reply, page: Page) -> str | None:
        selector = self._how.selector or ""
        if self._how.type == "cursor":
            token = self._value(reply, page, selector)
            return token if says_something(token) else None
        self._tokens.setdefault(reply.url, self._pages - 1)
        by_header = self._how.type == "link_header" or selector in self._how.headers
        if self._how.type == "link_header":
            href = next_in(reply.headers.get("link", ""))
        else:
            href = self._value(reply, page, selector) if by_header else page.link(selector)
        href = (href or "").strip()
        if not says_something(href) or href.lower().startswith("javascript:"):  # a disabled "next" button
            return None
        base = reply.url if by_header or page.base_url == reply.document.url else page.base_url
        return absolute(self._source, base, href).partition("#")[0]

    def _read_end_marks(self, reply: Reply, page: Page) -> None:
        if selector := self._how.total:
            total = _number(self._value(reply, page, selector))
            if total is None and self._pages == 1 and self._received:
                raise SourceError(f"`total: {selector}` finds no number in the reply")
            # Some services say 0 on the page past the end, which must not hide a shortfall.
            if total is not None and not (self._empty_in_a_row and self._total):
                self._total = max(total, self._total or 0)
                # Where pages are counted off, a record deleted from an earlier one moves another out of sight.
                self._owed = self._total if self._how.type in ("page", "offset") else total
        elif self._pages == 1 and self._may_skip_page_zero:
            totals = [*header_totals(reply).values(), *filter(None, map(_number, map(page.value, _USUAL_TOTALS)))]
            self._lacks_page_zero_at = {
                total - self._received if self._received else 0 for total in totals if total > self._received
            }
        if selector := self._how.has_more:
            value = self._value(reply, page, selector)
            if self._source.source_type in ("web_list", "web_table"):
                self._more = value is not None and value.strip().lower() not in ("false", "0", "no")
            else:  # Where it is absent, the type's own rule decides: a mistyped selector must not end the walk.
                self._more = None if value is None else says_something(value) and value.lower() not in ("0", "no")

    def _value(self, reply: Reply, page: Page, selector: str) -> str | None:
        header = self._how.headers.get(selector)
        return reply.headers.get(header) if header else page.value(selector)

    def _sending(self, value: object) -> Call:
        return self._opening.sending(self._how.param or "", value, self._how.place)

    def _stop(self, reason: str) -> None:
        if self._received < self._owed:
            raise SourceError(
                f"the walk ended ({reason}) with {self._received:,} of a `total` of {self._owed:,} records"
                + (f"; {_FROM_ZERO}" if self._may_skip_page_zero else "")
            )
        if self._received in self._lacks_page_zero_at:
            raise SourceError(
                f"the walk is one page short of the total in its first reply; {_FROM_ZERO}, or else `start: 1`"
            )
        if self._more:
            raise SourceError(f"the walk ended ({reason}) although `has_more` was true")
        self.stopped = reason


def _number(text: str | None) -> int | None:
    """The last whole number in a text such as "1-20 of 1,234 results"."""
    found = re.findall(r"\d{1,3}(?:[,.\u00a0\u202f ]\d{3})+(?!\d)|\d+", re.sub(r"\.0$", "", text or ""))
    return int(re.sub(r"\D", "", found[-1])) if found else None
