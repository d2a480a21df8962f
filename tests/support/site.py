"""A loopback web server whose pages a test supplies."""

import json
import ssl
import threading
import time
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit


@dataclass
class Answer:
    """`content` is bytes, HTML text, or anything else as JSON."""

    content: object = b""
    status: int = 200
    headers: dict = field(default_factory=dict)


class Visit:
    def __init__(self, handler):
        parts = urlsplit(handler.path)
        self.method, self.target, self.headers = handler.command, handler.path, handler.headers
        self.path, self.query = parts.path, dict(parse_qsl(parts.query, keep_blank_values=True))
        self.body = handler.rfile.read(int(handler.headers.get("Content-Length") or 0))
        self.time = time.monotonic()
        self.socket = handler.connection


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def _respond(self):
        visit = Visit(self)
        self.server.visits.append(visit)
        page = self.server.pages.get(visit.path, Answer("no such page", 404))
        answer = page(visit) if callable(page) else page
        if answer is None:  # The page wrote to `visit.socket` itself, or hangs up.
            self.close_connection = True
            return
        answer = answer if isinstance(answer, Answer) else Answer(answer)
        match answer.content:
            case bytes(content):
                kind = "application/octet-stream"
            case str(text):
                content, kind = text.encode(), "text/html; charset=utf-8"
            case other:
                content, kind = json.dumps(other).encode(), "application/json"
        self.send_response(answer.status)
        for name, value in ({"Content-Type": kind, "Content-Length": len(content)} | answer.headers).items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(content)
        self.close_connection = "Content-Length" in answer.headers

    do_GET = do_POST = do_PUT = _respond

    def log_message(self, *args):
        pass


class Site(ThreadingHTTPServer):
    request_queue_size = 512

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.pages, self.visits = {}, []
        self.url = f"http://127.0.0.1:{self.server_port}"
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def page(self, path, page):
        """Serves content, an Answer, or what a function makes of each Visit. Gives the page's URL."""
        self.pages[path] = page
        return self.url + path

    def visits_to(self, prefix):
        return [visit for visit in self.visits if visit.path.startswith(prefix)]

    def handle_error(self, request, client_address):
        """Clients that hang up are part of many tests."""

    def __exit__(self, *exc):
        self.shutdown()
        self.server_close()


class SecureSite(Site):
    def __init__(self, certificate):
        self.context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        certificate.configure_cert(self.context)
        super().__init__()
        self.url = self.url.replace("http:", "https:")

    def get_request(self):
        connection, address = super().get_request()
        return self.context.wrap_socket(connection, server_side=True, do_handshake_on_connect=False), address


def trusted_site(folder, monkeypatch):
    """An https site whose authority this process trusts."""
    import trustme

    authority = trustme.CA()
    authority.cert_pem.write_to_path(folder / "ca.pem")
    monkeypatch.setenv("REQUESTS_CA_BUNDLE", str(folder / "ca.pem"))
    return SecureSite(authority.issue_cert("127.0.0.1"))
