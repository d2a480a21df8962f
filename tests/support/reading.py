"""Reads a body as a source would."""

import json

from seed_assets.config.settings import Limits
from seed_assets.config.source import Source
from seed_assets.extraction.page import Document
from seed_assets.extraction.reader import Reader


def reader_for(fields=None, kind="api", limits=None, source=None, scratch=None, **rule):
    """`fields` maps each name to its selector, to its other keys, or to None."""
    rule["fields"] = [
        {"name": name} | (spec if isinstance(spec, dict) else {"selector": spec} if spec else {})
        for name, spec in (fields or {}).items()
    ]
    model = Source(task_id="test", source_type=kind, url="http://site.test/", parse_rule=rule, **(source or {}))
    return Reader(model, model.parse_rule.levels[-1], Limits(**(limits or {})), scratch)


def document(body, url="http://site.test/data", content_type=None):
    body = json.dumps(body) if isinstance(body, dict | list) else body
    return Document(url, body.encode() if isinstance(body, str) else body, content_type, 86400)


def opened(body, fields=None, url="http://site.test/data", content_type=None, **options):
    return reader_for(fields, **options).open(document(body, url, content_type))


def read(body, fields=None, url="http://site.test/data", content_type=None, first=True, **options):
    """The records' text, by column."""
    reader = reader_for(fields, **options)
    frame = reader.frame(list(reader.open(document(body, url, content_type)).chunks(first)))
    return {column.name: column.to_list() for column in frame if not column.name.startswith("_")}


def present(body, fields, **options):
    return {name for chunk in opened(body, fields, **options).chunks() for name in chunk.present}


def hint(body, fields=None, **options):
    page = opened(body, fields, **options)
    list(page.chunks())
    return page.next_hint()
