"""One field's column through cleaning: its cells, their text, their values, and the findings on the way."""

import re
from dataclasses import dataclass, replace

import polars as pl

from seed_assets.cleaning import casts
from seed_assets.cleaning.parsed import MARKS, Parsed, kept, patched, per_distinct, sparingly
from seed_assets.cleaning.text import is_null_word, prepare
from seed_assets.config.rule import Field
from seed_assets.errors import SourceError

_HIDDEN_HOST = re.compile(r"(https?://[^/]*)?\$\{\w+\}")


@dataclass(frozen=True)
class Column:
    """A cell for each row; or, with `rows`, for each element of the rows' lists."""

    field: Field
    original: pl.Series
    rows: pl.Series | None
    raw: pl.Series
    text: pl.Series
    parsed: Parsed
    unmatched: pl.Series | None = None

    def per_cell(self, per_row: pl.Series) -> pl.Series:
        return per_row if self.rows is None else per_row.gather(self.rows)

    def reread(self, where: pl.Series, reading: str, timezone: str) -> "Column":
        places = where.arg_true()
        if places.is_empty():
            return self
        again = casts.parse(self.text.gather(places), self.field, timezone, reading)
        return replace(self, parsed=self.parsed.patch(places, replace(again, leans=None)))


def open_column(original: pl.Series, field: Field, bases: pl.Series | None = None, tidy: bool = False) -> Column:
    """The cells as text. Unless `tidy`, trimming is left to a cast that does it only where it must."""
    raw, rows = original, None
    if isinstance(original.dtype, pl.List):
        cells = original.to_frame("cell").with_row_index().filter(pl.col("cell").list.len() > 0).explode("cell")
        raw, rows = cells["cell"], cells["index"]
    raw = raw.cast(pl.String)
    is_needed = tidy or field.regex or field.function or field.missing or field.type in casts.TEXTS
    reading = per_distinct if field.function else sparingly  # a function is called once for each text
    prepared = reading(raw, lambda texts: prepare(texts, field)) if is_needed else Parsed(raw)
    column = Column(field, original, rows, raw, prepared.values, Parsed(prepared.values), prepared.reasons)
    if field.type == "url":
        bases = raw.clear(len(raw)) if bases is None else column.per_cell(bases)
        return replace(column, parsed=_resolved(column.text, bases))
    return column


def parse_column(column: Column, timezone: str, native: pl.Series | None = None) -> Column:
    """`native` marks the rows whose value was a number of the document's own, and so has a decimal point."""
    field = column.field
    if field.type in casts.TEXTS:
        return replace(column, parsed=casts.check_json(column.text)) if field.type == "json" else column
    column = replace(column, parsed=casts.parse(column.text, field, timezone))
    if native is None or field.type not in casts.NUMBERS or native.dtype != pl.Boolean:
        return column
    native = column.per_cell(native).fill_null(False)
    if field.decimal_mark == "," or field.type == "int":
        return column.reread(native & column.text.str.contains(".", literal=True), ".", timezone)
    leans = column.parsed.leans
    return replace(column, parsed=replace(column.parsed, leans=None if leans is None else kept(leans, ~native)))


def close_column(column: Column, timezone: str) -> tuple[pl.Series, list[pl.DataFrame]]:
    """The typed column, with `missing` numbers and `default` applied, and what was found in it."""
    field, values = column.field, column.parsed.values
    reasons = column.parsed.reasons
    if field.missing and field.type in casts.NUMBERS:
        values = _without_missing(values, field, timezone)
    if field.default is not None:
        values = _defaulted(column, values, _default(field, timezone))
    finished = casts.finish(values, field)
    found = [
        _findings(column, rule, why)
        for rule, why in (
            ("regex" if field.regex else "function", column.unmatched),
            ("type", reasons),
            ("type", finished.reasons),
        )
        if why is not None and why.null_count() < len(why)
    ]
    return _per_row(column, finished.values), found


