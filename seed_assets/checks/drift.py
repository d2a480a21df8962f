"""Notices a source that has changed under its rules: fields that are gone or have emptied, and new ones."""

from collections import Counter
from collections.abc import Collection
from math import exp, lgamma, sqrt

import msgspec

from seed_assets.config.mistakes import nearest
from seed_assets.config.rule import Field
from seed_assets.config.source import Source

# The share of filled rows must fall by more than this, so it was above a half and is now below it.
FALL = 0.5
# An hourly source with ten fields that pass the other tests by luck would wait over a month for a false alarm.
CHANCE = 1e-4
# Records that arrive together resemble each other, so a handful proves nothing, however long the history.
FEWEST_RECORDS = 10
ALWAYS = 0.99

_GONE = "Correct its `selector`, or set `optional: true` if the field may be absent"
_EMPTIED = "The stored rows are kept. The source may have changed"
_NEW, _SWING = "new field", "the number of records"


class Fill(msgspec.Struct, frozen=True):
    """One walk, or the sum of several: the fields that any record has, and how many rows have a value for each."""

    records: int = 0
    present: frozenset[str] = frozenset()
    filled: dict[str, int] = {}

    def __add__(self, other: "Fill") -> "Fill":
        filled = Counter(self.filled)
        filled.update(other.filled)
        return Fill(self.records + other.records, self.present | other.present, dict(filled))

    def share(self, name: str) -> float:
        return self.filled.get(name, 0) / self.records


def missing_fields(source: Source, run: Fill, seen: Collection[str]) -> str | None:
    """The error for declared fields that none of the records has. `seen` holds the names that the records do have."""
    missing = [field for field in source.fields if _is_expected(field) and field.name not in run.present]
    if not run.records or not missing:
        return None
    taken = {selector for field in source.fields if field.name in run.present for selector in field.selectors}
    spare = [name for name in seen if name not in taken]
    records = "the one record does not have" if run.records == 1 else f"none of the {run.records:,} records has"
    faults = []
    for field in missing:
        close = nearest(field.selectors[0], spare)
        faults.append(f"{records} {_label(field)}" + (f'; did you mean "{close}"?' if close else "."))
    return " ".join([*faults, _GONE])


def drifted(source: Source, before: Fill, walk: Fill, same_partition: bool = True) -> str | None:
    """The error for fields that were filled and have come back mostly empty.

    `before` is the stored walk of the same partition or, with `same_partition=False`, the whole stored table.
    """
    if not before.records or walk.records < FEWEST_RECORDS:
        return None
    watched = [field for field in source.fields or [Field(name=name) for name in before.filled] if _is_expected(field)]
    faults = [
        f"{_label(field)} was filled in {before.share(field.name):.0%} of {before.records:,} stored rows, "
        f"but is in {walk.share(field.name):.0%} of the {walk.records:,} new ones"
        for field in watched
        if _emptied(field.name, before, walk) and (same_partition or _is_no_gap(source, field.name, before, walk))
    ]
    if not faults:
        return None
    if source.fields:
        remedy = "correct the field's `selector` or `type`, or accept the gap with `optional: true` on the field"
    else:
        remedy = "to accept that, list the fields under `parse_rule.fields`, with `optional: true` on this one"
    return f"{'; '.join(faults)}. {_EMPTIED}: {remedy}"


def notices(before: Fill, after: Fill) -> list[str]:
    """Changes that are worth a warning and stop nothing."""
    if not before.records:
        return []
    found = []
    if new := sorted(after.present - before.present):
        found.append(f"{_NEW}{'s' if len(new) > 1 else ''}: {', '.join(new)}")
    fewer, more = sorted((before.records, after.records))
    # Two counts drawn at one steady rate differ by about the square root of their sum.
    if more >= 2 * fewer and more - fewer > 3 * sqrt(more + fewer):
        way = "rose" if after.records > before.records else "fell"
        found.append(f"{_SWING} {way} from {before.records:,} to {after.records:,}")
    return found


def is_drift(error: str) -> bool:
    return _GONE in error or _EMPTIED in error


def is_notice(warning: str) -> bool:
    return warning.startswith((_NEW, _SWING))


def _is_expected(field: Field) -> bool:
    from_origin = field.selectors[0] in ("_url", "_fetched_at")
    return field.is_extracted and not from_origin and not field.optional and field.default is None


def _label(field: Field) -> str:
    selectors = f" (selector {' or '.join(field.selector)})" if field.selector not in ((), (field.name,)) else ""
    return f'the field "{field.name}"{selectors}'


def _emptied(name: str, before: Fill, walk: Fill) -> bool:
    return before.share(name) - walk.share(name) > FALL and _chance(name, before, walk) < CHANCE


def _is_no_gap(source: Source, name: str, before: Fill, walk: Fill) -> bool:
    """Other rows than the stored ones may truly lack values, as on a day when a sensor was down.

    So the field must be gone from the records altogether, or else its nulls are unheard of and would overwrite values.
    """
    dated = source.partition is not None and source.partition.by is not None
    return name not in walk.present or (source.merges and not dated and before.share(name) >= ALWAYS)


def _chance(name: str, before: Fill, walk: Fill) -> float:
    """Fisher's exact test: the chance of so few values in the walk, had the values been dealt to rows at random."""
    now = walk.filled.get(name, 0)
    rows, values = before.records + walk.records, before.filled.get(name, 0) + now
    # After so steep a fall each term is under a ninth of the one above it, so the first few are the whole sum.
    counts = range(max(0, now - 20, values - before.records), now + 1)
    deals = _log_ways(rows, values)
    return sum(exp(_log_ways(walk.records, n) + _log_ways(before.records, values - n) - deals) for n in counts)


def _log_ways(among: int, chosen: int) -> float:
    return lgamma(among + 1) - lgamma(chosen + 1) - lgamma(among - chosen + 1)
