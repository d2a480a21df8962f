"""One libcurl handle, which carries out one exchange after another."""

import enum
import functools
import os
import re
import socket
import time
from pathlib import Path
from typing import Any

import msgspec
import pycurl

from seed_assets.fetching import addresses
from seed_assets.fetching.authorities import authorities
from seed_assets.fetching.bodies import Body, SizeLimit
from seed_assets.fetching.deadlines import Deadlines
from seed_assets.fetching.messages import Response

PRIVATE = "not followed: a link or redirect from a public host may not lead to a private address"

_CA_HINT = "; for a private certificate authority, set SSL_CERT_FILE"
_LASTING = {
    pycurl.E_PEER_FAILED_VERIFICATION: f"the server's certificate is not trusted ({{}}){_CA_HINT}",
    pycurl.E_SSL_CACERT_BADFILE: "the trusted certificates cannot be read ({})",
    pycurl.E_URL_MALFORMAT: "it is no valid URL ({})",
    pycurl.E_UNSUPPORTED_PROTOCOL: "the server does not answer in HTTP ({})",
}
_PASSING = {
    pycurl.E_PARTIAL_FILE: "the reply was cut off ({})",
    pycurl.E_GOT_NOTHING: "the server closed the connection without a reply",
    pycurl.E_RECV_ERROR: "the connection was cut off ({})",
    pycurl.E_BAD_CONTENT_ENCODING: "its compressed body is damaged or cut off ({})",
}
_UNREACHABLE = (pycurl.E_COULDNT_RESOLVE_PROXY, pycurl.E_COULDNT_CONNECT)
_HANDSHAKE = (pycurl.E_PEER_FAILED_VERIFICATION, pycurl.E_SSL_CONNECT_ERROR)
_E_SOCKS = 97
_SOCKS_REPLIES = range(18, 28)  # CURLPX_REPLY_… and CURLPX_RESOLVE_HOST, which are about the host
_SET_COOKIE = re.compile(r'^set-cookie:[ \t]*([^=;\s]+)[ \t]*=[ \t"]*([^;"\s]+)', re.IGNORECASE | re.MULTILINE)
_COMPRESSION = re.compile(r"gzip|deflate|\bbr\b|zstd|compress", re.IGNORECASE)


class Fault(enum.Enum):
    PASSING = enum.auto()  # worth another try
    LASTING = enum.auto()
    FORBIDDEN = enum.auto()
    PROXY = enum.auto()  # the proxy's own, whatever the host would have said
    MISLABELLED = enum.auto()  # a Content-Encoding such as `UTF-8`, which browsers ignore and libcurl does not


class Route(msgspec.Struct, frozen=True):
    """What a handle is set up for once. Handles are only reused on the same route."""

    limit: SizeLimit
    proxy: str = ""
    keeps_cookies: bool = False
    public_only: bool = False
    decompresses: bool = True


class Message(msgspec.Struct, frozen=True):
    """All that is sent but the URL; in a crawl it seldom changes."""

    method: str
    headers: tuple[bytes, ...]
    body: bytes | None = None
    cookie: bytes | None = None


class Exchange(msgspec.Struct):
    response: Response
    fault: Fault | None
    address: str  # empty through a proxy, or with no connection
    first_byte: float  # seconds, the caller's absences included


