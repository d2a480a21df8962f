"""What a run came to, as JSON or as a short table."""

import json

import click
import msgspec

from seed_assets.cli import columns
from seed_assets.cli.terminal import printable
from seed_assets.orchestration.outcomes import Outcome, Report

_INTERNAL = ("warnings", "ran")


def as_json(report: Report) -> str:
    def fields(outcome: Outcome) -> dict[str, object]:
        return {name: value for name, value in msgspec.structs.asdict(outcome).items() if name not in _INTERNAL}

    return json.dumps(
        {
            "sources": {id: fields(outcome) for id, outcome in report.sources.items()},
            "datasets": {name: fields(outcome) for name, outcome in report.datasets.items()},
        },
        indent=2,
    )


def show(report: Report) -> None:
    columns.show(
        ("Source", "Status", "Records", "Sound", "Suspect", "Duplicates", "Filtered", "Requests"),
        [
            (id, s.status, s.records, s.sound, s.suspect, s.duplicates, s.filtered, s.requests)
            if s.ran
            else (id, "up to date")
            for id, s in report.sources.items()
        ],
    )
    columns.show(
        ("Dataset", "Status", "Rows", "Suspect", "Quality", "Published")[
            : 5 + any(d.published for d in report.datasets.values())
        ],
        [
            (name, d.status, d.rows, d.suspect, d.quality, *filter(None, [d.published]))
            for name, d in report.datasets.items()
        ],
    )
    outcomes: list[tuple[str, Outcome]] = [*report.sources.items(), *report.datasets.items()]
    problems = [
        f"{columns.coloured(outcome.status)} {printable(f'{name}: {outcome.error}')}"
        for name, outcome in outcomes
        if outcome.error
    ]
    warnings = [
        f"{click.style('warning', fg='yellow')} {printable(f'{id}: {warning}')}"
        for id, outcome in report.sources.items()
        for warning in outcome.warnings
    ]
    files = [printable(file) for outcome in report.datasets.values() for file in outcome.files.values()]
    if problems or warnings:
        click.echo("\n" + "\n".join([*problems, *warnings]))
    click.echo("\n" + click.style("Files", bold=True))
    click.echo("\n".join([*files, "data/warehouse.duckdb"]))
