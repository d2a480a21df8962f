"""`seed worker`: joins the project's cluster, and runs its steps."""

import logging
import os
import signal
import socket
import warnings
from contextlib import suppress

import click

from seed_assets.cli.main import project_at_hand
from seed_assets.cli.saying import Saying
from seed_assets.cli.terminal import printable
from seed_assets.errors import ConfigError, SeedError
from seed_assets.orchestration import home
from seed_assets.orchestration.workers import forkserver


@click.command("worker")
@click.option(
    "--slots", type=click.IntRange(1, 256), metavar="N", help="Run at most N steps at once; 4 a core by default."
)
@click.option("--name", metavar="NAME", help="Its name in `seed status`; by default the host's, and the process id.")
@click.option("--verbose", "-v", is_flag=True, help="Show the logs of Celery and Dagster.")
def command(slots: int | None, name: str | None, verbose: bool) -> None:
    """Join the project's cluster, and run its steps.

    Start one on each machine, in the shared project folder. It keeps nothing of its own, so it may join or leave at
    any time. Ctrl-C hands its steps to the other workers.

    \b
    Example:
      seed worker --slots 8
    """
    from seed_assets.config.secrets import redact
    from seed_assets.orchestration import capacity
    from seed_assets.orchestration.cluster.setting import cluster_of

    project = project_at_hand()
    if not (place := cluster_of(project)):
        raise ConfigError("a worker needs `cluster: {redis: URL, postgres: URL}` in config/settings.yaml")
    if not verbose:
        warnings.simplefilter("ignore")
    for number in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, signal.default_int_handler)
    home.enter()
    console, status = os.fdopen(os.dup(2), "w"), 0

    def say(message: str) -> None:
        click.echo("\n".join(map(printable, redact(message).split("\n"))), console)

    logging.basicConfig(level=logging.INFO if verbose else logging.ERROR, handlers=[Saying(say, verbose)])
    logging.getLogger("celery.worker.consumer").setLevel(logging.INFO if verbose else logging.CRITICAL)
    for error in project.errors:
        say(str(error))
    try:
        with suppress(KeyboardInterrupt), forkserver.running(verbose, forkserver.ON_A_WORKER):
            from seed_assets.orchestration.cluster.working import Worker

            name = name or f"{socket.gethostname()}:{os.getpid()}"
            Worker(place, name, slots or capacity.own_seats(), say, verbose).serve()
        say("Left the cluster.")
    except SeedError as error:
        say(str(error))
        status = 1
    # Python would wait for Celery's threads.
    os._exit(status)
