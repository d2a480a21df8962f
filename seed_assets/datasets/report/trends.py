"""Trends and outliers among the few points of a chart, and round numbers for its axes."""

import itertools
import math
import statistics
from collections.abc import Sequence
from typing import Any

_NEIGHBOURS = 3  # on each side


def fences(lower: float, upper: float, reach: float = 1.5) -> tuple[float, float]:
    """Tukey's, from the two quartiles."""
    return lower - reach * (upper - lower), upper + reach * (upper - lower)


def outlying(values: Sequence[float], least: float, reach: float = 1.5) -> list[bool]:
    """However alike the others are, a value within `least` of their middle is no outlier."""
    if len(values) < 5:
        return [False] * len(values)
    lower, middle, upper = statistics.quantiles(values, method="inclusive")
    low, high = fences(lower, upper, reach)
    return [not low <= value <= high and abs(value - middle) > least for value in values]


def spikes(values: Sequence[float], least: float) -> list[bool]:
    """The points that are far from their neighbours, so that a season's peak is none."""
    if len(values) <= 2 * _NEIGHBOURS:
        return [False] * len(values)
    drift = statistics.median(b - a for a, b in itertools.pairwise(values))
    level = [value - drift * n for n, value in enumerate(values)]
    near = (level[max(0, n - _NEIGHBOURS) : n] + level[n + 1 : n + 1 + _NEIGHBOURS] for n in range(len(level)))
    return outlying([value - statistics.median(others) for value, others in zip(level, near, strict=True)], least, 3)


def trend(places: Sequence[float], values: Sequence[float], least: float) -> dict[str, Any] | None:
    """The least-squares line, by its two ends. It has a direction only if it explains the points well enough."""
    if len(values) < 4 or max(values) - min(values) <= least:
        return None
    slope, intercept = statistics.linear_regression(places, values)
    explained = min(1.0, statistics.correlation(places, values) ** 2)
    clear = explained >= 0.2 and explained * (len(values) - 2) >= 9 * (1 - explained)
    return {
        "first": intercept + slope * places[0],
        "last": intercept + slope * places[-1],
        "r_squared": explained,
        "direction": ("rising" if slope > 0 else "falling") if clear else None,
    }


def round_step(span: float, parts: int) -> float:
    """1, 2 or 5 times a power of ten that cuts the span into at most so many parts."""
    if span <= 0:
        return 1.0
    power = 10.0 ** math.floor(math.log10(span / parts))
    return next(factor * power for factor in (1, 2, 5, 10) if factor * power * parts >= span * (1 - 1e-9))
