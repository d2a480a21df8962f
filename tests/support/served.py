"""The real server on a loopback port, in a thread of this process."""

import socket
import threading
import time

import requests

from seed_assets.server import tokens
from seed_assets.server.serving import make_server


def eventually(look, seconds=60):
    """The first true thing that `look` gives."""
    deadline = time.monotonic() + seconds
    while not (found := look()):
        assert time.monotonic() < deadline, "it never came to pass"
        time.sleep(0.02)
    return found


class Client:
    def __init__(self, url, headers):
        self.url, self.headers = url, headers

    def call(self, method, path, expect=None, headers=(), **options):
        headers = self.headers | dict(headers)
        with requests.Session() as session:
            session.trust_env = False
            reply = session.request(method, self.url + path, headers=headers, allow_redirects=False, **options)
        assert expect in (None, reply.status_code), f"{method} {path}: {reply.status_code} {reply.text[:2000]}"
        return reply

    def get(self, path, expect=200, **options):
        return self.call("GET", path, expect, **options)

    def post(self, path, expect=200, **options):
        return self.call("POST", path, expect, **options)

    def put(self, path, expect=200, **options):
        return self.call("PUT", path, expect, **options)

    def delete(self, path, expect=204, **options):
        return self.call("DELETE", path, expect, **options)


class Served:
    def __init__(self, folder, hosts=()):
        self.root = folder.root
        (self.root / "config/sources").mkdir(parents=True, exist_ok=True)
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.port = self._listener.getsockname()[1]
        self.url = f"http://127.0.0.1:{self.port}"
        self.anonymous = Client(self.url, {})
        self._server = make_server(self.root, hosts)
        self._thread = threading.Thread(target=self._server.run, args=([self._listener],))

    def __enter__(self):
        self._thread.start()
        return self

    def __exit__(self, *_):
        self._server.should_exit = True
        self._thread.join()
        self._listener.close()

    def token(self, team, role="reader", seconds=3600):
        return tokens.create(self.root, f"{team}-{role}", team, role, seconds)[1]

    def client(self, team, role="reader"):
        return Client(self.url, {"Authorization": f"Bearer {self.token(team, role)}"})

    def visitor(self, team, role="reader"):
        """Signed in with a cookie, as a browser on the catalogue's own pages would be."""
        own = {"Origin": self.url}
        reply = self.anonymous.post("/login", 303, data={"token": self.token(team, role)}, headers=own)
        return Client(self.url, own | {"Cookie": reply.headers["set-cookie"].partition(";")[0]})
