"""Heartbeats as one line of text, the same on the console and in Dagster's log."""

from collections.abc import Iterable, Sequence

from seed_assets.storage.heartbeats import Heartbeat

PROGRESS_SECONDS = 30


def progress_line(beats: Iterable[Heartbeat]) -> str:
    by_asset: dict[str, list[Heartbeat]] = {}
    for beat in beats:
        by_asset.setdefault(beat.asset, []).append(beat)
    return "; ".join(f"{asset}: {describe(group)}" for asset, group in sorted(by_asset.items()))


def describe(beats: Sequence[Heartbeat]) -> str:
    """The workers of one asset."""
    if all(beat.phase == "queued" for beat in beats):
        return "waiting for a free worker"

    def total(name: str) -> int:
        return sum(getattr(beat, name) for beat in beats)

    paused = max(beat.paused for beat in beats)
    parts = [
        f"{total('done'):,} of {total('partitions'):,} partitions" if total("partitions") > 1 else "",
        f"{total('records'):,} records" if beats[0].asset.startswith("sources/") else "building",
        f"{total('requests'):,} requests ({total('failed_requests'):,} failed)" if total("requests") else "",
        f"{total('memory') / 2**20:,.0f} MB",
        f"the server asked for a pause of {paused:.0f} s more" if paused >= 1 else "",
        "slowed down for lack of memory" if total("throttled") else "",
    ]
    return ", ".join(filter(None, parts))
