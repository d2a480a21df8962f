"""Each row's place in its series, counting the points that have no row."""

from collections.abc import Sequence
from dataclasses import dataclass

from seed_assets.datasets.tables import TIMES, Table, alike, is_number, listed
from seed_assets.datasets.widening import type_name
from seed_assets.datasets.workspace import Workspace
from seed_assets.errors import DatasetError
from seed_assets.storage import views
from seed_assets.storage.sql import name, text


@dataclass(frozen=True)
class Timeline:
    series: str  # _series, its _label, and the _unit and _step that it advances by
    points: str  # for each _series and _time: its _slot (1 for the first, one more for each step), and _at
    rows: str  # for each sound row with a time: _id, _series, _slot, _at, its number _n, and the observed values
    kind: str  # the type of the time


def timeline(work: Workspace, table: Table, time: str, by: Sequence[str], fields: Sequence[str]) -> Timeline:
    """`table` has `_id`. `_at` is the real time as a number: what a line between two values is drawn along."""
    kind = table.fields[time].type
    if kind not in TIMES and not is_number(kind):
        raise DatasetError(
            f'`time` names "{time}", which is {type_name(kind)}; give that field the `type` date, datetime or int'
        )
    columns = "".join(f"{name(field)}, " for field in by)
    timed = f"isfinite({table.observed(time)}) AND NOT _suspect"  # a suspect row is as good as absent
    labels = work.table(
        "labels",
        f"""SELECT {columns} row_number() OVER (ORDER BY {columns} _any) AS _series, {views.key_text(by)} AS _label
            FROM (SELECT DISTINCT {columns} true AS _any FROM {table.relation} WHERE {timed})""",
    )
    values = "".join(f", {table.observed(f)} AS {name(f)}" for f in fields)
    placed = f"""(
        SELECT r.*, _series
        FROM (SELECT {columns} _id, {name(time)} AS _time {values} FROM {table.relation} WHERE {timed}) AS r
        JOIN {labels} AS l ON {alike(by, "r", "l", "IS NOT DISTINCT FROM")})"""
    times = work.table("times", f"SELECT *, {_readings(kind)} FROM (SELECT DISTINCT _series, _time FROM {placed})")
    units = work.table("units", f"SELECT _series, {_unit(kind)} AS _unit FROM {times} GROUP BY ALL")
    order = "OVER (PARTITION BY _series ORDER BY _time)"
    spaced = work.table(
        "spaced",
        f"""SELECT _series, _time, _at, _position - lag(_position) {order} AS _distance
            FROM (SELECT _series, _time, _at, {_position(kind)} AS _position
                  FROM {times} JOIN {units} USING (_series))""",
    )
    # The lower quartile is the usual distance even when most points are absent, or a few are off the beat.
    steps = f"SELECT _series, quantile_disc(_distance, 0.25) AS _own FROM {spaced} GROUP BY ALL"
    # A distance that never recurs is no beat: such a series is a sparse one among the others.
    series = work.table(
        "series",
        f"""SELECT _series, _label, _unit, if(_beats > 1, _own, least(_own, _usual)) AS _step
            FROM (SELECT *, quantile_disc(_own, 0.25) FILTER (_beats > 1) OVER (PARTITION BY _unit) AS _usual
                  FROM (SELECT _series, _unit, _own, count_if(round(_distance / _own, 1) = 1) AS _beats
                        FROM {spaced} JOIN ({steps}) USING (_series) JOIN {units} USING (_series) GROUP BY ALL))
            JOIN {labels} USING (_series)""",
    )
    points = work.table(
        "points",
        f"""SELECT _series, _time, _at, (sum(greatest(1, round(_distance / _step))::BIGINT) {order})::BIGINT AS _slot
            FROM {spaced} JOIN {series} USING (_series)""",
    )
    rows = work.table(
        "timeline",
        f"""SELECT _id, _series, _slot, _at, {listed(fields)},
                   row_number() OVER (PARTITION BY _series ORDER BY _slot, hash({listed(fields)})) AS _n
            FROM {placed} AS r JOIN {points} AS p USING (_series, _time)""",
    )
    return Timeline(series, points, rows, kind)


def holes(line: Timeline, dataset: str, runs: str) -> str:
    """`runs` has `field`, `_series`, and the slots `_after` and `_before` between which it has no value."""
    return f"""
        SELECT {text(dataset)} AS dataset, field, _label AS series,
               coalesce(opening._time, {_stepped(line.kind, "earlier._time", "+")}) AS first,
               coalesce(closing._time, {_stepped(line.kind, "later._time", "-")}) AS last,
               _before - _after - 1 AS points
        FROM {runs} AS r JOIN {line.series} AS s ON s._series = r._series
        LEFT JOIN {line.points} AS earlier ON earlier._series = r._series AND earlier._slot = _after
        LEFT JOIN {line.points} AS opening ON opening._series = r._series AND opening._slot = _after + 1
        LEFT JOIN {line.points} AS closing ON closing._series = r._series AND closing._slot = _before - 1
        LEFT JOIN {line.points} AS later ON later._series = r._series AND later._slot = _before
        ORDER BY field, r._series, first"""


def _readings(kind: str) -> str:
    if kind in TIMES:
        return "epoch_us(_time) AS _at, _time::TIMESTAMP AS _clock"
    return f"_time::{'HUGEINT' if kind == 'BIGINT' else kind} AS _at"


def _unit(kind: str) -> str:
    """Months and days differ in length, so a series that keeps to the calendar is counted by the calendar."""
    if kind not in TIMES:
        return "'plain'"
    return """CASE WHEN min(_clock::TIME) <> max(_clock::TIME) OR count(DISTINCT _clock::DATE) <> count(*) THEN 'plain'
                   WHEN bool_and(_clock::DATE = last_day(_clock)) THEN 'month end'
                   WHEN min(day(_clock)) = max(day(_clock)) THEN 'month'
                   ELSE 'day' END"""


def _position(kind: str) -> str:
    if kind not in TIMES:
        return "_at"
    return """CASE _unit WHEN 'plain' THEN _at WHEN 'day' THEN _clock::DATE - DATE '1970-01-01'
                         ELSE 12 * year(_clock) + month(_clock) END"""


def _stepped(kind: str, time: str, sign: str) -> str:
    if kind not in TIMES:
        return f"({time} {sign} _step)::{kind}"
    months = "to_months(_step::INT)"
    return f"""(CASE _unit WHEN 'plain' THEN {time} {sign} to_microseconds(_step)
                           WHEN 'day' THEN {time} {sign} to_days(_step::INT)
                           WHEN 'month' THEN {time} {sign} {months}
                           ELSE {time} + INTERVAL 1 DAY {sign} {months} - INTERVAL 1 DAY END)::{kind}"""
