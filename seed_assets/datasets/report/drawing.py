"""Where the marks of the report's charts go, and how its numbers read."""

import itertools
import math
from collections.abc import Callable, Sequence
from decimal import Decimal
from typing import Any

from seed_assets.datasets.report.trends import round_step

Chart = dict[str, Any]
_LEFT, _RIGHT, _TOP, _BOTTOM = 44, 328, 8, 138  # of the plot, in a picture of 340 by 160
_SUFFIXES = ((1e12, "T"), (1e9, "B"), (1e6, "M"), (1e3, "k"))


def figure(value: float | Decimal | None) -> str:
    """A whole number in full, and any other to about five digits."""
    if value is None:
        return "–"
    if isinstance(value, int):
        return f"{value:,}"
    size = abs(float(value))
    if size and not 1e-4 <= size < 1e18:
        return f"{float(value):.4g}"
    places = 2 if size >= 10 or not size else 3 - math.floor(math.log10(size))
    return f"{value:,.{places}f}".rstrip("0").rstrip(".")


def percent(part: float) -> str:
    """Never 100% for less than all, nor 0% for more than none."""
    shown = min(max(part, 0.001), 0.999) if 0 < part < 1 else part
    return f"{'<' * (0 < part < 0.0005)}{100 * shown:.1f}".removesuffix(".0") + "%"


def histogram(chart: Chart) -> Chart:
    start, width, (low, high) = chart["start"], chart["width"], chart["fences"]
    end = start + width * len(chart["counts"])
    bars = [
        (start + n * width, count, f"{figure(start + n * width)} to under {figure(start + (n + 1) * width)}")
        for n, count in enumerate(chart["counts"])
    ]
    tails = [
        (start - 1.5 * width, chart["below"], f"under {figure(start)}"),
        (end + 0.5 * width, chart["above"], f"{figure(end)} and over"),
    ]
    bars = [bar for bar in (*bars, *tails) if bar[1]]
    x = _scale(min(start, *(at for at, _, _ in bars)), max(end, *(at + width for at, _, _ in bars)), _LEFT, _RIGHT)
    y, levels = _axis(0, max(count for _, count, _ in bars), whole=True)
    return {
        "levels": levels,
        "ticks": [(x(at), label) for at, label in _ticks(start, end, max(width, round_step(end - start, 6)))],
        "median": x(chart["quartiles"][1]),
        "bars": [
            {
                "x": x(at),
                "width": round(max(1, x(at + width) - x(at) - 1), 1),
                "y": (top := min(y(count), _BOTTOM - 1.5)),
                "height": round(_BOTTOM - top, 1),
                "far": at > high or at + width <= low or not start <= at < end,
                "tail": "" if start <= at < end else "less" if at < start else "more",
                "title": f"{label}: {count:,}",
            }
            for at, count, label in bars
        ],
    }


def line(time: Chart, values: Sequence[float | None], trend: Chart | None = None, far: Sequence[str] = ()) -> Chart:
    places, labels = time["places"], time["labels"]
    seen = [(at, value, label) for at, value, label in zip(places, values, labels, strict=True) if value is not None]
    if not seen:
        return {}
    ends = [trend["first"], trend["last"]] if trend and trend["direction"] else []
    heights = [*(value for _, value, _ in seen), *ends]
    counting = all(isinstance(value, int) for value in heights)
    x = _scale(places[0], places[-1], _LEFT + 4, _RIGHT)
    y, levels = _axis(0 if counting else min(heights), max(heights), whole=counting)
    # The line breaks where points are missing, so that it shows nothing that was not measured.
    distances = sorted(b - a for a, b in itertools.pairwise(places))
    reach = 1.6 * distances[len(distances) // 2] if distances else 0
    path = ""
    for before, (at, value, _) in zip([-math.inf, *(at for at, _, _ in seen)], seen, strict=False):
        path += f"L{x(at)} {y(value)}" if at - before <= reach else f"M{x(at)} {y(value)}h0"
    middle = min(range(len(places)), key=lambda n: abs(2 * places[n] - places[0] - places[-1]))
    named = [0, *([middle] if abs(x(places[middle]) - (_LEFT + _RIGHT) / 2) < 25 else []), len(places) - 1]
    return {
        "levels": levels,
        "ticks": [(x(places[n]), labels[n].replace("T", " ")) for n in dict.fromkeys(named)],
        "path": path,
        "trend": f"M{x(seen[0][0])} {y(ends[0])}L{x(seen[-1][0])} {y(ends[1])}" if ends else None,
        "dots": [
            {"x": x(at), "y": y(value), "far": label in far, "title": f"{label}: {figure(value)}"}
            for at, value, label in seen
            if label in far or len(seen) <= 40
        ],
    }


def bars(labels: Sequence[str], values: Sequence[float | None], far: Sequence[str] = ()) -> list[Chart]:
    """Highest first, in per cent of the width, and to the left of zero for what is negative."""
    seen = sorted(((v, label) for label, v in zip(labels, values, strict=True) if v is not None), key=lambda p: -p[0])
    x = _scale(min([0, *(value for value, _ in seen)]), max([0, *(value for value, _ in seen)]), 0, 100)
    return [
        {"label": label, "value": v, "left": x(min(v, 0)), "width": round(abs(x(v) - x(0)), 1), "far": label in far}
        for v, label in seen
    ]


def _scale(low: float, high: float, first: float, last: float) -> Callable[[float], float]:
    return lambda value: round(first + (last - first) * ((value - low) / (high - low) if high > low else 0.5), 1)


def _axis(low: float, high: float, *, whole: bool) -> tuple[Callable[[float], float], list[tuple[float, str]]]:
    step = max(round_step(max(high - low, abs(high) * 1e-9), 4), 1 if whole else 0)
    low, high = math.floor(low / step) * step, math.ceil(high / step) * step
    y = _scale(low, high, _BOTTOM, _TOP)
    return y, [(y(at), label) for at, label in _ticks(low, high, step)]


def _ticks(low: float, high: float, step: float) -> list[tuple[float, str]]:
    size = max(abs(low), abs(high))
    unit, suffix = next(((u, s) for u, s in _SUFFIXES if 1e15 > size >= max(u, 1e4) and step >= u / 100), (1, ""))
    numbers = range(math.ceil(low / step - 1e-9), math.floor(high / step + 1e-9) + 1)
    return [(n * step, f"{n * step / unit:.7g}{suffix}" if n else "0") for n in numbers]
