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
_NOTHING = (None, "", "null", "false", "[]", "{}")
_END_KEYS = "give `paginate` a `total` or `has_more` selector if that is how this source ends"


def says_something(value: str | None) -> bool:
    return (value and value.strip().lower()) not in _NOTHING


def refuse_unfollowed_link(reply: Reply, page: Page, count: int) -> None:
    hint = "paginate: {type: link_header}" if next_in(reply.headers.get("link", "")) else page.next_hint()
    total = _number(reply.headers.get("x-total-count"))
    if not hint and total and total > count > 0:
        hint = 'paginate: {type: page, param: page, total: "header:X-Total-Count"}'
    if hint:
        raise SourceError(f"the reply has a next page that nothing follows; add `{hint}`, or `paginate: none`")


class Pager:
    """The pages behind one first request."""

    def __init__(self, source: Source, paginate: Paginate, call: Call, most_pages: int) -> None:
        self._source, self._how, self._most_pages = source, paginate, most_pages
        self._opening = call
        self._pages = self._received = self._empty_in_a_row = 0
        self._total: int | None = None
        self._more: bool | None = None
        self._tokens: dict[str, int] = {}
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

    def ends_at(self, error: FetchError) -> bool:
        """Whether this failure is just the page after the last."""
        if self.is_first or not error.gone or self._how.type != "page":
            return False
        if not self._how.url:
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
        self._empty_in_a_row = 0 if count else self._empty_in_a_row + 1
        if page is None:
            return self._stop("a reply with no content")
        self._read_end_marks(reply, page)
        if self._total is not None and self._received >= self._total and not self._more:
            return self._stop(f"the total of {self._total} was reached")
        if self._more is False:
            return self._stop("has_more was false")
        if self._pages >= self._most_pages:
            raise SourceError(f"the walk passed {self._most_pages:,} pages (`limits: pages` in settings.yaml)")
        if self._empty_in_a_row >= _MOST_EMPTY_PAGES:
            raise SourceError(f"{_MOST_EMPTY_PAGES} empty pages in a row each led to another; {_END_KEYS}")
        if self._how.type in ("page", "offset"):
            return self._count_on(reply) if count else self._stop("an empty page")
        return self._follow(reply, page, count)

    def _count_on(self, reply: Reply) -> None:
        if self._how.type == "offset":
            self.call = self._sending(self._start + self._received)
        elif self._how.url:
            href = fill(self._how.url, {"page": self._start + self._pages - 1}, "url")
            url = absolute(self._source, self._opening.url, href)
            self.call = Call(url, self._opening.scope, self._opening.method, self._opening.params, self._opening.body)
        else:
            self.call = self._sending(self._start + self._pages)

    def _follow(self, reply: Reply, page: Page, count: int) -> None:
        token = self._token(reply, page)
        if token is None:
            if self._pages == 1 and self._total is None and (hint := page.next_hint()):
                raise SourceError(f"`paginate` finds no next page, but the reply has one; try `{hint}`")
            return self._stop("no next page was named")
        if token in self._tokens:
            if count and self._tokens[token] < self._pages - 1:
                raise SourceError(f"page {self._pages} leads back to page {self._tokens[token] + 1}: the pages loop")
            return self._stop("no new next page was named")
        self._tokens[token] = self._pages
        if self._how.type != "cursor":
            self.call = self._opening.leading_to(token, reply.url)
        else:
            in_json = self._how.place == "body" and not self._opening.form
            self.call = self._sending(page.typed(self._how.selector or "") if in_json else token)
        return None

    def _token(self, reply: Reply, page: Page) -> str | None:
        if self._how.type == "cursor":
            token = page.value(self._how.selector or "")
            return token if says_something(token) else None
        self._tokens.setdefault(reply.url, self._pages - 1)
        by_header = self._how.type == "link_header"
        href = next_in(reply.headers.get("link", "")) if by_header else page.link(self._how.selector or "")
        href = (href or "").strip()
        if not says_something(href) or href.lower().startswith("javascript:"):  # a disabled "next" button
            return None
        base = reply.url if by_header or page.base_url == reply.document.url else page.base_url
        return absolute(self._source, base, href).partition("#")[0]

    def _read_end_marks(self, reply: Reply, page: Page) -> None:
        if selector := self._how.total:
            header = selector.removeprefix("header:").strip().lower() if selector.startswith("header:") else None
            total = _number(reply.headers.get(header) if header else page.value(selector))
            if total is None and self._pages == 1 and self._received:
                raise SourceError(f"`total: {selector}` finds no number in the reply")
            # Some services say 0 on the page past the end, which must not hide a shortfall.
            self._total = total if total is not None and not (self._empty_in_a_row and self._total) else self._total
        if selector := self._how.has_more:
            value = page.value(selector)
            if self._source.source_type in ("web_list", "web_table"):
                self._more = value is not None and value.strip().lower() not in ("false", "0", "no")
            else:  # Where it is absent, the type's own rule decides: a mistyped selector must not end the walk.
                self._more = None if value is None else says_something(value) and value.lower() not in ("0", "no")

    def _sending(self, value: object) -> Call:
        return self._opening.sending(self._how.param or "", value, self._how.place)

    def _stop(self, reason: str) -> None:
        if self._total is not None and self._received < self._total:
            raise SourceError(
                f"the walk ended ({reason}) with {self._received:,} of a `total` of {self._total:,} records"
            )
        if self._more:
            raise SourceError(f"the walk ended ({reason}) although `has_more` was true")
        self.stopped = reason


def _number(text: str | None) -> int | None:
    """The last whole number in a text such as "1-20 of 1,234 results"."""
    found = re.findall(r"\d{1,3}(?:[,.\u00a0\u202f ]\d{3})+(?!\d)|\d+", re.sub(r"\.0$", "", text or ""))
    return int(re.sub(r"\D", "", found[-1])) if found else None
