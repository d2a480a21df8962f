"""The data of the report's charts: distributions, time and groups, from observed and sound values alone."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

from seed_assets.datasets.assembling import Assembly
from seed_assets.datasets.report.trends import fences, outlying, round_step, spikes, trend
from seed_assets.datasets.summarising import Summary
from seed_assets.datasets.tables import TIMES, is_number, listed
from seed_assets.datasets.workspace import Workspace
from seed_assets.storage import views
from seed_assets.storage.sql import name

_FIELDS = 12
_BINS = 30
_POINTS = 200
_GROUPS = 15
_TEXT_FIELDS, _TEXT_VALUES, _DISTINCT = 6, 8, 300
_LARGEST = 1e60  # the squares of sums of squares must fit a float
_PERIODS = {
    "second": (1, "%Y-%m-%dT%H:%M:%S"),
    "minute": (60, "%Y-%m-%dT%H:%M"),
    "hour": (3600, "%Y-%m-%dT%H:%M"),
    "day": (86_400, "%Y-%m-%d"),
    "week": (604_800, "%Y-%m-%d"),
    "month": (2_629_800, "%Y-%m"),
    "year": (31_557_600, "%Y"),
}


def chart_data(work: Workspace, built: Assembly, summary: Summary) -> dict[str, Any]:
    table = built.table
    time = built.time or next((field for field in built.key if table.fields[field].type in TIMES), None)
    overall = work.records(f"""
        SELECT field, min, max, stddev, _quartiles AS quartiles FROM {summary.relation}
        WHERE scope = 'all' AND (greatest(-min, max) BETWEEN {1 / _LARGEST} AND {_LARGEST} OR min = 0 AND max = 0)""")
    overall = [figures for figures in overall if figures["field"] not in (time, *built.groups)][:_FIELDS]
    fields = {figures["field"]: _least_notable(figures) for figures in overall}
    return {
        "distributions": _distributions(work, built, overall),
        "time": _over_time(work, built, time, fields) if time else None,
        "groups": _by_group(work, built, fields) if built.groups else None,
        "values": _common_values(work, built, time),
    }


def _least_notable(figures: Mapping[str, Any]) -> float:
    """The least difference between two means of a field that is worth pointing out."""
    lower, middle, upper = figures["quartiles"]
    return float(max((upper - lower or figures["stddev"] or 0) / 5, abs(middle) * 1e-9))


def _sound(built: Assembly) -> str:
    return f"(FROM {built.table.relation} WHERE NOT _suspect)"


def _number(built: Assembly, field: str) -> str:
    return f"{built.table.observed(field)}::DOUBLE"


def _distributions(work: Workspace, built: Assembly, overall: Sequence[dict[str, Any]]) -> dict[str, Any]:
    charts, measures = {}, []
    for figures in overall:
        field, least, most, (lower, _, upper) = figures["field"], figures["min"], figures["max"], figures["quartiles"]
        # The bins leave out the far tails, or one wild value would squeeze all the others into one bar.
        low, high = fences(lower, upper, reach=4) if lower < upper else (least, most)
        low, high = max(low, least), min(high, most)
        width = max(round_step(high - low, _BINS), 1 if built.table.fields[field].type == "BIGINT" else 0)
        start = math.floor(low / width) * width
        bins = max(1, math.floor((high - start) / width + 1e-9) + 1)
        limits = fences(lower, upper) if lower < upper else (least, most)
        charts[field] = {"start": start, "width": width, "counts": [0] * bins, "quartiles": figures["quartiles"]}
        charts[field] |= {"fences": limits, "min": least, "max": most}
        value, where = _number(built, field), views.key_text(built.key)
        place = f"least({bins}, greatest(-1, floor(({value} - {start:.17e}) / {width:.17e} + 1e-9)))::INT"
        measures.append(f"""{{
            'bins': histogram(CASE WHEN {value} IS NOT NULL THEN {place} END),
            'outliers': count_if({value} NOT BETWEEN {limits[0]:.17e} AND {limits[1]:.17e}),
            'min_at': min(CASE WHEN {value} = {least:.17e} AND {least < limits[0]} THEN {where} END),
            'max_at': min(CASE WHEN {value} = {most:.17e} AND {most > limits[1]} THEN {where} END)}}""")
    measured = work.row(f"SELECT {', '.join(measures)} FROM {_sound(built)}") if measures else ()
    for chart, found in zip(charts.values(), measured, strict=True):
        counts, size = found.pop("bins"), len(chart["counts"])
        chart |= found | {"below": counts.get(-1, 0), "above": counts.get(size, 0)}
        chart["counts"] = [counts.get(n, 0) for n in range(size)]
    return charts


def _over_time(work: Workspace, built: Assembly, time: str, fields: Mapping[str, float]) -> dict[str, Any] | None:
    kind = built.table.fields[time].type
    if kind not in TIMES and not is_number(kind):
        return None
    reading = "epoch({}::TIMESTAMP)" if kind in TIMES else "{}::DOUBLE"
    rows = f"(FROM {_sound(built)} WHERE isfinite({name(time)}))"
    first, last = work.row(
        f"SELECT {', '.join(reading.format(f'{end}({name(time)})') for end in ('min', 'max'))} FROM {rows}"
    )
    if first == last:
        return None
    if kind in TIMES:
        periods = [period for period, (seconds, _) in _PERIODS.items() if kind != "DATE" or seconds >= 86_400]
        period = next((each for each in periods if (last - first) / _PERIODS[each][0] <= _POINTS), "year")
        bucket = f"date_trunc('{period}', {name(time)}::TIMESTAMP)"
        place, label = "epoch(_bucket)", f"strftime(_bucket, '{_PERIODS[period][1]}')"
    else:
        width = max(round_step(last - first, _POINTS), 1 if kind == "BIGINT" else 0)
        period, bucket = f"{width:g}", f"floor({name(time)} / {width:.17e} + 1e-9) * {width:.17e}"
        place, label = "_bucket", "format('{:.15g}', _bucket)"
    points = work.rows(f"""
        SELECT {place}, {label}, _rows, _means
        FROM (SELECT {bucket} AS _bucket, count(*) AS _rows, {_means(built, fields)} AS _means FROM {rows} GROUP BY 1)
        ORDER BY 1""")
    series = {}
    for number, (field, least) in enumerate(fields.items()):
        seen = [(at, shown, means[number]) for at, shown, _, means in points if means[number] is not None]
        values = [mean for _, _, mean in seen]
        series[field] = {
            "mean": [means[number] for *_, means in points],
            "trend": trend([at for at, _, _ in seen], values, least),
            "outliers": [shown for (_, shown, _), far in zip(seen, spikes(values, least), strict=True) if far],
        }
    places, labels, counts, _ = zip(*points, strict=True)
    return {"field": time, "period": period, "labels": labels, "places": places, "rows": counts, "fields": series}


def _by_group(work: Workspace, built: Assembly, fields: Mapping[str, float]) -> dict[str, Any] | None:
    groups = work.rows(f"""
        SELECT {views.key_text(built.groups)}, count(*), count(*) OVER (), {_means(built, fields)}
        FROM {_sound(built)} GROUP BY {listed(built.groups)} ORDER BY 2 DESC, 1 LIMIT {_GROUPS}""")
    if not groups:
        return None
    series = {}
    for number, (field, least) in enumerate(fields.items()):
        seen = [(label, means[number]) for label, *_, means in groups if means[number] is not None]
        far = outlying([mean for _, mean in seen], least)
        series[field] = {
            "mean": [means[number] for *_, means in groups],
            "outliers": [label for (label, _), is_far in zip(seen, far, strict=True) if is_far],
        }
    labels, counts, totals, _ = zip(*groups, strict=True)
    return {"by": built.groups, "count": totals[0], "labels": labels, "rows": counts, "fields": series}


def _common_values(work: Workspace, built: Assembly, time: str | None) -> dict[str, Any]:
    """For the text fields that hold categories rather than names or prose."""
    table, others = built.table, (time, *built.groups, *(built.key if len(built.key) == 1 else ()))
    texts = [f for f, c in table.fields.items() if c.type in ("VARCHAR", "BOOLEAN") and not c.structured]
    if not (texts := [field for field in texts if field not in others][: 4 * _TEXT_FIELDS]):
        return {}
    sample = f"(FROM {_sound(built)} LIMIT {20 * _DISTINCT})"
    rows, *distinct = work.row(
        f"SELECT count(*), {', '.join(f'count(DISTINCT {name(f)})' for f in texts)} FROM {sample}"
    )
    few = [
        field for field, n in zip(texts, distinct, strict=True) if 0 < n <= min(_DISTINCT, max(_TEXT_VALUES, rows / 2))
    ]
    charts = {}
    for field in few[:_TEXT_FIELDS]:
        value = table.observed(field)
        found = work.rows(f"""
            SELECT left({value}::VARCHAR, 200), count(*), count(*) OVER () FROM {_sound(built)}
            WHERE {value} IS NOT NULL GROUP BY {value} ORDER BY 2 DESC, 1 LIMIT {_TEXT_VALUES}""")
        if found:
            labels, counts, totals = zip(*found, strict=True)
            charts[field] = {"count": totals[0], "labels": labels, "rows": counts}
    return charts


def _means(built: Assembly, fields: Mapping[str, float]) -> str:
    return f"[{', '.join(f'favg({_number(built, field)})' for field in fields)}]"
