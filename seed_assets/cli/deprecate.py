"""`seed deprecate`: retracts a version."""

import click

from seed_assets.cli import completing
from seed_assets.cli.publish import deliver, project_with


@click.command("deprecate")
@click.argument("name", shell_complete=completing.datasets)
@click.argument("version")
@click.option("--reason", default="", metavar="TEXT", help="Tell subscribers why.")
def command(name: str, version: str, reason: str) -> None:
    """Retract a version: its files stay, `latest` moves back, and subscribers are told.

    \b
    Example:
      seed deprecate stock 2025030701 --reason "prices were in cents"
    """
    from seed_assets.publishing import releasing, versions

    project = project_with(name)
    retracted, latest = releasing.deprecate(project, name, version, reason), versions.latest(project.root, name)
    now = f"The latest is {latest.version}." if latest else "No other version is left."
    click.echo(f"Deprecated {name} {retracted.version}. {now}")
    deliver(project)
