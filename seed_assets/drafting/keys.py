"""The field that identifies a row: one that is meant to, and that does so in every row seen."""

import re
from collections.abc import Sequence

import polars as pl

from seed_assets.drafting.candidates import Keys

_IDS = ("id", "uuid", "guid", "uid", "key", "sku", "slug", "isbn", "doi", "objectid")
_LINKS = ("link", "url", "loc", "permalink", "href")
_CODES = re.compile(r".*(id|_key|code|_no|number)|no|cert")
# With fewer rows than this, a column may well be unique by chance.
_ENOUGH = 10


def key_of(fields: Sequence[Keys], rows: pl.DataFrame, is_whole: bool, merges: bool, subject: str) -> str | None:
    """`subject` is the text, such as a URL, that may say what the records are: `order_id` identifies `/orders`."""
    kinds = {field["name"]: field.get("type", "string") for field in fields if not field.get("all")}
    names = [name for name, kind in kinds.items() if kind in ("string", "int", "url", "date", "datetime")]
    rows = rows.select(field["name"] for field in fields)
    # A record that is listed twice, as a pinned one is, is one row under `merge` with or without a key.
    rows = rows.unique() if merges else rows
    own = [name for name in names if name.endswith("_id") and name[:-3].removesuffix("y") in subject.lower()]
    likely = [name for name in (*_IDS, *own, *_LINKS) if name in names]
    first = fields[0]["name"]
    if is_whole and rows.height >= _ENOUGH and first in names and not merges:
        likely += [first] * (kinds[first] in ("date", "datetime") or bool(_CODES.fullmatch(first)))
    return next((name for name in likely if not rows[name].has_nulls() and rows[name].is_unique().all()), None)
