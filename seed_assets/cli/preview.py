"""`seed preview`: a source's first rows, types and issues."""

from collections import Counter
from typing import TYPE_CHECKING

import click

from seed_assets.cli import columns, completing
from seed_assets.cli.main import sound_project
from seed_assets.cli.terminal import printable
from seed_assets.errors import SourceError
from seed_assets.wording import shortened

if TYPE_CHECKING:
    from seed_assets.sources.preview import Preview

_MOST_ISSUES = 10
_WIDEST = 60


@click.command()
@click.argument("source_id", metavar="ID", shell_complete=completing.sources)
@click.option("--partition", metavar="KEY", help="The partition to read, if not the first.")
@click.option("--rows", "-n", type=click.IntRange(min=1), default=10, show_default=True, help="How many rows to show.")
def command(source_id: str, partition: str | None, rows: int) -> None:
    """Show a source's first rows, types and issues.

    Nothing is stored, so it is the quick way to try a selector.

    \b
    Example:
      seed preview weather --partition 2013-02-12
    """
    project = sound_project()
    source = project.source_named(source_id)
    from seed_assets.sources.preview import preview

    show(source.id, preview(project, source, partition, rows), rows)


def show(source_id: str, found: "Preview", rows: int) -> None:
    place = "".join(
        [source_id, f", partition {found.partition}" * bool(found.partition), f": {found.url}" * bool(found.url)]
    )
    click.echo(printable(place))
    if found.rows.height:
        cells = [[*map(_cell, row), "suspect" * suspect] for *row, suspect, _ in found.rows.head(rows).rows()]
        columns.show([*found.types, ""], [list(found.types.values()), *cells])
        click.echo()
    click.echo(_account(found, rows))
    for line in _issues(found):
        click.echo(f"  {printable(line)}")
    if found.error:
        raise SourceError(f"A run would fail: {found.error}")


def _cell(value: object) -> str:
    text = "null" if value is None else str(value).lower() if isinstance(value, bool) else str(value)
    return shortened(text, _WIDEST)


def _account(found: "Preview", rows: int) -> str:
    if not found.records:
        return "No records."
    suspect = int(found.rows["_invalid"].sum())
    return (
        f"{min(rows, found.rows.height)} of the first {found.records:,} records are shown; "
        f"{suspect:,} of those {found.records:,} are suspect and {found.filtered:,} filtered."
    )


def _issues(found: "Preview") -> list[str]:
    """One line for each field and rule, with an example."""
    findings = found.rows["_findings"].drop_nulls().explode().drop_nulls().to_list() if found.rows.height else []
    counts = Counter((finding["field"], finding["rule"]) for finding in findings)
    examples = {(finding["field"], finding["rule"]): finding["message"] for finding in reversed(findings)}
    lines = [examples[kind] + f" (and {count - 1:,} more)" * (count > 1) for kind, count in counts.most_common()]
    lines += [f"skipped {note.message}: {note.value[:80]}".removesuffix(": ") for note in found.notes]
    return lines[:_MOST_ISSUES] + [f"and {len(lines) - _MOST_ISSUES:,} more"] * (len(lines) > _MOST_ISSUES)
