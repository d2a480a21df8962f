"""Day or month first, and which decimal mark: settled by evidence, remembered, and never guessed."""

from collections import defaultdict
from dataclasses import dataclass, replace

import msgspec
import polars as pl

from seed_assets.cleaning import casts
from seed_assets.cleaning.columns import Column
from seed_assets.cleaning.doubts import doubt
from seed_assets.cleaning.knowledge import Knowledge, Tally
from seed_assets.cleaning.parsed import MARKS, ORDERS, Lean, kept

MIXED = "mixed"
# Evidence that is outnumbered this many times by the values that hang on it overturns nothing.
STRAY = 100
# How many values with a group of three it takes for their pattern to count as evidence.
ENOUGH = 5


@dataclass(frozen=True)
class _Group:
    """The rows of one walk that come from one scope."""

    walk: int
    scope: str
    mark: str | None


def settle(
    columns: list[Column], text: pl.DataFrame, known: Knowledge, timezone: str, declared: bool
) -> tuple[list[Column], Knowledge, dict[int, str]]:
    """The columns under their readings, what is now known, and the walks that stay undecided."""
    leaning = [c for c in columns if c.parsed.leans is not None and c.parsed.leans.null_count() < len(c.text)]
    if not leaning:
        return columns, known, {}
    groups, group_of_row = _groups(text)
    counts = {column.field.name: _count(column, group_of_row) for column in leaning}
    readings = {scope: dict(fields) for scope, fields in known.readings.items()}
    walks = {str(group.walk) for group in groups}
    tallies = {key: tally for key, tally in known.tallies.items() if key.partition(" ")[0] in walks}
    # Every column's evidence is recorded before any is read, since one may be settled by another.
    shown = {c.field.name: _weigh(c, groups, counts[c.field.name], readings, tallies) for c in leaning}
    numeric = [column.field.name for column in columns if column.field.type in casts.NUMBERS]
    blank = {group.scope for group in groups if not group.mark and not readings.get(group.scope, {}).keys() & numeric}
    for column in leaning:
        if blank and column.field.name in numeric:
            _note_likely(column, groups, group_of_row, blank, readings)
    settled: dict[str, Column] = {}
    undecided: dict[int, str] = {}
    for column in leaning:
        name, chosen = column.field.name, {}
        for index, count in counts[name].items():
            group, reading = groups[index], shown[name][index]
            if reading is None and name in numeric:
                reading = _implied(group, readings.get(group.scope, {}), numeric)
            tally = tallies[_key(group, name)]
            overturned = tally.applied not in (None, reading)
            doubtful = overturned or (count[Lean.OPEN] and reading in (None, MIXED))
            if doubtful and group.walk not in undecided:
                cells = column.per_cell(group_of_row) == index
                undecided[group.walk] = doubt(column, cells, overturned or reading == MIXED, declared)
            if doubtful or count[Lean.OPEN]:
                tallies[_key(group, name)] = msgspec.structs.replace(tally, applied=None if doubtful else reading)
            if _hanging(count):
                chosen[index] = reading
        settled[name] = _apply(column, chosen, groups, group_of_row, timezone)
    learned = msgspec.structs.replace(known, readings=readings, tallies=tallies)
    return [settled.get(column.field.name, column) for column in columns], learned, undecided


def _groups(text: pl.DataFrame) -> tuple[list[_Group], pl.Series]:
    """The groups in the order of their first rows, and each row's group."""
    keys = text.select("_walk", "_scope", "_mark")
    # Rows come in long runs, and comparing neighbours is cheaper than hashing.
    starts = keys.select_seq(pl.any_horizontal(pl.all().ne_missing(pl.all().shift()))).to_series()
    runs = keys.filter(starts).cast({"_scope": pl.String, "_mark": pl.String})
    distinct = runs.unique(maintain_order=True)
    numbered = runs.join(distinct.with_row_index(), on=keys.columns, nulls_equal=True, maintain_order="left")
    groups = [_Group(walk, scope or "", mark) for walk, scope, mark in distinct.iter_rows()]
    return groups, numbered["index"].gather(starts.cum_sum() - 1)