class Handle:
    _body: Body
    deadlines: Deadlines

    def __init__(self, route: Route, shared: pycurl.CurlShare, spool: Path, read_size: int) -> None:
        self.route, self._spool = route, spool
        self.curl = curl = pycurl.Curl()
        self._message: Message | None = None
        self._lines: list[bytes] = []
        self._url, self._fetched_at, self._met_private = "", 0.0, False
        ca_file, ca_folder = (path and os.fsencode(path) for path in authorities())
        curl.setopt(pycurl.CAINFO, ca_file)
        curl.setopt(pycurl.CAPATH, ca_folder)
        curl.setopt(pycurl.PROXY_CAINFO, ca_file)
        curl.setopt(pycurl.PROXY_CAPATH, ca_folder)
        curl.setopt(pycurl.PROTOCOLS, pycurl.PROTO_HTTP | pycurl.PROTO_HTTPS)
        curl.setopt(pycurl.PROXY, os.fsencode(route.proxy))
        curl.setopt(pycurl.NOPROXY, "")
        curl.setopt(pycurl.NOSIGNAL, True)
        curl.setopt(pycurl.CONNECTTIMEOUT, 86400)  # Deadlines has the real one.
        curl.setopt(pycurl.PATH_AS_IS, True)
        curl.setopt(pycurl.ACCEPT_ENCODING, "" if route.decompresses else None)
        curl.setopt(pycurl.BUFFERSIZE, read_size)
        curl.setopt(pycurl.HEADERFUNCTION, self._lines.append)
        if route.limit.key:
            curl.setopt(pycurl.MAXFILESIZE_LARGE, route.limit.size)
        if route.keeps_cookies:
            curl.setopt(pycurl.SHARE, shared)
            curl.setopt(pycurl.COOKIEFILE, "")
        if route.public_only and not route.proxy:
            curl.setopt(pycurl.OPENSOCKETFUNCTION, self._open_socket)
            curl.setopt(pycurl.PREREQFUNCTION, self._check_reused)

    def prepare(self, url: str, message: Message, deadlines: Deadlines) -> None:
        curl = self.curl
        self._url, self._fetched_at, self._met_private = url, time.time(), False
        self._body, self.deadlines = Body(self.route.limit, self._spool), deadlines
        self._lines.clear()
        curl.setopt(pycurl.URL, url)
        curl.setopt(pycurl.WRITEFUNCTION, self._write_html if self.route.limit.only_html else self._body.write)
        if message != self._message:
            self._message = message
            curl.setopt(pycurl.HTTPHEADER, message.headers)
            curl.setopt(pycurl.COOKIE, message.cookie)
            curl.setopt(pycurl.CUSTOMREQUEST, message.method)
            if message.body is None and message.method == "GET":
                curl.setopt(pycurl.HTTPGET, True)
            else:
                curl.setopt(pycurl.POSTFIELDS, message.body or b"")

    def downloaded(self) -> int:
        return int(self.curl.getinfo(pycurl.SIZE_DOWNLOAD_T))

    def missed_deadline(self, now: float) -> str | None:
        moved = sum(map(len, self._lines)) + self.downloaded() + self.curl.getinfo(pycurl.SIZE_UPLOAD_T)
        return self.deadlines.missed(now, self.curl.getinfo(pycurl.PRETRANSFER_TIME_T) > 0, moved)

    def finish(self, now: float, code: int, detail: str) -> Exchange:
        curl, body = self.curl, self._body
        status = curl.getinfo(pycurl.RESPONSE_CODE)
        if not code and not _are_whole(self._lines):
            code, detail = pycurl.E_PARTIAL_FILE, "in its headers"
        failed = bool(code) and not body.is_cut
        content = body.whole() if 200 <= status < 300 and not failed else body.discard()
        fault, error = self._fault(code, detail) if failed or body.refusal else (None, None)
        if self.route.proxy and (cause := self._fault_of_proxy(status, code, detail)):
            name = re.sub("//.*@", "//", self.route.proxy)
            fault, error = Fault.PROXY, f"the proxy {name} {cause}; check `proxy`"
        latency = (now - self.deadlines.started) * 1000
        headers = _headers(self._lines)
        if code == pycurl.E_BAD_CONTENT_ENCODING and not _COMPRESSION.search(headers.get("content-encoding", "")):
            fault = Fault.MISLABELLED
        is_file = not isinstance(content, bytes)
        response = Response(self._url, status, self._fetched_at, latency, headers, content, is_file, error, body.is_cut)
        if headers.pop("set-cookie", None):
            response.cookies = _SET_COOKIE.findall(b"".join(self._lines).decode("latin-1"))
        address = "" if self.route.proxy else curl.getinfo(pycurl.PRIMARY_IP)
        return Exchange(response, fault, address, curl.getinfo(pycurl.STARTTRANSFER_TIME_T) / 1e6)

    def abandon(self) -> None:
        self._body.discard()

    def _write_html(self, chunk: bytes) -> int | None:
        return self._body.write_html(lambda: _headers(self._lines), chunk)

    def _fault(self, code: int, detail: str) -> tuple[Fault, str]:
        if self._met_private and code in (pycurl.E_COULDNT_CONNECT, pycurl.E_ABORTED_BY_CALLBACK):
            return Fault.FORBIDDEN, PRIVATE
        if self._body.refusal or code == pycurl.E_FILESIZE_EXCEEDED:
            return Fault.LASTING, self._body.refusal or self.route.limit.complaint
        if code in _LASTING:
            return Fault.LASTING, _LASTING[code].format(detail)
        return Fault.PASSING, _PASSING.get(code, "{}").format(detail or f"libcurl's error {code}")

    def _fault_of_proxy(self, status: int, code: int, detail: str) -> str | None:
        curl, proxy = self.curl, self.route.proxy.lower()
        if 407 in (status, curl.getinfo(pycurl.HTTP_CONNECTCODE)):
            return "refuses its user name and password (HTTP 407)"
        if not code or self._lines:
            return None
        # With no line from an https proxy, the handshake that failed was its own.
        if code in _UNREACHABLE or (proxy.startswith("https:") and code in _HANDSHAKE):
            return f"cannot be reached ({detail})"
        if code == _E_SOCKS and curl.getinfo(pycurl.PROXY_ERROR) not in _SOCKS_REPLIES:
            return f"fails ({detail})"
        return None

    def _open_socket(self, purpose: int, to: Any) -> socket.socket | int:
        if addresses.is_private(to.addr[0]):
            self._met_private = True
            return int(pycurl.SOCKET_BAD)
        try:
            return addresses.LentSocket(to.family, to.socktype, to.protocol)
        except OSError:
            return int(pycurl.SOCKET_BAD)

    def _check_reused(self, address: str, *_: object) -> int:
        """A connection that a request from the config opened is no way round the rule."""
        self._met_private = addresses.is_private(address)
        return int(pycurl.PREREQFUNC_ABORT if self._met_private else pycurl.PREREQFUNC_OK)


def _are_whole(lines: list[bytes]) -> bool:
    """Whether the last block of headers has its blank line. That of a proxy's tunnel comes before it."""
    for line in reversed(lines):
        if line in (b"\r\n", b"\n") or line.startswith(b"HTTP/"):
            return line.isspace()
    return False


def _headers(lines: list[bytes]) -> dict[str, str]:
    headers: dict[str, str] = {}
    for name, value in map(_header, lines):
        if name:
            headers[name] = f"{headers[name]}, {value}" if name in headers and name != "location" else value
        elif name is None:
            headers.clear()  # Interim replies, and a proxy's, come before the real one.
    return headers


@functools.lru_cache(256)  # A host says much the same in every reply.
def _header(line: bytes) -> tuple[str | None, str]:
    """The name is None for the line that starts a reply, and empty for any other that is no header."""
    try:
        text = line.decode()
    except UnicodeDecodeError:
        text = line.decode("latin-1")
    name, colon, value = text.partition(":")
    return None if text.startswith("HTTP/") else name.lower() if colon else "", value.strip()
