"""A sheet's cells as exact text."""

from dataclasses import replace
from datetime import datetime
from typing import Literal

import fastexcel
import polars as pl

from seed_assets.extraction.tables.block import DAYS, NUMBER, Block, column_id
from seed_assets.extraction.tables.workbook_zip import SheetFacts

_MOMENT = r"^\d{4}-\d\d-\d\d \d\d:\d\d:\d\d"
_DAY_ZERO = pl.datetime(1899, 12, 31, time_unit="ms")


def load(book: fastexcel.ExcelReader, name: str, dtype: Literal["string", "float", "datetime"]) -> pl.DataFrame:
    """Every cell that can be had as that type, from row 1, in columns named by their position in the sheet."""
    sheet = book.load_sheet(name, header_row=None, skip_rows=0, dtypes=dtype)
    return sheet.to_polars().rename({found.name: column_id(found.absolute_index) for found in sheet.selected_columns})


def as_block(frame: pl.DataFrame, name: str) -> Block:
    width = max((int(column) + 1 for column in frame.columns if column.isdecimal()), default=0)
    cells = [column_id(at) for at in range(width)]
    frame = frame.with_columns(pl.lit(None, pl.String).alias(column) for column in cells if column not in frame)
    frame = frame.select(*cells, pl.exclude(cells))
    return Block(frame, width, f'sheet "{name}", row', lambda: range(1, frame.height + 1))


def exact_block(book: fastexcel.ExcelReader, name: str, texts: pl.DataFrame, facts: SheetFacts) -> Block:
    """fastexcel's own `texts` round numbers to nine places, and do not tell a number or date from text like it."""
    numbers = load(book, name, "float")
    doubtful = texts.select(pl.any_horizontal(pl.all().str.contains(rf"^-?\d+\.\d+$|{_MOMENT}").any())).item()
    moments = load(book, name, "datetime") if doubtful else texts.cast(pl.Null, strict=False).cast(pl.Datetime("ms"))
    columns = {}
    for column in texts.columns:
        readings = pl.DataFrame({"text": texts[column], "number": numbers[column], "moment": moments[column]})
        columns[column], columns[column_id(int(column), NUMBER)] = _exact(readings).get_columns()
    for position, errors in facts.errors.items():
        cells = columns.get(column_id(position), pl.Series(dtype=pl.String).clear(texts.height))
        inside = {row: text for row, text in errors.items() if 0 <= row < texts.height}
        columns[column_id(position)] = cells.scatter(list(inside), list(inside.values())) if inside else cells
    for position, merges in facts.merges.items():
        tops = {row: span.start for span in merges for row in range(span.start + 1, min(span.stop, texts.height))}
        origins = pl.int_range(texts.height, eager=True).replace(tops)
        for column in {column_id(position), column_id(position, NUMBER)} & columns.keys():
            columns[column] = columns[column].gather(origins)
    return as_block(pl.DataFrame(columns), name)


def with_days(block: Block, day_zero: datetime) -> Block:
    """A date that has lost its format is its count of days. Only five digits can be nothing else, such as a year."""
    columns = []
    for at in range(block.width):
        if (is_number := column_id(at, NUMBER)) in block.frame:
            days = pl.when(is_number).then(column_id(at)).cast(pl.Float64, strict=False)
            days = pl.when(days.is_between(10_000, 80_000)).then(days)
            moment = pl.lit(day_zero) + pl.duration(seconds=(days * 86_400).round().cast(pl.Int64))
            text = moment.dt.to_string("%Y-%m-%dT%H:%M:%S").str.strip_suffix("T00:00:00")
            columns.append(text.alias(column_id(at, DAYS)))
    return replace(block, frame=block.frame.with_columns(columns))


def _exact(readings: pl.DataFrame) -> pl.DataFrame:
    """A column's text, and where it is a number."""
    text, number = pl.col("text"), pl.col("number")
    moment = pl.when(number.is_null()).then("moment")
    elapsed = (moment - _DAY_ZERO).dt.total_seconds()
    is_midnight = elapsed % 86_400 == 0
    # Times of day and durations are saved as the first days of 1900.
    is_time = (elapsed >= 0) & ((elapsed < 86_400) | ((elapsed.max() < 60 * 86_400) & is_midnight.all().not_()))
    hours = (elapsed // 3600).cast(pl.String).str.zfill(2)
    exact = (
        pl.when(text.cast(pl.Float64, strict=False) != number)
        .then(number.cast(pl.String))
        .when(moment.is_null())
        .then(text)
        .when(is_time)
        .then(hours + text.str.slice(13))
        .when(is_midnight.all())
        .then(text.str.head(10))
        .otherwise(text.str.replace(" ", "T", literal=True))
    )
    # A text cell has no reading as a moment, and nor has a number too large to be a day.
    is_number = number.is_not_null() & (pl.col("moment").is_not_null() | (number.abs() >= 1e6) | (exact != text))
    return readings.lazy().select(text=exact, number=is_number).collect()
