"""A loopback relay to a test's own server, which can hang up at the worst moment."""

import socket
import socketserver
import threading
from contextlib import suppress


class _Handler(socketserver.BaseRequestHandler):
    def handle(self):
        relay, client, is_deaf = self.server, self.request, threading.Event()

        def answer(server):
            with suppress(OSError):
                while (reply := server.recv(2**16)) and not is_deaf.is_set():
                    client.sendall(reply)
            with suppress(OSError):
                client.shutdown(socket.SHUT_RDWR)

        with socket.create_connection(("127.0.0.1", relay.target)) as server, suppress(OSError):
            threading.Thread(target=answer, args=[server], daemon=True).start()
            while message := client.recv(2**16):
                if relay.word and relay.word in message:
                    relay.word = None
                    if not relay.delivers:
                        break
                    is_deaf.set()
                server.sendall(message)
            server.shutdown(socket.SHUT_RDWR)


class Relay(socketserver.ThreadingTCPServer):
    daemon_threads = True

    def __init__(self, server):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.target, self.word, self.delivers = server.port, None, True
        self.url = server.url.replace(f":{server.port}", f":{self.server_address[1]}")
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def cut_at(self, word, delivers):
        """Once: the next message with that word gets no reply, whether or not it reaches the server."""
        self.word, self.delivers = word, delivers

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()
