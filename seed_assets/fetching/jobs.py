"""A request on its way through redirects and retries."""

from collections.abc import Callable, Mapping
from typing import Literal

import msgspec
from msgspec.structs import replace

from seed_assets.fetching.failures import failure
from seed_assets.fetching.messages import Outcome, Request, Response
from seed_assets.fetching.origins import Target


class Job(msgspec.Struct, eq=False):
    request: Request
    then: Callable[[Outcome], None]
    headers: Mapping[str, str]  # for the source's own origins
    target: Target  # this and the next three are those of the present hop
    method: str
    body: bytes | None
    public_only: bool
    errand: Literal["robots", "login"] | None = None  # what the fetcher wants for itself
    agent: str | None = None  # None takes the next in turn
    page_headers: tuple[tuple[str, str], ...] = ()  # as a browser would send them, to any origin
    is_anonymous: bool = False  # a foreign page asks, so even an own origin gets no credentials
    is_out: bool = False  # an attempt is under way
    is_cancelled: bool = False
    decompresses: bool = True
    hops: tuple[Target, ...] = ()  # those that redirected
    earlier: tuple[Response, ...] = ()
    retries: int = 0
    refusals: int = 0  # that were met with another token or login
    token: str | None = None  # the OAuth2 token of the last attempt, or the id of its login
    proxy: str = ""  # of the last attempt
    failed_proxies: list[str] = []

    def note(self, response: Response) -> None:
        self.earlier += (replace(response, body=b""),)

    def rewind(self) -> None:
        if self.hops:
            self.target, self.method, self.body, self.hops = self.hops[0], self.request.method, self.request.body, ()

    def failed(
        self, cause: str, response: Response | None = None, *, exhausted: bool = False, forbidden: bool = False
    ) -> Outcome:
        place = f"{self.hops[0].url} (redirected to {self.target.url})" if self.hops else self.target.url
        return Outcome(response, failure(place, cause), exhausted, forbidden, self.earlier)


class NotSent(Exception):
    """Why a job's next hop or attempt cannot be made."""

    def __init__(self, cause: str, *, passing: bool = False, forbidden: bool = False) -> None:
        super().__init__(cause)
        self.passing, self.forbidden = passing, forbidden
