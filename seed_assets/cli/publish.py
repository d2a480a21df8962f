"""`seed publish`: releases or rejects a held version, and lists the versions."""

import time
from typing import TYPE_CHECKING

import click

from seed_assets.cli import completing
from seed_assets.cli.main import sound_project
from seed_assets.cli.terminal import printable
from seed_assets.errors import ConfigError, SeedError

if TYPE_CHECKING:
    from seed_assets.config.project import Project


@click.command("publish")
@click.argument("name", shell_complete=completing.datasets)
@click.option("--reject", is_flag=True, help="Drop the held version instead.")
@click.option("--list", "show", is_flag=True, help="List the versions, and change nothing.")
def command(name: str, reject: bool, show: bool) -> None:
    """Release the version of a dataset that is held for review.

    Versions that pass the gate need no command: `seed run` publishes them.

    \b
    Examples:
      seed publish stock --list
      seed publish stock
    """
    if reject and show:
        raise click.UsageError("give either --reject or --list")
    from seed_assets.publishing import versions

    project = project_with(name)
    if show:
        _list(project, name)
        return
    if not versions.held(project.root, name):
        raise SeedError(f"{name} has no held version; `seed run` publishes those that need no review")
    from seed_assets.publishing import releasing

    if reject:
        releasing.reject(project, name)
        click.echo(f"Rejected the held version of {name}. The next change to its rows is offered again.")
        return
    meta = releasing.release(project, name).meta
    click.echo(
        f"Published {name} {meta.version}: {versions.package_path(project.root, meta).relative_to(project.root)}"
    )
    deliver(project)


def project_with(name: str) -> "Project":
    from seed_assets.config.mistakes import suggestion
    from seed_assets.publishing.versions import dataset_names

    project = sound_project()
    known = {*dataset_names(project.root), *(name for name, dataset in project.datasets.items() if dataset.publish)}
    if name in project.datasets and name not in known:
        raise ConfigError(f'{name} is not published; add "publish: {{}}" to config/datasets/{name}.yaml')
    if name not in known:
        raise ConfigError(f'no published dataset is named "{name}"{suggestion(name, sorted(known), "names")}')
    return project


def deliver(project: "Project") -> None:
    from seed_assets.publishing.delivery import drain

    for problem in drain(project, retry_before=time.time()):
        click.echo(f"{click.style('warning', fg='yellow')} {printable(problem)}", err=True)


def _list(project: "Project", name: str) -> None:
    from seed_assets.cli import columns
    from seed_assets.publishing.versions import versions_of

    found = versions_of(project.root, name)
    columns.show(
        ("Version", "State", "Rows", "Quality", "Changes"),
        [(v.version, v.state, v.meta.rows, v.meta.quality_score or 0.0, v.meta.changes or "first") for v in found],
    )
    for findings in (version.findings for version in found if version.findings):
        click.echo(printable(f"Held, as {'; '.join(findings.reasons)}. See {findings.report}"))
    if not found:
        click.echo(f"{name} has no version yet; `seed run` makes the first.")
