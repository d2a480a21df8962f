"""The members of a zip, read one after another as one page."""

from collections.abc import Callable, Iterator
from dataclasses import replace

from seed_assets.errors import SourceError
from seed_assets.extraction.page import Chunk, Page, Skipped


class MembersPage:
    """Opens one member at a time. Selectors on the whole document see the last member that was read."""

    def __init__(self, base_url: str, members: Callable[[], Iterator[tuple[str, Page]]], others: list[str]) -> None:
        self.base_url = base_url
        self.skipped = [Skipped(name, name, "not a data file; `members` can name it") for name in others]
        self.columns: dict[str, None] = {}
        self._members = members
        self._page: Page | None = None

    def chunks(self, first: bool = True) -> Iterator[Chunk]:
        for name, page in self._members():
            self._page = page
            try:
                yield from page.chunks(first)
            except SourceError as error:
                raise in_member(name, error) from None
            self.skipped += [replace(line, place=f"{name}, {line.place}") for line in page.skipped]
            self.columns |= dict.fromkeys(page.columns)

    def value(self, selector: str) -> str | None:
        return self._current().value(selector)

    def typed(self, selector: str) -> object:
        return self._current().typed(selector)

    def link(self, selector: str) -> str | None:
        return self._current().link(selector)

    def next_hint(self) -> str | None:
        return self._current().next_hint()

    def _current(self) -> Page:
        self._page = self._page or next(self._members())[1]
        return self._page


def in_member(name: str, error: SourceError) -> SourceError:
    return SourceError(f"{name} in the zip (`members` chooses which are read): {error}")
