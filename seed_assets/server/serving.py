"""Runs the application on a socket."""

import logging
import socket
import tempfile
from collections.abc import Collection
from pathlib import Path

import uvicorn

from seed_assets.config.secrets import redact
from seed_assets.server.app import make_app
from seed_assets.server.receiving import spool_dir


class _Redacting(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        return redact(super().format(record))


def make_server(root: Path, hosts: Collection[str] = ()) -> uvicorn.Server:
    config = uvicorn.Config(
        make_app(root, hosts),
        log_config=None,
        access_log=False,
        server_header=False,
        ws="none",
        timeout_keep_alive=75,  # longer than clients and proxies keep an idle connection, so that they close it
        timeout_graceful_shutdown=5,
    )
    return uvicorn.Server(config)


def serve(root: Path, listener: socket.socket, hosts: Collection[str], verbose: bool) -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(_Redacting("%(asctime)s %(message)s"))
    logging.basicConfig(level=logging.WARNING, handlers=[handler])
    logging.getLogger("seed_assets").setLevel(logging.INFO if verbose else logging.WARNING)
    tempfile.tempdir = str(spool_dir(root))  # forms are spooled there, and the system's own folder may be memory
    make_server(root, hosts).run([listener])
