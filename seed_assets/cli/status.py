"""`seed status`: what the workers are doing now, and how each source and dataset last ended."""

import time
from datetime import datetime
from typing import TYPE_CHECKING, Any

import click

from seed_assets.cli.terminal import printable

if TYPE_CHECKING:
    from seed_assets.orchestration.cluster.standing import Standing


@click.command("status")
@click.option("--json", "as_json", is_flag=True, help="Print it as JSON.")
def command(as_json: bool) -> None:
    """Show the workers, and each source's and dataset's last state.

    \b
    Example:
      seed status --json
    """
    import msgspec

    from seed_assets.config.loading import load_project
    from seed_assets.config.secrets import redact
    from seed_assets.orchestration.overview import overview

    state = overview(load_project())
    if as_json:
        click.echo(redact(msgspec.json.format(msgspec.json.encode(state)).decode()))
    else:
        _show(state)


def _show(state: dict[str, Any]) -> None:
    from seed_assets.cli import columns
    from seed_assets.config.secrets import redact
    from seed_assets.orchestration.progress_lines import describe

    if state["cluster"]:
        _show_cluster(state["cluster"])
    elif not state["workers"]:
        click.echo("No worker is running.")
    columns.show(
        ("Worker", "Asset", "Last beat", "Progress"),
        [
            (
                beat.worker or f"{beat.host}:{beat.pid}",
                beat.asset,
                f"{time.time() - beat.at:.0f} s ago",
                describe([beat]),
            )
            for beat in state["workers"]
        ],
    )
    columns.show(
        ("Source", "Status", "Rows", "Suspect", "Last run", "Next run"),
        [
            (id, s["status"] or "never run", s["rows"], s["suspect"], _when(s["ran_at"]), _when(s["next_run"]))
            for id, s in state["sources"].items()
        ],
    )
    columns.show(
        ("Dataset", "Status", "Rows", "Suspect", "Quality", "Built"),
        [
            (name, d["status"], d["rows"], d["suspect"], d["quality"], _when(d["built_at"]) + " (stale)" * d["stale"])
            if d["status"]
            else (name, "never built")
            for name, d in state["datasets"].items()
        ],
    )
    problems = [
        f"{columns.coloured(part['status'])} {printable(redact(name + ': ' + part['error']))}"
        for name, part in (*state["sources"].items(), *state["datasets"].items())
        if part["error"]
    ]
    problems += [printable(redact(error)) for error in state["config_errors"]]
    if problems:
        click.echo("\n" + "\n".join(problems))


def _show_cluster(cluster: "Standing") -> None:
    from seed_assets.cli import columns

    click.echo(f"Leader: {printable(cluster.leader or 'none, so no schedule runs; start `seed ui`')}")
    lengths = ", ".join(f"{length:,} {queue}" for queue, length in (cluster.queues or {}).items())
    click.echo(f"Waiting: {lengths or 'unknown, since Redis does not answer'}")
    if len(cluster.lost) == len(cluster.workers):
        click.echo("No worker is up; start `seed worker`.")
    columns.show(
        ("Worker", "Status", "Steps", "Load", "Memory", "Requests", "Received", "Last beat"),
        [
            (
                worker.name,
                "lost" if worker.name in cluster.lost else "ok",
                f"{worker.busy} of {worker.slots}",
                f"{worker.load:.1f} cores",
                f"{worker.memory / 2**20:,.0f} MB",
                f"{worker.requests:,} ({worker.rate:,.0f}/s)",
                f"{worker.bytes / 2**20:,.1f} MB",
                f"{max(time.time() - worker.at, 0):.0f} s ago",
            )
            for worker in cluster.workers
        ],
    )


def _when(instant: datetime | None) -> str:
    return "" if instant is None else f"{instant:%Y-%m-%d %H:%M %Z}"
