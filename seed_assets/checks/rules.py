"""The rules that a source's YAML lays down, each under the name of its asset check."""

import re
import zlib
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass

from seed_assets.config.mistakes import suggestion
from seed_assets.config.rule import Field
from seed_assets.config.source import Source
from seed_assets.errors import SourceError


@dataclass(frozen=True)
class Rule:
    id: str  # a legal name for a Dagster check
    field: str | None
    rule: str  # as findings spell it: `required`, `min`, `max`, `allowed`, `pattern`, `key`, `unique`, `type`, or SQL
    description: str

    def mentions(self, columns: Iterable[str]) -> list[str]:
        """The fields that a check's SQL names."""
        return [
            name
            for name in columns
            if not name.startswith("_") and re.search(rf"(?<!\w){re.escape(name)}(?!\w)", self.rule, re.IGNORECASE)
        ]


TYPES = Rule("types", None, "type", "Every value can be read as its field's type. One that cannot becomes null.")


def rules_of(source: Source) -> tuple[Rule, ...]:
    return (TYPES, *row_rules(source), *([unique_rule(source)] if source.key else []))


def row_rules(source: Source) -> tuple[Rule, ...]:
    """The rules that a row meets or fails by itself."""
    required = {field.name for field in source.fields if field.required}
    return (
        *(rule for field in source.fields for rule in _field_rules(field)),
        *(
            _on_field(name, "key", f"{name} is part of the key, so it has a value.")
            for name in dict.fromkeys(source.key)
            if name not in required
        ),
        *(Rule(f"check_{n}", None, sql, sql) for n, sql in enumerate(dict.fromkeys(source.checks), 1)),
    )


def unique_rule(source: Source) -> Rule:
    key = ", ".join(source.key)
    return Rule("unique", key, "unique", f"Rows that share a key ({key}) do not differ.")


def require_key(source: Source, columns: Collection[str]) -> None:
    """Without `fields`, only the data can show that a key is misspelt."""
    fields = [name for name in columns if not name.startswith("_")]
    for name in source.key:
        if name not in fields:
            raise SourceError(f'`key` names "{name}", which is not a column{suggestion(name, fields, "columns")}')


def _field_rules(field: Field) -> Iterator[Rule]:
    name = field.name
    if field.required:
        yield _on_field(name, "required", f"{name} has a value.")
    if field.min is not None:
        yield _on_field(name, "min", f"{name} is at least {field.min}.")
    if field.max is not None:
        yield _on_field(name, "max", f"{name} is at most {field.max}.")
    if field.allowed is not None:
        yield _on_field(name, "allowed", f"{name} is one of: {', '.join(field.allowed)}.")
    if field.pattern is not None:
        yield _on_field(name, "pattern", f"{name} matches {field.pattern} as a whole.")


def _on_field(name: str, rule: str, description: str) -> Rule:
    legal = re.sub(r"[^A-Za-z0-9_]+", "_", name)
    if legal != name:
        # Dagster takes only ASCII, and 气温 and 湿度 must still get two names.
        legal = f"{legal.strip('_') or 'field'}_{zlib.crc32(name.encode()):08x}"
    return Rule(f"{legal}_{rule}", name, rule, description)
