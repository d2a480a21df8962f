"""`seed add`: drafts a source from a URL or a file."""

import click

from seed_assets.cli.terminal import printable

_ROWS = 5


@click.command()
@click.argument("url")
@click.option("--name", "source_id", metavar="ID", required=True, help="The name of the new source.")
@click.option("--pick", type=click.IntRange(min=1), metavar="N", help="Draft this candidate, and not the likeliest.")
@click.option("--dry-run", is_flag=True, help="Print the draft and the candidates, and write nothing.")
@click.option("--api", is_flag=True, help="The URL is an API or a download, to which robots.txt does not apply.")
def command(url: str, source_id: str, pick: int | None, dry_run: bool, api: bool) -> None:
    """Draft a source from a page, API, feed or file.

    URL may be a path. It writes config/sources/ID.yaml, never over a file, and moves a secret in the URL to .env.

    \b
    Example:
      seed add https://example.org/notices --name notices
    """
    from seed_assets.cli.preview import show
    from seed_assets.drafting import adding
    from seed_assets.drafting.writing import one_line
    from seed_assets.sources.preview import preview

    project = adding.project_at()
    proposal = adding.propose(project, url, source_id, pick, api)
    path = adding.path_of(source_id)
    if not dry_run:
        project = adding.write(project.root, proposal)
        click.echo(f"Wrote {path}:\n")
    click.echo(proposal.text)
    if proposal.address.secrets and not dry_run:
        click.echo(f"Put {', '.join(proposal.address.secrets)} in .env. Keep that file out of version control.\n")
    if others := adding.listed(proposal.candidates, but=proposal.chosen):
        how = "add its --pick" if dry_run else f"delete {path} and add its --pick"
        click.echo(f"Other candidates (for one of them, {how}):{others}\n")
    for note in proposal.notes:
        click.echo(f"Check: {printable(one_line(note, 600))}")
    if not dry_run:
        rows = min(_ROWS, proposal.count) or 1
        show(source_id, preview(project, project.sources[source_id], None, rows), rows)
        click.echo(f"\nNext: seed run {source_id}")
