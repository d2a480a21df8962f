"""`seed pull`: fetches a published dataset, or brings a copy of it up to date."""

import os
from pathlib import Path

import click

from seed_assets.cli.terminal import printable
from seed_assets.wording import counted


@click.command("pull")
@click.argument("name")
@click.option(
    "--from", "place", metavar="URL|FOLDER", help="A server, or a folder of packages. By default this project."
)
@click.option(
    "--to", "copy", type=click.Path(file_okay=False, path_type=Path), help="The copy's folder. By default ./NAME."
)
@click.option("--version", default="latest", help="A version other than the latest.")
@click.option("--token", envvar="SEED_TOKEN", show_envvar=True, help="The server's token.")
def command(name: str, place: str | None, copy: Path | None, version: str, token: str | None) -> None:
    """Keep a verified copy of a published dataset, by deltas where there are any.

    It needs no project. The copy is a folder with the data file and meta.json.

    \b
    Examples:
      seed pull stock --from https://data.example.org
      seed pull stock --from /mnt/shared/packages --to copies/stock
    """
    from seed_assets.config.secrets import remember
    from seed_assets.publishing.origins import origin_at
    from seed_assets.publishing.pulling import pull

    remember(token := (token or "").strip(), "token")
    origin = origin_at(place or os.environ.get("SEED_HOME") or ".", name, token)
    pulled = pull(origin, name, copy or Path(name), version)
    if pulled.downloaded:
        how = "downloaded whole" + (f", as {pulled.note}" if pulled.note else "")
    elif pulled.deltas:
        how = f"updated from {pulled.before} by {counted(pulled.deltas, 'delta')}"
    else:
        how = "up to date"
    rows = counted(pulled.meta.rows, "row")
    click.echo(printable(f"{name} {pulled.meta.version}: {how}. {rows} in {pulled.data}, checksum verified."))
    if pulled.deprecated:
        click.echo(f"{click.style('warning', fg='yellow')} its publisher has deprecated this version", err=True)
