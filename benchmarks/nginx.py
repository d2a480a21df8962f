"""nginx on loopback, serving one folder three ways: plainly, 50 ms late, and over TLS with gzip."""

import shutil
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import psutil
import trustme
from measuring import Command, free_ports

LATENCY = 0.05

_PROGRAM = shutil.which("nginx") or "/usr/sbin/nginx"
_ECHO = "/usr/lib/nginx/modules/ngx_http_echo_module.so"
_CONFIG = """
load_module {echo};
daemon off; master_process off; pid nginx.pid; error_log error.log;
events {{ worker_connections 2048; }}
http {{
  access_log off; sendfile on; tcp_nopush on; keepalive_requests 1000000; root {site};
  types {{ text/html html; application/json json; text/csv csv; }}
  client_body_temp_path .; proxy_temp_path .; fastcgi_temp_path .; uwsgi_temp_path .; scgi_temp_path .;
  server {{ listen 127.0.0.1:{plain}; location ~ /records$ {{ try_files $uri/$arg_page.json =404; }} }}
  server {{
    listen 127.0.0.1:{late};
    location / {{ echo_sleep {latency}; echo_exec /late$uri; }}
    location /late/ {{ internal; alias {site}/; }}
  }}
  server {{
    listen 127.0.0.1:{secure} ssl; ssl_certificate server.pem; ssl_certificate_key server.pem; gzip_static on;
  }}
}}
"""


@dataclass(frozen=True)
class Server:
    site: Path
    plain: str
    late: str
    secure: str
    authority: Path  # that signed its certificate
    process: psutil.Process


def version() -> str:
    return subprocess.run([_PROGRAM, "-v"], capture_output=True, text=True, check=True).stderr.split("/")[-1].strip()


@contextmanager
def serving(site: Path, own: Path) -> Iterator[Server]:
    """`own` is a folder for its configuration."""
    for each in (site, own):
        each.mkdir(parents=True, exist_ok=True)
    authority = trustme.CA()
    authority.cert_pem.write_to_path(own / "authority.pem")
    authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(own / "server.pem")
    plain, late, secure = free_ports(3)
    config = _CONFIG.format(echo=_ECHO, site=site, plain=plain, late=late, secure=secure, latency=LATENCY)
    (own / "nginx.conf").write_text(config)
    with Command(own, [[_PROGRAM, "-p", own, "-c", "nginx.conf", "-e", "error.log"]]).listening(secure) as process:
        origins = f"http://127.0.0.1:{plain}", f"http://127.0.0.1:{late}", f"https://127.0.0.1:{secure}"
        yield Server(site, *origins, own / "authority.pem", process)
