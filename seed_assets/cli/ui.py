"""`seed ui`: Dagster's web pages, with the daemon that runs sensors and backfills."""

import logging
import os
import signal
import warnings
from contextlib import nullcontext, suppress

import click

from seed_assets.cli.listening import listen
from seed_assets.cli.saying import Saying
from seed_assets.cli.terminal import printable
from seed_assets.errors import ConfigError


@click.command("ui")
@click.option("--port", type=click.IntRange(0, 65535), default=3000, show_default=True, help="0 takes a free one.")
@click.option("--host", default="127.0.0.1", show_default=True, help="The address to listen on. The UI has no login.")
@click.option("--verbose", "-v", is_flag=True, help="Show Dagster's log.")
def command(port: int, host: str, verbose: bool) -> None:
    """Open Dagster's UI, and keep the project up to date.

    While it runs, sources are collected on their schedules, files in data/inbox/ are taken in, and stale datasets
    are built. Changes to the config are picked up. Ctrl-C stops it. In a cluster several may run, and one of them
    leads.

    \b
    Example:
      seed ui --port 3001
    """
    from seed_assets.config.loading import load_project
    from seed_assets.config.secrets import redact
    from seed_assets.orchestration import capacity, home, streams
    from seed_assets.orchestration.cluster.setting import cluster_of
    from seed_assets.storage import locks

    project = load_project()
    root, is_alone = project.root, not cluster_of(project)
    if is_alone and capacity.is_held(root, "ui"):
        raise ConfigError("`seed ui` is already running for this project")
    if not verbose:
        warnings.simplefilter("ignore")
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    signal.signal(signal.SIGHUP, signal.default_int_handler)
    home.enter()
    only_one = locks.holding(root, "ui") if is_alone else nullcontext()
    with only_one, listen(host, port) as listener, os.fdopen(os.dup(2), "w") as console:

        def say(message: str) -> None:
            click.echo("\n".join(map(printable, redact(message).split("\n"))), console)

        def ready() -> None:
            name = f"[{host}]" if ":" in host else host
            say(f"Dagster is at http://{name}:{listener.getsockname()[1]} (Ctrl-C stops it)")

        logging.basicConfig(level=logging.INFO if verbose else logging.ERROR, handlers=[Saying(say, verbose)])
        with suppress(KeyboardInterrupt), streams.turned_aside(verbose):
            from seed_assets.orchestration.serving import serve

            serve(project, listener, say, ready)
        say("Stopped.")
    # The daemon's threads would go on calling the processes that were just ended.
    os._exit(0)
