"""What every reader takes and gives."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol


@dataclass(slots=True)
class Document:
    url: str  # or a file's path
    body: bytes | Path  # a large body is a file
    content_type: str | None = None
    fetched_at: float = 0


@dataclass(frozen=True, slots=True)
class Skipped:
    """A line of a document that is no record, such as a title or a footnote."""

    place: str  # "line 3", or "sales.csv, line 3" in a zip
    text: str
    reason: str


class Chunk(Protocol):
    """Records in whatever form is cheapest for their reader, which turns many chunks into one frame."""

    @property
    def count(self) -> int: ...

    @property
    def size(self) -> int:
        """About the bytes of text that it holds."""

    @property
    def present(self) -> frozenset[str]:
        """The fields that at least one of its records has; a null counts."""

    @property
    def digest(self) -> int:
        """Equal, within one process, for equal records, whatever stood around them."""

    @property
    def decimal_mark(self) -> str | None:
        """The mark that the format implies ("." in JSON, XML, an English page or comma-separated text), if it does."""


class Setting(Protocol):
    """What a document tells besides its records."""

    @property
    def base_url(self) -> str:
        """What its relative links resolve against."""

    @property
    def skipped(self) -> list[Skipped]:
        """Complete once `chunks` has been read to its end."""

    @property
    def columns(self) -> Collection[str]:
        """The keys or column names that its records have, once `chunks` has been read. Empty for an HTML list."""


class Page(Setting, Protocol):
    """An opened document."""

    def chunks(self, first: bool = True) -> Iterator[Chunk]:
        """The records, in order, at most about 16 MB at a time. `first` is whether the page opens a walk."""

    def value(self, selector: str) -> str | None:
        """The exact text of the first match in the whole document; a JSON object or array as JSON."""

    def typed(self, selector: str) -> object:
        """As `value`, but JSON keeps its types: 123 is not "123"."""

    def link(self, selector: str) -> str | None:
        """As `value`, but an HTML or XML element gives its `href`. Not yet resolved."""

    def next_hint(self) -> str | None:
        """Where the document says that it has a next page, the `paginate: {...}` line that would follow it.

        Known once `chunks` has been read to its end.
        """
