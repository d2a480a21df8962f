"""A real SMTP server on loopback that keeps what it is sent."""

import email
import email.policy
import socket

from aiosmtpd.controller import Controller


class Mailbox:
    def __init__(self, **options):
        with socket.socket() as probe:
            probe.bind(("127.0.0.1", 0))
            self.port = probe.getsockname()[1]
        self.messages, self.recipients, self.answer = [], [], "250 OK"
        self.settings = {"host": "127.0.0.1", "port": self.port, "from": "seed@example.org"}
        self._server = Controller(self, "127.0.0.1", self.port, server_hostname="localhost", **options)

    async def handle_DATA(self, server, session, envelope):
        if self.answer.startswith("250"):
            self.recipients.append(envelope.rcpt_tos)
            self.messages.append(email.message_from_bytes(envelope.content, policy=email.policy.default))
        return self.answer

    @property
    def texts(self):
        return [message.get_body(["plain"]).get_content() for message in self.messages]

    def __enter__(self):
        self._server.start()
        return self

    def __exit__(self, *error):
        self._server.stop()
