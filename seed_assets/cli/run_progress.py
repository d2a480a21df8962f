"""The progress of a run on standard error: bars in a terminal, and plain lines elsewhere."""

import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING

import click

from seed_assets.cli.terminal import printable
from seed_assets.orchestration.conducting import Audience
from seed_assets.orchestration.outcomes import Outcome, SourceOutcome
from seed_assets.orchestration.progress_lines import PROGRESS_SECONDS, describe, progress_line
from seed_assets.storage.heartbeats import Heartbeat
from seed_assets.wording import counted

if TYPE_CHECKING:
    from rich.progress import Progress, TaskID


@contextmanager
def display(bars: bool) -> Iterator[Audience]:
    if not bars:
        yield Lines()
        return
    from rich import progress
    from rich.console import Console
    from rich.table import Column

    columns = (
        progress.TextColumn("{task.description}", style="bold", markup=False),
        progress.BarColumn(bar_width=16),
        progress.TimeElapsedColumn(),
        progress.TextColumn("{task.fields[state]}", markup=False, table_column=Column(no_wrap=True, ratio=1)),
    )
    with progress.Progress(*columns, console=Console(stderr=True), transient=True, expand=True) as live:
        yield Bars(live)


class Lines:
    def __init__(self) -> None:
        self._last = time.monotonic()

    def began(self, asset: str, partitions: int) -> None:
        work = "collecting" if asset.startswith("sources/") else "building"
        self.notice(f"{asset}: {work}" + (f" {partitions:,} partitions" if partitions > 1 else ""))

    def beat(self, beats: Sequence[Heartbeat]) -> None:
        if beats and time.monotonic() - self._last >= PROGRESS_SECONDS:
            self._last = time.monotonic()
            self.notice(progress_line(beats))

    def notice(self, message: str) -> None:
        click.echo(printable(message), err=True)

    def ended(self, asset: str, outcome: Outcome) -> None:
        self.notice(f"{asset}: {_ending(outcome)}")


class Bars:
    def __init__(self, live: "Progress") -> None:
        self._live = live
        self._tasks: dict[str, tuple[TaskID, int]] = {}
        # The last beat of each step is kept, so that a bar does not fall back when one share ends before another.
        self._beats: dict[str, dict[str, Heartbeat]] = {}

    def began(self, asset: str, partitions: int) -> None:
        task = self._live.add_task(printable(asset), total=partitions if partitions > 1 else None, state="starting")
        self._tasks[asset] = task, partitions

    def beat(self, beats: Sequence[Heartbeat]) -> None:
        for beat in beats:
            self._beats.setdefault(beat.asset, {})[beat.step] = beat
        for asset in {beat.asset for beat in beats} & self._tasks.keys():
            (task, total), steps = self._tasks[asset], list(self._beats[asset].values())
            done = min(sum(beat.done for beat in steps), total - 0.01)
            self._live.update(task, completed=done, state=describe(steps))

    def notice(self, message: str) -> None:
        self._live.console.print(printable(message), style="yellow", markup=False, highlight=False, emoji=False)

    def ended(self, asset: str, outcome: Outcome) -> None:
        if asset in self._tasks:
            self._live.remove_task(self._tasks.pop(asset)[0])
        line, style = printable(f"{asset}: {_ending(outcome)}"), "dim" if outcome.status == "ok" else "red"
        self._live.console.print(line, style=style, markup=False, highlight=False, emoji=False)


def _ending(outcome: Outcome) -> str:
    count, noun = (outcome.records, "record") if isinstance(outcome, SourceOutcome) else (outcome.rows, "row")
    return f"{outcome.status}, {counted(count, noun)}"
