"""`seed validate`: checks the config and runs nothing."""

import click

from seed_assets.cli.main import sound_project
from seed_assets.wording import counted


@click.command()
def command() -> None:
    """Check every config file, without fetching anything.

    Each mistake is listed with its file and line, and the exit status is 2 if there is one.

    \b
    Example:
      seed validate && seed run
    """
    project = sound_project()
    counts = {"source": len(project.sources), "dataset": len(project.datasets)}
    found = " and ".join(counted(count, kind) for kind, count in counts.items())
    click.echo(f"The config is valid: {found}.")
