"""The small tables of `seed run` and `seed status`."""

from collections.abc import Sequence

import click
from rich.cells import cell_len

from seed_assets.cli.terminal import printable

_COLOURS = {
    "ok": "green",
    "up to date": "green",
    "partial": "yellow",
    "degraded": "yellow",
    "held": "yellow",
} | dict.fromkeys(("failed", "unavailable"), "red")


def show(header: Sequence[str], rows: Sequence[Sequence[object]]) -> None:
    """A row may be shorter than the header. No cell is cut or wrapped, however narrow the terminal."""
    if not rows:
        return
    numeric = {place for row in rows for place, cell in enumerate(row) if isinstance(cell, int | float)}
    lines = [list(header), *([_text(cell) for cell in row] for row in rows)]
    widths = [max(cell_len(line[place]) for line in lines if place < len(line)) for place in range(len(header))]
    click.echo()
    for line in lines:
        cells = []
        for place, text in enumerate(line):
            room = " " * (widths[place] - cell_len(text))
            shown = coloured(text) if header[place] == "Status" and line is not lines[0] else text
            cells.append(room + shown if place in numeric else shown + room)
        click.secho("  ".join(cells).rstrip(), bold=True if line is lines[0] else None)


def coloured(status: str) -> str:
    return click.style(status, fg=_COLOURS.get(status))


def _text(cell: object) -> str:
    if isinstance(cell, float):
        return f"{min(cell, 0.999) if cell < 1 else cell:.3f}"  # only a perfect score shows as 1
    return f"{cell:,}" if isinstance(cell, int) else printable(str(cell))
