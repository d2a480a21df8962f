"""The columns that a reader finds by itself in a table, feed or XML, as fields that find the very same text."""

from collections.abc import Callable, Iterator
from contextlib import suppress

import polars as pl

from seed_assets.config.rule import Field
from seed_assets.config.settings import Limits
from seed_assets.config.source import Source
from seed_assets.drafting.candidates import Keys
from seed_assets.drafting.json_lists import MOST_FIELDS
from seed_assets.drafting.sampling import Sample, read
from seed_assets.errors import SourceError
from seed_assets.extraction.names import snake_case
from seed_assets.extraction.page import Document


def declared(source: Source, limits: Limits, document: Document) -> list[Keys]:
    """None at all if some column cannot be named, as a run without fields takes every one."""
    whole = read(source, source.parse_rule, limits, document)
    if not 0 < len(whole.names) <= MOST_FIELDS:
        return []
    if source.source_type == "feed":
        return [{"name": name} | ({"type": "url"} if name == "link" else {}) for name in whole.names]

    def text_by(fields: list[Keys]) -> pl.DataFrame:
        rule = source.parse_rule.model_copy(update={"fields": tuple(map(Field.model_validate, fields))})
        with suppress(SourceError):
            return read(source, rule, limits, document).text
        return pl.DataFrame()

    names = _without_prefixes(whole)
    fields: dict[str, Keys] = {own: {"name": name} for own, name in names.items()}
    text = text_by(list(fields.values()))
    for own, name in names.items():
        if name in text.columns and _is_same(text[name], whole.text[own]):
            continue
        others = ({"name": name} | keys for keys in _other_ways(own, whole))
        if not (field := next((field for field in others if _finds(text_by, field, whole.text[own])), None)):
            return []
        fields[own] = field
    has_link = source.source_type == "web_table" and "link" not in names.values()
    return [*fields.values(), *(_link(text_by, list(fields.values())) if has_link else ())]


def _without_prefixes(whole: Sample) -> dict[str, str]:
    """XML's `d:Price` is `price`, unless another column has that name."""
    bare = {
        snake_case(column): snake_case(column.partition(":")[2]) for column in whole.page.columns if " " not in column
    }
    names = {name: bare.get(name) or name for name in whole.names}
    return names if len(set(names.values())) == len(names) else {name: name for name in names}


def _other_ways(name: str, whole: Sample) -> Iterator[Keys]:
    yield {}
    yield from ({"selector": column} for column in whole.page.columns if snake_case(column) == name)
    if whole.text[name].str.starts_with("[").any():
        yield {"all": True}
    position = whole.names.index(name) + 1
    yield from ({"selector": f"column_{at}"} for at in range(position, position + 12))


def _finds(text_by: Callable[[list[Keys]], pl.DataFrame], field: Keys, wanted: pl.Series) -> bool:
    text = text_by([field])
    if field["name"] not in text.columns:
        return False
    found = text[field["name"]]
    # Without fields, an XML element that repeats comes as one JSON array.
    return found.is_null().equals(wanted.is_null()) if field.get("all") else _is_same(found, wanted)


def _is_same(found: pl.Series, wanted: pl.Series) -> bool:
    return found.fill_null("").str.strip_chars().equals(wanted.fill_null("").str.strip_chars())


def _link(text_by: Callable[[list[Keys]], pl.DataFrame], fields: list[Keys]) -> list[Keys]:
    """Of the first column in which nearly every row has a link of its own."""
    links = [field | {"selector": field.get("selector", field["name"]), "attr": "href"} for field in fields]
    text = text_by(links)
    full = (f for f in links if text.height and text[f["name"]].drop_nulls().n_unique() > max(2, 0.9 * text.height))
    return [field | {"name": "link", "type": "url"} for field in full][:1]
