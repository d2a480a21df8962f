"""Digests of a source's config, which tell what must be fetched again and what only cleaned again."""

import hashlib
import json
from collections.abc import Mapping

from seed_assets.config.secrets import redact_body
from seed_assets.config.source import Source
from seed_assets.sources.placeholders import fill, names

_REQUEST = {"url", "method", "params", "headers", "body", "form", "paginate", "incremental"}
_RULES = {"source_type", "timezone", "source_encoding", "key", "duplicates", "checks", "where"}


def scheme(source: Source) -> str:
    """Keys of different schemes name different things, even when they are spelled alike."""
    partition = source.partition
    if partition is None:
        return "whole"
    if partition.ids:
        return f"ids {partition.size} {partition.ids[0] % partition.size}"
    return f"{partition.by or ''}|{'values' if partition.values else ''}"


def rules(source: Source) -> str:
    levels = [
        level.model_dump(
            exclude={"detail": True, "fields": {"__all__": {"description", "unit"}}}, exclude_defaults=True
        )
        for rule in source.parse_rules
        for level in rule.levels
    ]
    if crawl := source.crawls and source.crawl:
        chosen = [(rule.match, bool(rule.parse_rule)) for rule in crawl.rules]
        levels.append({"extract": crawl.extract, "rules": chosen, "robots": source.obeys_robots})
    return _digest([source.model_dump(include=_RULES, exclude_defaults=True), source.merges, levels])


class RequestPrints:
    """Gives the digest of each partition's request."""

    def __init__(self, source: Source) -> None:
        details = [
            level.model_dump(include={"url", "paginate"}, exclude_defaults=True)
            for level in source.parse_rule.levels[1:]
        ]
        templates = [source.model_dump(include=_REQUEST, exclude_defaults=True), details]
        if source.function:  # By name alone: an edit to its code does not fetch all history again.
            templates.append([source.function.name])
        if source.crawls:
            templates.append(source.crawl.model_dump(exclude={"extract": True, "rules": {"__all__": {"parse_rule"}}}))
        # How long the browser may take changes no page.
        self._common = _digest([*templates, {"render": source.render.wait_for}] if source.render else templates)
        used = sorted({name for text in _texts(templates) for name in names(text)})
        self._template = " ".join(f"{{{name}}}" for name in used)

    def of(self, placeholders: Mapping[str, object]) -> str:
        filled = fill(self._template, placeholders, "text")
        return hashlib.sha256(f"{self._common} {filled}".encode()).hexdigest()[:16]


def _texts(value: object) -> list[str]:
    if isinstance(value, dict):
        return _texts([*value, *value.values()])
    if isinstance(value, list | tuple):
        return [text for item in value for text in _texts(item)]
    return [value] if isinstance(value, str) else []


def _digest(config: object) -> str:
    # Credentials are left out, so that a renewed key fetches nothing again.
    return hashlib.sha256(redact_body(json.dumps(config, sort_keys=True, default=str).encode())).hexdigest()[:16]
