"""A small real proxy on loopback, which speaks HTTP, HTTP over TLS and SOCKS5, and reaches loopback alone."""

import base64
import select
import socket
import socketserver
import struct
import threading
from urllib.parse import urlsplit


class _Handler(socketserver.StreamRequestHandler):
    rbufsize = 0

    def handle(self):
        proxy = self.server
        proxy.connections += 1
        if proxy.mood == "silent":
            self.rfile.read()
        elif proxy.mood == "working":
            self._socks() if proxy.scheme.startswith("socks") else self._http()

    def _http(self):
        lines = list(iter(lambda: self.rfile.readline().rstrip(), b""))
        method, target, _ = lines[0].decode().split()
        login = self.server.login
        if login and b"Proxy-Authorization: Basic " + base64.b64encode(login.encode()) not in lines:
            self.wfile.write(b"HTTP/1.1 407 Who\r\nContent-Length: 0\r\nConnection: close\r\n\r\n")
            return
        url = urlsplit(f"//{target}" if method == "CONNECT" else target)
        with self._connect(url.port) as upstream:
            if method == "CONNECT":
                self.wfile.write(b"HTTP/1.1 200 OK\r\n\r\n")
            else:
                kept = [line for line in lines if not line.startswith(b"Proxy-")]
                upstream.sendall(b"\r\n".join([*kept, b"Connection: close", b"", b""]))
            self._relay(upstream)

    def _socks(self):
        read, login = self.rfile.read, self.server.login
        read(read(2)[1])
        self.wfile.write(b"\5\2" if login else b"\5\0")
        if login:
            is_right = b":".join([read(read(2)[1]), read(read(1)[0])]) == login.encode()
            self.wfile.write(b"\1\0" if is_right else b"\1\1")
            if not is_right:
                return
        read(4 if read(4)[3] == 1 else read(1)[0])
        try:
            upstream = self._connect(*struct.unpack("!H", read(2)))
        except OSError:
            self.wfile.write(b"\5\5\0\1" + bytes(6))
            return
        with upstream:
            self.wfile.write(b"\5\0\0\1" + bytes(6))
            self._relay(upstream)

    def _connect(self, port):
        self.server.served += 1
        return socket.create_connection(("127.0.0.1", port))

    def _relay(self, upstream):
        other = {self.connection: upstream, upstream: self.connection}
        while True:
            for end in select.select(list(other), [], [])[0]:
                if not (data := end.recv(2**16)):
                    return
                other[end].sendall(data)


class Proxy(socketserver.ThreadingTCPServer):
    """`mood` is working, silent or rude (it hangs up)."""

    daemon_threads = True
    request_queue_size = 64

    def __init__(self, scheme="http", login=None, mood="working", tls=None):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.scheme, self.login, self.mood = scheme, login, mood
        self.connections = self.served = 0
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_side=True)
        self.url = f"{scheme}://{f'{login}@' if login else ''}127.0.0.1:{self.server_address[1]}"
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def handle_error(self, request, client_address):
        """Clients and hosts that hang up are part of many tests."""

    def __exit__(self, *exc):
        self.shutdown()
        self.server_close()
