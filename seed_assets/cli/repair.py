"""`seed repair`: finds a source's values in a redesigned page, and mends its selectors."""

import click

from seed_assets.cli import completing
from seed_assets.cli.main import sound_project
from seed_assets.errors import SourceError


@click.command()
@click.argument("source_id", metavar="ID", shell_complete=completing.sources)
@click.option("--write", is_flag=True, help="Put the proposed selectors into the source's file.")
def command(source_id: str, write: bool) -> None:
    """Propose selectors after a redesign.

    It looks in today's page for the values that were collected before. The old selectors stay beside the new ones, so
    that the archive still replays.

    \b
    Example:
      seed repair shop --write
    """
    project = sound_project()
    source = project.source_named(source_id)
    from seed_assets.drafting.repair import repairing
    from seed_assets.drafting.writing import inline, one_line

    changes = repairing.examine(project, source)
    if not changes:
        click.echo(f"The selectors of {source.id} still find their values; there is nothing to repair.")
    for change in changes:
        verdict = change.verdict
        proposed = inline(verdict.selectors) if verdict.selectors else "not mended"
        click.echo(one_line(f"{change.subject}: {inline(verdict.before)} -> {proposed}"))
        click.echo(f"  {one_line(verdict.evidence)}")
    lost = [change.subject for change in changes if not change.verdict.selectors]
    if len(lost) < len(changes):
        done = f"Edited {repairing.write(project, source, changes)}. Next: seed run {source.id}" if write else None
        click.echo(f"\n{done or 'Nothing was written. To make these edits, add --write.'}")
    if lost:
        raise SourceError(f"To be mended by hand: {', '.join(lost)}. `seed add URL --dry-run` shows what a page has.")
