"""What a source's table holds: its counts, its digest, and how its rows fare by each rule."""

import hashlib
from collections import Counter
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from datetime import datetime

import polars as pl

from seed_assets.checks.rules import rules_of, unique_rule
from seed_assets.cleaning.duplicates import compared_fields
from seed_assets.config.secrets import redact
from seed_assets.config.source import Source
from seed_assets.sources.results import RuleResult
from seed_assets.sources.table.verdicts import CONFLICT, DUPLICATE, SUPERSEDED
from seed_assets.storage.status import Counts

EXAMPLES = 5

_VERDICT = pl.col("_verdict")
_VISIBLE = _VERDICT < DUPLICATE
_SUSPECT = pl.col("_invalid") | (_VERDICT == CONFLICT)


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


def summarise(
    judged: pl.LazyFrame, source: Source, types: Mapping[str, str], fresh: Collection[int], repeats: Counter[int]
) -> Written:
    """`judged` has every row that was considered, with its `_verdict`."""
    schema = judged.collect_schema()
    values = [_canonical(name, schema[name]) for name in compared_fields(source, schema)]
    digest = pl.struct(*values, "_findings", "_invalid", "_verdict").hash().hash()
    by_walk = judged.group_by("_walk").agg(
        sound=(_VISIBLE & ~_SUSPECT).sum(),
        suspect=(_VISIBLE & _SUSPECT).sum(),
        duplicates=(_VERDICT == DUPLICATE).sum(),
        superseded=(_VERDICT == SUPERSEDED).sum(),
    )
    totals = judged.filter(_VISIBLE).select(
        *(pl.col(name).count() for name in types),
        _rows=pl.len(),
        # A sum does not depend on the order of the rows.
        _digest=digest.cast(pl.Int128).sum(),
        _from=pl.col("_fetched_at").min(),
        _to=pl.col("_fetched_at").max(),
        _noted=pl.col("_findings").count(),
        _conflicts=(_VERDICT == CONFLICT).sum(),
    )
    walks, total = by_walk.collect(engine="streaming"), totals.collect(engine="streaming").row(0, named=True)
    counts = dict.fromkeys(fresh, Counts())
    for walk, sound, suspect, copies, superseded in walks.iter_rows():
        if walk in fresh or sound or suspect or copies:
            counts[walk] = Counts(sound, suspect, copies + (superseded if walk in fresh else 0))
    rules = _rule_results(judged, source) if total["_noted"] else {}
    if total["_conflicts"]:
        rules[unique_rule(source).id] = RuleResult(total["_conflicts"], _shared_keys(judged, source))
    return Written(
        counts=counts,
        repeats={walk: repeats[walk] for walk in counts},
        rows=total["_rows"],
        content=hashlib.sha256(repr((list(types.items()), total["_rows"], total["_digest"])).encode()).hexdigest(),
        collected_from=total["_from"],
        collected_to=total["_to"],
        filled={name: total[name] for name in types},
        rules=rules,
    )


def _canonical(name: str, dtype: pl.DataType) -> pl.Expr:
    """A decimal's scale follows from rows that may since have gone, so its padding is no part of the content."""

    def unpadded(value: pl.Expr) -> pl.Expr:
        text = value.cast(pl.String)
        return pl.when(text.str.contains(".", literal=True)).then(text.str.strip_chars_end("0")).otherwise(text + ".")

    if isinstance(dtype, pl.List) and dtype.inner.is_decimal():
        return pl.col(name).list.eval(unpadded(pl.element()))
    return unpadded(pl.col(name)).alias(name) if dtype.is_decimal() else pl.col(name)


def _rule_results(judged: pl.LazyFrame, source: Source) -> dict[str, RuleResult]:
    rules = rules_of(source)
    failed: Counter[str] = Counter()
    examples: dict[str, list[str]] = {rule.id: [] for rule in rules}
    noted = judged.filter(_VISIBLE, pl.col("_findings").is_not_null()).select("_findings")
    for batch in noted.collect_batches(chunk_size=100_000, engine="streaming"):
        findings = batch.with_row_index("row").explode("_findings").unnest("_findings")
        for rule in rules:
            own = findings.filter(rule=redact(rule.rule), **({} if rule.field is None else {"field": rule.field}))
            failed[rule.id] += own["row"].n_unique()
            examples[rule.id] += own["message"].head(20 * EXAMPLES).to_list()[: 20 * EXAMPLES - len(examples[rule.id])]
    return {id: RuleResult(n, tuple(dict.fromkeys(examples[id]))[:EXAMPLES]) for id, n in failed.items() if n}


def _shared_keys(judged: pl.LazyFrame, source: Source) -> tuple[str, ...]:
    keys = judged.filter(_VERDICT == CONFLICT).select(*dict.fromkeys(source.key)).head(20 * EXAMPLES)
    return tuple(
        f"different rows share the key {', '.join(f'{name} = {value}' for name, value in key.items())}"
        for key in keys.collect(engine="streaming").unique(maintain_order=True).head(EXAMPLES).iter_rows(named=True)
    )
