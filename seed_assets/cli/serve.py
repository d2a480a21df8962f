"""`seed serve`: the catalogue and the API."""

import signal
import socket
from contextlib import suppress

import click

from seed_assets.cli.listening import listen
from seed_assets.cli.terminal import printable

_WELCOME = """
Nobody can sign in yet. In another terminal, in this project, make a token and paste it into that page:

  seed token create --name me --team my-team --role admin
"""


@click.command("serve")
@click.option("--port", type=click.IntRange(0, 65535), default=8000, show_default=True, help="0 takes a free one.")
@click.option("--host", default="127.0.0.1", show_default=True, help="The address to listen on.")
@click.option(
    "--allow-host", "names", multiple=True, metavar="NAME", help="A further name to answer to. May be repeated."
)
@click.option("--verbose", "-v", is_flag=True, help="Log every request.")
def command(port: int, host: str, names: tuple[str, ...], verbose: bool) -> None:
    """Serve the catalogue and the API.

    Every page and call needs a token from `seed token create`. Changes to the config are picked up, and events are
    delivered to subscribers. Ctrl-C stops it.

    \b
    Examples:
      seed serve
      seed serve --host 0.0.0.0 --allow-host data.example.org
    """
    from seed_assets.cli.main import project_at_hand
    from seed_assets.server import tokens
    from seed_assets.server.serving import serve

    project = project_at_hand()
    for error in project.errors:
        click.echo(printable(str(error)), err=True)
    is_first = not any(token.state == "active" for token in tokens.list_all(project.root))
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with listen(host, port) as listener, suppress(KeyboardInterrupt):
        name = {"0.0.0.0": "127.0.0.1", "::": "[::1]"}.get(host, f"[{host}]" if ":" in host else host)
        click.echo(f"The catalogue is at http://{name}:{listener.getsockname()[1]} (Ctrl-C stops it)", err=True)
        if is_first:
            click.echo(_WELCOME, err=True)
        serve(project.root, listener, (host, socket.gethostname(), *names), verbose)
    click.echo("Stopped.", err=True)
