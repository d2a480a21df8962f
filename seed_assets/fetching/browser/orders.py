"""What passes between the fetcher's thread and the browser's."""

from concurrent.futures import Future
from dataclasses import dataclass, field

from seed_assets.fetching.cookies import Cookie
from seed_assets.fetching.messages import Outcome, Request, Response


@dataclass(eq=False)
class Order:
    """A fetched page that is to be drawn."""

    url: str  # with its fragment, by which many scripts choose what to show
    document: Response
    agent: str
    cookies: list[Cookie]
    is_open: bool = False  # the browser has a tab for it
    loaded_from: str | None = None  # the URL of its last document, if a script has put another in the address bar
    misses: list[str] = field(default_factory=list)  # why requests of the page failed


@dataclass(eq=False)
class Need:
    """A request that a page makes. Its `linked_from` is the URL of the frame that asks."""

    order: Order
    request: Request
    kind: str  # Playwright's resource type
    headers: dict[str, str]
    is_page: bool  # the tab itself moves on to this
    outcome: Future[Outcome] = field(default_factory=Future)


class Undrawn(Exception):
    """Why a page could not be drawn."""

    def __init__(self, cause: str, *, exhausted: bool = False, forbidden: bool = False, crashed: bool = False) -> None:
        super().__init__(cause)
        self.exhausted, self.forbidden, self.crashed = exhausted, forbidden, crashed


def is_html(response: Response) -> bool:
    kind = response.headers.get("content-type", "").lower()
    return "html" in kind if kind else isinstance(response.body, bytes) and response.body.lstrip().startswith(b"<")
