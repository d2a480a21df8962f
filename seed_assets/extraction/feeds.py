"""What RSS, Atom and JSON Feed call an entry and its `id`, `title`, `link`, `published` and `summary`."""

from dataclasses import replace
from typing import Literal

from seed_assets.config.rule import Field
from seed_assets.extraction.reading import Reading

Dialect = Literal["rss", "atom", "json"]

NAMES = ("id", "title", "link", "published", "summary")

_ALTERNATE = "*:link[not(@rel) or @rel='alternate']"
_PERMALINK = "guid[not(@isPermaLink='false')][starts-with(normalize-space(), 'http')]"


def _any_prefix(*names: str) -> tuple[str, ...]:
    return tuple(f"*:{name}" for name in names)


_ENTRIES = {"rss": "channel/item | item", "atom": "self::entry | *:entry", "json": "items"}
_SELECTORS: dict[Dialect, dict[str, tuple[str, ...]]] = {
    "rss": {
        "id": ("guid", "@rdf:about", "link"),
        "title": ("title", "dc:title"),
        "link": ("link", f"{_ALTERNATE}/@href", _PERMALINK),
        "published": ("pubDate", "pubdate", *_any_prefix("date", "published", "updated")),
        "summary": ("description", "dc:description", "content:encoded", "itunes:summary"),
    },
    "atom": {
        "id": ("*:id", f"{_ALTERNATE}/@href"),
        "title": ("title", "*:title"),
        "link": (f"{_ALTERNATE}[not(@type) or @type='text/html']/@href", f"{_ALTERNATE}/@href"),
        "published": ("published", *_any_prefix("published", "issued", "updated", "modified", "date")),
        "summary": ("summary", *_any_prefix("summary", "content"), "media:group/media:description"),
    },
    "json": {
        "id": ("id", "url"),
        "title": ("title",),
        "link": ("url", "external_url"),
        "published": ("date_published", "date_modified"),
        "summary": ("summary", "content_text", "content_html"),
    },
}


def feed_reading(reading: Reading, dialect: Dialect) -> Reading:
    """The rule with the five names spelled out as selectors of this dialect."""
    known = _SELECTORS[dialect]
    declared = reading.rule.fields or tuple(Field(name=name) for name in NAMES)
    implied = frozenset(field.name for field in declared if not field.attr and known.keys() & field.selectors)
    fields = tuple(
        field.model_copy(update={"selector": tuple(s for name in field.selectors for s in known.get(name, (name,)))})
        if field.name in implied
        else field
        for field in declared
    )
    entries = reading.rule.list_selector or (_ENTRIES[dialect],)
    rule = reading.rule.model_copy(update={"fields": fields, "list_selector": entries})
    return replace(reading, rule=rule, implied=implied)
