"""Finds how a source is paged, and believes it only when a second page brings new records."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from urllib.parse import parse_qsl, urlsplit

import polars as pl
import yaml
from pydantic import ValidationError

from seed_assets.config.rule import Paginate
from seed_assets.config.source import Source
from seed_assets.drafting.candidates import Keys
from seed_assets.drafting.sampling import Sample, Sampler
from seed_assets.drafting.writing import inline, one_line
from seed_assets.errors import SourceError
from seed_assets.extraction.json.page import JsonPage
from seed_assets.extraction.names import snake_case
from seed_assets.fetching.files import is_remote
from seed_assets.fetching.links import next_in
from seed_assets.fetching.queries import without
from seed_assets.sources.calls import Call
from seed_assets.sources.paging import Pager, header_totals
from seed_assets.sources.replies import FetchError, Reply

MOST_GUESSES = 16
_PAGES = ("page", "_page", "p", "pageNumber", "page_number", "pageNo", "page[number]", "paged", "pg")
_OFFSETS = ("offset", "skip", "start", "_start", "$skip", "from", "startIndex", "startAt", "resultOffset")
_CURSORS = ("cursor", "after", "page_token", "pageToken", "next", "_next", "token", "starting_after")
_AFTER_LAST = ("starting_after", "after", "after_id")
_USUAL_SIZES = (10, 20, 25, 30, 50, 100, 200, 250, 500, 1000)
_FAR_PAGE = 100_000


@dataclass(frozen=True)
class Paging:
    keys: Keys | None = None  # confirmed
    second: Sample | None = None
    note: str | None = None
    is_named: bool = False  # the first page says that there is more


@dataclass(frozen=True)
class Trial:
    """The first page, and the means to try another."""

    source: Source
    sampler: Sampler
    call: Call
    reply: Reply
    first: Sample
    read: Callable[[Reply], Sample]
    key: str | None
    echoed: Sequence[Keys] = ()  # the ways of paging that the reply's own words suggest

    def paging(self, links: list[Keys], totals: dict[str, int]) -> Paging:
        """`links` are the ways on that a page shows, and `totals` the numbers that may count all records."""
        count = self.first.text.height
        totals = totals | header_totals(self.reply)
        total = next((selector for selector, number in totals.items() if number > count), None)
        named = [*self._named(), *links]
        is_all = not named and not total and count in totals.values() and count not in _USUAL_SIZES
        unnamed = [] if is_all else self._unnamed(bool(total))
        failure = None
        for guess in islice(_distinct([*named, *unnamed]), MOST_GUESSES):
            try:
                second = self._second(guess)
            except SourceError as error:
                failure = failure or (guess, str(error))
                continue
            if later := self._later_page(guess):  # Its total counts the pages before it too.
                note = f"The URL has {later}, so earlier pages are not read. For all of them, add the first page's URL."
                return Paging(self._ended(guess), second, note, is_named=True)
            return Paging(self._ended(guess | ({"total": total} if total else {})), second, is_named=True)
        if failure and (named or total):
            guess, reason = failure
            note = (
                f"A next page could not be confirmed ({one_line(reason, 200)}), so only the first is read. "
                f"To follow it, try `paginate: {inline(guess)}`"
            )
            return Paging(note=note, is_named=True)
        return Paging()

    def _later_page(self, guess: Keys) -> str | None:
        """The parameter which shows that the URL is not that of the first page."""
        for name in [guess["param"]] if guess.keys() >= {"param", "start"} else ["page", "offset"]:
            if re.fullmatch(r"[0-9]{1,9}", given := self._query.get(name, "")) and int(given) > 1:
                return f"{name}={given}"
        return None

    def _named(self) -> Iterator[Keys]:
        if next_in(self.reply.headers.get("link")):
            yield {"type": "link_header"}
        if not (hint := self.first.page.next_hint()):
            return
        keys: Keys = yaml.safe_load(hint)["paginate"]
        keys.pop("total", None)
        if keys["type"] == "next_url":
            yield keys
            return
        if keys["type"] == "cursor":
            word = re.split(r"[./]", keys["selector"])[-1]
            bare = re.sub(r"^(?:next|end)_?(.)", lambda match: match[1].lower(), word)
            given = [name for name in self._query if name in _CURSORS]
            yield from (
                keys | {"param": name} for name in dict.fromkeys([*given, bare, word, snake_case(bare), *_CURSORS])
            )
        if keys["type"] == "offset" and keys["param"] != _OFFSETS[0]:  # not the usual name, so the reply told it
            yield keys
        more = {"has_more": keys["has_more"]} if "has_more" in keys else {}
        counted = list(self._counted(6, offsets_first=keys["type"] == "offset"))
        yield from (guess | more for guess in [*counted[:4], *self._after_last(bool(more)), *counted[4:]])

    def _after_last(self, has_more: bool) -> list[Keys]:
        """A reply that says only that there is more may want the id of its last record."""
        selectors = self.source.parse_rule.list_selector
        if not (has_more and selectors and self.key == "id" and isinstance(self.first.page, JsonPage)):
            return []
        selector = f"{selectors[0]}[-1].id"
        return [{"type": "cursor", "selector": selector, "param": name} for name in _AFTER_LAST]

    def _unnamed(self, has_more: bool) -> list[Keys]:
        """An API may say nothing of its pages. A round number of records is reason enough to ask."""
        if not is_remote(self.call.url):
            return list(self._counted(1)) if has_more else []
        given = [guess for guess in self._counted(len(_PAGES)) if guess["param"] in self._query]
        is_round = self.source.source_type == "api" and self.first.text.height in _USUAL_SIZES
        return [*given, *self._counted(4 if has_more else int(is_round))]

    @property
    def _query(self) -> dict[str, str]:
        return dict(parse_qsl(urlsplit(self.call.url).query))

    def _counted(self, names: int, offsets_first: bool = False) -> Iterator[Keys]:
        guesses = list(self.echoed)
        for page, offset in islice(zip(_PAGES, _OFFSETS, strict=True), names):
            pair: list[Keys] = [{"type": "page", "param": page}, {"type": "offset", "param": offset}]
            guesses += reversed(pair) if offsets_first else pair
        for guess in sorted(guesses, key=lambda guess: guess["param"] not in self._query):
            given, usual = self._query.get(guess["param"], ""), int(guess["type"] == "page")
            yield guess | ({"start": int(given)} if re.fullmatch(r"[0-9]{1,9}", given) and int(given) != usual else {})

    def _second(self, guess: Keys) -> Sample:
        """May add a `start` to the guess."""
        if not is_remote(self.call.url) and "param" in guess:
            raise SourceError("this is a saved file")
        try:
            pager = Pager(self.source, Paginate.model_validate(_as_text(guess)), self.call, _FAR_PAGE)
        except ValidationError:
            raise SourceError("its link is no web address") from None
        opening = pager.call
        pager.advance(self.reply, self.first.page, self.first.text.height)
        if pager.stopped:
            raise SourceError(pager.stopped)
        try:
            second = self._new(pager.call)
        except SourceError:
            # Of two pages that count from 0, the one after page 1 is past the end.
            if guess["type"] != "page" or "start" in guess or not self._differs(opening):
                raise
            return self._from_zero(guess)
        if opening is not self.call and self._differs(opening):
            if guess["type"] != "page" or "start" in guess:
                raise SourceError(f'"{guess["param"]}" changes the first page')
            return self._from_zero(guess)
        return second

    def _from_zero(self, guess: Keys) -> Sample:
        second = self._second(guess | {"start": 0})
        guess["start"] = 0
        return second

    def _differs(self, call: Call) -> bool:
        try:
            return 2 * self._unseen(self.read(self.sampler.follow(call))) > self.first.text.height
        except SourceError:
            return True

    def _new(self, call: Call) -> Sample:
        sample = self.read(self.sampler.follow(call))
        if not sample.text.height:
            raise SourceError("it has no records")
        if 2 * self._unseen(sample) < sample.text.height:
            raise SourceError("it repeats the records of the first")
        return sample

    def _unseen(self, sample: Sample) -> int:
        names = [name for name in ([self.key] if self.key else self.first.names) if name in sample.names]
        if not names:
            return 0
        rows = sample.text.select(names).filter(pl.any_horizontal(pl.all().is_not_null()))
        return rows.join(self.first.text.select(names), names, how="anti", nulls_equal=True).height

    def _ended(self, guess: Keys) -> Keys:
        """A page number in a `param` may not end in a 404, but one in a `url` may."""
        if guess["type"] != "page" or guess.keys() & {"url", "total", "has_more"}:
            return guess
        try:
            self.sampler.follow(self.call.sending(guess["param"], _FAR_PAGE))
        except FetchError as error:
            if error.gone:
                query = urlsplit(without(self.call.url, lambda name, _: name == guess["param"])).query
                url = f"?{query}{'&' * bool(query)}{guess['param']}={{page}}"
                return {"type": "page", "url": url, "start": guess.get("start", 1) + 1}
        return guess


def _as_text(keys: Keys) -> Keys:
    return {name: str(value) for name, value in keys.items()}


def _distinct(guesses: list[Keys]) -> Iterator[Keys]:
    seen = set()
    for guess in guesses:
        if (identity := tuple(guess.get(name) for name in ("type", "selector", "param", "url"))) not in seen:
            seen.add(identity)
            yield guess
