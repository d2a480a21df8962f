"""A submitted request on its way through redirects and retries."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

from seed_assets.fetching.failures import failure
from seed_assets.fetching.messages import Outcome, Request, Response
from seed_assets.fetching.origins import Target


@dataclass(slots=True)
class Job:
    request: Request
    ticket: object
    headers: Mapping[str, str]
    target: Target  # this and the next three are those of the present hop
    method: str
    body: bytes | None
    public_only: bool
    is_robots: bool = False
    decompresses: bool = True
    hops: tuple[str, ...] = ()  # the URLs that redirected
    earlier: tuple[Response, ...] = ()
    retries: int = 0
    refusals: int = 0  # 401s that were met with another token
    token: str | None = None  # the OAuth2 token of the last attempt

    def note(self, response: Response) -> None:
        self.earlier += (replace(response, body=b""),)

    def failed(
        self, cause: str, response: Response | None = None, *, exhausted: bool = False, forbidden: bool = False
    ) -> Outcome:
        place = f"{self.hops[0]} (redirected to {self.target.url})" if self.hops else self.target.url
        return Outcome(response, failure(place, cause), exhausted, forbidden, self.earlier)


class NotSent(Exception):
    """Why a job's next hop or attempt cannot be made."""

    def __init__(self, cause: str, *, passing: bool = False, forbidden: bool = False) -> None:
        super().__init__(cause)
        self.passing, self.forbidden = passing, forbidden
