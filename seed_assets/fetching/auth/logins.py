"""One login through a form: the page, the form sent back, and whether the site took it."""

import secrets
from collections.abc import Callable
from typing import TYPE_CHECKING

from seed_assets.config.access import FormLogin
from seed_assets.fetching.auth import forms
from seed_assets.fetching.auth.grants import Login
from seed_assets.fetching.bodies import delete_spooled
from seed_assets.fetching.messages import Outcome, Request

if TYPE_CHECKING:
    from seed_assets.fetching.dispatching import Dispatcher

_CHECK = "check `auth.fields`"


class Attempt:
    """`result` is set when it has ended."""

    def __init__(self, auth: FormLogin, dispatcher: "Dispatcher", headers: dict[str, str]) -> None:
        self._auth, self._dispatcher, self._headers = auth, dispatcher, headers
        self._form: forms.Form | None = None
        self.result: Login | None = None
        dispatcher.cookies.replace([])
        self._send(Request(auth.url), self._fill)

    def _send(self, request: Request, then: Callable[[Outcome], None]) -> None:
        try:
            job = self._dispatcher.job(request, self._headers, then)
        except ValueError:
            self._fail(f"{request.url} is no http or https URL; check `auth.url`")
            return
        if not self._dispatcher.is_own(job.target.origin):
            self._fail(
                f"its form is sent to another origin, {job.target.origin.url}; if you trust that, use `auth.url` there"
            )
            return
        job.errand = "login"
        if self._form:
            # Guards against forged requests look for these.
            job.page_headers = (("Referer", self._form.page), ("Origin", job.target.origin.url))
        self._dispatcher.send(job)

    def _fill(self, page: Outcome) -> None:
        delete_spooled(page.response)
        fields, response = self._auth.fields, page.response
        # Some sites show their form with the status that asks for it.
        is_shown = response and (not page.failure or response.status in (401, 403))
        self._form = form = forms.login_form(response, fields) if response and is_shown else None
        if form:
            self._send(form.filled(fields), self._judge)
        elif page.failure:
            self._fail(page.failure, page.exhausted)
        else:
            self._fail("the page has no form; set `auth.url` to the page whose HTML has it")

    def _judge(self, answer: Outcome) -> None:
        assert self._form
        delete_spooled(answer.response)
        response, cookies, likeness = answer.response, self._dispatcher.cookies.all(), self._form.likeness
        advice = _CHECK
        if unknown := [name for name in self._auth.fields if name not in self._form.kinds]:
            advice += f" (the form has no input {', '.join(unknown)}; it has {', '.join(sorted(likeness.names))})"
        # Where an accepted login leads does not matter: that page may be missing, or for administrators only.
        was_redirected = any(300 <= earlier.status < 400 for earlier in answer.earlier)
        if response and forms.shows(response, likeness):
            self._fail(f"the site refused it and showed its form again; {advice}")
        elif answer.failure and not (was_redirected and cookies):
            cause = answer.failure.removesuffix("; check `auth`")
            self._fail(cause if answer.exhausted else f"the site refused it: {cause}; {advice}", answer.exhausted)
        elif not cookies:
            self._fail(f"the site set no cookie; {advice}")
        else:
            self.result = Login(secrets.token_hex(8), cookies, likeness)

    def _fail(self, cause: str, is_passing: bool = False) -> None:
        self.result = Login(
            secrets.token_hex(8), failure=f"cannot log in at {self._auth.url}: {cause}", is_passing=is_passing
        )
