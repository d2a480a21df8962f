"""`seed leave`: takes a project's state out of its cluster."""

import click

from seed_assets.cli.main import project_at_hand
from seed_assets.errors import ConfigError


@click.command("leave")
def command() -> None:
    """Return to one machine: copy cursors, tokens and subscriptions from Postgres back into data/state.

    Stop the project's workers and servers first, and take `cluster` out of config/settings.yaml afterwards.

    \b
    Example:
      seed leave
    """
    from seed_assets.storage.cluster.places import id_of, place_of

    root = project_at_hand().root
    if not (id_of(root) and (place := place_of(root))):
        raise ConfigError("this project's state is in no cluster")
    from seed_assets.storage.cluster.moving import move_down

    move_down(place)
    click.echo("The state is in data/state again. Now take `cluster` out of config/settings.yaml.")
    click.echo(f"Postgres keeps its copy until you drop the schema {place.schema}.")
