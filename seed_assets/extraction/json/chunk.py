"""Columns of JSON text, and how polars unquotes a whole batch of them."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain

import polars as pl

from seed_assets.config.rule import Field
from seed_assets.extraction.chunks import frame_of

# JSON text holds no control character but white space, so these can stand between its values.
BETWEEN_MATCHES = b"\1"
NO_MATCHES = b"\2"


@dataclass(frozen=True, slots=True)
class JsonChunk:
    count: int
    columns: dict[str, bytes]  # the records' values with a NUL between them; an absent one is empty
    present: frozenset[str]
    digest: int
    decimal_mark: str = "."

    @property
    def size(self) -> int:
        return sum(map(len, self.columns.values()))


def json_frame(chunks: Sequence[JsonChunk], fields: Sequence[Field], parents: frozenset[str]) -> pl.DataFrame:
    """`parents` are columns whose keys hold objects elsewhere, so that their nulls make no column."""
    declared = {field.name: field for field in fields}
    columns = []
    for name in dict.fromkeys(chain.from_iterable(chunk.columns for chunk in chunks)):
        text = b"\0".join([*(chunk.columns.get(name) or b"\0" * (chunk.count - 1) for chunk in chunks), b""])
        if name not in parents or text.replace(b"null", b"").strip(b"\0"):
            columns += _columns(name, text, declared.get(name))
    return frame_of(columns, sum(chunk.count for chunk in chunks))


def _columns(name: str, text: bytes, field: Field | None) -> list[pl.Series]:
    """The column, and, where it may be cast to numbers, which of its values were written as numbers."""
    values = pl.read_csv(
        text,
        has_header=False,
        schema={"text": pl.String},
        separator="\3",
        eol_char="\0",
        quote_char=None,
        null_values="null",
    )
    quoted = b'"' in text and not (field and field.type == "json")
    escaped = b"\\" in text
    value = pl.col("text")
    if field and field.all:
        each = pl.element()
        each = pl.when(each != "null").then(_unquoted(each, escaped) if quoted else each)
        matches = value.str.split(BETWEEN_MATCHES.decode()).list.eval(each)
        value = pl.when(value == NO_MATCHES.decode()).then(pl.lit([], pl.List(pl.String))).otherwise(matches)
    elif quoted:
        value = _unquoted(value, escaped)
    wanted = [value.alias(name)]
    if field is None or field.type in ("int", "float", "decimal"):
        is_number = ~pl.col("text").str.contains('"', literal=True) if quoted else pl.col("text").is_not_null()
        wanted.append(is_number.alias(f"_number_{name}"))
    return values.select(wanted).get_columns()


def _unquoted(value: pl.Expr, escaped: bool) -> pl.Expr:
    plain = value.str.strip_chars('"')
    if not escaped:
        return plain
    is_escaped = value.str.starts_with('"') & value.str.contains("\\", literal=True)
    return pl.coalesce(pl.when(is_escaped).then(value).str.json_decode(pl.String), plain)
