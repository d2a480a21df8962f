"""`seed run`: collects the sources that are due, then builds the datasets that are stale."""

import os
import signal
import sys
import warnings
from contextlib import nullcontext
from typing import TYPE_CHECKING

import click

from seed_assets.cli import completing
from seed_assets.cli.main import sound_project
from seed_assets.cli.terminal import printable
from seed_assets.config.root import project_root
from seed_assets.errors import SeedError
from seed_assets.orchestration import home
from seed_assets.orchestration.workers import forkserver
from seed_assets.storage.cluster import places

if TYPE_CHECKING:
    from seed_assets.orchestration.selecting import Request


@click.command("run")
@click.argument("names", nargs=-1, metavar="[NAME]...", shell_complete=completing.both)
@click.option("--partition", "partitions", multiple=True, metavar="KEY", help="Fetch this partition. May be repeated.")
@click.option("--from", "first", metavar="DATE|ID", help="Leave out the partitions before this date or id.")
@click.option("--to", "last", metavar="DATE|ID", help="Leave out the partitions after this date or id.")
@click.option("--refresh", is_flag=True, help="Fetch partitions again even if they are complete.")
@click.option("--replay", is_flag=True, help="Rebuild from the raw archive, with no request.")
@click.option("--dry-run", is_flag=True, help="With --replay: show what would change, and change nothing.")
@click.option("--workers", type=click.IntRange(1, 256), metavar="N", help="Use at most N worker processes.")
@click.option("--json", "as_json", is_flag=True, help="Print the result as JSON.")
@click.option("--verbose", "-v", is_flag=True, help="Show Dagster's log and the warnings of libraries.")
def command(
    names: tuple[str, ...],
    partitions: tuple[str, ...],
    first: str | None,
    last: str | None,
    refresh: bool,
    replay: bool,
    dry_run: bool,
    workers: int | None,
    as_json: bool,
    verbose: bool,
) -> None:
    """Collect sources, then build datasets.

    Without a NAME, everything that is due. A named dataset brings its inputs, and a named source the datasets that
    are built on it. Exits with 0 when all is ok, 1 when something is not, and 2 when nothing ran.

    \b
    Example:
      seed run
      seed run weather --from 2013-02-01 --to 2013-02-28 --refresh
      seed run --replay --dry-run
    """
    for clash, message in (
        (refresh and replay, "--refresh fetches and --replay does not: choose one"),
        (
            dry_run and not replay,
            "--dry-run goes with --replay; to try a source without storing it, use `seed preview`",
        ),
        (dry_run and as_json, "--dry-run has no --json form"),
        (partitions and (first or last), "give either --partition, or --from and --to"),
    ):
        if clash:
            raise click.UsageError(message)

    def request() -> "Request":
        from seed_assets.orchestration.selecting import Request

        return Request(names, partitions, first, last, "replay" if replay else "fetch" if refresh else "due")

    if dry_run:
        _show_changes(request())
        return
    if not verbose:
        warnings.simplefilter("ignore")
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    home.enter(workers)
    with nullcontext() if places.id_of(project_root()) else forkserver.running(verbose):
        ok = _run(request(), as_json, verbose)
    if not ok:
        sys.exit(1)


def _run(request: "Request", as_json: bool, verbose: bool) -> bool:
    from seed_assets.cli import run_progress, run_report
    from seed_assets.orchestration import capacity, conducting

    project = capacity.with_chosen_workers(sound_project())
    with run_progress.display(bars=sys.stderr.isatty() and os.environ.get("TERM") != "dumb" and not verbose) as display:
        report = conducting.conduct(project, request, display, verbose)
    if as_json:
        click.echo(run_report.as_json(report))
    else:
        run_report.show(report)
    if report.error:
        raise SeedError(report.error)
    for problem in report.undelivered:
        click.echo(f"{click.style('warning', fg='yellow')} {printable(problem)}", err=True)
    return report.ok


def _show_changes(request: "Request") -> None:
    from seed_assets.config.secrets import redact
    from seed_assets.datasets.dry_run import changes
    from seed_assets.orchestration import selecting

    project = sound_project()
    sources, datasets = selecting.select(project, request.names)
    selecting.check(project, sources, request)
    keys = {source.id: selecting.keys_of(project, source, request) for source in sources}
    for line in changes(project, keys, datasets):
        click.echo(printable(redact(line)))
