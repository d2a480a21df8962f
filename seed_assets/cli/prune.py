"""`seed prune`: frees the disk of files that no stored row needs."""

import time

import click

from seed_assets.cli.main import sound_project
from seed_assets.errors import ConfigError
from seed_assets.wording import counted


@click.command()
@click.option("--older-than", metavar="AGE", help="Keep whatever is younger than this, such as 30d.")
@click.option("--dry-run", is_flag=True, help="Say what would be freed, and remove nothing.")
def command(older_than: str | None, dry_run: bool) -> None:
    """Remove old files that no stored row needs.

    These are the archived replies of replaced and failed walks, and earlier output files. Every stored row can still
    be replayed and traced afterwards.

    \b
    Example:
      seed prune --older-than 30d
    """
    from rich.filesize import decimal

    from seed_assets.config.values import parse_duration
    from seed_assets.datasets.pruning import prune_dataset
    from seed_assets.sources.pruning import prune_source
    from seed_assets.storage import warehouse
    from seed_assets.storage.pruning import Pruner

    try:
        age = parse_duration(older_than).total_seconds() if older_than else 0
    except ValueError as error:
        raise ConfigError(f"--older-than: {error}") from None
    project, pruner = sound_project(), Pruner(time.time() - age, dry_run)
    for source in project.sources:
        prune_source(project.root, source, pruner)
    for dataset in project.datasets:
        prune_dataset(project.root, dataset, pruner)
    pruner.remove_abandoned_spool(project.root)
    warehouse.refresh(project)
    verb = "Would remove" if dry_run else "Removed"
    click.echo(f"{verb} {counted(pruner.files, 'file')}, {decimal(pruner.bytes)}.")