def _count(column: Column, group_of_row: pl.Series) -> dict[int, list[int]]:
    """For each group, how many of its values lean each way."""
    pairs = (column.per_cell(group_of_row) * len(Lean) + column.parsed.leans).drop_nulls().alias("pair")
    counts: dict[int, list[int]] = defaultdict(lambda: [0] * len(Lean))
    for pair, number in sorted(pairs.value_counts().iter_rows()):
        counts[pair // len(Lean)][pair % len(Lean)] = number
    return counts


def _weigh(
    column: Column,
    groups: list[_Group],
    counts: dict[int, list[int]],
    readings: dict[str, dict[str, str]],
    tallies: dict[str, Tally],
) -> dict[int, str | None]:
    """Each group's reading by its walk's values, else its scope's, else memory. Adds to `readings` and `tallies`."""
    name, pair = column.field.name, _pair(column)
    scopes: dict[str, Tally] = defaultdict(Tally)
    for index, count in counts.items():
        key, scope = _key(groups[index], name), groups[index].scope
        tallies[key] = _added(tallies.get(key, Tally()), count)
        scopes[scope] = _added(scopes[scope], count)
    before = {scope: reading if (reading := readings.get(scope, {}).get(name)) in pair else None for scope in scopes}
    shown = {}
    for index in counts:
        group = groups[index]
        expected = before[group.scope] or (group.mark if pair == MARKS else None)
        in_scope = _verdict(scopes[group.scope], pair, expected)
        shown[index] = _verdict(tallies[_key(group, name)], pair, expected) or in_scope or before[group.scope]
        # A stray leaves the memory as it was, or it would win when the walk is tried again.
        if in_scope and in_scope == _verdict(scopes[group.scope], pair, None):
            readings.setdefault(group.scope, {})[name] = in_scope
    return shown


def _verdict(tally: Tally, pair: tuple[str, str], expected: str | None) -> str | None:
    if tally.first and tally.second:
        return MIXED
    if not tally.first and not tally.second:
        return None
    reading = pair[0] if tally.first else pair[1]
    is_stray = (tally.first + tally.second) * STRAY <= tally.open and expected not in (None, reading)
    return MIXED if is_stray else reading


def _note_likely(
    column: Column, groups: list[_Group], group_of_row: pl.Series, blank: set[str], readings: dict[str, dict[str, str]]
) -> None:
    """In the scopes where nothing else shows the decimal mark, whole numbers with thousands marks do."""
    scopes = pl.Series([group.scope for group in groups]).gather(column.per_cell(group_of_row))
    cells = pl.DataFrame({"scope": scopes, "text": column.text.str.strip_chars(), "lean": column.parsed.leans})
    text, lean = pl.col("text"), pl.col("lean")
    is_open = lean == Lean.OPEN.value
    # Three fixed decimals would give 953.000, and free ones 1.61; so 953 beside 1.610 shows thousands.
    counted = (
        (is_open.sum() >= ENOUGH)
        & (is_open & text.str.ends_with("0")).any()
        & text.str.contains("^-?[1-9][0-9]{2}$").any()
        & ~text.str.contains("^-?[0-9]{4,}$").any()
    )
    by_scope = cells.filter(pl.col("scope").is_in(list(blank))).group_by("scope")
    shown = by_scope.agg(
        ((lean == likely.value).any() | (counted & (is_open & text.str.contains(gap, literal=True)).any())).alias(gap)
        for likely, gap in ((Lean.LIKELY_FIRST, ","), (Lean.LIKELY_SECOND, "."))
    )
    for scope, first, second in shown.iter_rows():
        if first or second:
            readings.setdefault(scope, {})[column.field.name] = MIXED if first and second else MARKS[second]


def _implied(group: _Group, in_scope: dict[str, str], numeric: list[str]) -> str | None:
    """The decimal mark by the format, unless the scope's numeric columns are all against it; else by those."""
    marks = {in_scope[name] for name in numeric if name in in_scope}
    if group.mark:
        return MIXED if marks - {MIXED} and group.mark not in marks else group.mark
    return MIXED if len(marks) > 1 else next(iter(marks), None)


def _apply(
    column: Column, chosen: dict[int, str | None], groups: list[_Group], group_of_row: pl.Series, timezone: str
) -> Column:
    """Reads again the values that were given another reading than their group's. Undecided ones become null."""
    leans, (first, second) = column.parsed.leans, _pair(column)
    assert leans is not None

    def cells(lean: Lean, indexes: list[int]) -> pl.Series:
        return (leans == lean.value) & column.per_cell(group_of_row).is_in(indexes)

    def taking(*readings: str | None) -> list[int]:
        return [index for index, reading in chosen.items() if reading in readings]

    if unsettled := taking(None, MIXED):
        values = kept(column.parsed.values, ~cells(Lean.OPEN, unsettled).fill_null(False))
        column = replace(column, parsed=replace(column.parsed, values=values))
    if seconds := taking(second):
        # A thousands mark that the format itself implies is not overturned.
        unmarked = [index for index in seconds if groups[index].mark != first]
        column = column.reread(cells(Lean.OPEN, seconds) | cells(Lean.LIKELY_FIRST, unmarked), second, timezone)
    if column.field.type == "int" and (firsts := taking(first)):
        column = column.reread(cells(Lean.LIKELY_SECOND, firsts), first, timezone)
    return column


def _hanging(count: list[int]) -> int:
    """How many values depend on the reading."""
    return sum(count) - count[Lean.FIRST] - count[Lean.SECOND]


def _added(tally: Tally, count: list[int]) -> Tally:
    first, second = tally.first + count[Lean.FIRST], tally.second + count[Lean.SECOND]
    return Tally(first, second, tally.open + _hanging(count), tally.applied)


def _pair(column: Column) -> tuple[str, str]:
    return MARKS if column.field.type in casts.NUMBERS else ORDERS


def _key(group: _Group, field: str) -> str:
    return f"{group.walk} {field} {group.scope}"
