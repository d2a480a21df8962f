"""`seed crawl`: steers a crawl while it runs."""

import sys

import click

from seed_assets.cli import completing
from seed_assets.cli.main import sound_project


@click.group()
def command() -> None:
    """Steer a running crawl.

    \b
    Example:
      seed crawl pause docs
      seed crawl push docs /archive/ https://example.org/new.html
      seed crawl resume docs
    """


@command.command()
@click.argument("id", shell_complete=completing.sources)
@click.argument("urls", metavar="URL...", nargs=-1, required=True)
@click.option("--priority", type=click.IntRange(-1000, 1000), help="Higher goes first; by default `crawl.priorities`.")
def push(id: str, urls: tuple[str, ...], priority: int | None) -> None:
    """Add start URLs to a running crawl. With -, read them from standard input, one a line.

    \b
    Example:
      seed crawl push docs /archive/ --priority 10
    """
    from seed_assets.sources.crawling import steering

    given = [line.strip() for url in urls for line in (sys.stdin if url == "-" else [url]) if line.strip()]
    new = steering.push(sound_project(), id, given, priority)
    click.echo(f"{id}: {new:,} added" + (f", {len(given) - new:,} seen already." if new < len(given) else "."))


@command.command()
@click.argument("id", shell_complete=completing.sources)
def pause(id: str) -> None:
    """Let the requests under way end, and start no more.

    \b
    Example:
      seed crawl pause docs
    """
    from seed_assets.sources.crawling import steering

    steering.pause(sound_project(), id, True)
    click.echo(f"{id} is paused; `seed crawl resume {id}` carries on.")


@command.command()
@click.argument("id", shell_complete=completing.sources)
def resume(id: str) -> None:
    """Carry on with a paused crawl.

    \b
    Example:
      seed crawl resume docs
    """
    from seed_assets.sources.crawling import steering

    steering.pause(sound_project(), id, False)
    click.echo(f"{id} carries on.")