def tidy_column(column: Column) -> pl.Series:
    """The column as text, with its default."""
    field, values = column.field, column.parsed.values
    if field.type != "string":
        values = kept(values, ~is_null_word(values))
    if field.default is not None:
        as_text = field.model_copy(update={"type": "string"})
        values = _defaulted(column, values, _default(as_text, "UTC"))
    return _per_row(column, values)


def _default(field: Field, timezone: str) -> pl.Series:
    try:
        return casts.parse_literal(field.default or "", field, timezone)
    except ValueError as error:
        raise SourceError(f'field "{field.name}": the `default` {error}') from None


def _defaulted(column: Column, values: pl.Series, default: pl.Series) -> pl.Series:
    """A value that could not be read stays null: the source did give one, and it was not the default."""
    absent = values.is_null()
    for reasons in (column.unmatched, column.parsed.reasons):
        absent = absent if reasons is None else absent & reasons.is_null()
    places = absent.arg_true()
    return patched(values, places, default.new_from_index(0, len(places))) if len(places) else values


def _without_missing(values: pl.Series, field: Field, timezone: str) -> pl.Series:
    def comparable(numbers: pl.Series) -> pl.Series:
        return numbers.str.replace(r"\.0*$|(\.[0-9]*?)0+$", "${1}") if field.type == "decimal" else numbers

    texts = pl.Series(field.missing, dtype=pl.String)
    missing = casts.parse(texts, field, timezone, field.decimal_mark or MARKS[0]).values
    for mark in MARKS:
        missing = (
            missing.fill_null(casts.parse(texts, field, timezone, mark).values) if missing.has_nulls() else missing
        )
    return kept(values, ~comparable(values).is_in(comparable(missing).drop_nulls().implode()))


def _resolved(links: pl.Series, bases: pl.Series) -> Parsed:
    from seed_assets.fetching.links import resolve

    def absolute(pair: str | None) -> str | None:
        if pair is None:
            return None
        base, link = pair.split("\0", 1)
        try:
            # Where a secret has been taken out of its host, it is absolute already and no longer parses.
            return link if _HIDDEN_HOST.match(link) else resolve(base, link)
        except ValueError:
            return None

    def resolve_all(pairs: pl.Series) -> Parsed:
        return Parsed(pl.Series([absolute(pair) for pair in pairs.to_list()], dtype=pl.String))

    links = kept(links, ~is_null_word(links))
    urls = per_distinct(bases.cast(pl.String).fill_null("") + "\0" + links, resolve_all).values
    return Parsed(
        urls, pl.select(pl.when(urls.is_null() & links.is_not_null()).then(pl.lit("is not a URL"))).to_series()
    )


def _findings(column: Column, rule: str, reasons: pl.Series) -> pl.DataFrame:
    places = reasons.is_not_null().arg_true()
    rows = places if column.rows is None else column.rows.gather(places)
    table = pl.DataFrame({"_row": rows, "value": column.raw.gather(places), "reason": reasons.gather(places)})
    # A cast fails on what the regex kept, which may be a small part of a long text.
    is_cut = rule == "type" and column.field.regex
    value = (pl.lit(column.text.gather(places)) if is_cut else pl.col("value")).str.strip_chars()
    shown = pl.when(value.str.len_chars() > 80).then(value.str.head(79) + "…").otherwise(value)
    message = pl.concat_str(pl.lit(f'{column.field.name}: "'), shown, pl.lit('" '), "reason")
    return table.select("_row", field=pl.lit(column.field.name), rule=pl.lit(rule), value="value", message=message)


def _per_row(column: Column, values: pl.Series) -> pl.Series:
    if column.rows is None:
        return values.alias(column.field.name)
    lists = pl.DataFrame({"index": column.rows, "values": values}).group_by("index").agg("values")
    table = (
        column.original.to_frame("original").with_row_index().join(lists, on="index", how="left", maintain_order="left")
    )
    empty = pl.when(pl.col("original").is_not_null()).then(pl.lit([], dtype=pl.List(values.dtype)))
    return table.select(pl.coalesce("values", empty).alias(column.field.name)).to_series()
