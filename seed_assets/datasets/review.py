"""What is known of a built table's quality: its counts, the four shares, and the findings behind them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import msgspec

from seed_assets.checks.quality import Shares, rounded, share
from seed_assets.config.dataset import Dataset
from seed_assets.config.secrets import redact
from seed_assets.datasets.inputs import Inputs
from seed_assets.datasets.results import rules_of
from seed_assets.datasets.staleness import Upstream, digest
from seed_assets.datasets.tables import Table, complete, flag, listed
from seed_assets.datasets.workspace import Workspace
from seed_assets.storage import views
from seed_assets.storage.sql import name, text
from seed_assets.storage.status import Counts

_EXAMPLES = 3
_EXAMPLE_LENGTH = 300


@dataclass(frozen=True)
class Review:
    rows: int
    suspect: int
    missing: dict[str, int]  # of the sound rows, by field; a value that was imputed is missing too
    imputed: dict[str, int]
    rules: dict[str, int]
    issues: list[dict[str, Any]]  # counted by origin, field and rule, with examples
    soundness: float
    shares: Shares
    content: str

    @property
    def sound(self) -> int:
        return self.rows - self.suspect


def review(work: Workspace, dataset: Dataset, table: Table, upstream: Upstream, inputs: Inputs) -> Review:
    key = table.find(dataset.key, "key")
    flagged = [field for field, column in table.fields.items() if column.flagged]
    failing = {"key": f"NOT ({complete(key)})", "unique": "_repeated"}
    rules = {
        rule.id: failing.get(rule.id)
        or f"list_contains(list_transform(_findings, lambda f: f.rule), {text(redact(rule.rule))})"
        for rule in rules_of(dataset)
    }
    rows, suspect, hashed, *counted = work.row(f"""
        SELECT count(*), count_if(_suspect), sum(hash(hash({listed([*table.shown, "_suspect", "_issues"])}))),
               {_counts([f"NOT _suspect AND {table.observed(field)} IS NULL" for field in table.fields])},
               {_counts([name(flag(field)) for field in flagged])}, {_counts(list(rules.values()))}
        FROM {table.relation}""")
    suspect = suspect or 0
    missing, imputed, failed = map(_labelled, (list(table.fields), flagged, list(rules)), counted)
    parts = [part for input in (*inputs.sources.values(), *inputs.datasets.values()) for part in input.issues]
    issues = _issues(work, views.union([*parts, views.dataset_issues(dataset.name, table.relation, key)]))

    needed = [field for field, column in table.fields.items() if not column.optional]
    soundness = min(share(suspect, rows), _soundness_of_inputs(dataset, upstream))
    statuses = {id: status for id, status in upstream.sources.items() if status}
    values = sum(_rows_of(upstream, id) * len(inputs.sources[id].table.fields) for id in statuses)
    shares = (
        share(sum(missing[field] for field in needed), (rows - suspect) * len(needed)) if rows else 0.0,
        soundness * share(sum(issue["count"] for issue in issues if issue["rule"] == "type"), values),
        share(sum(s.repeats for s in statuses.values()), sum(s.stored.records for s in statuses.values())),
        sum(upstream.freshness.values()) / len(upstream.freshness) if upstream.freshness else 1.0,
    )
    content = digest(table.shown, [column.type for column in table.fields.values()], rows, str(hashed))
    failed = {rule: count for rule, count in failed.items() if count}
    return Review(rows, suspect, missing, imputed, failed, issues, soundness, Shares(*map(rounded, shares)), content)


def accounts(upstream: Upstream) -> list[dict[str, Any]]:
    """What became of each source's records."""
    found = []
    for id, status in upstream.sources.items():
        stored = status.stored if status else Counts()
        found.append(
            {"source": id, "status": status.status if status else "not run", "records": stored.records}
            | msgspec.structs.asdict(stored)
            | {
                "error": status and status.error and redact(status.error),
                "failed_partitions": status.failed_partitions if status else (),
                "collected_from": status and status.collected_from,
                "collected_to": status and status.collected_to,
                "warnings": [redact(warning) for warning in status.warnings] if status else [],
            }
        )
    return found


def _counts(conditions: Sequence[str]) -> str:
    return f"[{', '.join(f'count_if({condition})' for condition in conditions)}]"


def _labelled(labels: Sequence[str], counts: Sequence[int | None]) -> dict[str, int]:
    return {label: count or 0 for label, count in zip(labels, counts, strict=True)}


def _issues(work: Workspace, issues: str) -> list[dict[str, Any]]:
    example = ", ".join(f"'{part}': left({part}, {_EXAMPLE_LENGTH})" for part in ("key", "value", "message"))
    return work.records(f"""
        SELECT source, dataset, field, rule, count(*) AS count, min({{{example}}}, {_EXAMPLES}) AS examples
        FROM ({issues}) GROUP BY ALL ORDER BY count DESC, source, dataset, field, rule""")


def _rows_of(upstream: Upstream, source: str) -> int:
    status = upstream.sources[source]
    return status.stored.sound + status.stored.suspect if status else 0


def _soundness_of_inputs(dataset: Dataset, upstream: Upstream) -> float:
    """Suspect rows that a query or a join left out count against the dataset all the same."""
    statuses = [status for id in dataset.source_inputs if (status := upstream.sources[id])]
    results = [result for input in dataset.dataset_inputs if (result := upstream.datasets[input])]
    return share(
        sum(status.stored.suspect for status in statuses) + sum(r.rows * (1 - r.soundness) for r in results),
        sum(_rows_of(upstream, id) for id in dataset.source_inputs) + sum(result.rows for result in results),
    )
