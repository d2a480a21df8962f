"""What a source's table holds: its counts, its digest, and how its rows fare by each rule."""

import hashlib
from collections import Counter, defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime

import polars as pl

from seed_assets.checks.rules import TYPES, rules_of, unique_rule
from seed_assets.cleaning.duplicates import Schema, compared_fields
from seed_assets.config.secrets import redact
from seed_assets.config.source import Source
from seed_assets.sources.results import RuleResult
from seed_assets.sources.table.verdicts import CONFLICT, DUPLICATE, SUPERSEDED
from seed_assets.storage.status import Counts

EXAMPLES = 5
_CANDIDATES = 20 * EXAMPLES  # the first messages, among which different ones are sought


@dataclass(frozen=True)
class Written:
    counts: dict[int, Counts]  # by walk: those that are fresh or still in the table
    repeats: dict[int, int]  # by walk: the records that repeat a key within it
    rows: int  # that users see
    content: str
    collected_from: datetime | None
    collected_to: datetime | None
    filled: dict[str, int]
    rules: dict[str, RuleResult]  # by `Rule.id`; a rule that no row fails is left out


@dataclass(frozen=True)
class _Part:
    """The figures of one stretch of rows."""

    start: int
    walks: list[tuple[int, int, bool, int]]  # a walk, a verdict, whether invalid, and how many rows are so
    filled: tuple[int, ...]
    digest: int
    times: list[datetime]
    failures: list[tuple[str | None, str, int, list[str]]]  # a field, a rule, how many rows fail it, some messages
    shared_keys: list[str]


class Summary:
    def __init__(self, source: Source, types: Mapping[str, str], fields: Schema) -> None:
        self._source, self._types = source, types
        compared = compared_fields(source, fields)
        self._digested = [*compared, "_invalid", "_verdict"]
        self._decimals = [value for name in compared if (value := _canonical(name, fields[name])) is not None]
        self._parts: list[_Part] = []

    def add(self, start: int, judged: pl.DataFrame) -> None:
        """Takes the rows from `start` on, each with its `_verdict`, from any thread and in any order."""
        rows = judged.drop("_partition", "_page", "_record", "_url").filter(judged["_verdict"] < DUPLICATE)
        noted = rows["_findings"].is_not_null().arg_true()
        findings = rows["_findings"].gather(noted)
        part = _Part(
            start=start,
            walks=judged.group_by("_walk", "_verdict", "_invalid").len().rows(),
            filled=tuple(rows[name].count() for name in self._types),
            digest=_digest(rows[self._digested].with_columns_seq(self._decimals), noted, findings),
            times=[
                time for time in (rows["_fetched_at"].min(), rows["_fetched_at"].max()) if isinstance(time, datetime)
            ],
            failures=_failures(findings) if len(findings) else [],
            shared_keys=_shared_keys(self._source, rows),
        )
        self._parts.append(part)

    def written(self, fresh: Collection[int], repeats: Counter[int]) -> Written:
        parts = sorted(self._parts, key=lambda part: part.start)
        counts, conflicts = dict.fromkeys(fresh, Counts()), 0
        for walk, verdict, invalid, rows in (group for part in parts for group in part.walks):
            if verdict != SUPERSEDED or walk in fresh:
                fate = (
                    "duplicates" if verdict >= DUPLICATE else "suspect" if invalid or verdict == CONFLICT else "sound"
                )
                counts[walk] = counts.get(walk, Counts()) + Counts(**{fate: rows})
                conflicts += rows * (verdict == CONFLICT)
        rules = _rule_results(self._source, parts)
        if conflicts:
            rules[unique_rule(self._source).id] = _result(conflicts, [key for p in parts for key in p.shared_keys])
        rows = sum(count.sound + count.suspect for count in counts.values())
        # A sum does not depend on the order of the rows.
        content = list(self._types.items()), rows, sum(part.digest for part in parts)
        times = [time for part in parts for time in part.times]
        return Written(
            counts=counts,
            repeats={walk: repeats[walk] for walk in counts},
            rows=rows,
            content=hashlib.sha256(repr(content).encode()).hexdigest(),
            collected_from=min(times, default=None),
            collected_to=max(times, default=None),
            filled={name: sum(part.filled[n] for part in parts) for n, name in enumerate(self._types)},
            rules=rules,
        )


def _digest(values: pl.DataFrame, noted: pl.Series, findings: pl.Series) -> int:
    hashes = values.hash_rows()
    # Apart, as a nested column costs more to hash than all the others, even where it is null.
    with_findings = pl.DataFrame([hashes.gather(noted), findings]).hash_rows()
    return int(hashes.append(with_findings).hash().cast(pl.Int128).sum())


def _canonical(name: str, dtype: pl.DataType) -> pl.Expr | None:
    """A decimal's scale follows from rows that may since have gone, so its padding is no part of the content."""

    def unpadded(value: pl.Expr) -> pl.Expr:
        text = value.cast(pl.String)
        return pl.when(text.str.contains(".", literal=True)).then(text.str.strip_chars_end("0")).otherwise(text + ".")

    if isinstance(dtype, pl.List) and dtype.inner.is_decimal():
        return pl.col(name).list.eval(unpadded(pl.element()))
    return unpadded(pl.col(name)).alias(name) if dtype.is_decimal() else None


def _failures(findings: pl.Series) -> list[tuple[str | None, str, int, list[str]]]:
    each = findings.to_frame().with_row_index("row").explode("_findings").unnest("_findings")
    by_rule = each.group_by(pl.when(pl.col("rule") != TYPES.rule).then("field"), "rule")
    return by_rule.agg(pl.col("row").n_unique(), pl.col("message").head(_CANDIDATES)).rows()


def _rule_results(source: Source, parts: Sequence[_Part]) -> dict[str, RuleResult]:
    failed: Counter[tuple[str | None, str]] = Counter()
    messages: dict[tuple[str | None, str], list[str]] = defaultdict(list)
    for field, name, rows, some in (failure for part in parts for failure in part.failures):
        failed[field, name] += rows
        messages[field, name] += some
    keys = {rule.id: (rule.field, redact(rule.rule)) for rule in rules_of(source)}
    return {id: _result(failed[key], messages[key]) for id, key in keys.items() if failed[key]}


def _result(rows: int, messages: Sequence[str]) -> RuleResult:
    return RuleResult(rows, tuple(dict.fromkeys(messages[:_CANDIDATES]))[:EXAMPLES])


def _shared_keys(source: Source, rows: pl.DataFrame) -> list[str]:
    places = (rows["_verdict"] == CONFLICT).arg_true().head(_CANDIDATES)
    if places.is_empty():
        return []
    return [
        f"different rows share the key {', '.join(f'{name} = {value}' for name, value in key.items())}"
        for key in rows.select(*dict.fromkeys(source.key))[places].iter_rows(named=True)
    ]
