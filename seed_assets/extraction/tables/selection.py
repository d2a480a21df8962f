"""A table's records as the columns that a rule asks for."""

import re
from collections.abc import Sequence

import polars as pl

from seed_assets.config.rule import Field, ParseRule, Unpivot
from seed_assets.errors import SourceError
from seed_assets.extraction.chunks import ORIGINS, FrameChunk, origin
from seed_assets.extraction.names import comparable, unique_names
from seed_assets.extraction.page import Document
from seed_assets.extraction.tables.block import DAYS, ITEMS, NUMBER, column_id
from seed_assets.extraction.tables.columns import Heading, find_columns, names_of, takes_days


def select(
    frame: pl.DataFrame, headings: Sequence[Heading], rule: ParseRule, document: Document, decimal_mark: str | None
) -> FrameChunk:
    if rule.unpivot:
        frame, headings = _unpivot(frame, headings, rule.unpivot)
    have = {series.name: series for series in frame.get_columns()}
    chosen: dict[str, pl.Series] = {}
    present = set()

    def mark_numbers(name: str, position: int) -> None:
        if (numbers := have.get(column_id(position, NUMBER))) is not None:
            chosen[f"_number_{name}"] = numbers

    if not rule.fields:
        for at, name in enumerate(unique_names(" ".join(heading or ()) for heading in headings)):
            if headings[at] is not None:
                chosen[name] = have[column_id(at)]
                present.add(name)
                mark_numbers(name, at)
    known = tuple(headings)
    for field in (field for field in rule.fields if field.is_extracted):
        positions = find_columns(known, field)
        columns = [have[name] for at in positions if (name := column_id(at, field.attr)) in have]
        if takes_days(field) and all(column_id(at, DAYS) in have for at in positions):
            columns = [have[column_id(at, DAYS)].fill_null(have[column_id(at)]) for at in positions]
        if field.all and positions and (items := have.get(column_id(positions[0], ITEMS))) is not None:
            columns = [items]
        if not positions and (made := _of_record(field, frame, known, document)) is not None:
            columns = [made]
        if columns:
            present.add(field.name)
        if field.all and columns:
            chosen[field.name] = pl.select(pl.concat_list(columns).list.drop_nulls()).to_series()
        elif columns:
            chosen[field.name] = columns[0]
        else:
            chosen[field.name] = pl.Series(dtype=pl.List(pl.String) if field.all else pl.String).clear(frame.height)
        if positions and not field.all and field.type in ("int", "float", "decimal"):
            mark_numbers(field.name, positions[0])
    return FrameChunk(pl.DataFrame(chosen, height=frame.height), frozenset(present), decimal_mark)


def _of_record(field: Field, frame: pl.DataFrame, headings: Sequence[Heading], document: Document) -> pl.Series | None:
    for selector in field.selectors:
        if selector == ".":
            used = [column_id(at) for at in names_of(headings)]
            return frame.select(pl.concat_str(used, separator=" ", ignore_nulls=True)).to_series()
        if selector in ORIGINS:
            return pl.repeat(origin(selector, document), frame.height, eager=True)
    return None


def _unpivot(frame: pl.DataFrame, headings: Sequence[Heading], unpivot: Unpivot) -> tuple[pl.DataFrame, list[Heading]]:
    """A row for each cell of the matching columns, in reading order, with two new columns at the end."""
    names = names_of(headings)
    turned = [at for at, name in names.items() if re.search(unpivot.columns, name)]
    if not turned:
        listed = ", ".join(list(names.values())[:12])
        raise SourceError(f'unpivot: columns "{unpivot.columns}" matches no column; the table has {listed}')
    new = {comparable(unpivot.name), comparable(unpivot.value)}
    if taken := [name for at, name in names.items() if comparable(name) in new and at not in turned]:
        raise SourceError(f'the table already has a column "{taken[0]}"; give unpivot another name or value')
    order = pl.int_range(frame.height * len(turned), eager=True)
    row, column = order // len(turned), order % len(turned)
    cell = column * frame.height + row
    gone = set(turned)
    made = [series.gather(row) for series in frame.get_columns() if int(series.name.partition("@")[0]) not in gone]
    made.append(pl.Series(column_id(len(headings)), [names[at] for at in turned]).gather(column))
    for companion in {name.partition("@")[2] for name in frame.columns} - {ITEMS}:
        nothing = pl.Series(dtype=pl.Boolean if companion == NUMBER else pl.String).clear(frame.height)
        parts = [frame.get_column(column_id(at, companion), default=nothing) for at in turned]
        made.append(pl.concat(parts, rechunk=True).gather(cell).alias(column_id(len(headings) + 1, companion)))
    left = [None if at in gone else heading for at, heading in enumerate(headings)]
    return pl.DataFrame(made), [*left, (unpivot.name,), (unpivot.value,)]
