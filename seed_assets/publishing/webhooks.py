"""Posts an event, signed as Standard Webhooks."""

import socket
from datetime import UTC, datetime
from typing import Any

import ada_url
import pycurl
from standardwebhooks import Webhook

from seed_assets.fetching.addresses import Addresses, LentSocket, is_private
from seed_assets.fetching.authorities import authorities
from seed_assets.publishing.errors import Gone, Invalid, Undelivered

CONNECT_SECONDS, TOTAL_SECONDS = 5, 15


def is_plainly_private(url: str) -> bool:
    """Without asking a name server, whose answer may be another by the time of delivery."""
    try:
        host = ada_url.URL(url).hostname.strip("[]").rstrip(".")
    except ValueError:
        raise Invalid("webhook: this is not a valid URL") from None
    return host.endswith(".localhost") or not Addresses().may_be_public(host)


def post(url: str, secret: str | None, event_id: str, body: str, public_only: bool) -> None:
    """Through libcurl, which shows each address before connecting to it, and has a deadline for the whole call."""
    now, refused = datetime.now(UTC), []
    headers = ["Content-Type: application/json", "Expect:", f"webhook-id: {event_id}"]
    headers.append(f"webhook-timestamp: {int(now.timestamp())}")
    if secret:
        headers.append(f"webhook-signature: {Webhook(secret).sign(event_id, now, body)}")

    def open_socket(purpose: int, target: Any) -> socket.socket | int:
        if is_private(target.addr[0]):
            refused.append(target.addr[0])
            return pycurl.SOCKET_BAD
        return LentSocket(target.family, target.socktype, target.protocol)

    curl, (bundle, folder) = pycurl.Curl(), authorities()
    options: dict[int, Any] = {
        pycurl.POSTFIELDS: body.encode(),
        pycurl.HTTPHEADER: headers,
        pycurl.USERAGENT: "seed-assets",
        pycurl.PROTOCOLS: pycurl.PROTO_HTTP | pycurl.PROTO_HTTPS,
        pycurl.CONNECTTIMEOUT: CONNECT_SECONDS,
        pycurl.TIMEOUT: TOTAL_SECONDS,
        pycurl.NOSIGNAL: 1,
        pycurl.CAINFO: bundle,
        pycurl.WRITEFUNCTION: lambda reply: 0,  # only the status counts, so the reply is not read
    }
    options |= {pycurl.CAPATH: folder} if folder else {}
    # A proxy would connect on our behalf, to wherever it likes.
    options |= {pycurl.OPENSOCKETFUNCTION: open_socket, pycurl.PROXY: ""} if public_only else {}
    reason = ""
    try:
        for option, value in (options | {pycurl.URL: ada_url.URL(url).href}).items():
            curl.setopt(option, value)
        curl.perform()
    except (pycurl.error, ValueError) as error:
        reason = str(error.args[-1])
    status = curl.getinfo(pycurl.RESPONSE_CODE)
    curl.close()
    if status == 410:
        raise Gone("it answered 410 Gone, which ends the subscription")
    if not status and refused:
        raise Undelivered("its host has a private address, which only an admin's webhook may reach")
    if not 200 <= status < 300:
        raise Undelivered(f"it answered {status}" if status else reason)
