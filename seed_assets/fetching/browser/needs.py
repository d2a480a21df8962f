"""A page's own requests as jobs, under the same rules as any other."""

from seed_assets.fetching.browser.orders import Need
from seed_assets.fetching.dispatching import Dispatcher
from seed_assets.fetching.failures import failure
from seed_assets.fetching.jobs import Job
from seed_assets.fetching.messages import Outcome
from seed_assets.fetching.origins import target_of

_KEPT_BYTES = 64 * 2**20
_NOT_PASSED_ON = (":", "host", "connection", "cookie", "user-agent", "content-type", "if-", "proxy-", "sec-ch-")


class Needs:
    def __init__(self, dispatcher: Dispatcher) -> None:
        self._dispatcher = dispatcher
        # Without them, each page of a site would spend the host's budget on the same scripts.
        self._kept: dict[tuple[str, bool, bool], Outcome] = {}
        self._room = _KEPT_BYTES

    def send(self, need: Need, page: Job) -> Job | None:
        """Gives the job that settles the need, unless it is settled at once."""
        dispatcher, request = self._dispatcher, need.request
        try:
            job = dispatcher.job(request, self._own_headers(need, page), lambda outcome: settle(outcome))
            asker = target_of(request.linked_from or "").origin
        except ValueError:
            need.outcome.set_result(Outcome(None, failure(request.url, "is no valid URL")))
            return None
        job.public_only |= page.public_only
        is_link = need.is_page and request.method == "GET"
        job.is_anonymous, job.agent = not (is_link or dispatcher.is_own(asker)), need.order.agent
        job.page_headers = tuple(pair for pair in need.headers.items() if not pair[0].startswith(_NOT_PASSED_ON))
        key = (request.url, job.public_only, job.is_anonymous) if need.kind in ("script", "stylesheet") else None

        def settle(outcome: Outcome) -> None:
            if key and key not in self._kept:
                self._keep(key, outcome)
            need.outcome.set_result(outcome)

        if key and key in self._kept:
            settle(self._kept[key])
            return None
        dispatcher.send(job)
        return job

    def _own_headers(self, need: Need, page: Job) -> dict[str, str]:
        """With the cookies that scripts have set. The transport sends the server's own."""
        if "cookie" not in need.headers:
            return dict(page.headers)
        known = {cookie.name for cookie in self._dispatcher.cookies.all()}
        cookies = [pair for pair in need.headers["cookie"].split("; ") if pair.partition("=")[0] not in known]
        cookies += [value for name, value in page.headers.items() if name.lower() == "cookie"]
        return {**page.headers, "cookie": "; ".join(cookies)} if cookies else dict(page.headers)

    def _keep(self, key: tuple[str, bool, bool], outcome: Outcome) -> None:
        response = outcome.response
        if outcome.failure or response is None or not isinstance(response.body, bytes):
            return
        control = response.headers.get("cache-control", "").lower()
        if len(response.body) <= self._room and "no-store" not in control and "no-cache" not in control:
            self._kept[key] = outcome
            self._room -= len(response.body) + 1024
