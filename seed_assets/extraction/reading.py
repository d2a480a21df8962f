"""What the readers of one rule share from page to page."""

from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from seed_assets.config.rule import Detail, Field, ParseRule
from seed_assets.config.settings import Limits
from seed_assets.config.source import Source
from seed_assets.errors import SourceError
from seed_assets.extraction.chunks import origin_fields
from seed_assets.extraction.decoding import as_utf8, decode
from seed_assets.extraction.json.layout import Layout
from seed_assets.extraction.names import NestedNames
from seed_assets.extraction.page import Document


@dataclass(frozen=True)
class Reading:
    source: Source
    rule: ParseRule
    limits: Limits
    names: NestedNames = field(default_factory=NestedNames)
    implied: frozenset[str] = frozenset()  # fields that the format defines, so they are never missing
    json_layout: Layout = field(default_factory=Layout)

    @cached_property
    def fields(self) -> tuple[Field, ...]:
        return tuple(field for field in self.rule.fields if field.is_extracted)

    @cached_property
    def field_names(self) -> frozenset[str]:
        return frozenset(field.name for field in self.fields)

    @cached_property
    def field_selectors(self) -> tuple[str, ...]:
        """Those that the rule spells out."""
        return tuple(selector for field in self.fields for selector in field.selector)

    @cached_property
    def origins(self) -> frozenset[str]:
        return origin_fields(self.fields)

    @cached_property
    def is_detail(self) -> bool:
        return isinstance(self.rule, Detail)

    def whole(self, document: Document, markup: bool) -> bytes:
        """The body in memory, as UTF-8."""
        return as_utf8(self._loaded(document.body), document.content_type, self.source.source_encoding, markup)

    def markup(self, document: Document) -> str:
        return decode(self._loaded(document.body), document.content_type, self.source.source_encoding, True)

    def _loaded(self, body: bytes | Path) -> bytes:
        if not isinstance(body, Path):
            return body
        if body.stat().st_size > self.limits.reply_bytes:
            raise self.too_large()
        return body.read_bytes()

    def too_large(self) -> SourceError:
        return SourceError(
            f"more than {self.limits.reply_bytes:,} bytes would have to be read at once (limits.reply_bytes); "
            "JSON and XML of any size are read piece by piece when `list_selector` is a plain path"
        )

    def too_deep(self) -> SourceError:
        return SourceError(f"the document is nested more than {self.limits.nesting} levels deep (limits.nesting)")
