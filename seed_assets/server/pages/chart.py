"""Where the quality of each version goes in a small line chart."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from seed_assets.publishing.versions import Version

_LEFT, _RIGHT, _TOP, _BOTTOM = 46, 346, 10, 100
_MOST_POINTS = 60


@dataclass(frozen=True)
class Chart:
    points: list[tuple[float, float, Version]]
    ticks: list[tuple[float, float]]  # each a height and its score
    gate: float | None  # the height of min_quality


def quality_chart(versions: Sequence[Version], min_quality: float | None) -> Chart | None:
    scored = [(min(1, max(0, v.meta.quality_score)), v) for v in versions if v.meta.quality_score is not None]
    if not (scored := scored[-_MOST_POINTS:]):
        return None
    floor = max(0, math.floor(min(*(score for score, _ in scored), min_quality or 1) * 10 - 0.1) / 10)

    def height(score: float) -> float:
        return round(_BOTTOM - (score - floor) / (1 - floor) * (_BOTTOM - _TOP), 1)

    def across(place: int) -> float:
        return round(_LEFT + (_RIGHT - _LEFT) * (place / (len(scored) - 1) if len(scored) > 1 else 0.5), 1)

    points = [(across(place), height(score), version) for place, (score, version) in enumerate(scored)]
    ticks = [(height(score), score) for score in (floor, (floor + 1) / 2, 1)]
    return Chart(points, ticks, height(min_quality) if min_quality else None)
