"""The head of `result_….json`, which is also all that the report shows."""

from dataclasses import asdict
from decimal import Decimal
from typing import Any

import msgspec

from seed_assets.config.dataset import Dataset
from seed_assets.datasets.assembling import Assembly
from seed_assets.datasets.outputs import portable
from seed_assets.datasets.report.charts import chart_data
from seed_assets.datasets.results import DatasetResult
from seed_assets.datasets.review import Review, accounts
from seed_assets.datasets.staleness import Upstream
from seed_assets.datasets.summarising import EXACT, Summary
from seed_assets.datasets.tables import flag
from seed_assets.datasets.widening import type_name
from seed_assets.datasets.workspace import Workspace
from seed_assets.storage import views
from seed_assets.storage.sql import name, text

_SUMMARY_ROWS = 10_000
_HOLES = 1_000
_IMPUTATIONS, _IMPUTED_FIELDS = 500, 25
_DECODER = msgspec.json.Decoder(dict[str, Any], float_hook=Decimal)


def describe(
    work: Workspace,
    dataset: Dataset,
    built: Assembly,
    found: Review,
    summary: Summary,
    upstream: Upstream,
    result: DatasetResult,
    last: DatasetResult,
) -> dict[str, Any]:
    previous = {"generated_at": last.generated_at, "rows": last.rows, "score": last.quality, **last.shares}
    sources = accounts(upstream)
    quality = {
        "score": result.quality,
        **result.shares,
        "status": result.status,
        "reason": result.error,
        "previous": previous if last.generated_at else None,
        "rows": found.rows,
        "suspect": found.suspect,
        "imputed": result.imputed,
        "hole_count": result.holes,
        "sources": sources,
        "issues": found.issues,
        "unmatched_keys": [asdict(unmatched) for unmatched in built.unmatched],
        "imputations": _imputations(work, built, found),
        "holes": _holes(work, built.holes) if built.holes else [],
    }
    fields = [
        {"name": field, "type": type_name(column.type), "unit": column.unit, "description": column.description}
        | {"key": field in built.key, "optional": column.optional}
        | {"missing": found.missing[field], "imputed": found.imputed.get(field, 0)}
        for field, column in built.table.fields.items()
    ]
    statistics = {
        "fields": fields,
        "group_by": list(summary.groups),
        "summary": _summary(work, summary),
        "summary_rows": work.row(f"SELECT count(*) FROM {summary.relation}")[0],
    }
    return {
        "quality": quality,
        "unavailable_sources": list(upstream.unavailable),
        "statistics": statistics | chart_data(work, built, summary),
    }


def _summary(work: Workspace, summary: Summary) -> list[dict[str, Any]]:
    kinds = {"scope": "VARCHAR", **summary.groups, "field": "VARCHAR", **views.FIGURES}
    values = {column: portable(name(column), kind) for column, kind in kinds.items()}
    values |= {figure: f"CASE WHEN isfinite({figure}::DOUBLE) THEN _{figure} END" for figure in EXACT}
    rows = _as_json(work, values, f"{summary.relation} LIMIT {_SUMMARY_ROWS}")
    return [row | {figure: row[figure] and Decimal(row[figure]) for figure in EXACT} for row in rows]


def _imputations(work: Workspace, built: Assembly, found: Review) -> list[dict[str, Any]]:
    """All, or if they are too many the first of each field; the records flag them all."""
    table, fields = built.table, [field for field, count in found.imputed.items() if count][:_IMPUTED_FIELDS]
    where = built.key or [*built.groups, *([built.time] if built.time else [])]
    key = views.key_text(where) if where else "'row ' || (file_row_number + 1)"
    most = _IMPUTATIONS // len(fields) if sum(found.imputed.values()) > _IMPUTATIONS else _IMPUTATIONS
    return [
        fill
        for field in fields
        for fill in _as_json(
            work,
            {"field": text(field), "key": key, "value": portable(name(field), table.fields[field].type)},
            f"{table.relation} WHERE {name(flag(field))} LIMIT {most}",
        )
    ]


def _holes(work: Workspace, holes: str) -> list[dict[str, Any]]:
    values = {column: portable(name(column), kind) for column, kind in work.types(holes).items() if column != "dataset"}
    return _as_json(work, values, f"{holes} ORDER BY points DESC, field, series, first LIMIT {_HOLES}")


def _as_json(work: Workspace, values: dict[str, str], rows: str) -> list[dict[str, Any]]:
    """By way of JSON text, in which a number of any type keeps its digits."""
    pairs = ", ".join(f"{text(column)}: {value}" for column, value in values.items())
    return [_DECODER.decode(row) for (row,) in work.rows(f"SELECT to_json({{{pairs}}}) FROM {rows}")]
