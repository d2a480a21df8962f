"""`seed why`: where a row's values came from, and what was done to them."""

import json
from collections.abc import Iterator
from typing import TYPE_CHECKING

import click

from seed_assets.cli import completing
from seed_assets.cli.main import sound_project
from seed_assets.cli.terminal import printable
from seed_assets.errors import ConfigError, SeedError
from seed_assets.wording import shortened

if TYPE_CHECKING:
    from seed_assets.datasets.tracing import DatasetTrace
    from seed_assets.sources.tracing import RowTrace, ValueTrace

_LONGEST = 200  # characters of a value; --json has it whole


@click.command()
@click.argument("name", shell_complete=completing.both)
@click.argument("conditions", metavar="FIELD=VALUE...", nargs=-1, required=True)
@click.option("--rows", "-n", type=click.IntRange(min=1), default=3, show_default=True, help="How many rows to trace.")
@click.option("--json", "as_json", is_flag=True, help="Print the traces as JSON.")
def command(name: str, conditions: tuple[str, ...], rows: int, as_json: bool) -> None:
    """Trace values to their URL, time, archived text and rules.

    NAME is a dataset or a source. `FIELD=null` matches a missing value.

    \b
    Example:
      seed why weather wind_speed=1048.36
    """
    if malformed := [condition for condition in conditions if "=" not in condition]:
        raise ConfigError(f'"{malformed[0]}" is not FIELD=VALUE')
    project = sound_project()
    import msgspec

    from seed_assets.datasets.tracing import trace

    count, traces = trace(project, name, dict(condition.split("=", 1) for condition in conditions), rows)
    if not count:
        raise SeedError(f"no row of {name} has {' and '.join(conditions)}")
    if as_json:
        click.echo(msgspec.json.encode({"matches": count, "rows": traces}, enc_hook=str).decode())
        return
    more = f"; these are the first {len(traces)} (--rows shows more)" * (count > len(traces))
    click.echo(f"{count:,} row{' matches' if count == 1 else 's match'}{more}.")
    for found in traces:
        click.echo("\n" + "\n".join(map(printable, _lines(found))))


def _lines(found: "RowTrace | DatasetTrace") -> Iterator[str]:
    from seed_assets.sources.tracing import RowTrace

    head, *rest = _source_lines(found) if isinstance(found, RowTrace) else _dataset_lines(found)
    yield head + " (suspect)" * found.suspect
    yield from (f"  {line}" if line else "" for line in rest)


def _dataset_lines(found: "DatasetTrace") -> Iterator[str]:
    yield f"dataset {found.dataset}"
    for cell in found.cells:
        origin = cell.imputed or (f"from {', '.join(cell.origins)}" if cell.origins else "")
        yield f"{cell.field} = {_shown(cell.value)}  {origin}".rstrip()
    yield from (f"! {issue}" for issue in found.issues)
    yield from (f"sql: {line}" for line in (found.sql or "").strip().splitlines())
    yield from found.remarks
    for part in found.parts:
        yield ""
        yield from _lines(part)


def _source_lines(found: "RowTrace") -> Iterator[str]:
    yield f"source {found.source}" + f", partition {found.partition}" * bool(found.partition)
    for place, reply in enumerate(found.replies):
        yield f"{'detail page' if place else f'record {found.record:,} of'} {reply.url}"
        archived = f", SHA-256 {reply.sha256[:12]}, archived in {reply.file}" * bool(reply.file)
        yield f"fetched {reply.fetched_at:%Y-%m-%d %H:%M:%S %Z}{archived}"
        for value in found.values:
            if value.reply == place:
                yield f"  {_value_line(value, has_text=bool(value.steps) or value.text is not None)}"
                yield from (f"    ! {issue}" for issue in value.issues)
    yield from (f"! {issue}" for issue in found.issues)
    yield from [found.caveat] if found.caveat else []


def _value_line(value: "ValueTrace", *, has_text: bool) -> str:
    story = [value.selector, *([f"text {_shown(value.text)}"] * has_text), *value.steps]
    return f"{value.field} = {_shown(value.value)}  <- {'; '.join(story)}"


def _shown(value: object) -> str:
    text = (
        json.dumps(value, ensure_ascii=False, default=str)
        if isinstance(value, str | list | bool | None)
        else str(value)
    )
    return shortened(text, _LONGEST)
