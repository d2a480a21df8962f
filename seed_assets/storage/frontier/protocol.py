"""What a frontier does, whatever holds it. Of a page that was read it need keep only the id, depth and place."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Literal, NamedTuple, Protocol

from seed_assets.errors import SeedError

# deep: further from the start than the limit, until a shorter way is found. refused: its URL is past a limit.
# moved: it redirects to the page in its note. skipped: it is no page, or is not to be fetched.
State = Literal["waiting", "deep", "refused", "claimed", "read", "sitemap", "moved", "gone", "skipped", "failed"]

COUNTED: tuple[State, ...] = ("read", "failed")  # towards `max_pages`, with those that are claimed


class Lead(NamedTuple):
    """A request that a crawl has come upon. Nothing in it is secret."""

    id: int  # its fingerprint: 64 bits, signed
    url: str
    host: str
    priority: int = 0
    refusal: str | None = None  # the limit that its URL is past
    depth: int = 0
    parent: str | None = None  # the page that linked to it
    nesting: int = 0  # 1 for a start URL and one more for each sitemap index above it; 0 for what can be no sitemap


class Result(NamedTuple):
    id: int
    state: State
    note: str | None = None
    page: int | None = None  # its place in the archive


class Terms(NamedTuple):
    crawl: int  # the id of its walk
    max_depth: int
    max_pages: int
    depth_first: bool = False


class Standing(NamedTuple):
    paused: bool
    waiting: bool  # whether any request waits, even if `max_pages` keeps it from being claimed
    full: bool  # `max_pages` is reached
    holders: frozenset[str]  # the workers that have unfinished requests
    workers: frozenset[str]  # all that have a lease

    @property
    def is_idle(self) -> bool:
        return not (self.paused or self.holders or (self.waiting and not self.full))


class LeaseLostError(SeedError):
    """The worker's requests were given to others, so nothing that it has not finished counts."""


class FrontierLostError(SeedError):
    """The frontier may have lost some or all of what it held. Opened again, it is sound, with those pages unread."""


class Frontier(Protocol):
    """One source's. Each call is atomic, and any number of processes and threads may call."""

    def begin(self, terms: Terms, first_page: int = 0) -> None:
        """Carries on with the crawl of these terms, or forgets any other and starts it."""

    def retry(self) -> None:
        """Makes failed requests wait again, and lifts a pause."""

    def add(self, leads: Iterable[Lead]) -> int:
        """Gives the number that were new. One that was seen only takes the new depth, if that is lower."""

    def join(self, worker: str, seconds: float | None = None) -> None:
        """Gives the worker a lease, which `claim` and `finish` renew; by default of the back end's usual length."""

    def claim(self, worker: str, room: Mapping[str, int]) -> list[Lead]:
        """Up to so many requests of each host: by priority, then by depth, then as they came."""

    def adopt(self, worker: str, lead: Lead) -> bool:
        """Claims the page that a redirect ended at. False if that page is another request's."""

    def finish(self, worker: str, results: Sequence[Result], receipt: bytes) -> None:
        """`receipt` replaces the worker's last one, so that what it stored counts just when its requests do."""

    def reclaim(self, is_gone: Callable[[str], bool]) -> None:
        """Ends the leases that have expired or whose worker is gone. Their requests wait again."""

    def shortened(self, most: int) -> list[tuple[Lead, Result]]:
        """Finished pages that have come nearer since their links were added, if that could admit a deep page."""

    def relinked(self, leads: Iterable[Lead]) -> None:
        """The links of these pages were added again, for the depth that each has here."""

    def pages(self, count: int) -> range:
        """Places in the archive that no other worker is given."""

    def pause(self, on: bool) -> None: ...

    def state_of(self, id: int) -> State | None: ...

    def standing(self) -> Standing: ...

    def remarks(self) -> Iterator[tuple[Lead, Result]]:
        """The requests that have a note, and those that are deep, in the order that they came."""

    def count(self, state: State) -> int: ...

    def receipts(self) -> list[bytes]: ...

    def end(self) -> None:
        """Forgets the crawl."""

    def close(self) -> None: ...
