"""Which rows are the same row, and which of them stays."""

from collections.abc import Mapping

import polars as pl

from seed_assets.config.source import Source

Schema = Mapping[str, pl.DataType]

# The first group is kept: marks that change a number (-5, .5, 1.5, 1/2, 1:30), and the sharp of C#.
_IGNORED = r"((?:^-?\.\d|^-\d|\d[.,/:]\d)\d*(?:[.,/:]\d+)*|#$)|[\p{P}\p{Cf}\s]"
# What case folding does beyond lower-casing.
_FOLDED = {"ß": "ss", "ς": "σ", "i\u0307": "i"}


def loosened(text: pl.Expr) -> pl.Expr:
    """Without case, spaces and punctuation. A text that has nothing else stays as it is."""
    bare = text.str.normalize("NFC").str.to_lowercase().str.replace_many(_FOLDED).str.replace_all(_IGNORED, "$1")
    return pl.when(bare.ne("")).then(bare).otherwise(text)


def compared_fields(source: Source, schema: Schema) -> list[str]:
    """The fields that can make two rows differ: the time of the fetch does not, unless it is in the key."""
    clocks = {field.name for field in source.fields if field.selectors == ("_fetched_at",)} - set(source.key)
    return [name for name in schema if not name.startswith("_") and name not in clocks]


def identity(source: Source, schema: Schema, null_keys: bool = True) -> list[pl.Expr]:
    """Columns in which two rows agree just when they are the same thing: by key, or wholly where the key is null.

    With `null_keys=False` the caller vouches that no key is null, which spares reading the other fields.
    """
    columns = _key(source, schema)
    if null_keys or not source.key:
        keyless = lacks_key(source, schema)
        columns += [pl.when(keyless).then(column) for column in _others(source, schema)]
    return [column.alias(f"_part_{n}") for n, column in enumerate(columns or [pl.col("_walk").is_null()])]


def lacks_key(source: Source, schema: Schema) -> pl.Expr:
    return pl.any_horizontal(_is_void(name, schema[name]) for name in source.key) if source.key else pl.lit(True)


def settle(rows: pl.DataFrame, source: Source) -> pl.DataFrame:
    """Settles rows that include, with any one row, all those of the same identity. `_rank` orders their partitions.

    Gives `_row`, `_walk` and:
    `_identity`, a number that rows share if they are the same thing;
    `_repeat`, true if its walk has given that thing before;
    `_superseded`, true if a later walk of a merged source has it;
    `_duplicate`, true if another row stands for this one.
    """
    row, walk, thing = pl.col("_row"), pl.col("_walk"), pl.col("_identity")
    keep = source.duplicates.keep
    same = identity(source, rows.schema, rows.select(lacks_key(source, rows.schema).any()).item())
    if source.key and rows["_findings"].count():
        same.append(_unread_key(source))
    numbered = rows.with_columns(_identity=row.min().over(same))
    version = row.min().over(thing, *_others(source, rows.schema)) if source.key and keep == "all" else thing
    order = ["_rank", "_walk", "_page", "_record", "_row"]
    superseded = walk < walk.max().over(thing) if source.merges else pl.lit(False)
    return (
        numbered.select(*order, thing, _version=version)
        .sort(order, descending=keep == "last")
        .with_columns(_repeat=~pl.struct(thing, walk).is_first_distinct(), _superseded=superseded)
        .with_columns(_duplicate=~pl.struct("_version", "_superseded").is_first_distinct())
        .select(row, walk, thing, "_repeat", "_superseded", "_duplicate")
    )


def _key(source: Source, schema: Schema) -> list[pl.Expr]:
    verbatim = {field.name for field in source.fields if field.type in ("url", "json")}
    loose = source.duplicates.match == "loose"
    return [
        loosened(pl.col(name)) if loose and schema[name] == pl.String and name not in verbatim else pl.col(name)
        for name in source.key
    ]


def _others(source: Source, schema: Schema) -> list[pl.Expr]:
    return [pl.col(name) for name in compared_fields(source, schema) if name not in source.key]


def _is_void(name: str, dtype: pl.DataType) -> pl.Expr:
    column = pl.col(name)
    if isinstance(dtype, pl.List):
        return column.list.drop_nulls().list.first().is_null()
    return (column.fill_nan(None) if dtype.is_float() else column).is_null()


def _unread_key(source: Source) -> pl.Expr:
    """The texts of a key that could not be cast: "A1" and "A2" both became null, yet they are two rows."""
    part = pl.element().struct.field
    texts = part("value").filter(part("rule").eq("type") & part("field").is_in(source.key))
    return pl.col("_findings").list.eval(texts).list.join("\0").fill_null("").alias("_unread")
