"""The socket of a command that serves pages."""

import socket

from seed_assets.errors import ConfigError


def listen(host: str, port: int) -> socket.socket:
    try:
        return socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        reason = (error.strerror or str(error)).partition(" (")[0]
        raise ConfigError(f"cannot listen on {host}, port {port}: {reason}; choose another --port or --host") from None
