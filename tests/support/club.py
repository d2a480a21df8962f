"""A site for members, which allows one session at a time."""

import secrets
import threading
from urllib.parse import parse_qsl

from tests.support.site import Answer

PASSWORD = "c0rrect h&rse"
FORM = """<form action="/search"><input name="q"></form>
<form method="post" action="/join"><input name="user"><input name="pw" type="password">
  <input name="again" type="password"></form>
<form method="post" action="enter"><input type="hidden" name="csrf" value="t&amp;k"><input name="user">
  <input name="pw" type="password"><button name="go" value="in">Log in</button></form>"""
REFUSALS = {
    "401": Answer("who?", 401),
    "403": Answer("no", 403),
    "redirect": Answer("", 302, {"Location": "/login?next=/p", "Set-Cookie": "sid=guest; Path=/"}),
    "other redirect": Answer("", 302, {"Location": "/welcome"}),
    "refresh": Answer('<meta http-equiv="refresh" content="0; url=/login">'),
    "form": Answer(FORM),
}


class Club:
    def __init__(self, site, refusal="403"):
        self.refusal, self.session, self.logins, self.lock = REFUSALS[refusal], None, 0, threading.Lock()
        url = site.page("/login", Answer(FORM, headers={"Set-Cookie": "sid=guest; Path=/"}))
        site.page("/enter", self._enter)
        site.page("/welcome", FORM)
        site.page("/home", self.private("home"))
        self.url = site.page("/p", self.private(lambda visit: f"<h1>page {visit.query.get('n')}</h1>"))
        self.auth = {"type": "form", "url": url, "fields": {"user": "ann", "pw": PASSWORD}}

    def private(self, page):
        def serve(visit):
            if f"sid={self.session}" not in visit.headers.get("Cookie", "").split("; "):
                return self.refusal
            return page(visit) if callable(page) else page

        return serve

    def _enter(self, visit):
        sent = dict(parse_qsl(visit.body.decode()))
        if sent != {"csrf": "t&k", "go": "in", "user": "ann", "pw": PASSWORD} or "guest" not in visit.headers["Cookie"]:
            return FORM
        with self.lock:
            self.logins, self.session = self.logins + 1, secrets.token_hex(12)
            return Answer("", 303, {"Location": "/home", "Set-Cookie": f"sid={self.session}; Path=/; HttpOnly"})
