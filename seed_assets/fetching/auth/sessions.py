"""The session of a form login: shared by the workers, and renewed by one of them when it lapses."""

import contextlib
import math
import time
from pathlib import Path
from typing import TYPE_CHECKING
from urllib.parse import parse_qsl, urlsplit

from w3lib.html import get_meta_refresh

from seed_assets.config.access import FormLogin
from seed_assets.fetching import redirects
from seed_assets.fetching.auth import forms
from seed_assets.fetching.auth.grants import Busy, Grants, Login, Stored
from seed_assets.fetching.auth.logins import Attempt
from seed_assets.fetching.bodies import delete_spooled
from seed_assets.fetching.cookies import SessionSecrets
from seed_assets.fetching.failures import cause_of
from seed_assets.fetching.jobs import Job
from seed_assets.fetching.links import is_login, is_logout, resolve
from seed_assets.fetching.messages import Response

if TYPE_CHECKING:
    from seed_assets.fetching.dispatching import Dispatcher

_FUTILE_LOGINS = 2
_REFUSALS = 16
_TRY_AGAIN_AFTER = 60
_STUB = 4096  # bytes of a page that does nothing but send the browser on
_SOON = 10


class Session:
    """While there is none, all jobs wait here, so that no late reply can overwrite the new cookies."""

    def __init__(self, root: Path, auth: FormLogin, dispatcher: "Dispatcher") -> None:
        self._auth, self._dispatcher = auth, dispatcher
        self._grants = Grants(root, [auth.url, sorted(auth.fields.items())])
        self._lock, self._secrets = contextlib.ExitStack(), SessionSecrets()
        self._login: Login | None = None
        self._has_lapsed = True
        self._attempt: tuple[Attempt, Stored] | None = None
        self._held: list[Job] = []
        self._accuser: Job | None = None  # the first to find that the session had lapsed
        self._made_for: Job | None = None  # the accuser for which this worker made the present login
        self._closed: set[str] = set()  # URLs that a fresh login did not open
        self._futile = 0  # logins since a request last succeeded
        self._made_at = -math.inf

    @property
    def is_logging_in(self) -> bool:
        """Other workers wait meanwhile, so this one must go on polling."""
        return self._attempt is not None

    def holds(self, job: Job) -> bool:
        """Takes the job over, unless it can be sent as it is."""
        login = self._login
        if job.errand:
            return False
        if job.request.linked_from and is_logout(job.target.url) and self._dispatcher.signs(job):
            job.then(job.failed("not followed, as it would end the login", forbidden=True))
        elif login is None or self._has_lapsed or login.failure or (job.hops and job.token != login.id):
            # Where an earlier session was redirected to says nothing about this one.
            job.rewind()
            self._held.append(job)
        else:
            job.token = login.id
            return False
        return True

    def is_refused(self, job: Job, response: Response) -> bool:
        """Takes the job over if the reply is one for somebody who is not logged in."""
        login = self._login
        if job.errand or login is None or login.form is None or not self._dispatcher.signs(job):
            return False
        self._secrets.rotate(response.cookies)
        is_fresh = job is self._made_for and job.token == login.id
        is_form = response.status // 100 == 2 and forms.shows(response, login.form)
        # After a fresh login such a redirect is followed, as the login page may be the home page too.
        is_followed = is_fresh and response.status in redirects.STATUSES
        if not (is_form or response.status in (401, 403) or (not is_followed and self._leads_to_login(response))):
            if response.status // 100 == 2 or response.status == 304:
                self._futile = 0
            return False
        is_futile = self._futile >= _FUTILE_LOGINS and time.monotonic() < self._made_at + _TRY_AGAIN_AFTER
        delete_spooled(response)
        if is_form and job.request.linked_from and not job.hops and self._is_login_page(job.target.url):
            job.note(response)
            job.then(job.failed("not collected, as it is the login page", forbidden=not job.page_headers))
        elif is_fresh or is_futile or job.request.url in self._closed or job.refusals >= _REFUSALS:
            if is_fresh and job.page_headers:  # Each page of the site may ask for it again.
                self._closed.add(job.request.url)
            is_status = response.status in (401, 403)
            cause = cause_of(response).removesuffix("; check `auth`") if is_status else "the site asks for the login"
            response.body = b""
            advice = "check `auth.fields`, and that this account may see the page"
            job.then(job.failed(f"{cause}, even after a fresh login; {advice}", response))
        else:
            if not self._has_lapsed and job.token == login.id:
                self._has_lapsed, self._accuser = True, job
            job.refusals += 1
            job.note(response)
            job.rewind()
            self._held.append(job)
        return True

    def attend(self, is_idle: bool) -> None:
        """Moves the login on, and lets the held jobs go when it has ended."""
        if not self._held:
            return
        if self._login and self._login.is_passing and time.monotonic() > self._made_at + _TRY_AGAIN_AFTER:
            self._has_lapsed = True
        if self._has_lapsed and is_idle and not self._attempt:
            self._renew()
        if self._attempt and (made := self._attempt[0].result):
            stored, self._attempt = self._attempt[1], None
            with self._lock:
                stored.login = made
                self._grants.save(stored)
            self._futile += 1
            self._take(made, self._accuser)
        if self._login and not self._has_lapsed:
            held, self._held = self._held, []
            if failure := self._login.failure:
                for job in held:
                    job.then(job.failed(failure, exhausted=self._login.is_passing))
                return
            # A job that has begun goes to the front of its queue, so the accuser, sent last, is the first to start.
            for job in sorted(held, key=lambda job: job is self._made_for):
                self._dispatcher.send(job)

    def close(self) -> None:
        self._lock.close()
        self._grants.close()

    def _renew(self) -> None:
        try:
            stored = self._lock.enter_context(self._grants.locked(wait=False))
        except Busy:
            return
        if stored.login and (self._login is None or stored.login.id != self._login.id):
            self._lock.close()
            self._dispatcher.cookies.replace(stored.login.cookies)
            self._take(stored.login, None)
        else:
            self._attempt = (Attempt(self._auth, self._dispatcher, dict(self._held[0].headers)), stored)

    def _take(self, login: Login, made_for: Job | None) -> None:
        self._secrets.begin(login.cookies)
        self._login, self._has_lapsed, self._made_at = login, False, time.monotonic()
        self._made_for, self._accuser = made_for, None

    def _leads_to_login(self, response: Response) -> bool:
        location, body = (
            response.headers.get("location") if response.status in redirects.STATUSES else None,
            response.body,
        )
        try:
            if response.status == 200 and isinstance(body, bytes) and len(body) < _STUB and b"refresh" in body.lower():
                wait, location = get_meta_refresh(body.decode(errors="replace"), response.url)
                # A long wait is a page's way of leaving when its session will have run out.
                location = location if (wait or 0) <= _SOON else None
            url = location and resolve(response.url, location)
        except ValueError:
            return False
        return bool(url and (self._is_login_page(url) or (is_login(url) and not is_login(response.url))))

    def _is_login_page(self, url: str) -> bool:
        """Whatever is added to its query, such as the page to come back to."""
        given, login = urlsplit(url), urlsplit(self._auth.url)
        is_same = (given.hostname, given.path.rstrip("/")) == (login.hostname, login.path.rstrip("/"))
        return is_same and set(parse_qsl(login.query)) <= set(parse_qsl(given.query))
