"""Finds the old records among the new, and from them where each field has gone."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice

from seed_assets.config.rule import Field
from seed_assets.drafting.repair import places
from seed_assets.drafting.repair.values import Column, Design, Pairs, agreeing, paired
from seed_assets.errors import SourceError
from seed_assets.extraction.chunks import ORIGINS

_MOST_TRIED = 25  # selectors for one field, each of which is read in both designs


@dataclass(frozen=True)
class Verdict:
    """On a list or a field. Without `selectors` it is broken, and `evidence` says why it could not be mended."""

    field: str | None
    before: tuple[str, ...]
    selectors: tuple[str, ...] | None
    evidence: str


@dataclass(frozen=True)
class _Match:
    spellings: tuple[str, ...]  # of the new list; none where the present `list_selector` finds it
    columns: dict[str, dict[str, Column]]  # by field and selector
    pairs: Pairs
    count: int
    strength: int
    is_pure: bool  # nearly all of its records have what every old record had


def verdicts(old: Design, new: Design) -> list[Verdict]:
    """For what is broken in one level. Where each document is one record, those of the two designs correspond."""
    rule = old.rule
    fields = [field for field in rule.fields if field.is_extracted and field.selectors[0] not in ORIGINS]
    before = {field.name: old.column(rule.list_selector, field) or () for field in fields}
    fields = [field for field in fields if any(value is not None for value in before[field.name])]
    now = [new.column(rule.list_selector, field) or () for field in fields]
    if now == [before[field.name] for field in fields]:
        return []
    matches = [match for spellings in _lists(old, new) if (match := _match(old, new, spellings, fields, before))]
    # Among equals the first wins: the present selector, or else the likeliest list.
    match = max(matches, key=lambda match: (match.strength, match.is_pure), default=None)
    if match is None or not match.pairs:
        if all(any(value is not None for value in column) for column in now):
            return []
        return [Verdict(None, rule.list_selector, None, "none of the records that were collected before is there now")]
    found, records = [], rule.list_selector
    if match.spellings:
        found.append(_list_verdict(old, new, match, fields, before))
        if found[0].selectors is None:
            return found
        records = found[0].selectors
    for field in fields:
        if verdict := _field_verdict(old, new, records, match, field, before[field.name]):
            found.append(verdict)
    return found


def _is_single(design: Design) -> bool:
    if design.rule.list_selector not in ((), (".",)):
        return False
    return design.text(design.rule.list_selector, design.rule.fields).height == len(design.documents)


def _lists(old: Design, new: Design) -> Iterator[tuple[str, ...]]:
    yield ()
    if not _is_single(old):
        yield from places.for_records(new.source, new.rule, new.limits, new.documents[0])


def _pool(design: Design, records: Sequence[str], known: Sequence[str]) -> list[str]:
    rule = design.rule.model_copy(update={"list_selector": tuple(records)})
    found = (places.for_fields(design.source, rule, design.limits, page, known) for page in design.documents[:2])
    return list(dict.fromkeys(selector for selectors in found for selector in selectors))


def _known(old: Design, field: Field) -> list[str]:
    column = replace(old, documents=old.documents[:2]).text(old.rule.list_selector, old.rule.fields)[field.name]
    return (column.explode() if field.all else column).drop_nulls().head(20).to_list()


def _match(
    old: Design, new: Design, spellings: tuple[str, ...], fields: list[Field], before: dict[str, Column]
) -> _Match | None:
    records, is_single = spellings[:1] or new.rule.list_selector, _is_single(old)
    try:
        shared = [] if is_single else _pool(new, records, ())
        pools = {field.name: _pool(new, records, _known(old, field)) if is_single else shared for field in fields}
    except SourceError:
        return None
    columns = {field.name: new.columns(records, field, pools[field.name]) for field in fields}
    count = max((len(column) for found in columns.values() for column in found.values()), default=0)

    def strength(pairs: Pairs) -> int:
        found = ((before[name], set(by_selector.values())) for name, by_selector in columns.items())
        return sum(max((len(agreeing(then, now, pairs)) for now in options), default=0) for then, options in found)

    if is_single:
        options = [[(at, at) for at in range(len(old.documents))]] if count == len(old.documents) else []
    else:
        options = [paired(before[name], column) for name, found in columns.items() for column in set(found.values())]
        # One value in common may be chance, unless the list has hardly more.
        options = sorted((pairs for pairs in options if len(pairs) >= min(2, count)), key=len, reverse=True)[:10]
    pairs = max(options, key=strength, default=[])
    constant = [name for name, found in columns.items() if found and None not in before[name]]
    best = [max(columns[name].values(), key=lambda now: len(agreeing(before[name], now, pairs))) for name in constant]
    is_pure = all(column.count(None) <= 0.1 * count for column in best)
    return _Match(spellings, columns, pairs, count, strength(pairs), is_pure)


def _list_verdict(old: Design, new: Design, match: _Match, fields: list[Field], before: dict[str, Column]) -> Verdict:
    present = old.rule.list_selector
    field = max(fields, key=lambda field: len(match.columns[field.name]) and len(set(before[field.name])))
    selector, wanted = next(iter(match.columns[field.name].items()))
    probe = field.model_copy(update={"selector": (selector,)})
    olds = [present or (".",)]
    olds += [
        (name,) for names in places.for_records(old.source, old.rule, old.limits, old.documents[0]) for name in names
    ]
    for then in olds[:_MOST_TRIED]:
        for spelling in match.spellings if old.column(then, field) == before[field.name] else ():
            for both in ((*then, spelling), (spelling, *then)):
                is_same = all(old.column(both, other) == before[other.name] for other in fields)
                if is_same and new.column(both, probe) == wanted:
                    evidence = f"finds {match.count:,} records, of which {len(match.pairs):,} were collected before"
                    return Verdict(None, present, both, evidence)
    return Verdict(None, present, None, _clash(match.spellings[0]))


def _field_verdict(
    old: Design, new: Design, records: tuple[str, ...], match: _Match, field: Field, then: Column
) -> Verdict | None:
    pairs, options = match.pairs, match.columns[field.name]
    expected = sum(then[at] is not None for at, _ in pairs)
    now = new.column(records, field) or (None,) * match.count
    kept = len(agreeing(then, now, pairs))

    def merit(column: Column) -> tuple[int, int]:
        strays = sum(then[before] is None and column[after] is not None for before, after in pairs)
        return len(agreeing(then, column, pairs)), -strays

    best = max(map(merit, options.values()), default=(0, 0))
    is_found = best[0] > expected / 2
    if not (is_found and best[0] > kept and (kept <= expected / 2 or None in now)):
        is_gone = all(value is None for value in now) and (expected or not field.optional)
        reason = "finds nothing, and the values that it had are nowhere in the records"
        return Verdict(field.name, field.selectors, None, reason) if is_gone else None
    fitting = {selector: column for selector, column in options.items() if merit(column) == best}
    selector, wanted = max(fitting.items(), key=lambda option: -option[1].count(None))
    for other, column in fitting.items():
        if any(a != b and a is not None and b is not None for a, b in zip(wanted, column, strict=True)):
            reason = f'"{selector}" and "{other}" both have its values, but differ in other records; choose one'
            return Verdict(field.name, field.selectors, None, reason)
    same = agreeing(then, wanted, pairs)
    evidence = f'has the same value in {len(same):,} of {expected:,} records, such as "{same[0]}"'
    spellings = [name for name, column in fitting.items() if column == wanted][:_MOST_TRIED]
    for olds in _old_spellings(old, field, then):
        for both in (order for name in spellings for order in ((*olds, name), (name, *olds))):
            mended = field.model_copy(update={"selector": tuple(dict.fromkeys(both))})
            if new.column(records, mended) == wanted and old.column(records, mended) == then:
                return Verdict(field.name, field.selectors, mended.selector, evidence)
    return Verdict(field.name, field.selectors, None, _clash(selector))


def _old_spellings(old: Design, field: Field, then: Column) -> Iterator[tuple[str, ...]]:
    """The present selectors, and then others that read the old design alike and may find less in the new."""
    yield field.selectors
    records = old.rule.list_selector
    columns = old.columns(records, field, _pool(old, records, _known(old, field)))
    yield from islice(((selector,) for selector, column in columns.items() if column == then), 10)


def _clash(selector: str) -> str:
    return (
        f'"{selector}" finds it now, but no list of selectors reads both designs rightly. '
        "Collect the new design as a source of its own, and stack the two with `target_dataset`"
    )
